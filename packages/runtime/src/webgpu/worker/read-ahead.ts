/**
 * A profile may have placed a download right after a call. Once a repeated dispatch has always been followed by the same
 * small one, the two are sent together: the GPU gets one submit, and works while the runtime keeps its books.
 */
import type { Load } from "../plan-loads.ts";
import type { Connection } from "./connection.ts";
import { Op } from "./protocol.ts";

const LEAST_STREAK = 4;
/** Beside a larger download, a second submit doesn't count. */
const MOST_BYTES = 64 << 10;

/** What has followed one dispatch. */
interface Habit {
  buffer: number;
  offset: number;
  length: number;
  streak: number;
  isFollowed: boolean;
}

export class ReadAhead {
  readonly #connection: Connection;
  readonly #freeSlots: number[];
  readonly #habits = new WeakMap<object, Habit>();
  /** Of the last dispatch, and the number of the last command that went with it. */
  #buffers: readonly number[] = [];
  #lastCommand = -1;
  /** Into which it was read ahead. */
  #slot: number | undefined;

  constructor(connection: Connection, freeSlots: number[]) {
    this.#connection = connection;
    this.#freeSlots = freeSlots;
  }

  /** Call before writing a dispatch. Says whether a download will go with it. A repeated one has the same list. */
  open(buffers: readonly number[]): boolean {
    this.#cancel();
    this.#buffers = buffers;
    const habit = this.#habits.get(buffers);
    if (!habit) return false;
    if (!habit.isFollowed) habit.streak = 0;
    habit.isFollowed = false;
    if (habit.streak >= LEAST_STREAK && this.#freeSlots.length > 1) this.#slot = this.#freeSlots.pop();
    return this.#slot !== undefined;
  }

  /** Call after writing it, and before the commit. */
  close(): void {
    if (this.#slot !== undefined) {
      const { buffer, offset, length } = this.#habits.get(this.#buffers) as Habit;
      this.#connection.write(Op.openSlot, [this.#slot, length]);
      this.#connection.write(Op.fetch, [buffer, offset, length]);
    }
    this.#lastCommand = this.#connection.commandCount;
  }

  /** Call before starting any download. Gives the slot that holds its one load already, if there is one. */
  claim(buffer: number, loads: readonly Load[], isPlaced: boolean): number | undefined {
    // Any other buffer may be gone when the dispatch comes again.
    const follows = isPlaced && this.#buffers.includes(buffer) && this.#lastCommand === this.#connection.commandCount;
    if (follows && loads.length === 1 && loads[0].parts.length === 1 && loads[0].length <= MOST_BYTES) {
      const { offset, length } = loads[0].parts[0];
      const habit = this.#habits.get(this.#buffers);
      this.#lastCommand = -1;
      if (habit?.buffer === buffer && habit.offset === offset && habit.length === length) {
        const slot = this.#slot;
        this.#slot = undefined;
        habit.streak++;
        habit.isFollowed = true;
        return slot;
      }
      this.#habits.set(this.#buffers, { buffer, offset, length, streak: 1, isFollowed: true });
    }
    this.#cancel();
    return undefined;
  }

  #cancel(): void {
    if (this.#slot === undefined) return;
    this.#connection.send(Op.cancel, this.#slot);
    this.#freeSlots.push(this.#slot);
    this.#slot = undefined;
  }
}
