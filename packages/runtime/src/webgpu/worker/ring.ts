import { now } from "../../platform/process.ts";
import { changesSoon, PATIENT_SPIN_MS } from "./spin.ts";

/** The counters lie a cache line apart, so that the two threads don't fight over one. */
const WRITTEN = 0;
const READ = 16;
/** This far after a counter, a word tells whether the other thread may be asleep on it. */
const HAS_SLEEPER = 1;
const CONTROL_BYTES = 128;
const RING_WORDS = 1 << 20;
/** An empty ring starts over from here on, so that light traffic touches no new pages and stays in the cache. */
const HOT_WORDS = 1 << 13;
/** In place of a record's length: the next record is at the start of the ring. */
const WRAP = 0;

/** The most data in one record. Small enough that writer and reader overlap, and stay in the cache. */
export const PIECE_BYTES = 256 << 10;

export const SLEEP_MS = 200;

/** Records of 32-bit words that one thread writes and another reads, in order. */
export class Ring {
  readonly words: Uint32Array;
  readonly #counters: Int32Array;
  readonly #checkPeer: (slept: boolean) => void;
  /** The words that this side has written or read, modulo 2^32. */
  #position = 0;
  #isPatient = false;

  static createMemory(): SharedArrayBuffer {
    return new SharedArrayBuffer(CONTROL_BYTES + 4 * RING_WORDS);
  }

  /** `checkPeer` is called around every sleep, and throws if waiting is hopeless. */
  constructor(memory: SharedArrayBuffer, checkPeer: (slept: boolean) => void) {
    this.#counters = new Int32Array(memory, 0, CONTROL_BYTES / 4);
    this.words = new Uint32Array(memory, CONTROL_BYTES);
    this.#checkPeer = checkPeer;
  }

  bytes(wordIndex: number, byteLength: number): Uint8Array {
    return new Uint8Array(this.words.buffer, CONTROL_BYTES + 4 * wordIndex, byteLength);
  }

  /** Waits for room, and returns the index of the new record's first word. The reader sees it after `commit`. */
  reserve(wordCount: number): number {
    const length = wordCount + 1;
    let at = this.#position & (RING_WORDS - 1);
    const rewinds = at >= Math.max(HOT_WORDS, length) && Atomics.load(this.#counters, READ) === this.#position;
    const skipped = rewinds || at + length > RING_WORDS ? RING_WORDS - at : 0;
    for (;;) {
      const read = Atomics.load(this.#counters, READ);
      if (((this.#position - read) | 0) + skipped + length <= RING_WORDS) break;
      this.#waitForChange(READ, read);
    }
    if (skipped > 0) {
      this.words[at] = WRAP;
      at = 0;
    }
    this.words[at] = length;
    this.#position = (this.#position + skipped + length) | 0;
    return at + 1;
  }

  commit(): void {
    this.#publish(WRITTEN);
  }

  get isEmpty(): boolean {
    return Atomics.load(this.#counters, WRITTEN) === this.#position;
  }

  /** Waits for the next record, and returns the index of its first word. It may be read until `release`. */
  take(): number {
    while (this.isEmpty) this.#waitForChange(WRITTEN, this.#position);
    let at = this.#position & (RING_WORDS - 1);
    if (this.words[at] === WRAP) {
      this.#position = (this.#position + RING_WORDS - at) | 0;
      at = 0;
    }
    this.#position = (this.#position + this.words[at]) | 0;
    return at + 1;
  }

  release(): void {
    this.#publish(READ);
  }

  /** Makes whoever sleeps on this ring check on its peer. */
  interrupt(): void {
    Atomics.notify(this.#counters, WRITTEN);
    Atomics.notify(this.#counters, READ);
  }

  #publish(counter: number): void {
    Atomics.store(this.#counters, counter, this.#position);
    // Even with nobody to wake, this takes a lock that all threads share.
    if (Atomics.load(this.#counters, counter + HAS_SLEEPER)) Atomics.notify(this.#counters, counter);
  }

  #waitForChange(counter: number, seen: number): void {
    this.#checkPeer(false);
    const startMs = now();
    if (changesSoon(this.#counters, counter, seen, this.#isPatient)) return;
    Atomics.store(this.#counters, counter + HAS_SLEEPER, 1);
    do this.#checkPeer(true);
    while (Atomics.wait(this.#counters, counter, seen, SLEEP_MS) === "timed-out");
    Atomics.store(this.#counters, counter + HAS_SLEEPER, 0);
    this.#isPatient = now() - startMs < PATIENT_SPIN_MS;
  }
}
