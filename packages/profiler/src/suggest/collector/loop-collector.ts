/**
 * What a program calls under `homp suggest`. Every call of a loop is counted, which takes a few nanoseconds. It is
 * timed, and its arrays are noted, only while the loop is watched: at first, and after each long call.
 */
import fs from "node:fs";
import path from "node:path";
import { types } from "node:util";
import { isMainThread } from "node:worker_threads";
import { ArrayLog } from "./array-log.ts";
import { bytesOf, classOf, endsInHole } from "./describe-arrays.ts";
import {
  type CandidateRecord,
  type Context,
  LONG_CALL_WORK,
  LOOP_RECORDING_FILE,
  LOOP_REQUEST_VARIABLE,
  type LoopRecording,
  type LoopRequest,
  type Tally,
} from "./loop-recording.ts";
import { Samples } from "./samples.ts";

/** So many short calls in a row end the watch. */
const PATIENCE = 64;
/** A call that takes this long has work that wasn't counted, in a package or a built-in. */
const SLOW_CALL_MS = 0.05;
/** A signal ends a busy program with no exit handler. */
const SAVE_EVERY_MS = 500;
const SAVING_SHARE = 0.02;
const LARGE_ARRAY_BYTES = 1 << 16;

interface Visit {
  readonly candidate: number;
  readonly context: number;
  readonly inputs: readonly unknown[];
  readonly holey: readonly number[];
  readonly startWork: number;
  readonly startMs: number;
}

// Taken now, since the program may put fake timers in its place.
const now = performance.now.bind(performance);
const request: LoopRequest = JSON.parse(process.env[LOOP_REQUEST_VARIABLE] ?? "");
const isRecording = isMainThread && process.ppid === request.parent;
const firstMs = now();
let nextSaveMs = firstMs + SAVE_EVERY_MS;

const tally = (): Tally => ({ calls: 0, work: 0, longCalls: 0, longWork: 0 });
const records = Array.from(
  { length: request.candidates },
  (): CandidateRecord => ({
    ...tally(),
    timedMs: 0,
    timedWork: 0,
    packedBytes: 0,
    classes: [],
    holey: [],
    sampleWork: 0,
  }),
);
const calls = Array.from({ length: request.calls }, tally);
const contexts: Context[] = [{ parent: -1, candidate: -1, longCalls: 0, longWork: 0 }];
const contextIds = new Map<number, number>();
const open: Visit[] = [];
const log = new ArrayLog();
const samples = new Samples();
const sampled = new Set(request.sampled);
const [callCounts, workCounts] = [new Float64Array(request.candidates), new Float64Array(request.candidates)];

/** The operations so far. */
export const clock: Float64Array = new Float64Array(1);
export const watched: Int32Array = new Int32Array(request.candidates).fill(PATIENCE);

/** `inputs` are given while the candidate is watched. Returns what `ended` takes. */
export function began(candidate: number, inputs: readonly unknown[] | undefined): number {
  if (inputs !== undefined) openVisit(candidate, inputs);
  return clock[0];
}

/** Says whether this was a long call that nobody watched. The caller then tells `missed` of it. */
export function ended(candidate: number, startWork: number, ownWork: number): boolean {
  clock[0] += ownWork;
  const work = clock[0] - startWork;
  callCounts[candidate]++;
  workCounts[candidate] += work;
  if (watched[candidate] === 0) return work >= LONG_CALL_WORK;
  closeVisit(candidate, startWork);
  return false;
}

export function missed(candidate: number, startWork: number, inputs: readonly unknown[]): void {
  watched[candidate] = PATIENCE;
  addLongCall({ candidate, context: contextOf(candidate), inputs, holey: [] }, clock[0] - startWork);
}

/** Counts the iterations of an array method in advance. */
export function iterated<Source>(weight: number, source: Source): Source {
  if (types.isTypedArray(source)) clock[0] += weight * source.length;
  else if (typeof source === "object" && source !== null && !types.isProxy(source)) {
    const length: unknown = Array.isArray(source)
      ? source.length
      : Object.getOwnPropertyDescriptor(source, "length")?.value;
    if (typeof length === "number" && length > 0 && length < 2 ** 32) clock[0] += weight * length;
  }
  return source;
}

export function methodEnded<Result>(candidate: number, startWork: number, result: Result): Result {
  if (ended(candidate, startWork, 0)) missed(candidate, startWork, []);
  return result;
}

