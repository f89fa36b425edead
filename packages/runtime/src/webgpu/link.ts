/** The line from a `WebGpuDevice` to its GPU: through a worker under Node, and direct in a browser. */
import { clamp, powerOfTwoBelow } from "../arithmetic.ts";
import type { PendingDownload, Piece } from "../device.ts";

/**
 * Commands take effect in order. The caller numbers buffers and pipelines. Offsets and lengths are bytes, and multiples
 * of 4 except in a download. Any command may throw a `DeviceFault` that is a loss.
 */
export interface GpuLink {
  readonly staging: StagingPlan;
  /** The most memory that staging has held. */
  readonly stagingBytes: number;
  readonly isStarting: boolean;
  /** Resolves when `isStarting` ends. Present only where `open` can't wait for that. */
  readonly started?: Promise<void>;
  /** Call once, before any command. Throws a `DeviceFault` if there is no adapter. */
  open(): AdapterFacts;
  /** Returns why not, or an empty string. */
  allocate(buffer: number, byteLength: number): string;
  free(buffer: number): void;
  /** Returns why not, or an empty string. */
  compile(pipeline: number, source: PipelineSource): string;
  /** A `heavy` dispatch ends its submit, so that it starts at once and no submit runs for long. */
  dispatch(
    pipeline: number,
    x: number,
    y: number,
    heavy: boolean,
    buffers: readonly number[],
    uniforms: readonly number[],
  ): void;
  write(buffer: number, offset: number, bytes: Uint8Array): void;
  /** For a link that would copy what `write` is given: packs ascending rows into the stretch as it does. */
  writeRows?(buffer: number, offset: number, byteLength: number, rows: readonly Piece[]): void;
  clear(buffer: number, offset: number, byteLength: number): void;
  copy(from: number, fromOffset: number, to: number, toOffset: number, byteLength: number): void;
  download(buffer: number, pieces: readonly Piece[], isPlaced?: boolean): LinkDownload;
  /** Waits for every command so far. */
  finish(): void;
  /** Like `finish`, but the event loop runs meanwhile, and other commands may pass. */
  idle(): Promise<void>;
  /** For injected faults: destroys the device, or ends the thread that owns it. */
  provoke(fault: "lost" | "crash"): void;
  close(): void;
}

export interface LinkDownload extends PendingDownload {
  /** For a download that isn't needed yet. */
  startEarly(): this;
}

/** As the length of an allocation, asks for more than any device has. */
export const IMPOSSIBLE_LENGTH = 0;

export interface PipelineSource {
  readonly code: string;
  /** For each storage binding. */
  readonly writable: readonly boolean[];
  readonly uniformWords: number;
  /** The ids of the boolean overrides to set. */
  readonly switchedOn?: readonly number[];
}

export interface AdapterFacts {
  readonly name: string;
  readonly software: boolean;
  readonly features: readonly string[];
  readonly maxBindingBytes: number;
  readonly maxBindings: number;
  readonly maxWorkgroupBytes: number;
}

/** The device memory that is set aside for moving data, which shrinks with the cap. */
export interface StagingPlan {
  /** The most that one staging buffer holds. */
  readonly chunkBytes: number;
  /** The most staging buffers in each direction. */
  readonly uploadChunks: number;
  readonly downloadChunks: number;
  readonly uniformBytes: number;
  readonly totalBytes: number;
}

/** From here up, staging holds about as much as a streamed launch takes in, so the host can pack the next meanwhile. */
const ROOMY_CAP_BYTES = 64 << 20;

export function planStaging(capBytes: number): StagingPlan {
  const chunkBytes = clamp(powerOfTwoBelow(capBytes / 64), 256, 4 << 20);
  const chunksIn = (share: number): number => clamp(Math.floor((share * capBytes) / chunkBytes), 2, 32);
  const downloadChunks = chunksIn(1 / 32);
  const uploadChunks = capBytes < ROOMY_CAP_BYTES ? downloadChunks : chunksIn(1 / 8);
  const uniformBytes = clamp(chunkBytes, 1024, 16 << 10);
  const totalBytes = (uploadChunks + downloadChunks) * chunkBytes + uniformBytes;
  return { chunkBytes, uploadChunks, downloadChunks, uniformBytes, totalBytes };
}
