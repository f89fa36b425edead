/**
 * `--target auto`: picks JavaScript, the CPU, the GPU or both for each call.
 *
 * Calls of one codelet and size stay where they are, and the model adds up what each other target would have saved.
 * They move once that has paid for the move (starting the device, compiling, and bringing the data) and the allowance
 * could bear it if they then stopped. So one large call moves at once, as does a loop that is known to be long; any other
 * moves after a while, and a program with little work never starts a device.
 * The model has no clock of its own; it knows only the times that it is told.
 */
import type { DeviceKind, KernelVariant } from "../abi/kernel.ts";
import { Allowance } from "./allowance.ts";
import { CallHistory, type SizeClass } from "./call-history.ts";
import {
  CALL_MS,
  COLD_CALL_MS,
  COLD_CALLS,
  FRESH_MS_PER_BYTE,
  START_MS,
  TARGETS,
  type Target,
  TIMING_MS,
  TRANSFER_LATENCY_MS,
  TRANSFER_MS_PER_BYTE,
} from "./priors.ts";
import { LAUNCHES_TO_BALANCE } from "./split-model.ts";

export interface GpuAccess {
  /** A software adapter is `absent`. */
  state(): "closed" | "starting" | "ready" | "absent";
  /** Returns at once, unless told to `wait` until the device is ready or absent. */
  start(wait: boolean): void;
}

export interface CpuAccess {
  /** How much of the CPU's free memory has been touched, and so costs nothing more to use. */
  readyBytes(): number;
  /** Returns at once, with another thread making that much ready. */
  prepare(byteLength: number): void;
  isPreparing(): boolean;
}

export interface Machine {
  readonly gpu: GpuAccess;
  readonly cpu: CpuAccess;
  readonly threads: number;
  /** How long the program has run. */
  ageMs(): number;
}

export interface CallFacts {
  readonly variant: KernelVariant;
  readonly work: number;
  /** The devices on which the call is legal. */
  readonly candidates: readonly DeviceKind[];
  /** How many more calls its site is sure to make. */
  readonly callsAhead: number;
  /** How much of the arguments has no place in the CPU's memory yet. */
  newBytes(): number;
  /** How much of the arguments the target lacks now. */
  staleBytes(holder: DeviceKind | "js"): number;
}

export interface Choice {
  readonly target: DeviceKind | "js";
  /** Whether the CPU takes a part of each launch on the GPU. */
  readonly shared?: boolean;
  /** Whether the GPU must be waited for before and after the call, so that the time is the call's own. */
  readonly timed: boolean;
}

interface Decision extends Choice {
  readonly chosen: Target;
  readonly history: CallHistory;
  readonly calls: SizeClass;
  readonly work: number;
  /** The calls before it that the model didn't see. */
  readonly skipped: number;
  /** The call before it ran on the same target, so its transfers are of the kind that will recur. */
  readonly isSettled: boolean;
  /** The time that its transfers and the GPU's compiler took while it ran. */
  waitedMs: number;
  /** What its transfers, and those that follow before the next call, should cost. */
  trafficMs: number;
}

/** Where a call stands, against which each other target is weighed. */
interface Position extends Pick<Decision, "history" | "calls" | "work" | "skipped"> {
  readonly call: CallFacts;
  readonly currentMs: number;
  readonly callsAhead: number;
  /** What those would take in JavaScript. */
  readonly foreseenMs: number;
  /** The most that a move may lose. */
  readonly stakeMs: number;
}

/** A device that has not been tried may well take this share longer than expected. */
const DOUBT = 0.5;
/** Even with the allowance overdrawn, calls return to a device that has measured faster, once missed this many times over. */
const PROVEN_PATIENCE = 16;
/** The share of the time that may go to trying again a target that measured slower, since times change. */
const RETRY_SHARE = 0.005;
/** The GPU starts, and fresh memory is touched, beside the program, which loses only part of that time. */
const BACKGROUND_SHARE = 0.25;
/** A device gets this many calls to show its speed, since any one may be disturbed, unless they lose this much each. */
const TRIAL_CALLS = 3;
const TRIAL_LOSS_MS = 50;
/** Short calls get this long, since the runtime's own code is slow until V8 has compiled it. */
const TRIAL_MS = 2;
/** A split must promise to take less than this share of the time, for the prediction leaves out what they exchange. */
const WORTH_SPLITTING = 0.9;
const GPU_CALLS_PER_SAMPLE = 128;
/**
 * Weighing the targets shows beside a call this short, so once so many have stayed on a device, only one in a few is
 * weighed. That number is prime, so that callsites that take turns are all seen.
 */
