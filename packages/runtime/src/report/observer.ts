/** What `homp report` listens to. Nothing listens in any other run. */
import type { Tile } from "../calls/tile.ts";
import type { Ranges } from "../coherence/ranges.ts";
import type { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import type { Device } from "../device.ts";

export interface RunObserver {
  /** An event of the trace has ended. */
  traced(category: string, name: string, startMs: number, args: object): void;
  /** These follow the transfer's event, unless it is part of a streamed launch. */
  uploaded(tracked: TrackedBuffer, device: Device, ranges: Ranges): void;
  downloaded(tracked: TrackedBuffer, device: Device, ranges: Ranges): void;
  abandonedDownload(byteLength: number): void;
  /** The host is about to change these bytes. */
  claimed(tracked: TrackedBuffer, ranges: Ranges): void;
  /** Without a device, on the cluster. */
  launched(tile: Tile, device?: Device): void;
  /** Its own share of the call that started then, which must not count against the device. */
  spentMsSince(startMs: number): number;
}

export let observer: RunObserver | undefined;

export function setObserver(listener: RunObserver): void {
  observer = listener;
}
