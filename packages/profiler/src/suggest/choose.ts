/**
 * Chooses the code to offload. It goes by counts and by the cost model's priors, and not by a clock or by this
 * machine: the directives will be committed, and `auto` still decides at each call wherever the program then runs.
 */
import { CALL_MS, JS_MS_PER_OPERATION, speedOf, TRANSFER_MS_PER_BYTE } from "@homp/runtime/auto/priors";
import { isWithin } from "@homp/transform/host/syntax";
import type { ts } from "ts-morph";
import type { Candidate } from "./candidates.ts";
import type { TransferCounter } from "./count-transfers.ts";
import { type Frame, isParallel, type RunProfile } from "./run-profile.ts";

const REFERENCE_SPEED = speedOf("cpu", true, 4);
const LEAST_WORK = 1e6;
/** So small a part of the run still shows once the rest is a hundred times as fast. */
const LEAST_SHARE = 5e-4;
/** What a launch costs inside a call, and a call that `auto` leaves in JavaScript. */
const LAUNCH_MS = 0.002;
const DECLINED_CALL_MS = 0.0003;
/** `number[]`s and rows are checked and copied, both ways, at each call. */
const PACKING_MS_PER_BYTE = 4e-7;
/** The least part of its time that a directive must save. */
const LEAST_SAVING = 0.15;
/** How the cost of a whole must compare with that of its parts. A sequential loop needs a reason to be taken whole. */
const WHOLE_BIAS = { parallel: 1.05, sequential: 0.8 };
const MOSTLY = 0.9;

export type Hindrance = "refused" | "slight" | "short" | "uncalled" | "sequential" | "overhead";

export interface Choice {
  /** What gets a directive, and what has one already. */
  readonly offloaded: ReadonlySet<Candidate>;
  /** What would gain but for its transfers, with their bytes. */
  readonly outweighed: ReadonlyMap<Candidate, number>;
}

interface Option {
  readonly savedMs: number;
  readonly picks: readonly Candidate[];
}

export class Chooser {
  constructor(
    private readonly profile: RunProfile,
    private readonly transfers: TransferCounter,
  ) {}

  choose(excluded: ReadonlySet<Candidate>): Choice {
    const outweighed = new Map<Candidate, number>();
    const isAllowed = (candidate: Candidate): boolean => !excluded.has(candidate) && !outweighed.has(candidate);
    for (;;) {
      const { picks } = this.bestWithin(this.profile.frames[0], isAllowed);
      const isInside = (inner: Candidate): boolean =>
        picks.some((outer) => outer !== inner && isWithin(inner.node, outer.node));
      const offloaded = new Set(picks.filter((candidate) => !isInside(candidate)));
      const worst = this.mostOutweighed(offloaded);
      if (!worst) return { offloaded, outweighed };
      outweighed.set(...worst);
    }
  }

  /** What speaks against a directive, leaving aside transfers and the code around. */
  hindranceOf(candidate: Candidate): Hindrance | undefined {
    const { work, longWork } = this.profile.recordOf(candidate);
    const leastWork = Math.max(LEAST_WORK, LEAST_SHARE * this.profile.recording.work);
    if (!candidate.lowered) return "refused";
    if (work < leastWork) return "slight";
    if (longWork < leastWork) return "short";
    if (candidate.codelet?.kind === "function" && !candidate.isMarked) {
      const covered = this.callsWorthMarking(candidate).reduce(
        (sum, call) => sum + this.profile.tallyOf(call).longWork,
        0,
      );
      if (covered < MOSTLY * longWork) return "uncalled";
    }
    if (this.profile.parallelismOf(candidate).share < LEAST_SAVING) return "sequential";
    return this.savedMs(candidate) < LEAST_SAVING * this.plainMs(candidate) ? "overhead" : undefined;
  }

  callsWorthMarking({ calls }: Candidate): ts.CallExpression[] {
    return calls.filter((call) => {
      const { calls: all, longCalls, longWork } = this.profile.tallyOf(call);
      return (all - longCalls) * DECLINED_CALL_MS < LEAST_SAVING * longWork * JS_MS_PER_OPERATION;
    });
  }

