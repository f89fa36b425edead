/** The stages from a run's recording to the advice and the comments. */
import { COMPILE_MS, START_MS, speedOf, TRANSFER_MS_PER_BYTE } from "@homp/runtime/auto/priors";
import { functionOf, nameOfFunction } from "@homp/transform/directives/attach";
import { isWithin } from "@homp/transform/host/syntax";
import { relativePath, spanOf } from "@homp/transform/source/project";
import type { Span } from "@homp/transform/source/span";
import { ts } from "ts-morph";
import type { Advice, Floats, Gain, LoopAdvice, Place } from "./advice.ts";
import type { Candidate } from "./candidates.ts";
import { type Choice, Chooser } from "./choose.ts";
import { chooseFloats } from "./choose-floats.ts";
import { compileForTrial } from "./compile-for-trial.ts";
import { TransferCounter } from "./count-transfers.ts";
import {
  type Finding,
  findObstacles,
  holesObstacle,
  slowerObstacle,
  transferObstacle,
  trialObstacle,
} from "./obstacles.ts";
import { type Comment, callsiteComment, codeletComment, regionComment } from "./place-comments.ts";
import { rankLoops } from "./rank-loops.ts";
import type { RunProfile } from "./run-profile.ts";
import type { RunTrials, TrialJob, TrialResult } from "./trial-messages.ts";

const LONGEST_SOURCE = 100;
/** A speed-up below this is past the noise of one run. */
const CLEARLY_SLOWER = 0.8;

export interface Setting {
  readonly threads: number;
  /** Then no measured time has a say in the comments. */
  readonly keepsSlower: boolean;
  /** The serialized inputs of a candidate's longest call, if they were saved. */
  sampleOf(candidate: number): Uint8Array | undefined;
  readonly runTrials: RunTrials;
}

export async function advise(profile: RunProfile, setting: Setting): Promise<{ advice: Advice; comments: Comment[] }> {
  const adviser = new Adviser(profile, setting);
  const choice = await adviser.chooseAndTry();
  return { advice: adviser.describe(choice), comments: adviser.commentsOf([...choice.offloaded], choice) };
}

class Adviser {
  private readonly transfers: TransferCounter;
  private readonly chooser: Chooser;
  private readonly floats = new Map<Candidate, Floats>();
  private readonly failures = new Map<Candidate, Finding>();
  private readonly trials = new Map<Candidate, TrialResult | undefined>();

  constructor(
    private readonly profile: RunProfile,
    private readonly setting: Setting,
  ) {
    this.transfers = new TransferCounter(profile);
    this.chooser = new Chooser(profile, this.transfers);
  }

  /** What fails its trial is struck out, and the loops inside it then get their turn. */
  async chooseAndTry(): Promise<Choice> {
    for (;;) {
      const choice = this.chooser.choose(new Set(this.failures.keys()));
      const untried = [...choice.offloaded].filter((candidate) => !this.floats.has(candidate));
      if (untried.length === 0) return choice;
      await this.runTrials(untried);
      const bytes = this.transfers.bytesOf(choice.offloaded);
      for (const candidate of untried) {
        const failure = this.failureOf(candidate, bytes.get(candidate) ?? 0);
        if (failure) this.failures.set(candidate, failure);
      }
    }
  }

  describe(choice: Choice): Advice {
    const { profile } = this;
    const { offloaded } = choice;
    const bytes = this.transfers.bytesOf(offloaded);
    const ranked = rankLoops(
      profile,
      offloaded,
      this.failures,
      (candidate) => this.obstaclesOf(candidate, choice)[0].cause,
    );
    const loops = ranked.map(({ candidate, inside }): LoopAdvice => {
      const isOffloaded = offloaded.has(candidate);
      const obstacles = this.obstaclesOf(candidate, choice);
      const comments = isOffloaded ? this.commentsOf([candidate], choice) : [];
      const owner = ts.findAncestor(candidate.node, (node) => nameOf(node) !== undefined);
      return {
        ...this.placeOf(spanOf(candidate.node)),
        source: candidate.node
          .getText()
          .split(/[\r\n]/, 1)[0]
          .slice(0, LONGEST_SOURCE)
          .trimEnd(),
        function: owner && nameOf(owner),
        calls: profile.recordOf(candidate).calls,
        elapsedMs: profile.elapsedMs(candidate),
        inside: ranked.findIndex((other) => other.candidate === inside) + 1 || undefined,
        verdict: verdictOf(isOffloaded, comments, obstacles),
        floats: isOffloaded ? this.floats.get(candidate) : undefined,
        gain: isOffloaded ? this.gainOf(candidate, bytes.get(candidate) ?? 0) : undefined,
        obstacles: obstacles.map(({ span, code, cause, fix }) => ({ ...this.placeOf(span), code, cause, fix })),
        comments: comments.map(({ before, text, isAbove }) => ({
          ...this.placeOf(before),
          column: before.column,
          text,
          above: isAbove,
        })),
      };
    });
    const { elapsedMs } = profile.recording;
    return { version: 1, elapsedMs, expectedMs: elapsedMs - savedMs(loops), loops };
  }