const SHORT_CALLS = { ms: 1, settled: 128, perWeighing: 7 };
const TRAFFIC_WEIGHT = 0.25;
/** A shorter transfer says nothing of the bandwidth. */
const BULK_BYTES = 1 << 16;
const MOST_WORK = 2 ** 60;

export class CostModel {
  readonly #histories = new Map<KernelVariant, CallHistory>();
  readonly #msPerByte = { ...TRANSFER_MS_PER_BYTE };
  readonly #allowance = new Allowance();
  /** Until it is paid. */
  #cpuStartMs = START_MS.cpu;
  #coldCalls = COLD_CALLS;
  /** What all calls would have saved on a GPU that hasn't been started. */
  #gpuRegretMs = 0;
  #latest: Decision | undefined;

  constructor(private readonly machine: Machine) {}

  choose(call: CallFacts): Choice {
    if (this.#latest) this.#closeAccount(this.#latest);
    else this.#allowance.earnForSetUp(this.machine.ageMs());
    const work = call.work >= 1 ? Math.min(call.work, MOST_WORK) : 1;
    const history = this.historyOf(call.variant);
    const calls = history.classOf(work);
    if (!this.#isAvailable(calls.current, call)) calls.moveTo("js");
    const skipped = calls.endSkipping();
    const skippedMs = skipped * history.computeMs("js", work);
    this.#allowance.earn(skippedMs, skippedMs);
    const weight = weightOf(calls, history.computeMs(calls.current, work));
    const chosen = weight > 0 ? this.bestTarget(call, history, calls, work, skipped + weight - 1) : calls.current;
    if (chosen !== calls.current) {
      calls.moveTo(chosen);
      // Others may need the data that this takes along.
      for (const other of this.#histories.values()) other.stopSkipping();
    }
    const shared = chosen === "both";
    const target = shared ? "webgpu" : chosen;
    if (shared || target === "cpu") this.#cpuStartMs = 0;
    if (target !== "js" && this.#coldCalls > 0) this.#coldCalls--;

    const earlier = calls.callsSinceMove++;
    const isOnTrial = earlier < trialOf(chosen, history.computeMs(chosen, work));
    const timed = target === "webgpu" && (isOnTrial || earlier % GPU_CALLS_PER_SAMPLE === 0);
    const account = { calls, skipped, isSettled: earlier > 0, waitedMs: 0, trafficMs: 0 };
    this.#latest = { target, shared, timed, chosen, history, work, ...account };
    return this.#latest;
  }

  /** The whole time of the call, even if it ended up elsewhere: that too is a cost of the choice. */
  record(choice: Choice, elapsedMs: number): void {
    const { target, chosen, timed, history, calls, work, skipped, waitedMs } = choice as Decision;
    if (target === "webgpu" && !timed) {
      this.#allowance.earn(history.computeMs("js", work), history.computeMs(chosen, work));
      return;
    }
    // Other calls don't wait for the GPU's answer, and those whose results are read pay for it as traffic.
    const roundTripMs = timed ? Math.min(TRANSFER_LATENCY_MS.webgpu, elapsedMs / 2) : 0;
    const ownMs = Math.max(0, elapsedMs - waitedMs - roundTripMs);
    const passingMs = target === "js" ? TIMING_MS : this.#coldCalls > 0 ? COLD_CALL_MS : 0;
    history.record(chosen, work, Math.max(ownMs - passingMs, ownMs / 4), skipped);
    this.#allowance.earn(target === "js" ? ownMs : history.computeMs("js", work), ownMs);
    if (target === "js" && waitedMs === 0) calls.startSkipping(ownMs);
  }

  /** An upload or download, during a call or after it. */
  recordTransfer(device: DeviceKind, bytes: number, elapsedMs: number): void {
    if (bytes >= BULK_BYTES) {
      // A download may have waited for launches, so slow samples are believed only little by little.
      const rate = Math.min(elapsedMs / bytes, 2 * this.#msPerByte[device]);
      this.#msPerByte[device] += TRAFFIC_WEIGHT * (rate - this.#msPerByte[device]);
    }
    this.#allowance.spend(elapsedMs);
    if (!this.#latest) return;
    this.#latest.waitedMs += elapsedMs;
    this.#latest.trafficMs += this.#transferMs(device, bytes);
  }

  /** A wait for the GPU's compiler, which may take seconds, and says nothing of the calls to come. */
  recordCompiling(elapsedMs: number): void {
    this.#allowance.spend(elapsedMs);
    if (this.#latest) this.#latest.waitedMs += elapsedMs;
  }

  historyOf(variant: KernelVariant): CallHistory {
    let history = this.#histories.get(variant);
    if (!history) {
      history = new CallHistory(variant, this.machine.threads);
      this.#histories.set(variant, history);
    }
    return history;
  }

  /** Charges the last call with all the transfers since it began. */
  #closeAccount({ isSettled, calls, chosen, trafficMs }: Decision): void {
    if (!isSettled) return;
    const standing = calls.standings[chosen];
    if (chosen === "js") calls.trafficSinceMoveMs += trafficMs;
    standing.trafficMs += TRAFFIC_WEIGHT * (trafficMs - standing.trafficMs);
  }

  #isAvailable(target: Target, call: CallFacts): boolean {
    return isLegal(target, call) && (!needsGpu(target) || this.machine.gpu.state() === "ready");
  }

  #transferMs(device: DeviceKind, bytes: number): number {
    return bytes > 0 ? TRANSFER_LATENCY_MS[device] + bytes * this.#msPerByte[device] : 0;
  }

  /** The call stands for those that were `skipped` before it too. */
  private bestTarget(call: CallFacts, history: CallHistory, calls: SizeClass, work: number, skipped: number): Target {
    const steadyMs = (target: Target): number => history.computeMs(target, work) + calls.standings[target].trafficMs;
    const { current } = calls;
    const currentMs = steadyMs(current);
    // Time is borrowed against these, so a guess at theirs won't do.
    const callsAhead = history.isMeasuredInJs(work) ? call.callsAhead : 0;
    const foreseenMs = callsAhead * history.computeMs("js", work);
    // Staying is a loss too, where it takes transfers.
    const stakeMs = this.#allowance.leftMs(foreseenMs) + calls.trafficSinceMoveMs;
    const position = { call, history, calls, work, skipped, currentMs, callsAhead, foreseenMs, stakeMs };
    let best = { target: current, ms: currentMs, moveMs: 0 };
    for (const target of TARGETS) {
      if (target === current || !isLegal(target, call)) continue;
      const ms = steadyMs(target);
      if (target === "webgpu" && !this.#isGpuReady(best.ms - ms, 1 + skipped, stakeMs, call, history)) break;
      const moveMs = this.#weighMove(target, ms, position);
      if (moveMs !== undefined && (best.target === current || ms + moveMs < best.ms + best.moveMs))
        best = { target, ms, moveMs };
    }
    return best.target;
  }

  /** Adds this call to what the target has been missed by. Returns the cost of moving there, if that has been paid. */
  #weighMove(target: Target, ms: number, position: Position): number | undefined {
    const { call, history, calls, work, skipped, currentMs, callsAhead, foreseenMs, stakeMs } = position;
    const standing = calls.standings[target];
    const gainMs = currentMs - ms;
    const isUntried = standing.msPerOperation === undefined;
    if (isUntried && (gainMs <= 0 || (target === "both" && !isWorthSplitting(history, calls, work)))) return undefined;

    const isOnTrial = calls.callsSinceMove < trialOf(calls.current, currentMs);
    const coldMs = calls.current === "js" && gainMs > 0 ? this.#coldCalls * Math.max(0, COLD_CALL_MS - gainMs) : 0;
    const moveMs = this.#moveMs(target, call, history) + coldMs + trialOf(target, ms) * Math.max(0, -gainMs);
    const missedMs = isOnTrial ? 0 : Math.max(gainMs, RETRY_SHARE * currentMs);
    standing.regretMs += skipped * missedMs;
    // A small gain, or one over a target that was measured and left, may be noise, which the calls ahead would multiply.
    const worthMs = standing.regretMs + (isUntried ? callsAhead * Math.max(0, gainMs - DOUBT * ms) : 0);
    const riskMs = target === "cpu" ? (FRESH_MS_PER_BYTE.worst - FRESH_MS_PER_BYTE.usual) * this.#freshBytes(call) : 0;
    const isProven = !isUntried && standing.regretMs > PROVEN_PATIENCE * moveMs;
    const isBearable = target === "js" || isProven || gainMs + stakeMs > moveMs + riskMs;
    const hasPaid = gainMs + worthMs > moveMs && isBearable && (!isOnTrial || gainMs > TRIAL_LOSS_MS);
    standing.regretMs += missedMs;
    if (target === "cpu" && isUntried && !hasPaid) this.#prepareCpu(call, gainMs + worthMs, foreseenMs);
    return hasPaid ? moveMs : undefined;
  }

  /** What is paid only once. Of the data that goes to a device, half is taken to come back. */
  #moveMs(target: Target, call: CallFacts, history: CallHistory): number {
    if (target === "js") return this.#transferMs("cpu", call.staleBytes(target));
    if (target === "both") return (this.#moveMs("cpu", call, history) + this.#moveMs("webgpu", call, history)) / 2;
    const roomMs = target === "cpu" ? this.#cpuStartMs + FRESH_MS_PER_BYTE.usual * this.#freshBytes(call) : 0;
    return roomMs + history.compileMs(target) + 1.5 * this.#transferMs(target, call.staleBytes(target));
  }

  #freshBytes(call: CallFacts): number {
    return Math.max(0, call.newBytes() - this.machine.cpu.readyBytes());
  }

  /** Where fresh memory is much of what a move would cost, another thread touches it while JavaScript goes on. */
  #prepareCpu(call: CallFacts, worthMs: number, foreseenMs: number): void {
    const { cpu, threads } = this.machine;
    if (threads === 1 || cpu.isPreparing()) return;
    const freshMs = FRESH_MS_PER_BYTE.worst * this.#freshBytes(call);
    const lossMs = this.#cpuStartMs + BACKGROUND_SHARE * freshMs;
    if (lossMs >= Math.min(freshMs, worthMs) || !this.#allowance.spendOnMemory(lossMs, foreseenMs)) return;
    this.#cpuStartMs = 0;
    cpu.prepare(call.newBytes());
  }

  /** Starts the GPU once it has been missed enough, and waits for it if this one call would pay for the wait. */
  #isGpuReady(gainMs: number, count: number, stakeMs: number, call: CallFacts, history: CallHistory): boolean {
    const { gpu } = this.machine;
    const state = gpu.state();
    if (state === "ready" || state === "absent" || gainMs <= 0) return state === "ready";
    this.#gpuRegretMs += count * gainMs;
    const lossMs = BACKGROUND_SHARE * START_MS.webgpu;
    if (gainMs > START_MS.webgpu && gainMs > START_MS.webgpu + this.#moveMs("webgpu", call, history)) gpu.start(true);
    else if (state === "closed" && Math.min(this.#gpuRegretMs, stakeMs + gainMs) > lossMs) {
      this.#allowance.spend(lossMs);
      gpu.start(false);
    }
    return gpu.state() === "ready";
  }
}

function needsGpu(target: Target): boolean {
  return target === "webgpu" || target === "both";
}

function isLegal(target: Target, { candidates }: CallFacts): boolean {
  if (target === "both") return candidates.includes("cpu") && candidates.includes("webgpu");
  return target === "js" || candidates.includes(target);
}

/** For how many calls this one is weighed, which may be none. */
function weightOf({ current, callsSinceMove }: SizeClass, callMs: number): number {
  if (current === "js" || callMs > SHORT_CALLS.ms || callsSinceMove < SHORT_CALLS.settled) return 1;
  return callsSinceMove % SHORT_CALLS.perWeighing === 0 ? SHORT_CALLS.perWeighing : 0;
}

/** How many calls a target gets after a move. The first of a split go to finding its ratio. */
function trialOf(target: Target, callMs: number): number {
  if (target === "js") return 0;
  const least = TRIAL_CALLS + (target === "both" ? LAUNCHES_TO_BALANCE : 0);
  return Math.max(least, TRIAL_MS / Math.max(callMs, CALL_MS[target]));
}

/** Each device is measured alone first. */
function isWorthSplitting(history: CallHistory, { current, standings }: SizeClass, work: number): boolean {
  if (current === "js" || standings.webgpu.msPerOperation === undefined) return false;
  return history.computeMs("both", work) < WORTH_SPLITTING * history.computeMs(current, work);
}
