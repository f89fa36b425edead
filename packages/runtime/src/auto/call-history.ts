/** What one codelet's calls have cost on each target, by their size. */
import type { KernelVariant } from "../abi/kernel.ts";
import { CALL_MS, COMPILE_MS, JS_MS_PER_OPERATION, speedOf, TARGETS, type Target } from "./priors.ts";

/** A call that JavaScript ends within this isn't worth a thought. */
const SMALL_MS = 0.01;
/** A count of operations can't foresee loops that depend on the data, so even small calls are timed now and then. */
const SMALL_CALLS_PER_SAMPLE = 1024;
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

  constructor(readonly work: number) {}

  moveTo(target: Target): void {
    this.current = target;
    this.callsSinceMove = 0;
    for (const other of TARGETS) this.standings[other].regretMs = 0;
  }
}

export class CallHistory {
  private readonly classes: SizeClass[] = [];
  private readonly used = new Set<Target>();
  private readonly isParallel: boolean;
  private smallBelow = 0;
  private untilSample = SMALL_CALLS_PER_SAMPLE;

  constructor(
    variant: KernelVariant,
    private readonly threads: number,
  ) {
    this.isParallel = variant.stages.some((stage) => stage.axes > 0);
  }

  isSmall(work: number): boolean {
    if (!(work < this.smallBelow)) return false;
    if (--this.untilSample > 0) return true;
    this.untilSample = SMALL_CALLS_PER_SAMPLE;
    return false;
  }

  classOf(work: number): SizeClass {
    const index = Math.floor(Math.log2(work));
    this.classes[index] ??= new SizeClass(work);
    return this.classes[index];
  }

  /** What the first call on the target costs over and above the others. */
  compileMs(target: Target): number {
    return this.used.has(target) ? 0 : COMPILE_MS[target];
  }

  /** From calls of this size, else from the nearest size, else from other targets. */
  computeMs(target: Target, work: number): number {
    const measured = this.measuredMs(target, work);
    if (measured !== undefined) return measured;
    if (target === "both") {
      if (!this.isParallel) return Infinity;
      return CALL_MS.both + 1 / (1 / this.computeMs("cpu", work) + 1 / this.computeMs("webgpu", work));
    }
    // The GPU is no guide to the others, since its speed depends so much on the kind of work.
    const speed = (of: typeof target): number => speedOf(of, this.isParallel, this.threads);
    const cpuMs = this.measuredMs("cpu", work);
    const fromCpu = cpuMs === undefined ? undefined : Math.max(0, cpuMs - CALL_MS.cpu) * speed("cpu");
    const jsMs = this.measuredMs("js", work) ?? fromCpu ?? work * JS_MS_PER_OPERATION;
    return CALL_MS[target] + jsMs / speed(target);
  }

  record(target: Target, work: number, elapsedMs: number): void {
    if (target === "js") {
      const limit = (work * SMALL_MS) / Math.max(elapsedMs, SMALL_MS / 100);
      this.smallBelow = limit > work ? Math.max(this.smallBelow, limit) : Math.min(this.smallBelow, limit);
    }
    const compileMs = this.compileMs(target);
    this.used.add(target);
    if (elapsedMs < FIRST_CALL_DOUBT * compileMs) return;
    const standing = this.classOf(work).standings[target];
    standing.msPerOperation = Math.min(
      (elapsedMs - compileMs) / work,
      (standing.msPerOperation || Infinity) * MOST_RISE,
    );
  }

  private measuredMs(target: Target, work: number): number | undefined {
    const index = Math.floor(Math.log2(work));
    const own = this.classes[index]?.standings[target].msPerOperation;
    if (own !== undefined) return own * work;
    if (!this.used.has(target)) return undefined;
    for (let distance = 1; distance < this.classes.length; distance++) {
      for (const near of [this.classes[index + distance], this.classes[Math.max(0, index - distance)]]) {
        const rate = near?.standings[target].msPerOperation;
        if (rate !== undefined) return CALL_MS[target] + Math.max(0, rate - CALL_MS[target] / near.work) * work;
      }
    }
    return undefined;
  }
}
