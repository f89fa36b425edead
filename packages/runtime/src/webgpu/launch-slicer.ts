import type { LaunchShape } from "../abi/kernel.ts";
import { alignDown } from "../arithmetic.ts";
import { now } from "../platform/process.ts";

/** Far below the two seconds after which a desktop resets its GPU. */
const TARGET_MS = 150;
/** A slice that took this long says how fast the shader is; a shorter one may have measured only overhead. */
const TELLING_MS = 20;
const MAX_GROWTH = 16;
/** Cuts fall on multiples of the first that fits, so that tiles stay whole. */
const GRAINS = [256, 16, 1];

export function launchWork(shape: LaunchShape, workPerPoint: number): number {
  let work = workPerPoint;
  for (let axis = 0; axis < shape.to.length; axis++) work *= shape.to[axis] - shape.from[axis];
  return work;
}

/**
 * Cuts one shader's long launches into short submits, and learns from the first few how much fits in one. Slices keep
 * the shader that the whole launch chose, so that the result doesn't depend on the cuts.
 */
export class LaunchSlicer {
  #calibrated = false;

  constructor(public safeWork: number) {}

  run(shape: LaunchShape, work: number, dispatch: (slice: LaunchShape) => void, finish: () => void): void {
    const extents = shape.to.map((to, axis) => to - shape.from[axis]);
    const axis = extents.indexOf(Math.max(...extents));
    const grain = GRAINS.find((size) => extents[axis] >= 2 * size);
    if (grain === undefined) {
      dispatch(shape);
      return;
    }
    const workPerStep = work / extents[axis];
    if (!this.#calibrated) finish();
    for (let from = shape.from[axis]; from < shape.to[axis]; ) {
      const steps = Math.max(grain, alignDown(this.safeWork / workPerStep, grain));
      const to = Math.min(shape.to[axis], from + steps);
      const startMs = now();
      dispatch(slice(shape, axis, from, to));
      if (!this.#calibrated) {
        finish();
        this.#learn((to - from) * workPerStep, now() - startMs);
      }
      from = to;
    }
  }

  #learn(work: number, elapsedMs: number): void {
    const estimate = work * Math.min(MAX_GROWTH, TARGET_MS / elapsedMs);
    this.#calibrated = elapsedMs >= TELLING_MS;
    this.safeWork = Math.max(this.safeWork, estimate);
  }
}

function slice(shape: LaunchShape, axis: number, from: number, to: number): LaunchShape {
  const { origins, uniforms } = shape;
  return { from: shape.from.with(axis, from), to: shape.to.with(axis, to), origins, uniforms };
}
