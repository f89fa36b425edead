/** `homp/runtime`: all that a built program loads. `abi/host.ts` and `abi/footprints.ts` say what each export does. */
import type { FootprintBarriers } from "./abi/footprints.ts";
import type { Barriers, Calls, Hints } from "./abi/host.ts";
import * as calls from "./calls/call.ts";
import * as barriers from "./coherence/barriers.ts";
import { outOfLine } from "./platform/out-of-line.ts";
import { startUp } from "./platform/start-up.ts";

export { ABI_VERSION } from "./abi/kernel.ts";
export { observeCalls, stopOffloading } from "./calls/attempt.ts";
export { capture, captured, define, peek } from "./calls/call.ts";
export { declaredMember, noteMembers } from "./calls/declared-members.ts";
export { directive, lastPassed, synchronize, synchronized } from "./calls/directives.ts";
export { foresee } from "./calls/pace.ts";
export { column, field, gather } from "./calls/read-objects.ts";
export { expose, overwrite, read, touchOrigins, write } from "./coherence/barriers.ts";
export { exposeLater, exposeWithin, lend, lentUntil } from "./coherence/escapes.ts";
export { hold, settle, stopKeepingArrays } from "./coherence/residence.ts";
export * from "./footprints/index.ts";
export { observeRun } from "./report/trace.ts";
export { ready, stats, trace } from "./status.ts";
export { tuneSchedules } from "./webgpu/tuning.ts";

export const call = outOfLine(calls.call);
export const region = outOfLine(calls.region);
export const ranOriginal = outOfLine(calls.ranOriginal);
export const fresh = outOfLine(barriers.fresh);
export const discard = outOfLine(barriers.discard);
export const upload = outOfLine(barriers.upload);
export const prefetch = outOfLine(barriers.prefetch);

type Implementing<Exports extends Barriers & FootprintBarriers & Hints & Calls> = Exports;
/** The type checker holds these exports to the ABI. */
export type Runtime = Implementing<typeof import("./index.ts")>;

startUp();
