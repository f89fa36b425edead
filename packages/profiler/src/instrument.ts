/** Adds the calls of the collector to a program. They change no value and no order of evaluation. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { type FileEdits, Layer, RUNTIME } from "@homp/transform/edits/source-edits";
import type { Instrument } from "@homp/transform/emit-program";
import type { FlowEdge, Probe } from "@homp/transform/host/flow/control-flow";
import { importStatement } from "@homp/transform/output/emit-modules";
import { referTo } from "@homp/transform/rewrite/kernel-exports";
import { ts } from "ts-morph";
import { enclosingLoop, loopOverOneArray } from "./enclosing-loops.ts";
import type { AccessProbe, Probes } from "./find-probes.ts";

export const COLLECTOR = `${RUNTIME}Profiler`;

/** `collector` is the entry of the package that the program will call. */
export function instrument(
  program: AnalyzedProgram,
  probes: Pick<Probes, "sites" | "deaths" | "accesses" | "creations">,
  counted: readonly FlowEdge[],
  collector = "profile-collector",
): Instrument {
  return (edits, exports, layout) => {
    for (const [file, format] of program.project.formats) {
      edits.of(file).import(importStatement(COLLECTOR, layout.packageSpecifier(collector, format), format));
    }
    for (const [id, site] of probes.sites.entries()) {
      edits.of(site.node).declare(`${COLLECTOR}.watchSite(${id}, ${referTo(site, exports)});`);
    }
    for (const [id, { after, subject }] of probes.deaths.entries()) {
      edits.of(after).surround(after, Layer.profile, "", `${COLLECTOR}.freed(${id}, ${subject});`);
    }
    for (const [id, { probe }] of counted.entries()) {
      if (probe) addCounter(probe, id, program, edits.of(nodeOfProbe(probe)));
    }
    for (const [id, access] of probes.accesses.entries()) addAccess(access, id, program, edits.of(access.node));
    // Inside the barriers, since one may put a stand-in in the new array's place, and a probe would see it first.
    for (const [id, node] of probes.creations.entries())
      edits.of(node).wrap(node, Layer.probe, `${COLLECTOR}.made(${id}, `, ")");
  };
}

function nodeOfProbe(probe: Probe): ts.Node {
  if (probe.kind === "test") return probe.test;
  return probe.kind === "before" ? probe.statement : probe.block;
}

function addCounter(probe: Probe, id: number, program: AnalyzedProgram, file: FileEdits): void {
  const [total, local] = [`${COLLECTOR}.counts[${id}]`, `${RUNTIME}Taken${id}`];
  const loop = enclosingLoop(nodeOfProbe(probe), program);
  if (loop) file.surround(loop, Layer.profile, `{ let ${local} = 0; try {`, `} finally { ${total} += ${local}; } }`);
  const count = `${loop ? local : total}++`;
  if (probe.kind === "test") {
    const arms = probe.outcome ? `(${count}, true) : false` : `true : (${count}, false)`;
    file.wrap(probe.test, Layer.profile, "((", `) ? ${arms})`);
  } else if (probe.kind === "before") file.surround(probe.statement, Layer.profile, `${count};`, "");
  else if (ts.isExpression(probe.block)) file.wrap(probe.block, Layer.profile, `(${count}, `, ")");
  else file.enclose(probe.block, Layer.profile, `${count};`, "");
}

function addAccess({ node, whole }: AccessProbe, id: number, program: AnalyzedProgram, file: FileEdits): void {
  const reference = `${COLLECTOR}.references[${id}]`;
  if (whole || !ts.isElementAccessExpression(node)) {
    file.wrap(node, Layer.probe, `${reference}.whole(`, ")");
    return;
  }
  const loop = loopOverOneArray(node, program);
  if (!loop) {
    // The parentheses keep `new table[i]()` from constructing the probe.
    file.wrap(node.expression, Layer.probe, `(${reference}.on(`, "))");
    file.wrap(node.argumentExpression, Layer.probe, `${reference}.at((`, "))");
    return;
  }
  // In a loop the extremes stay in local variables, which cost far less than the collector's fields.
  const [held, index, min, max, count] = ["Array", "Index", "Min", "Max", "Count"].map(
    (name) => `${RUNTIME}${name}${id}`,
  );
  const array = ts.isIdentifier(node.expression) ? node.expression.text : held;
  if (array === held) file.wrap(node.expression, Layer.probe, `(${held} = `, ")");
  const start = `{ let ${held}, ${index} = 0, ${min} = 2147483647, ${max} = -1, ${count} = 0; try {`;
  const end = `} finally { if (${count} > 0) ${reference}.span(${array}, ${min}, ${max}, ${count}); } }`;
  file.surround(loop, Layer.profile, start, end);
  const track = `${count}++, ${index} < ${min} && (${min} = ${index}), ${index} > ${max} && (${max} = ${index})`;
  file.wrap(
    node.argumentExpression,
    Layer.probe,
    `(${index} = (`,
    `), typeof ${index} === "number" && (${track}), ${index})`,
  );
}
