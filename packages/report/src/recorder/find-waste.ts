/** Follows the bytes of each transfer until they are used or lost. What is in doubt counts as used. */
import type { Tile } from "@homp/runtime/calls/tile";
import { intersect, NO_RANGES, type Ranges, sizeOf, subtract, union } from "@homp/runtime/coherence/ranges";
import type { TrackedBuffer } from "@homp/runtime/coherence/tracked-buffer";
import type { Device } from "@homp/runtime/device";
import { Fingerprints } from "./fingerprints.ts";
import type { WasteKind } from "./recording.ts";

export interface Transfer {
  readonly array: string;
  readonly line: number;
  readonly startMs: number;
}

export interface Surroundings<Known extends Transfer> {
  /** With `--transfers naive`, what a call downloads is for the host, and not for the call itself. */
  readonly isNaive: boolean;
  currentLine(): number;
  /** Whether the host may have touched the array since there had been this many launches. */
  mayHaveTouched(array: string, launches: number): boolean;
  wasted(transfer: Known, kind: WasteKind, bytes: number, writer?: number): void;
}

/** A transfer, and those of its bytes that nothing has used yet. */
interface Open<Known> {
  readonly transfer: Known;
  readonly home: Set<Open<Known>>;
  ranges: Ranges;
  readonly launches: number;
  /** Of a download: how much launches have written since. */
  lostBytes: number;
}

/** The history of one buffer on one device. */
interface Ledger<Known> {
  readonly byteLength: number;
  readonly prints: Fingerprints;
  /** What launches have written since it last crossed. */
  changed: Ranges;
  /** What each line has claimed since it was last uploaded. */
  readonly claims: Map<number, Ranges>;
  readonly uploads: Set<Open<Known>>;
  readonly downloads: Set<Open<Known>>;
}

export class WasteFinder<Known extends Transfer> {
  launches = 0;
  readonly #ledgers = new WeakMap<TrackedBuffer, Map<Device, Ledger<Known>>>();
  readonly #lastOfArray = new Map<string, { readonly device: Device; readonly ledger: Ledger<Known> }>();
  /** These outlive their buffers, to be judged at the end. */
  readonly #uploads = new Set<Open<Known>>();
  readonly #downloads = new Set<Open<Known>>();
  /** The downloads that the call at hand has made or written over. */
  readonly #toJudge = new Set<Open<Known>>();

  constructor(private readonly around: Surroundings<Known>) {}

