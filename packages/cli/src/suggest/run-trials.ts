import type { RunTrials, TrialRequest, TrialResult } from "@homp/profiler/suggest/trial-messages";
import type { DeviceKind } from "@homp/runtime/abi/kernel";
import { runHelper } from "../helper-process.ts";

const LEAST_PATIENCE_MS = 60_000;

/** Tries each kernel on the targets, or with none given on the CPU and on a real GPU, and keeps its best time. */
export function trialsOn(targets: readonly DeviceKind[], threads: number, programMs: number): RunTrials {
  return async (jobs) => {
    const request: TrialRequest = { jobs, allowsSoftware: targets.length > 0 };
    const best: (TrialResult | undefined)[] = [];
    for (const target of new Set<DeviceKind>(targets.length > 0 ? targets : ["cpu", "webgpu"])) {
      const variables = { HOMP_TARGET: target, HOMP_THREADS: String(threads) };
      const patienceMs = LEAST_PATIENCE_MS + 4 * programMs;
      const { messages } = await runHelper<TrialResult>("suggest-trial", request, variables, Math.round(patienceMs));
      for (const [at, result] of messages.entries()) if (!(timeOf(best[at]) <= timeOf(result))) best[at] = result;
    }
    return best;
  };
}

function timeOf(result: TrialResult | undefined): number {
  if (!result) return Number.NaN;
  return "declined" in result ? Infinity : result.elapsedMs;
}
