import os from "node:os";
import { parseSettings } from "@homp/runtime/settings";
import type { Options } from "../arguments.ts";
import type { Adapter, Checkup, Measurement, Problem, Rates } from "../doctor/checkup.ts";
import { diagnose } from "../doctor/diagnose.ts";
import { inspectSystem } from "../doctor/inspect-system.ts";
import { printCheckup } from "../doctor/print-checkup.ts";
import { runHelper } from "../helper-process.ts";
import { paintFor } from "../paint.ts";
import { hompVersion } from "../version.ts";

const PATIENCE_MS = 120_000;

const FIXES: Record<Measurement["target"], string> = {
  js: "install homp again",
  cpu: "WebAssembly must be able to reserve its memory: lift `ulimit -v`, and leave `--jitless` out of NODE_OPTIONS",
  webgpu: "update the GPU's driver. Until then, run programs with `--target cpu`",
};

/** Having no GPU is no failure. A device that breaks, or computes a wrong result, is. */
export async function doctor({ flags, variables }: Options): Promise<number> {
  const { threads } = parseSettings({ ...process.env, ...variables });
  const { messages: adapters, failure } = await runHelper<Adapter>("doctor-adapters", {}, {}, PATIENCE_MS);
  const hasGpu = adapters.length > 0 && !("failure" in adapters[0]);
  const rates: Measurement[] = [];
  for (const target of flags.has("brief") ? [] : (["js", "cpu", "webgpu"] as const)) {
    if (target !== "webgpu" || hasGpu) rates.push(await measure(target, threads));
  }
  const faults = rates.flatMap((rate): Problem[] =>
    "failure" in rate
      ? [{ cause: `--target ${rate.target} doesn't work: ${rate.failure}`, fix: FIXES[rate.target] }]
      : [],
  );
  const checkup: Checkup = {
    version: 1,
    homp: hompVersion(),
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    cpu: { name: os.cpus()[0]?.model.trim() ?? "unknown", threads, memoryBytes: os.totalmem() },
    adapters,
    rates,
    problems: [...faults, ...diagnose(adapters, failure, inspectSystem())],
  };
  process.stdout.write(
    flags.has("json") ? `${JSON.stringify(checkup, undefined, 2)}\n` : printCheckup(checkup, paintFor(process.stdout)),
  );
  return faults.length > 0 ? 1 : 0;
}

async function measure(target: Measurement["target"], threads: number): Promise<Measurement> {
  const variables = { HOMP_TARGET: target, HOMP_THREADS: String(threads) };
  const { messages, failure } = await runHelper<Rates>("doctor-rates", {}, variables, PATIENCE_MS);
  return { target, ...(messages[0] ?? { failure }) };
}
