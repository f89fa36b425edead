import type { Span } from "./recording.ts";

/** A run's first events are kept one by one, since they show its pattern. */
export const EXACT_SPANS = 1000;
export const MOST_SPANS = 4000;

/** The events of one lane of the timeline, in bounded memory: the longer the run, the more of them share a span. */
export class Spans {
  all: Span[] = [];
  /** Events that start in the same stretch of this length are merged. */
  #grainMs = 0;

  add(name: string, line: Span["line"], startMs: number, endMs: number, bytes: number): void {
    const busyMs = endMs - startMs;
    this.#append({ startMs, endMs, busyMs, count: 1, bytes, wastedBytes: 0, name, line, longestMs: busyMs });
    while (this.all.length > MOST_SPANS) {
      const later = this.all.splice(EXACT_SPANS);
      this.#grainMs = Math.max(2 * this.#grainMs, (2 * (endMs - later[0].startMs)) / later.length, 1e-3);
      for (const span of later) this.#append(span);
    }
  }

  /** The span that holds the event which started then. */
  at(startMs: number): Span | undefined {
    return this.all.findLast((span) => span.startMs <= startMs);
  }

  #append(span: Span): void {
    const last = this.all.length > EXACT_SPANS && this.#grainMs > 0 ? this.all.at(-1) : undefined;
    if (!last || Math.floor(last.startMs / this.#grainMs) !== Math.floor(span.startMs / this.#grainMs)) {
      this.all.push(span);
      return;
    }
    last.endMs = Math.max(last.endMs, span.endMs);
    for (const total of ["busyMs", "count", "bytes", "wastedBytes"] as const) last[total] += span[total];
    const { name, line, longestMs } = span;
    if (longestMs > last.longestMs) Object.assign(last, { name, line, longestMs });
  }
}
