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

/** Arrays go through this descriptor as they are, since a message would copy them several times. */
export const DATA_PIPE = 4;

export interface RunOrder {
  readonly kind: "run";
  readonly task: Task;
  /** Operands to free, and those that follow in the pipe. The result comes back there, before the answer. */
  readonly dropped: readonly string[];
  readonly coming: readonly (readonly [hash: string, byteLength: number])[];
}

export type Order = { readonly kind: "open"; readonly setup: DeviceSetup } | RunOrder;

export interface Opened {
  readonly name: string;
  readonly isSoftware: boolean;
}

export interface Effort {
  readonly ranOn: DeviceKind;
  readonly launches: number;
}

/** `isFinal` if no other try would fare better. */
export type Answer = { readonly value: Opened | Effort } | { readonly reason: string; readonly isFinal: boolean };
