/** What `homp suggest` and the process that tries its kernels tell each other. */
import type { DeviceKind } from "@homp/runtime/abi/kernel";

export interface TrialJob {
  readonly module: string;
  /** The inputs of one of the program's own calls, as V8 serializes them. */
  readonly sample: Uint8Array;
}

export interface TrialRequest {
  readonly jobs: readonly TrialJob[];
  readonly allowsSoftware: boolean;
}

export type TrialResult =
  /** With the arrays in place, and the kernel compiled. */
  | { readonly device: DeviceKind; readonly deviceName: string; readonly elapsedMs: number }
  /** Why the original would run instead. */
  | { readonly declined: string };

/** One result for each job, or nothing where there is none to be had. */
export type RunTrials = (jobs: readonly TrialJob[]) => Promise<readonly (TrialResult | undefined)[]>;