  uploaded(transfer: Known, tracked: TrackedBuffer, device: Device, ranges: Ranges): void {
    const ledger = this.#ledgerOf(tracked, device, transfer.array);
    const repeated = subtract(ledger.prints.renew(tracked, ranges), ledger.changed);
    ledger.changed = subtract(ledger.changed, ranges);
    this.#blameRepeat(transfer, tracked, ledger, repeated);
    for (const [line, claimed] of ledger.claims) ledger.claims.set(line, subtract(claimed, ranges));
    this.#open(transfer, subtract(ranges, repeated), ledger.uploads, this.#uploads);
    // Bytes pass through the host on their way from one device to another.
    for (const other of this.#ledgers.get(tracked)?.values() ?? [])
      if (other !== ledger) for (const download of other.downloads) this.#close(download);
  }

  downloaded(transfer: Known, tracked: TrackedBuffer, device: Device, ranges: Ranges): void {
    const ledger = this.#ledgerOf(tracked, device, transfer.array);
    const repeated = ledger.prints.renew(tracked, ranges);
    ledger.changed = subtract(ledger.changed, ranges);
    // A copy that was made for the call must be filled, whatever an earlier copy held.
    const known = tracked.origins ? repeated : NO_RANGES;
    if (known.length > 0) this.around.wasted(transfer, "unchanged", sizeOf(known));
    if (this.around.mayHaveTouched(transfer.array, this.launches)) return;
    const download = this.#open(transfer, subtract(ranges, known), ledger.downloads, this.#downloads);
    if (download) this.#toJudge.add(download);
  }

  claimed(tracked: TrackedBuffer, ranges: Ranges): void {
    const ledgers = this.#ledgers.get(tracked);
    if (!ledgers) return;
    const writer = this.around.currentLine();
    for (const ledger of ledgers.values()) {
      ledger.claims.set(writer, union(ledger.claims.get(writer) ?? NO_RANGES, ranges));
      for (const upload of ledger.uploads) {
        const lost = this.#take(upload, ranges);
        if (lost.length > 0) this.around.wasted(upload.transfer, "overwritten", sizeOf(lost), writer);
        // The next upload of these is the first that counts, even if they come out the same.
        ledger.prints.forget(lost);
      }
    }
  }

  launched({ accesses }: Tile, device?: Device): void {
    for (const { tracked, touched } of accesses)
      for (const upload of (device && this.#ledgers.get(tracked)?.get(device)?.uploads) ?? [])
        this.#take(upload, touched);
    for (const access of accesses) {
      if (access.writeHull.length === 0) continue;
      for (const ledger of this.#ledgers.get(access.tracked)?.values() ?? []) {
        ledger.changed = union(ledger.changed, access.writes);
        for (const download of ledger.downloads) this.#writeOver(download, access.writes);
      }
    }
    this.launches++;
  }

  /** A call may download for its own ends: to read a result, to make room, or to be able to undo itself. */
  called(startMs: number): void {
    for (const download of this.#toJudge) {
      if (download.transfer.startMs >= startMs && !this.around.isNaive) this.#close(download);
      else if (download.lostBytes > 0) this.around.wasted(download.transfer, "unread", download.lostBytes);
      download.lostBytes = 0;
    }
    this.#toJudge.clear();
  }

  ended(): void {
    for (const { transfer, ranges } of this.#uploads) this.around.wasted(transfer, "unused", sizeOf(ranges));
    for (const { transfer, ranges, launches } of this.#downloads)
      if (!this.around.mayHaveTouched(transfer.array, launches)) this.around.wasted(transfer, "unread", sizeOf(ranges));
  }

  #blameRepeat(transfer: Known, tracked: TrackedBuffer, ledger: Ledger<Known>, repeated: Ranges): void {
    let rest = repeated;
    for (const [writer, claimed] of tracked.origins ? ledger.claims : []) {
      const bytes = sizeOf(intersect(rest, claimed));
      if (bytes > 0) this.around.wasted(transfer, "rewritten", bytes, writer);
      rest = subtract(rest, claimed);
    }
    if (rest.length > 0) this.around.wasted(transfer, tracked.origins ? "dropped" : "exposed", sizeOf(rest));
  }

  #writeOver(download: Open<Known>, written: Ranges): void {
    if (this.around.mayHaveTouched(download.transfer.array, download.launches)) {
      this.#close(download);
      return;
    }
    download.lostBytes += sizeOf(this.#take(download, written));
    this.#toJudge.add(download);
  }

  #open(transfer: Known, ranges: Ranges, home: Set<Open<Known>>, all: Set<Open<Known>>): Open<Known> | undefined {
    if (ranges.length === 0) return undefined;
    const open = { transfer, home, ranges, launches: this.launches, lostBytes: 0 };
    home.add(open);
    all.add(open);
    return open;
  }

  /** Returns those of the bytes that were still open. */
  #take(open: Open<Known>, ranges: Ranges): Ranges {
    const taken = intersect(open.ranges, ranges);
    open.ranges = subtract(open.ranges, ranges);
    if (open.ranges.length === 0) this.#close(open);
    return taken;
  }

  #close(open: Open<Known>): void {
    for (const set of [open.home, this.#uploads, this.#downloads]) set.delete(open);
  }

  #ledgerOf(tracked: TrackedBuffer, device: Device, array: string): Ledger<Known> {
    const ledgers = this.#ledgers.get(tracked) ?? new Map<Device, Ledger<Known>>();
    this.#ledgers.set(tracked, ledgers);
    // Rows, plain arrays and shared memory go through a new copy at each call, which carries on the last one's history.
    const last = tracked.origins ? undefined : this.#lastOfArray.get(array);
    const earlier = last?.device === device && last.ledger.byteLength === tracked.byteLength ? last.ledger : undefined;
    const ledger = ledgers.get(device) ?? {
      byteLength: tracked.byteLength,
      prints: new Fingerprints(earlier?.prints),
      changed: earlier?.changed ?? NO_RANGES,
      claims: new Map(),
      uploads: new Set(),
      downloads: new Set(),
    };
    ledgers.set(device, ledger);
    this.#lastOfArray.set(array, { device, ledger });
    return ledger;
  }
}
