/**
 * A loop's launches differ in little but their uniforms. If the log kept each one whole, the collector would spend a tenth
 * of a small call's time on moving them. So it keeps the first of each pattern, and of the others only their uniforms.
 */
import type { StageDefinition } from "../abi/kernel.ts";
import type { DeviceLaunch } from "../device.ts";

/** Enough for a few arrays that take turns. */
const PATTERNS_PER_STAGE = 4;

export interface LaunchPattern {
  readonly kind: "launch";
  readonly launch: DeviceLaunch;
}

function areSame<T>(left: readonly T[], right: readonly T[]): boolean {
  for (let at = 0; at < left.length; at++) if (left[at] !== right[at]) return false;
  return true;
}

/** They are of one stage, so their lists are equally long. */
function areAlike(left: DeviceLaunch, right: DeviceLaunch): boolean {
  if (left === right) return true;
  if (!areSame(left.allocations, right.allocations) || !areSame(left.origins, right.origins)) return false;
  if (!areSame(left.from, right.from) || !areSame(left.to, right.to)) return false;
  if (left.workPerPoint !== right.workPerPoint) return false;
  if (!left.spans || !right.spans) return left.spans === right.spans;
  for (let at = 0; at < left.spans.length; at++) if (!areSame(left.spans[at], right.spans[at])) return false;
  return true;
}

export class LaunchPatterns {
  readonly #recent = new Map<StageDefinition, LaunchPattern[]>();

  find(launch: DeviceLaunch): LaunchPattern | undefined {
    const patterns = this.#recent.get(launch.stage) ?? [];
    for (let at = 0; at < patterns.length; at++) if (areAlike(patterns[at].launch, launch)) return patterns[at];
    return undefined;
  }

  add(launch: DeviceLaunch): LaunchPattern {
    const pattern = { kind: "launch", launch } as const;
    const others = this.#recent.get(launch.stage)?.slice(0, PATTERNS_PER_STAGE - 1) ?? [];
    this.#recent.set(launch.stage, [pattern, ...others]);
    return pattern;
  }

  clear(): void {
    this.#recent.clear();
  }
}
