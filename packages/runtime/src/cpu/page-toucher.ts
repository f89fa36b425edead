/**
 * Has idle threads touch free pages of the memory, since the first touch of a page costs far more than a copy to it.
 * The owner of the memory stops them before it hands any of those pages out, so they never meet real data.
 */
import { PAGE_BYTES } from "../pages.ts";

/** A thread looks for a job, and for the order to stop, after so many. */
const PAGES_PER_TURN = 64;

/** The next page to touch, the one after the last, and how many threads are at it. */
const [NEXT, END, BUSY] = [0, 1, 2];

/** One thread's view of three shared words. */
export class PageToucher {
  private stoppedAt = 0;

  constructor(
    private readonly words: Int32Array,
    private readonly memory: WebAssembly.Memory,
  ) {}

  get isPending(): boolean {
    return Atomics.load(this.words, NEXT) < Atomics.load(this.words, END);
  }

  /** For the owner: the address up to which pages are touched, or about to be. */
  get reached(): number {
    const page = Math.min(Atomics.load(this.words, NEXT), Atomics.load(this.words, END));
    return Math.max(this.stoppedAt, page * PAGE_BYTES);
  }

  /** For the owner. All from `from` on must be free, and the memory must reach `to`. */
  ask(from: number, to: number): void {
    this.stop();
    Atomics.store(this.words, NEXT, Math.ceil(Math.max(from, this.stoppedAt) / PAGE_BYTES));
    Atomics.store(this.words, END, Math.ceil(to / PAGE_BYTES));
  }

  /** For the owner. Once it returns, no thread touches anything until it is asked again. */
  stop(): void {
    this.stoppedAt = this.reached;
    Atomics.store(this.words, END, 0);
    while (Atomics.load(this.words, BUSY) > 0);
  }

  /** Says whether there was anything to do. */
  touchSome(): boolean {
    if (!this.isPending) return false;
    const { words, memory } = this;
    // In this order, either `stop` waits for this thread or this thread sees that it has stopped.
    Atomics.add(words, BUSY, 1);
    try {
      const end = Atomics.load(words, END);
      if (end === 0) return false;
      const from = Atomics.add(words, NEXT, PAGES_PER_TURN);
      const to = Math.min(from + PAGES_PER_TURN, end);
      // This thread may not have heard that the memory grew.
      if (memory.buffer.byteLength < to * PAGE_BYTES) memory.grow(0);
      const view = new DataView(memory.buffer);
      for (let page = from; page < to; page++) view.setUint8(page * PAGE_BYTES, 0);
      return true;
    } finally {
      Atomics.sub(words, BUSY, 1);
    }
  }
}
