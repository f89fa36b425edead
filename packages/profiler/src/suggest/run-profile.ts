/** A recording, tied to the code that it is of. */
import { JS_MS_PER_OPERATION } from "@homp/runtime/auto/priors";
import { isWithin } from "@homp/transform/host/syntax";
import type { LoopReport } from "@homp/transform/ir/plan";
import { parallelize } from "@homp/transform/kernel/parallelize/parallelize";
import { spanOf } from "@homp/transform/source/project";
import type { Span } from "@homp/transform/source/span";
import { ts } from "ts-morph";
import type { Candidate, Candidates } from "./candidates.ts";
import type { CandidateRecord, LoopRecording, Tally } from "./collector/loop-recording.ts";

/** One of a recording's contexts. */
export interface Frame {
  /** Absent for the program itself. */
  readonly candidate: Candidate | undefined;
  readonly parent: Frame | undefined;
  readonly children: Frame[];
  readonly longWork: number;
}

export interface Parallelism {
  /** What became of the candidate's own loop. A function has none. */
  readonly own: LoopReport | undefined;
  readonly loops: readonly LoopReport[];
  /** The part of its work that runs in parallel. */
  readonly share: number;
  /** Its outermost parallel loops. */
  readonly nests: readonly Candidate[];
}

export class RunProfile {
  readonly frames: Frame[] = [];
  private readonly ids: ReadonlyMap<Candidate, number>;
  private readonly loopsByPlace: ReadonlyMap<string, Candidate>;
  private readonly parallelisms = new Map<Candidate, Parallelism>();

  constructor(
    readonly candidates: Candidates,
    readonly recording: LoopRecording,
  ) {
    const { all } = candidates;
    this.ids = new Map(all.map((candidate, id) => [candidate, id]));
    const loops = all.filter(({ node }) => !ts.isFunctionLike(node));
    this.loopsByPlace = new Map(loops.map((candidate) => [placeOf(spanOf(candidate.node)), candidate]));
    for (const { parent, candidate, longWork } of recording.contexts) {
      const frame = { candidate: all[candidate], parent: this.frames[parent], children: [], longWork };
      frame.parent?.children.push(frame);
      this.frames.push(frame);
    }
  }

  idOf(candidate: Candidate): number {
    return this.ids.get(candidate) ?? -1;
  }

  recordOf(candidate: Candidate): CandidateRecord {
    return this.recording.candidates[this.idOf(candidate)];
  }

  tallyOf(call: ts.CallExpression): Tally {
    return this.recording.calls[this.candidates.calls.indexOf(call)];
  }

  /** Calls that were too short to time are taken to go at the pace of the others, or at the usual one. */
  elapsedMs(candidate: Candidate): number {
    const { work, timedMs, timedWork, longCalls } = this.recordOf(candidate);
    const isPaceKnown = timedWork > 0 && (longCalls > 0 || timedWork > work / 2);
    const untimedMs = Math.max(0, work - timedWork) * (isPaceKnown ? timedMs / timedWork : JS_MS_PER_OPERATION);
    return Math.min(timedMs + untimedMs, this.recording.elapsedMs);
  }

  /** For a candidate that was lowered. */
  parallelismOf(candidate: Candidate): Parallelism {
    const known = this.parallelisms.get(candidate) ?? this.findParallelism(candidate);
    this.parallelisms.set(candidate, known);
    return known;
  }

  private findParallelism(candidate: Candidate): Parallelism {
    const loops = candidate.lowered ? parallelize(candidate.lowered.variants[0]).loops : [];
    const loopAt = ({ span }: LoopReport): Candidate | undefined => this.loopsByPlace.get(placeOf(span));
    const parallel = loops.flatMap((loop) => (isParallel(loop) ? (loopAt(loop) ?? []) : []));
    const nests = parallel.includes(candidate)
      ? [candidate]
      : parallel.filter((inner) => !parallel.some((outer) => outer !== inner && isWithin(inner.node, outer.node)));
    const parallelWork = nests.reduce((sum, nest) => sum + this.recordOf(nest).work, 0);
    const share = Math.min(1, parallelWork / Math.max(1, this.recordOf(candidate).work));
    return { own: loops.find((loop) => loopAt(loop) === candidate), loops, share, nests };
  }
}

export function isParallel({ runs, fix }: LoopReport): boolean {
  return runs !== "sequential" && fix === undefined;
}

/** The nearest frame that is this one or lies around it, and passes the test. */
export function findFrame(frame: Frame | undefined, test: (candidate: Candidate) => boolean): Frame | undefined {
  return !frame?.candidate ? undefined : test(frame.candidate) ? frame : findFrame(frame.parent, test);
}

function placeOf({ file, start, end }: Span): string {
  return `${file}:${start}:${end}`;
}
