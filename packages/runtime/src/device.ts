import type { DeviceKind, LaunchShape, StageDefinition } from "./abi/kernel.ts";

/** A stretch of one device's memory. */
export interface Allocation {
  readonly byteLength: number;
}

export interface DeviceLaunch extends LaunchShape {
  readonly stage: StageDefinition;
  /** One for each of the stage's arrays. */
  readonly allocations: readonly Allocation[];
  readonly workPerPoint: number;
}

/** A device failed. After `lost`, everything on it is gone. */
export class DeviceFault extends Error {
  constructor(
    readonly kind: "memory" | "compile" | "lost",
    message: string,
  ) {
    super(message);
  }
}

/** Something with its own memory that runs stages. Commands take effect in order; offsets and lengths are bytes. */
export interface Device {
  readonly kind: DeviceKind;
  readonly name: string;
  readonly maxAllocationBytes: number;
  /** Compiles the stage if need be, and says whether it can run here. */
  prepare(stage: StageDefinition): boolean;
  /** The contents are unspecified. Throws a `memory` fault if there is no room. */
  allocate(byteLength: number): Allocation;
  free(allocation: Allocation): void;
  clear(allocation: Allocation, offset: number, byteLength: number): void;
  /** The caller may change `bytes` as soon as this returns. */
  upload(allocation: Allocation, offset: number, bytes: Uint8Array): void;
  /** Waits, and fills `bytes`. */
  download(allocation: Allocation, offset: number, bytes: Uint8Array): void;
  copy(from: Allocation, fromOffset: number, to: Allocation, toOffset: number, byteLength: number): void;
  launch(launch: DeviceLaunch): void;
  /** Waits for every command so far. */
  finish(): void;
}
