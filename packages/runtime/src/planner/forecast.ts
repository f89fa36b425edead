/** Tells the user what a streamed launch will take and has taken: on a terminal, in `--stats` and in the trace. */
import { sum } from "../align.ts";
import { now } from "../platform/process.ts";
import { Progress } from "../report/progress.ts";
import { stats } from "../report/stats.ts";
import { isTracing, trace } from "../report/trace.ts";
import type { Plan } from "./choose-plan.ts";
import { bytesMovedBy } from "./estimate.ts";
import type { Stopwatch } from "./stopwatch.ts";
import { predictMs } from "./time-model.ts";

/** One device's plans. */
interface Share {
  readonly plans: readonly Plan[];
  readonly stopwatch: Stopwatch;
}

export class Forecast {
  readonly #place: string;
  readonly #shares: readonly Share[];
  readonly #plans: readonly Plan[];
  readonly #progress: Progress;
  readonly #launches: number;
  readonly #startMs = now();
  #done = 0;
  /** Made once, as soon as every device's pace is known. In a call after the first, that is before it starts. */
  #predictedMs: number | undefined;

  constructor(place: string, shares: readonly Share[]) {
    this.#place = place;
    this.#shares = shares;
    this.#plans = shares.flatMap(({ plans }) => plans);
    this.#progress = new Progress(place);
    this.#launches = sum(this.#plans.map(({ tiles, cuts }) => tiles.length * cuts.length));
    this.#predictOnce();
  }

  /** After each launch. */
  advance(): void {
    const doneShare = ++this.#done / this.#launches;
    this.#predictOnce();
    this.#progress.show(doneShare, this.#predictedMs && this.#predictedMs * (1 - doneShare));
  }

  end(): void {
    this.#progress.end();
    const { cuts, shape } = this.#plans.reduce((a, b) => (b.effort.operations > a.effort.operations ? b : a));
    const summary = {
      kind: cuts.length > 1 ? "summa" : "pumma",
      tiles: sum(this.#plans.map(({ tiles }) => tiles.length)),
      cuts: cuts.length,
      shape,
      predictedBytes: Math.round(sum(this.#plans.map(({ effort }) => bytesMovedBy(effort)))),
      predictedMs: this.#predictedMs,
      elapsedMs: now() - this.#startMs,
    };
    stats.plans[this.#place] = summary;
    if (isTracing) trace("plan", `plan ${this.#place}`, this.#startMs, { source: this.#place, ...summary });
  }

  /** Devices work side by side, but one thread serves them all. */
  #predictOnce(): void {
    if (this.#predictedMs !== undefined) return;
    if (!this.#shares.every(({ plans, stopwatch }) => plans.some((plan) => stopwatch.hasTimed(plan)))) return;
    const times = this.#shares.map(({ plans, stopwatch }) =>
      plans.map(({ effort }) => predictMs(effort, stopwatch.machine)),
    );
    this.#predictedMs = Math.max(
      sum(times.flat().map(({ hostMs }) => hostMs)),
      ...times.map((own) => sum(own.map(({ totalMs }) => totalMs))),
    );
  }
}
