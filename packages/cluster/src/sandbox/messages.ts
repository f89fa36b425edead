/** What passes between a worker and the process that runs its kernels. */
import type { DeviceKind } from "@homp/runtime/abi/kernel";
import type { Task } from "../protocol/task.ts";

export interface DeviceSetup {
  readonly kind: DeviceKind;
  readonly adapter: number;
  readonly threads: number;
  /** The cap on the device's memory. */
  readonly capBytes: number;
  /** The most data in a tile. */
  readonly tileBytes: number;
}

export type Order =
  | { readonly kind: "open"; readonly setup: DeviceSetup }
  /** Frees every operand but these. */
  | { readonly kind: "retain"; readonly hashes: readonly string[] }
  | { readonly kind: "operand"; readonly hash: string; readonly bytes: Uint8Array }
  | { readonly kind: "run"; readonly task: Task };

export interface Opened {
  readonly name: string;
  readonly isSoftware: boolean;
}

export interface Computed {
  readonly result: Uint8Array;
  readonly ranOn: DeviceKind;
  readonly launches: number;
}

/** `isFinal` if no other try would fare better. */
export type Answer = { readonly value: Opened | Computed } | { readonly reason: string; readonly isFinal: boolean };
