import { isTerminal, now, writeError } from "../platform/process.ts";

const FIRST_MS = 1000;
const EVERY_MS = 200;

/** One line on a terminal, for a call that takes long. It is gone when the call ends. */
export class Progress {
  #dueMs = now() + FIRST_MS;
  #isShown = false;

  constructor(private readonly place: string) {}

  show(doneShare: number, leftMs: number | undefined): void {
    if (now() < this.#dueMs || !isTerminal()) return;
    this.#dueMs = now() + EVERY_MS;
    this.#isShown = true;
    const left = leftMs === undefined ? "" : `, about ${Math.ceil(leftMs / 1000)} s left`;
    writeError(`\r\x1b[Khomp: ${this.place}: ${Math.floor(100 * doneShare)}% of its tiles done${left}`);
  }

  end(): void {
    if (this.#isShown) writeError("\r\x1b[K");
  }
}
