/** What `homp suggest` and the program that it runs tell each other. It lives only for the length of that run. */

export const LOOP_REQUEST_VARIABLE = "HOMP_SUGGEST_REQUEST";
export const LOOP_RECORDING_FILE = "loops.json";

/** A call with fewer operations than this ends before a device has been told of it. */
export const LONG_CALL_WORK = 32_000;

export interface LoopRequest {
  readonly candidates: number;
  readonly calls: number;
  /** The candidates whose inputs are those of a kernel. */
  readonly sampled: readonly number[];
  readonly folder: string;
  /** Only this process's own child records: the program's children inherit the request. */
  readonly parent: number;
}

/** Operations are counted by `weigh.ts`, and include those of the loops inside. */
export interface Tally {
  calls: number;
  work: number;
  longCalls: number;
  longWork: number;
}

export interface CandidateRecord extends Tally {
  /** Of the calls that were timed. */
  timedMs: number;
  timedWork: number;
  /** What the long calls passed in `number[]`s and arrays of rows. */
  packedBytes: number;
  /** The classes of the arrays, or of the rows, that the long calls passed. */
  readonly classes: string[];
  /** The positions of the inputs that had holes when some long call began. Its sample has lost them. */
  readonly holey: number[];
  /** The operations of the call whose inputs are in `sampleFile`. */
  sampleWork: number;
}

/** A candidate as it runs inside one chain of others. The first context is the program itself. */
export interface Context {
  readonly parent: number;
  readonly candidate: number;
  longCalls: number;
  longWork: number;
}

/** A long call's use of its arrays, or a built-in's. */
export interface ArrayUse {
  readonly context: number;
  /** Present for a built-in, which ran somewhere in the context. */
  readonly writes?: boolean;
  /** By the position among the candidate's inputs. `buffer` is a position in `bufferBytes`. */
  readonly arrays: readonly { readonly input: number; readonly buffer: number; readonly bytes: number }[];
}

export interface LoopRecording {
  readonly elapsedMs: number;
  readonly work: number;
  readonly candidates: readonly CandidateRecord[];
  readonly calls: readonly Tally[];
  readonly contexts: readonly Context[];
  /** In order, up to a limit for each context. */
  readonly uses: readonly ArrayUse[];
  readonly bufferBytes: readonly number[];
}

export function sampleFile(candidate: number): string {
  return `inputs-${candidate}.bin`;
}
