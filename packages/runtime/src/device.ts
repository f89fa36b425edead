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
  /** For each array, the bytes of its allocation that the launch may touch. All of them, if absent. */
  readonly spans?: readonly (readonly [from: number, to: number])[];
}

/** Host memory, and where its counterpart lies in an allocation. */
export interface Piece {
  readonly offset: number;
  readonly bytes: Uint8Array;
}

/** Exactly one of its methods must be called, before the device next writes or frees those bytes. */
export interface PendingDownload {
  /** How much the device has been asked for so far. */
  readonly startedBytes: number;
  /** Whether any piece has changed. After a fault, only some may have. */
  readonly delivering: boolean;
  /** Waits, and fills the pieces. */
  finish(): void;
  cancel(): void;
}

/** A device failed. After `lost`, or `invalid` (it refused a command), everything on it is gone. */
export class DeviceFault extends Error {
  constructor(
    readonly kind: "memory" | "compile" | "lost" | "invalid",
    message: string,
  ) {
    super(message);
  }

  get isLoss(): boolean {
    return this.kind === "lost" || this.kind === "invalid";
  }
}

/** Something with its own memory that runs stages. Commands take effect in order; offsets and lengths are bytes. */
export interface Device {
  readonly kind: DeviceKind;
  readonly name: string;
  readonly maxAllocationBytes: number;
  /** The most that all allocations may add up to, if that is not `maxAllocationBytes`. It may be too hopeful. */
  readonly roomBytes?: number;
  /** How much the host can upload while a launch runs. Absent if launches wait. */
  readonly aheadBytes?: number;
  /** The schedule of the shader that the last launch chose. */
  readonly lastSchedule?: string;
  /** Compiles the stage if need be, and says whether it can run here. */
  prepare(stage: StageDefinition): boolean;
  /** The contents are unspecified. Throws a `memory` fault if there is no room. */
  allocate(byteLength: number): Allocation;
  free(allocation: Allocation): void;
  /** How much of this total the device could really hold, found by trying. Absent if `maxAllocationBytes` says. */
  probe?(totalBytes: number): number;
  clear(allocation: Allocation, offset: number, byteLength: number): void;
  /** The caller may change `bytes` as soon as this returns. */
  upload(allocation: Allocation, offset: number, bytes: Uint8Array): void;
  /**
   * For a device to which each upload costs time: sends ascending pieces as one stretch of whole words. What lies
   * between them, and in the rest of the first and last word, becomes unspecified.
   */
  uploadRows?(allocation: Allocation, rows: readonly Piece[]): void;
  /** Waits, and fills `bytes`. */
  download(allocation: Allocation, offset: number, bytes: Uint8Array): void;
  /**
   * For a device to which a round trip costs time: fetches many pieces at once, and doesn't wait. One that the build has
   * placed will follow the same launch again.
   */
  startDownload?(allocation: Allocation, pieces: readonly Piece[], isPlaced?: boolean): PendingDownload;
  /** The two allocations differ. */
  copy(from: Allocation, fromOffset: number, to: Allocation, toOffset: number, byteLength: number): void;
  /** A `memory` or `compile` fault means that nothing ran. */
  launch(launch: DeviceLaunch): void;
  /** Waits for every command so far. */
  finish(): void;
}
