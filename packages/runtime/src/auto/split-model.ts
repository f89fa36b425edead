/**
 * How to share a launch among devices of different speeds, after Ohshima et al.: measure each alone, predict the time
 * as that of the slowest part, and so give each the part that it ends at the same moment as the others.
 *
 * Parts that run at once can't be timed apart, so the first launches, and a few later ones, run theirs one by one.
 * Stages that work on the same buffers get the same shares, or the data between their cuts would move at every launch.
 */
import type { DeviceKind } from "../abi/kernel.ts";
import { sum } from "../arithmetic.ts";
import { CALL_MS, JS_MS_PER_OPERATION, speedOf } from "./priors.ts";

/** The first compiles, the second finds the speeds, and the rest correct them at the sizes of the parts. */
export const LAUNCHES_TO_BALANCE = 4;
/** Later samples come at each power of two up to this, while threads start and clocks rise, and then this far apart. */
const LAUNCHES_PER_SAMPLE = 64;
/** A smaller launch takes the time of its overheads however it is cut. */
const LEAST_OPERATIONS = 2 ** 24;
/** New shares move data between the devices, so they must promise to take less than this share of the time. */
const WORTH_MOVING = 0.97;
/** Even a slow device gets a part, without which its speed would never be known again. */
const LEAST_SHARE = 1 / 256;
/** A device's speed is the median of its last samples, since any one may be disturbed, or lucky. */
const SAMPLES_KEPT = 3;
/** Fixed costs weigh more in a small part, so a slower sample from less than this share of the present one is dropped. */
const OUTGROWN = 0.95;

export interface SplitRequest {
  readonly stage: object;
  readonly buffers: readonly object[];
  readonly kinds: readonly DeviceKind[];
  readonly operations: number;
}

export interface Shares {
  /** For each device. They add up to 1. */
  readonly shares: readonly number[];
  /** Absent for a launch too small to be measured. */
  readonly predictedMs?: number;
  /** If present, each part must run alone, and be reported with the share of the points that it really had. */
  readonly record?: (device: number, share: number, elapsedMs: number) => void;
}

/** Launches of one stage whose work is within a factor of two. */
interface Workload {
  readonly msPerOperation: number[];
  /** Of that, for each device. */
  readonly samples: { readonly share: number; readonly rate: number }[][];
  operations: number;
  launches: number;
}

/** Stages that share buffers. */
interface Group {
  readonly kinds: readonly DeviceKind[];
  readonly workloads: Map<object, Workload[]>;
  shares: readonly number[];
}

function isSampled(launch: number): boolean {
  if (launch >= LAUNCHES_PER_SAMPLE) return launch % LAUNCHES_PER_SAMPLE === 0;
  return launch < LAUNCHES_TO_BALANCE || (launch > LAUNCHES_TO_BALANCE && Number.isInteger(Math.log2(launch)));
}

export class SplitModel {
  /** By stage and by buffer. */
  readonly #groups = new WeakMap<object, Group>();

  /** `cpuShare`, if the user has set it, overrules the model. */
  constructor(
    private readonly threads: number,
    private readonly cpuShare?: number,
  ) {}

  share(request: SplitRequest): Shares {
    const { kinds, operations } = request;
    const group = this.#groupOf(request);
    if (!(operations >= LEAST_OPERATIONS && operations < Infinity)) return { shares: group.shares };
    const workload = this.#workloadOf(group, request);
    const { msPerOperation } = workload;
    const earlier = workload.launches++;
    workload.operations = operations;
    if (earlier === 0 || isSampled(earlier - 1)) this.#rebalance(group, earlier <= LAUNCHES_TO_BALANCE);

    const { shares } = group;
    const predictedMs = Math.max(
      ...kinds.map((kind, at) => CALL_MS[kind] + shares[at] * operations * msPerOperation[at]),
    );
    const record = (device: number, share: number, elapsedMs: number): void => {
      if (earlier === 0) return;
      const rate = Math.max(elapsedMs - CALL_MS[kinds[device]], CALL_MS[kinds[device]]) / (share * operations);
      const standing = (workload.samples[device] ?? []).filter(
        (old) => old.share > OUTGROWN * share || old.rate < rate,
      );
      const recent = [...standing.slice(1 - SAMPLES_KEPT), { share, rate }];
      workload.samples[device] = recent;
      const sorted = recent.toSorted((first, second) => first.rate - second.rate);
      msPerOperation[device] = sorted[(sorted.length - 1) >> 1].rate;
    };
    return { shares, predictedMs, record: isSampled(earlier) ? record : undefined };
  }

  #groupOf({ stage, buffers, kinds }: SplitRequest): Group {
    const keys = [stage, ...buffers];
    const isOfTeam = (group: Group | undefined): boolean => group?.kinds.join() === kinds.join();
    const group = keys.map((key) => this.#groups.get(key)).find(isOfTeam) ?? {
      kinds,
      workloads: new Map(),
      shares: this.#apportion(kinds, Array(kinds.length).fill(1)),
    };
    for (const key of keys) this.#groups.set(key, group);
    return group;
  }

  #workloadOf({ workloads }: Group, { stage, kinds, operations }: SplitRequest): Workload {
    const bySize = workloads.get(stage) ?? [];
    workloads.set(stage, bySize);
    const size = Math.floor(Math.log2(operations));
    bySize[size] ??= {
      msPerOperation: kinds.map((kind) => JS_MS_PER_OPERATION / speedOf(kind, true, this.threads)),
      samples: [],
      operations,
      launches: 0,
    };
    return bySize[size];
  }

  /** Finds the shares at which all the group's launches so far would have kept each device busy equally long. */
  #rebalance(group: Group, isEarly: boolean): void {
    const { kinds } = group;
    const workloads = [...group.workloads.values()].flat();
    const fixedMs = kinds.map((kind) => sum(workloads.map(({ launches }) => launches * CALL_MS[kind])));
    const aloneMs = kinds.map((_, at) =>
      sum(workloads.map((load) => load.launches * load.operations * load.msPerOperation[at])),
    );
    const endMs = (1 + sum(aloneMs.map((ms, at) => fixedMs[at] / ms))) / sum(aloneMs.map((ms) => 1 / ms));
    const best = this.#apportion(
      kinds,
      aloneMs.map((ms, at) => Math.max(LEAST_SHARE, (endMs - fixedMs[at]) / ms)),
    );
    const timeOf = (shares: readonly number[]): number =>
      Math.max(...shares.map((share, at) => fixedMs[at] + share * aloneMs[at]));
    if (isEarly || timeOf(best) < WORTH_MOVING * timeOf(group.shares)) group.shares = best;
  }

  #apportion(kinds: readonly DeviceKind[], weights: readonly number[]): number[] {
    const { cpuShare } = this;
    if (cpuShare === undefined || !kinds.includes("cpu")) return weights.map((weight) => weight / sum(weights));
    const ofGpus = sum(weights.filter((_, at) => kinds[at] !== "cpu"));
    return weights.map((weight, at) => (kinds[at] === "cpu" ? cpuShare : (1 - cpuShare) * (weight / ofGpus)));
  }
}
