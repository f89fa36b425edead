import type { StorageBuffer } from "../api/batch.ts";
import type { LinkDownload } from "../link.ts";
import type { Load } from "../plan-loads.ts";
import type { Mailbox, Parcel } from "./mailbox.ts";

/** Takes each load from its parcel if that has arrived, and otherwise through the canvas. */
export class Download implements LinkDownload {
  startedBytes = 0;
  delivering = false;
  /** The memory that its parcels hold. */
  parcelBytes = 0;
  readonly parcels: Parcel[] = [];

  constructor(
    private readonly mailbox: Mailbox,
    private readonly source: StorageBuffer,
    private readonly loads: readonly Load[],
    private readonly early: Set<Download>,
  ) {}

  /** Parcels are of no use unless the event loop turns, so the link posts them only when it is about to. */
  startEarly(): this {
    this.early.add(this);
    return this;
  }

  post(roomBytes: number): void {
    const mostBytes = this.parcelBytes + roomBytes;
    for (const load of this.loads.slice(this.parcels.length)) {
      if (this.parcelBytes + load.length > mostBytes) return;
      this.parcels.push(this.mailbox.post(this.source, load));
      this.parcelBytes += load.length;
      for (const { bytes } of load.parts) this.startedBytes += bytes.length;
    }
  }

  finish(): void {
    try {
      for (const [index, load] of this.loads.entries()) {
        const data = this.parcels[index]?.contents() ?? this.mailbox.fetch(this.source, load);
        this.delivering = true;
        let at = 0;
        for (const { skip, length, bytes } of load.parts) {
          bytes.set(data.subarray(at + skip, at + skip + bytes.length));
          at += length;
        }
      }
    } finally {
      this.cancel();
    }
  }

  cancel(): void {
    this.early.delete(this);
    for (const parcel of this.parcels.splice(0)) parcel.discard();
  }
}
