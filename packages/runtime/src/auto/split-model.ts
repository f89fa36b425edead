/**
 * How to share a launch among devices of different speeds, after Ohshima et al.: measure each alone, predict the time
 * as that of the slowest part, and so give each the part that it ends at the same moment as the others.
 *
 * Parts that run at once can't be timed apart, so the first launches, and a few later ones, run theirs one by one.
 */
import type { DeviceKind, StageDefinition } from "../abi/kernel.ts";
import { CALL_MS, JS_MS_PER_OPERATION, speedOf } from "./priors.ts";

/** The first compiles, the second finds the speeds, and the rest correct them at the sizes of the parts. */
export const LAUNCHES_TO_BALANCE = 4;
const LAUNCHES_PER_SAMPLE = 64;
/** New shares move data between the devices, so they must promise to take less than this share of the time. */
const WORTH_MOVING = 0.97;
/** Even a slow device gets a part, without which its speed would never be known again. */
const LEAST_SHARE = 1 / 256;
/** One disturbed sample slows a device's estimate by no more than this factor. */
const MOST_RISE = 1.25;

export interface Split {
  /** For each device. They add up to 1. */
  readonly shares: readonly number[];
  readonly predictedMs: number;
  /** If present, each part must run alone, and be reported with the share of the points that it really had. */
  readonly record?: (device: number, share: number, elapsedMs: number) => void;
}

interface Balance {
  readonly kinds: readonly DeviceKind[];
  readonly msPerOperation: number[];
  shares: readonly number[];
  launches: number;
}

export class SplitModel {
  /** By the binary logarithm of the work. */
  private readonly balances = new WeakMap<StageDefinition, Balance[]>();

  /** `cpuShare`, if the user has set it, overrules the model. */
  constructor(
    private readonly threads: number,
    private readonly cpuShare?: number,
  ) {}

  split(stage: StageDefinition, kinds: readonly DeviceKind[], operations: number): Split {
    const work = operations >= 1 && Number.isFinite(operations) ? operations : 1;
    const balance = this.balanceOf(stage, kinds, work);
    const { msPerOperation } = balance;
    const timeOf = (shares: readonly number[]): number =>
      Math.max(...kinds.map((kind, at) => CALL_MS[kind] + shares[at] * work * msPerOperation[at]));

    const earlier = balance.launches++;
    const best = this.bestShares(balance, work);
    if (earlier <= LAUNCHES_TO_BALANCE || timeOf(best) < WORTH_MOVING * timeOf(balance.shares)) balance.shares = best;
    const { shares } = balance;
    if (earlier >= LAUNCHES_TO_BALANCE && earlier % LAUNCHES_PER_SAMPLE !== 0)
      return { shares, predictedMs: timeOf(shares) };

    const record = (device: number, share: number, elapsedMs: number): void => {
      if (earlier === 0) return;
      const rate = Math.max(elapsedMs - CALL_MS[kinds[device]], elapsedMs / 4) / (share * work);
      msPerOperation[device] = earlier === 1 ? rate : Math.min(rate, MOST_RISE * msPerOperation[device]);
    };
    return { shares, predictedMs: timeOf(shares), record };
  }

  private balanceOf(stage: StageDefinition, kinds: readonly DeviceKind[], work: number): Balance {
    const bySize = this.balances.get(stage) ?? [];
    this.balances.set(stage, bySize);
    const size = Math.floor(Math.log2(work));
    if (bySize[size]?.kinds.join() !== kinds.join()) {
      const msPerOperation = kinds.map((kind) => JS_MS_PER_OPERATION / speedOf(kind, true, this.threads));
      bySize[size] = { kinds, msPerOperation, shares: [], launches: 0 };
    }
    return bySize[size];
  }

  private bestShares({ kinds, msPerOperation }: Balance, work: number): number[] {
    const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
    const sharesPerMs = msPerOperation.map((ms) => 1 / (Math.max(ms, Number.EPSILON) * work));
    const endMs = (1 + sum(kinds.map((kind, at) => CALL_MS[kind] * sharesPerMs[at]))) / sum(sharesPerMs);
    const wanted = kinds.map((kind, at) => Math.max(LEAST_SHARE, (endMs - CALL_MS[kind]) * sharesPerMs[at]));

    const { cpuShare } = this;
    if (cpuShare === undefined || new Set(kinds).size === 1) return wanted.map((share) => share / sum(wanted));
    return wanted.map((share, at) => {
      const ofKind = sum(wanted.filter((_, other) => kinds[other] === kinds[at]));
      return ((kinds[at] === "cpu" ? cpuShare : 1 - cpuShare) * share) / ofKind;
    });
  }
}
