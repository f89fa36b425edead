import { loadRawMemory, type RawMemory } from "../../platform/native.ts";
import { CopyCrew } from "./copy-crew.ts";
import { RUN_WORDS } from "./protocol.ts";

/** Copies between a staging buffer and the program's own memory, which the worker knows only by addresses. */
export class DirectCopier {
  /** The program sends no addresses unless it could load this too. */
  readonly #raw = loadRawMemory() as RawMemory;
  #crew: CopyCrew | undefined;

  close(): void {
    this.#crew?.dismiss();
  }

  /** Takes the list of runs that starts at this word, and returns what copies them into a staging buffer or out of it. */
  forRuns(words: Uint32Array, at: number, direction: "in" | "out"): (mapped: Uint8Array) => void {
    const runs = words.slice(at + 1, at + 1 + RUN_WORDS * words[at]);
    this.#crew ??= new CopyCrew(this.#raw.memcpy);
    const crew = this.#crew;
    return (mapped) => {
      const base = this.#raw.addressOf(mapped);
      for (let run = 0; run < runs.length; run += RUN_WORDS) {
        const staged = base + runs[run];
        const address = runs[run + 2] + 2 ** 32 * runs[run + 3];
        if (direction === "in") crew.add(staged, address, runs[run + 1]);
        else crew.add(address, staged, runs[run + 1]);
      }
      crew.finish();
    };
  }
}
