// Runs snippets of host code with their barriers against the exact device, and as they are.

import { types } from "node:util";
import { transformSync } from "esbuild";
import { vi } from "vitest";
import { chooseCountedEdges } from "../../packages/profiler/src/choose-counters.ts";
import { AbstractReference } from "../../packages/profiler/src/collector/abstract-reference.ts";
import { MemorySets } from "../../packages/profiler/src/collector/memory-sets.ts";
import { findProbes } from "../../packages/profiler/src/find-probes.ts";
import { instrument } from "../../packages/profiler/src/instrument.ts";
import { watchRun } from "../../packages/report/src/watch-run.ts";
import { peek } from "../../packages/runtime/src/calls/call.ts";
import * as footprints from "../../packages/runtime/src/footprints/index.ts";
import { findAnnotations } from "../../packages/transform/src/directives/find-annotations.ts";
import { Layer, ProjectEdits } from "../../packages/transform/src/edits/source-edits.ts";
import { lowerCodelet } from "../../packages/transform/src/frontend/lower-codelet.ts";
import { analyzeHost } from "../../packages/transform/src/host/analysis/analyze-host.ts";
import { applyBarriers } from "../../packages/transform/src/host/barriers/apply-barriers.ts";
import { planBarriers } from "../../packages/transform/src/host/barriers/plan-barriers.ts";
import { DEFAULT_THRESHOLD, placeTransfers } from "../../packages/transform/src/placement/place-transfers.ts";
import { nameKernelExports } from "../../packages/transform/src/rewrite/kernel-exports.ts";
import { loadProject } from "../../packages/transform/src/source/project.ts";
import { Workspace } from "../support/homp.ts";
import * as device from "./exact-device.ts";

vi.mock("../../packages/runtime/src/coherence/barriers.ts", () => import("./exact-device.ts"));
vi.mock("../../packages/runtime/src/coherence/residence.ts", () => import("./exact-device.ts"));
// So that no barrier returns early for want of anything on a device.
vi.mock("../../packages/runtime/src/coherence/tracked-buffer.ts", () => ({ residents: { count: 1 }, staleCount: 1 }));

export const CODELETS = `
// #pragma homp codelet
function bump(a: Int32Array): void { for (let i = 0; i < a.length; i++) a[i] = (Math.imul(a[i], 5) + i + 1) & 0xffff; }
// #pragma homp codelet
function total(a: Int32Array): number { let s = 0; for (let i = 0; i < a.length; i++) s = (Math.imul(s, 31) + a[i]) | 0; return s; }
`;

/**
 * A snippet finds `a` and `b`, of `size` elements each, on the device alone, and may leave a result in `r`. Every call
 * of `bump` or `total` in a statement that starts with @ is a launch.
 */
function programOf(snippets: string[], size: number) {
  const blocks = snippets.map(
    (snippet) => `{
      const size = ${size}, a = new Int32Array(size), b = new Int32Array(size);
      let r: any = 0;
      @bump(a); @bump(b); @bump(b);
      console.log();
      ${snippet}
      ;@const sums = [total(a), total(b)];
      console.log(String(r), sums[0], sums[1]);
    }`,
  );
  return CODELETS + blocks.join("\n").replace(/@(?=[^;\n]*?(bump|total)\()/g, "/* #pragma homp $1 callsite */ ");
}

export function planOf(source: string) {
  const project = loadProject(new Workspace(source).path("app.ts"));
  const report = ({ cause, span }) => {
    throw new Error(`line ${span.line}: ${cause}`);
  };
  const annotations = findAnnotations(project, report);
  const lowered = annotations.codelets.map((codelet) => [
    codelet,
    lowerCodelet(codelet, { project, annotations, report }),
  ]);
  const facts = analyzeHost(project, annotations, new Map(lowered));
  return { project, annotations, lowered: new Map(lowered), facts, plan: planBarriers(project, annotations, facts) };
}

/** What `homp profile` and `homp report` add to a program. */
const PROBES = {
  profile(program) {
    const probes = findProbes(program);
    return instrument(program, { ...probes, sites: [] }, probes.flows.flatMap(chooseCountedEdges));
  },
  report: (program) =>
    watchRun(program, placeTransfers(program, undefined, DEFAULT_THRESHOLD), findProbes(program).flows).instrument,
};

function withBarriers(planned: ReturnType<typeof planOf>, probes?: keyof typeof PROBES) {
  const { project, annotations, plan } = planned;
  const edits = new ProjectEdits();
  const addProbes = probes && PROBES[probes]({ ...planned, barriers: plan });
  addProbes?.(edits, nameKernelExports(annotations), { packageSpecifier: () => "collector" });
  applyBarriers(plan, edits);
  for (const { node } of annotations.sites) edits.of(node).wrap(node.expression, Layer.launch, "$homp.launcher(", ")");
  return edits.of(project.entry).apply().code.replace('import * as $hompProfiler from "collector";', "");
}

function collector() {
  const [sets, references] = [new MemorySets(types), []];
  const second = (_, value) => value;
  return {
    counts: [],
    references: new Proxy(references, { get: (_, id) => (references[id] ??= new AbstractReference(sets)) }),
    made: second,
    freed: second,
    touched: second,
  };
}

function countingWatch(...args) {
  const watch = footprints.watch(...args);
  const at = (index, width) => {
    device.counts.barriers++;
    return watch.at(index, width);
  };
  return { idle: watch.idle, at, walk: (...walked) => watch.walk(...walked) };
}

async function run(code: string) {
  const outcomes = [];
  let before = { ...device.counts };
  const log = (...values) => {
    const counts = Object.entries(device.counts).map(([key, count]) => [key, count - before[key]]);
    before = { ...device.counts };
    if (values.length === 0) return;
    outcomes.push({ printed: values.join(" "), ...Object.fromEntries(counts) });
    device.reset();
  };
  const script = transformSync(`"use strict"; return async () => {${code}\n}`, { loader: "ts" }).code;
  await new Function("$homp", "$hompKernels", "$hompProfiler", "console", script)(
    { ...device, ...footprints, peek, watch: countingWatch },
    { _readers: new Map() },
    collector(),
    { log },
  )();
  return outcomes;
}

/** What a snippet printed and should have, and the bytes and barriers that it took. */
export type Outcome = typeof device.counts & { printed: string; expected: string };

export async function runCases(snippets: string[], size: number, probes?: keyof typeof PROBES): Promise<Outcome[]> {
  const source = programOf(snippets, size);
  const code = withBarriers(planOf(source), probes);

  const [actual, plain] = [await run(code), await run(source)];
  return actual.map((outcome, at) => ({ ...outcome, expected: plain[at].printed }));
}