  /** The time of the long calls on a device that is `speed` times as fast as JavaScript, where they took `plainMs`. */
  offloadedMs(candidate: Candidate, plainMs: number, speed: number): number {
    const { longCalls, packedBytes, longWork, work } = this.profile.recordOf(candidate);
    const { share, nests } = this.profile.parallelismOf(candidate);
    const launches = nests.reduce((sum, nest) => sum + this.profile.recordOf(nest).calls, 0) * (longWork / work);
    const overheadMs = longCalls * CALL_MS.cpu + launches * LAUNCH_MS + packedBytes * PACKING_MS_PER_BYTE;
    return plainMs * (1 - share + share / speed) + overheadMs;
  }

  private plainMs(candidate: Candidate): number {
    return this.profile.recordOf(candidate).longWork * JS_MS_PER_OPERATION;
  }

  private savedMs(candidate: Candidate): number {
    const { calls, longCalls } = this.profile.recordOf(candidate);
    // A function's short calls can do without a callsite.
    const declined = candidate.codelet?.kind === "region" ? calls - longCalls : 0;
    const plainMs = this.plainMs(candidate);
    return plainMs - this.offloadedMs(candidate, plainMs, REFERENCE_SPEED) - declined * DECLINED_CALL_MS;
  }

  private canLaunch(marked: Candidate): boolean {
    const { sites } = this.profile.candidates.annotations;
    return sites.some(({ codelet }) => codelet === marked.codelet) || this.callsWorthMarking(marked).length > 0;
  }

  private bestWithin(frame: Frame, isAllowed: (candidate: Candidate) => boolean): Option {
    const { candidate, children, longWork } = frame;
    if (candidate?.isMarked && this.canLaunch(candidate)) return { savedMs: 0, picks: [candidate] };
    const options = children.filter((child) => child.longWork > 0).map((child) => this.bestWithin(child, isAllowed));
    const parts = {
      savedMs: options.reduce((sum, { savedMs }) => sum + savedMs, 0),
      picks: options.flatMap(({ picks }) => picks),
    };
    if (!candidate || !isAllowed(candidate)) return parts;
    if ([candidate, ...parts.picks].some(({ isMarked }) => isMarked)) return parts;
    if (this.hindranceOf(candidate)) return parts;

    const plainMs = longWork * JS_MS_PER_OPERATION;
    const savedMs = (this.savedMs(candidate) * longWork) / this.profile.recordOf(candidate).longWork;
    const { own, share } = this.profile.parallelismOf(candidate);
    const bias = WHOLE_BIAS[(own ? isParallel(own) : share >= MOSTLY) ? "parallel" : "sequential"];
    return plainMs - savedMs <= bias * (plainMs - parts.savedMs) ? { savedMs, picks: [candidate] } : parts;
  }

  /** Each is charged with the transfers that would go if it stayed on the host, those of its neighbours included. */
  private mostOutweighed(offloaded: ReadonlySet<Candidate>): [Candidate, number] | undefined {
    const totalOf = (set: ReadonlySet<Candidate>): number =>
      [...this.transfers.bytesOf(set).values()].reduce((sum, bytes) => sum + bytes, 0);
    const total = totalOf(offloaded);
    let worst: [Candidate, number] | undefined;
    let leastMarginMs = 0;
    for (const candidate of [...offloaded].filter(({ isMarked }) => !isMarked)) {
      const bytes = total - totalOf(new Set([...offloaded].filter((other) => other !== candidate)));
      const neededMs = bytes * TRANSFER_MS_PER_BYTE.cpu + LEAST_SAVING * this.plainMs(candidate);
      const marginMs = this.savedMs(candidate) - neededMs;
      if (marginMs < leastMarginMs) [worst, leastMarginMs] = [[candidate, bytes], marginMs];
    }
    return worst;
  }
}
