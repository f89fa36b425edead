import type { Piece } from "../../device.ts";
import { copyBytes } from "../../platform/bytes.ts";
import type { LinkDownload } from "../link.ts";
import { forEachStretch, type Load } from "../plan-loads.ts";
import type { Connection } from "./connection.ts";
import { Op } from "./protocol.ts";
import { PIECE_BYTES } from "./ring.ts";

/** A download that is waited for keeps this many loads under way. */
const LOADS_AHEAD = 3;

interface SlottedLoad extends Load {
  slot?: number;
}

/** Brings pieces of one buffer home through the read-back slots, as many at a time as fit. */
export class Download implements LinkDownload {
  startedBytes = 0;
  delivering = false;
  readonly #connection: Connection;
  readonly #freeSlots: number[];
  readonly #buffer: number;
  readonly #loads: SlottedLoad[];
  #started = 0;

  /** `filledSlot` has the first load on its way already. */
  constructor(connection: Connection, freeSlots: number[], buffer: number, loads: Load[], filledSlot?: number) {
    this.#connection = connection;
    this.#freeSlots = freeSlots;
    this.#buffer = buffer;
    this.#loads = loads;
    if (filledSlot !== undefined) this.#takeNext(filledSlot);
  }

  /** Starts what it can, but leaves a slot for a download that is needed sooner. */
  startEarly(): this {
    while (this.#started < this.#loads.length && this.#freeSlots.length > 1) this.#startNext();
    return this;
  }

  finish(): void {
    const loads = this.#loads;
    for (let index = 0; index < loads.length; index++) {
      const wanted = Math.min(loads.length, index + LOADS_AHEAD);
      while (this.#started < wanted && this.#freeSlots.length > 0) this.#startNext();
      this.#collect(loads[index]);
    }
  }

  cancel(): void {
    for (const load of this.#loads.slice(0, this.#started)) this.#connection.send(Op.cancel, this.#giveUpSlot(load));
  }

  #startNext(): void {
    const slot = this.#freeSlots.pop() as number;
    const load = this.#takeNext(slot);
    this.#connection.send(Op.openSlot, slot, load.length);
    forEachStretch(load, (offset, length) => this.#connection.send(Op.fetch, this.#buffer, offset, length));
  }

  #takeNext(slot: number): Load {
    const load = this.#loads[this.#started++];
    load.slot = slot;
    for (const { bytes } of load.parts) this.startedBytes += bytes.length;
    return load;
  }

  #collect(load: SlottedLoad): void {
    if (this.#connection.copiesDirectly(load.length, load.parts.length)) {
      this.#connection.sendRuns(Op.collectTo, [this.#giveUpSlot(load)], piecesInSlot(load));
      this.#connection.receiveMessage();
      this.delivering = true;
    } else {
      this.#connection.send(Op.collect, this.#giveUpSlot(load));
      this.#receive(load);
    }
  }

  #giveUpSlot(load: SlottedLoad): number {
    const slot = load.slot as number;
    this.#freeSlots.push(slot);
    return slot;
  }

  #receive({ parts, length }: Load): void {
    const { replies } = this.#connection;
    let next = 0;
    let partStart = 0;
    for (let start = 0; start < length; start += PIECE_BYTES) {
      const end = Math.min(length, start + PIECE_BYTES);
      const data = replies.bytes(replies.take(), end - start);
      this.delivering = true;
      while (partStart < end) {
        const part = parts[next];
        const first = partStart + part.skip;
        const from = Math.max(first, start);
        const to = Math.min(first + part.bytes.length, end);
        copyBytes(part.bytes.subarray(from - first, to - first), data.subarray(from - start, to - start));
        if (partStart + part.length > end) break;
        partStart += part.length;
        next++;
      }
      replies.release();
    }
  }
}

function piecesInSlot({ parts }: Load): Piece[] {
  let end = 0;
  return parts.map(({ skip, length, bytes }) => {
    end += length;
    return { offset: end - length + skip, bytes };
  });
}
