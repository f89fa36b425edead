/** The cluster as one more device. Its code is a bundle of its own, which gets what it needs of the runtime from here. */
import type { DeviceKind, FootprintFunction, StridedBox } from "../abi/kernel.ts";
import type { BoundArray } from "../calls/bound-array.ts";
import type { Progress } from "../report/progress.ts";
import type { Job, Points } from "./lay-out.ts";
import type { Box } from "./pieces.ts";

export interface ClusterLaunch extends Job {
  readonly extents: readonly number[];
  readonly workPerPoint: number;
  readonly footprint: FootprintFunction;
  /** The codelet's `target=` lets a GPU run it. */
  readonly allowsGpu: boolean;
  /** How many of this machine's devices are to take tiles too. */
  readonly localDevices: number;
  /** Returns when the tile is done. */
  runLocally(tile: Points): void;
}

export interface ClusterStats {
  /** Tiles whose results came from workers, and those of the same launches that ran here. */
  tiles: number;
  localTiles: number;
  /** Sent again because their data was lost, and because their worker was slow. */
  resentTiles: number;
  reissuedTiles: number;
  readonly devices: {
    readonly seat: string;
    tiles: number;
    launches: Record<DeviceKind, number>;
    fetchedBytes: number;
    computeMs: number;
  }[];
}

export interface ClusterDevice {
  readonly stats: ClusterStats;
  /** Does all of the launch, and returns how many tiles the workers did. Or gives nothing, having done none of it. */
  run(launch: ClusterLaunch): number | undefined;
}

export interface RuntimeServices {
  /** Makes the host's copy of the box current. */
  bringHome(array: BoundArray, box: Box): void;
  /** The host is about to change the box. */
  claim(array: BoundArray, box: Box): void;
  isCovered(box: Box, array: BoundArray, mustWrite: readonly StridedBox[]): boolean;
  countTransfer(direction: "upload" | "download", array: BoundArray, byteLength: number): void;
  showProgress(place: string): Progress;
  startThread(name: string, data: unknown, ports: object[]): void;
  /** Says it once. */
  warn(message: string): void;
  fail(message: string, cause: "usage" | "noDevice"): never;
}

export type OpenCluster = (file: string, runtime: RuntimeServices) => ClusterDevice;