/** After a call that could be given a `callsite`. */
export function called<Result>(call: number, startWork: number, result: Result): Result {
  const work = clock[0] - startWork;
  calls[call].calls++;
  if (work >= LONG_CALL_WORK) addLong(calls[call], work);
  return result;
}

/** A built-in or a package is about to go through all of the value. */
export function passed<Value>(place: number, writes: boolean, value: Value): Value {
  if (ArrayBuffer.isView(value) && value.byteLength >= LARGE_ARRAY_BYTES) {
    log.addBuiltin(place, open.at(-1)?.context ?? 0, value, writes);
  }
  return value;
}

function contextOf(candidate: number): number {
  const parent = open.at(-1)?.context ?? 0;
  const key = parent * request.candidates + candidate;
  if (!contextIds.has(key)) contextIds.set(key, contexts.push({ parent, candidate, longCalls: 0, longWork: 0 }) - 1);
  return contextIds.get(key) ?? 0;
}

function isOpen(candidate: number): boolean {
  return open.some((visit) => visit.candidate === candidate);
}

function openVisit(candidate: number, inputs: readonly unknown[]): void {
  // A recursive call is a part of the outer one.
  if (isOpen(candidate)) return;
  const holey = inputs.flatMap((input, at) => (endsInHole(input) ? at : []));
  open.push({ candidate, context: contextOf(candidate), inputs, holey, startWork: clock[0], startMs: now() });
}

function closeVisit(candidate: number, startWork: number): void {
  const at = open.findLastIndex((visit) => visit.candidate === candidate && visit.startWork === startWork);
  if (at < 0) {
    if (isOpen(candidate)) workCounts[candidate] -= clock[0] - startWork;
    return;
  }
  // Those above it are array methods that threw.
  const [visit] = open.splice(at);
  const [work, endMs] = [clock[0] - startWork, now()];
  if (work >= LONG_CALL_WORK) addLongCall(visit, work);
  if (work >= LONG_CALL_WORK || endMs - visit.startMs >= SLOW_CALL_MS) {
    watched[candidate] = PATIENCE;
    records[candidate].timedMs += endMs - visit.startMs;
    records[candidate].timedWork += work;
  } else watched[candidate]--;
  if (isRecording && endMs > nextSaveMs) save();
}

function addLong(totals: Pick<Tally, "longCalls" | "longWork">, work: number): void {
  totals.longCalls++;
  totals.longWork += work;
}

function addLongCall({ candidate, context, inputs, holey }: Omit<Visit, "startWork" | "startMs">, work: number): void {
  addLong(records[candidate], work);
  addLong(contexts[context], work);
  const record = records[candidate];
  for (const at of holey) if (!record.holey.includes(at)) record.holey.push(at);
  for (const input of inputs) {
    if (!ArrayBuffer.isView(input)) record.packedBytes += bytesOf(input);
    const name = classOf(input);
    if (name && !record.classes.includes(name)) record.classes.push(name);
  }
  log.addCall(context, inputs, work);
  if (sampled.has(candidate)) samples.offer(candidate, inputs, work);
}

/** Loops that are still running count as far as they have come. */
function save(): void {
  const endMs = now();
  const recording: LoopRecording = {
    elapsedMs: endMs - firstMs,
    work: clock[0],
    candidates: records.map((record, at) => ({
      ...record,
      calls: callCounts[at],
      work: workCounts[at],
      sampleWork: samples.workOf(at),
    })),
    calls,
    contexts: contexts.map((context) => ({ ...context })),
    uses: log.uses,
    bufferBytes: log.bufferBytes,
  };
  for (const { candidate, context, startWork, startMs } of open) {
    const [record, work] = [recording.candidates[candidate], clock[0] - startWork];
    addLong(recording.contexts[context], work);
    addLong(record, work);
    record.calls++;
    record.work += work;
    record.timedWork += work;
    record.timedMs += endMs - startMs;
  }
  const file = path.join(request.folder, LOOP_RECORDING_FILE);
  fs.writeFileSync(`${file}.tmp`, JSON.stringify(recording));
  fs.renameSync(`${file}.tmp`, file);
  nextSaveMs = now() + Math.max(SAVE_EVERY_MS, (now() - endMs) / SAVING_SHARE);
}

process.on("exit", () => {
  if (!isRecording) return;
  save();
  const hottestFirst = request.sampled.toSorted((a, b) => records[b].longWork - records[a].longWork);
  samples.save(request.folder, hottestFirst);
});
