/** What one codelet's calls have cost on each target, by their size. */
import type { KernelVariant } from "../abi/kernel.ts";
import { clamp } from "../arithmetic.ts";
import {
  CALL_MS,
  COMPILE_MS,
  JS_MS_PER_OPERATION,
  LEAST_JS_MS_PER_OPERATION,
  speedOf,
  TARGETS,
  type Target,
} from "./priors.ts";
import { WarmUp } from "./warm-up.ts";

/**
 * Weighing a call takes some 0.2 ms in cold caches, so in JavaScript it is done the more seldom the longer they have
 * stayed. A count of operations can't foresee loops that depend on the data, so even the smallest are timed now and then.
 */
const SKIP = { afterCalls: 3, share: 1 / 4, leastMs: 4, mostMs: 40, mostCalls: 1024, trafficShare: 0.1 };
/** One slow call, which may have met a garbage collection, raises an estimate by no more than this factor. */
const MOST_RISE = 1.5;
/** A first call says little, unless it took this many times what compiling should. */
const FIRST_CALL_DOUBT = 5;

/** One target's record with calls of one size. */
export class Standing {
  /** Without transfers. Absent until it is measured. */
  msPerOperation: number | undefined;
  /** The transfers that come with each call even when the one before ran here too. */
  trafficMs = 0;
  /** What running here instead would have saved since the last move, as far as it counts. */
  regretMs = 0;
}

/** Calls whose work is within a factor of two. */
export class SizeClass {
  readonly standings = Object.fromEntries(TARGETS.map((target) => [target, new Standing()])) as Record<
    Target,
    Standing
  >;
  current: Target = "js";
  callsSinceMove = 0;
  /** What their transfers have cost since then. */
  trafficSinceMoveMs = 0;
  /** The calls that have run in JavaScript since the model last saw one, how many may, and how many have since the move. */
  #skipped = 0;
  #mostSkipped = 0;
  #skippedSinceMove = 0;

  constructor(readonly work: number) {}

  moveTo(target: Target): void {
    this.current = target;
    this.callsSinceMove = 0;
    this.trafficSinceMoveMs = 0;
    this.#skippedSinceMove = 0;
    for (const other of TARGETS) this.standings[other].regretMs = 0;
  }

  /** After a call in JavaScript that took so long, lets the next few pass unseen, unless they come with transfers. */
  startSkipping(callMs: number): void {
    if (this.callsSinceMove < SKIP.afterCalls || this.standings.js.trafficMs > SKIP.trafficShare * callMs) return;
    const stayedMs = (this.callsSinceMove + this.#skippedSinceMove) * callMs;
    const skipMs = clamp(SKIP.share * stayedMs, SKIP.leastMs, SKIP.mostMs);
    this.#mostSkipped = Math.min(SKIP.mostCalls, Math.floor(skipMs / callMs));
  }

  skip(): boolean {
    if (this.#skipped >= this.#mostSkipped) return false;
    this.#skipped++;
    return true;
  }

  stopSkipping(): void {
    this.#mostSkipped = 0;
  }

  /** Stops, and returns how many were skipped. */
  endSkipping(): number {
    const skipped = this.#skipped;
    this.#skippedSinceMove += skipped;
    this.#skipped = this.#mostSkipped = 0;
    return skipped;
  }
}

function indexOf(work: number): number {
  return work >= 2 ? Math.floor(Math.log2(work)) : 0;
}

export class CallHistory {
  readonly #classes: SizeClass[] = [];
  readonly #used = new Set<Target>();
  readonly #isParallel: boolean;
  readonly #warmUp = new WarmUp();

  constructor(
    variant: KernelVariant,
    private readonly threads: number,
  ) {
    this.#isParallel = variant.stages.some((stage) => stage.axes > 0);
  }

  /** Whether to run the original with no more ado, and without recording it. */
  skips(work: number): boolean {
    return this.#classes[indexOf(work)]?.skip() === true;
  }

  stopSkipping(): void {
    for (const calls of this.#classes) calls?.stopSkipping();
  }

  classOf(work: number): SizeClass {
    const index = indexOf(work);
    this.#classes[index] ??= new SizeClass(work);
    return this.#classes[index];
  }

  /** What the first call on the target costs over and above the others. */
  compileMs(target: Target): number {
    return this.#used.has(target) ? 0 : COMPILE_MS[target];
  }

  /** From calls of this size, else from the nearest size, else from other targets. */
  computeMs(target: Target, work: number): number {
    const measured = this.#believedMs(target, work);
    if (measured !== undefined) return measured;
    if (target === "both") {
      if (!this.#isParallel) return Infinity;
      return CALL_MS.both + 1 / (1 / this.computeMs("cpu", work) + 1 / this.computeMs("webgpu", work));
    }
    // The GPU is no guide to the others, since its speed depends so much on the kind of work.
    const speed = (of: typeof target): number => speedOf(of, this.#isParallel, this.threads);
    const cpuMs = this.#measuredMs("cpu", work);
    const fromCpu = cpuMs === undefined ? undefined : Math.max(0, cpuMs - CALL_MS.cpu) * speed("cpu");
    const jsMs = this.#believedMs("js", work) ?? fromCpu ?? work * JS_MS_PER_OPERATION;
    return CALL_MS[target] + jsMs / speed(target);
  }

  isMeasuredInJs(work: number): boolean {
    return this.#measuredMs("js", work) !== undefined;
  }

  /** So many calls were `skipped` before it. */
  record(target: Target, work: number, elapsedMs: number, skipped: number): void {
    if (target === "js") this.#warmUp.record(1 + skipped, work, elapsedMs);
    const compileMs = this.compileMs(target);
    this.#used.add(target);
    if (elapsedMs < FIRST_CALL_DOUBT * compileMs) return;
    const standing = this.classOf(work).standings[target];
    standing.msPerOperation = Math.min(
      (elapsedMs - compileMs) / work,
      (standing.msPerOperation || Infinity) * MOST_RISE,
    );
  }

  /** Calls don't leave JavaScript for being slow there at first. Nor do they return to it on a mere hope. */
  #believedMs(target: Target, work: number): number | undefined {
    const measured = this.#measuredMs(target, work);
    const mayFall = target === "js" && !this.#warmUp.isOver && this.classOf(work).current === "js";
    return measured !== undefined && mayFall ? Math.min(measured, work * LEAST_JS_MS_PER_OPERATION) : measured;
  }

  #measuredMs(target: Target, work: number): number | undefined {
    const index = indexOf(work);
    const own = this.#classes[index]?.standings[target].msPerOperation;
    if (own !== undefined) return own * work;
    if (!this.#used.has(target)) return undefined;
    for (let distance = 1; distance < this.#classes.length; distance++) {
      for (const near of [this.#classes[index + distance], this.#classes[Math.max(0, index - distance)]]) {
        const rate = near?.standings[target].msPerOperation;
        if (rate !== undefined) return CALL_MS[target] + Math.max(0, rate - CALL_MS[target] / near.work) * work;
      }
    }
    return undefined;
  }
}