  commentsOf(candidates: readonly Candidate[], { offloaded }: Choice): Comment[] {
    const { sites } = this.profile.candidates.annotations;
    const isCovered = (call: ts.Node): boolean =>
      sites.some(({ node }) => node === call) || [...offloaded].some(({ node }) => isWithin(call, node));
    const comments = candidates.flatMap((candidate) => {
      const { codelet, isMarked } = candidate;
      const clauses = this.floats.get(candidate) === "added f64" ? ", precision=f64" : "";
      if (codelet?.kind === "region") return isMarked ? [] : [regionComment(codelet.node, clauses)];
      if (!codelet || this.chooser.hindranceOf(candidate)) return [];
      const calls = this.chooser.callsWorthMarking(candidate).filter((call) => !isCovered(call));
      return [...(isMarked ? [] : [codeletComment(codelet.node, clauses)]), ...calls.map(callsiteComment)];
    });
    // One callsite covers every codelet that its statement calls.
    return [...new Map(comments.map((one) => [`${one.before.file} ${one.position} ${one.text}`, one])).values()];
  }

  private async runTrials(untried: readonly Candidate[]): Promise<void> {
    const { candidates } = this.profile;
    const jobs = new Map<Candidate, TrialJob>();
    for (const candidate of untried) {
      const floats = chooseFloats(candidate, this.profile.recordOf(candidate).classes);
      this.floats.set(candidate, floats);
      const sample = this.setting.sampleOf(this.profile.idOf(candidate));
      const commented = floats === "added f64" ? candidates.withPrecision(candidate, "f64") : candidate;
      if (sample) jobs.set(candidate, { module: await compileForTrial(commented, candidates.project), sample });
    }
    const results = jobs.size > 0 ? await this.setting.runTrials([...jobs.values()]) : [];
    for (const [at, candidate] of [...jobs.keys()].entries()) this.trials.set(candidate, results[at]);
  }

  private failureOf(candidate: Candidate, bytes: number): Finding | undefined {
    const trial = this.trials.get(candidate);
    if (trial && "declined" in trial) return trialObstacle(candidate, trial.declined);
    const holes = holesObstacle(candidate, this.profile.recordOf(candidate).holey);
    if (holes) return holes;
    const gain = this.gainOf(candidate, bytes);
    const isSlower = gain?.measured && gain.speedup < CLEARLY_SLOWER;
    return isSlower && !candidate.isMarked && !this.setting.keepsSlower ? slowerObstacle(candidate, gain) : undefined;
  }

  private obstaclesOf(candidate: Candidate, { offloaded, outweighed }: Choice): Finding[] {
    const [failure, bytes] = [this.failures.get(candidate), outweighed.get(candidate)];
    if (failure) return [failure];
    if (offloaded.has(candidate)) return [];
    if (bytes !== undefined) return [transferObstacle(candidate, bytes)];
    return findObstacles(candidate, this.chooser.hindranceOf(candidate), this.profile);
  }

  private gainOf(candidate: Candidate, residentBytes: number): Gain | undefined {
    const trial = this.trials.get(candidate);
    if (trial && "declined" in trial) return undefined;
    const { work, longWork, sampleWork, packedBytes } = this.profile.recordOf(candidate);
    const { threads } = this.setting;
    const plainMs = this.profile.elapsedMs(candidate);
    const longMs = (plainMs * longWork) / Math.max(1, work);
    const deviceMs = trial
      ? (trial.elapsedMs * longWork) / sampleWork
      : this.chooser.offloadedMs(candidate, longMs, speedOf("cpu", true, threads));
    const { device = "cpu", deviceName = `${threads} threads` } = trial ?? {};
    // Packing is a part of each call, and so of its time.
    const transferMs = residentBytes * TRANSFER_MS_PER_BYTE[device];
    const expectedMs = plainMs - longMs + deviceMs + transferMs;
    const transferredBytes = Math.round(residentBytes + packedBytes);
    const measured = trial !== undefined;
    return { device, deviceName, measured, expectedMs, transferMs, transferredBytes, speedup: plainMs / expectedMs };
  }

  private placeOf({ file, line }: Span): Place {
    return { file: relativePath(this.profile.candidates.project, file), line };
  }
}

function nameOf(node: ts.Node): string | undefined {
  if (ts.isConstructorDeclaration(node)) return `new ${node.parent.name?.text ?? "(class)"}`;
  const own = functionOf(node);
  return own === node ? nameOfFunction(own) : undefined;
}

function verdictOf(
  isOffloaded: boolean,
  comments: readonly Comment[],
  obstacles: readonly Finding[],
): LoopAdvice["verdict"] {
  if (isOffloaded) return comments.length > 0 ? "offload" : "offloaded";
  return ["short-calls", "little-work", "transfers", "slower"].includes(obstacles[0].code) ? "unprofitable" : "refused";
}

/** `auto` leaves in JavaScript what would lose, and starts no device that can't pay for its start. */
function savedMs(loops: readonly LoopAdvice[]): number {
  const saved = { cpu: -START_MS.cpu, webgpu: -START_MS.webgpu };
  for (const { gain, elapsedMs } of loops) {
    if (gain) saved[gain.device] += Math.max(0, elapsedMs - gain.expectedMs - COMPILE_MS[gain.device]);
  }
  return Math.max(0, saved.cpu) + Math.max(0, saved.webgpu);
}
