/** `homp/browser`: for a page or worker that wants to ask something of the runtime. No program needs it. */
import { devices } from "./devices.ts";
import { statsReport } from "./report/stats.ts";
import { traceReport } from "./report/trace.ts";

/** The counters that `homp run --stats` writes. There are more fields than these. */
export interface Stats {
  readonly version: 1;
  /** Calls at callsites and regions, by where they ran. `js` is the original. */
  readonly calls: Readonly<Record<"webgpu" | "cpu" | "js" | "cluster", number>>;
  readonly launches: number;
  readonly uploadedBytes: number;
  readonly downloadedBytes: number;
  readonly peakDeviceBytes: number;
  readonly devices: readonly { readonly kind: "webgpu" | "cpu"; readonly name: string }[];
  /** How often the original ran against a callsite's wish, by place and reason. */
  readonly fallbacks: Readonly<Record<string, number>>;
}

/** Resolves when the GPU and the CPU's threads have started, or turned out to be missing. Under Node, at once. */
export function ready(): Promise<void> {
  return devices.started();
}

/** What this page or worker has done so far. */
export function stats(): Stats {
  return structuredClone(statsReport(devices.report())) as Stats;
}

/** Calls, launches and transfers so far, in the format of Chrome's trace viewer. Empty without the setting `trace`. */
export function trace(): object {
  return structuredClone(traceReport());
}
