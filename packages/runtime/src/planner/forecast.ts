/** Tells the user what a streamed launch will take and has taken: on a terminal, in `--stats` and in the trace. */
import { sum } from "../arithmetic.ts";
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

/** What a plan's untimed launches took in its last calls, over what the model said. Timed ones start cold and overlap nothing. */
const corrections = new WeakMap<Plan, readonly number[]>();
/** Their median counts, so that one disturbed call doesn't. */
const CALLS_REMEMBERED = 3;
/** Less of a call than this says too little. */
const LEAST_TELLING_SHARE = 1 / 4;

export class Forecast {
  readonly #place: string;
  readonly #shares: readonly Share[];
  readonly #plans: readonly Plan[];
  readonly #largest: Plan;
  readonly #progress: Progress;
  readonly #operations: number;
  readonly #startMs = now();
  #doneShare = 0;
  /** Made once, as soon as every device's pace is known. In a call after the first, that is before it starts. */
  #prediction: { readonly steadyMs: number; readonly atMs: number; readonly atShare: number } | undefined;

  constructor(place: string, shares: readonly Share[]) {
    this.#place = place;
    this.#shares = shares;
    this.#plans = shares.flatMap(({ plans }) => plans);
    this.#largest = this.#plans.reduce((a, b) => (b.effort.operations > a.effort.operations ? b : a));
    this.#progress = new Progress(place);
    this.#operations = sum(this.#plans.map(({ effort }) => effort.operations));
    this.#predictOnce();
  }

  /** After each launch. */
  advance(operations: number): void {
    this.#doneShare += operations / this.#operations || 0;
    this.#predictOnce();
    this.#progress.show(this.#doneShare, this.#prediction && this.#prediction.steadyMs * (1 - this.#doneShare));
  }

  /** Also after a fault. */
  end(): void {
    this.#progress.end();
    const prediction = this.#prediction;
    const share = this.#doneShare - (prediction?.atShare ?? 1);
    if (prediction && share >= LEAST_TELLING_SHARE) {
      const ratio = (now() - prediction.atMs) / (share * this.#modelMs());
      corrections.set(this.#largest, [...(corrections.get(this.#largest) ?? []), ratio].slice(-CALLS_REMEMBERED));
    }
    const { cuts, shape } = this.#largest;
    const summary = {
      kind: cuts.length > 1 ? "summa" : "pumma",
      tiles: sum(this.#plans.map(({ tiles }) => tiles.length)),
      cuts: cuts.length,
      shape,
      predictedBytes: Math.round(sum(this.#plans.map(({ effort }) => bytesMovedBy(effort)))),
      predictedMs: prediction && prediction.atMs - this.#startMs + prediction.steadyMs * (1 - prediction.atShare),
      elapsedMs: now() - this.#startMs,
    };
    stats.plans[this.#place] = summary;
    if (isTracing) trace("plan", `plan ${this.#place}`, this.#startMs, { source: this.#place, ...summary });
  }

  #predictOnce(): void {
    if (this.#prediction) return;
    if (!this.#shares.every(({ plans, stopwatch }) => plans.some((plan) => stopwatch.hasTimed(plan)))) return;
    const ratios = (corrections.get(this.#largest) ?? [1]).toSorted((a, b) => a - b);
    const steadyMs = this.#modelMs() * ratios[(ratios.length - 1) >> 1];
    this.#prediction = { steadyMs, atMs: now(), atShare: this.#doneShare };
  }

  /** Devices work side by side, but one thread serves them all. */
  #modelMs(): number {
    const times = this.#shares.map(({ plans, stopwatch }) =>
      plans.map(({ effort }) => predictMs(effort, stopwatch.machine)),
    );
    return Math.max(
      sum(times.flat().map(({ hostMs }) => hostMs)),
      ...times.map((own) => sum(own.map(({ totalMs }) => totalMs))),
    );
  }
}
