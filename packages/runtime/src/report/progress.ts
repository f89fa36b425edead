import { isTerminal, now, writeError } from "../platform/process.ts";

const FIRST_MS = 1000;
const EVERY_MS = 200;

/** One line on a terminal, for a call that takes long. It is gone when the call ends. */
export class Progress {
  #done = 0;
  #dueMs = now() + FIRST_MS;
  #isShown = false;

  constructor(
    private readonly place: string,
    private readonly tiles: number,
  ) {}

  advance(): void {
    this.#done++;
    if (now() < this.#dueMs || !isTerminal()) return;
    this.#dueMs = now() + EVERY_MS;
    this.#isShown = true;
    writeError(`\r\x1b[Khomp: ${this.place}: tile ${this.#done} of ${this.tiles}`);
  }

  end(): void {
    if (this.#isShown) writeError("\r\x1b[K");
  }
}
