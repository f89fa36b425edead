/** What a program imports when `homp report` runs it. */
import fs from "node:fs";
import path from "node:path";
import { performance } from "node:perf_hooks";
import { fileURLToPath } from "node:url";
import { isMainThread } from "node:worker_threads";
import { observeRun } from "homp/runtime";
import { Callers } from "./callers.ts";
import { FOLDER_VARIABLE, RECORDING_FILE, REQUEST_FILE, type Recording, type Request } from "./recording.ts";
import { RunLog, type TraceEvent } from "./run-log.ts";

/** A program that is stopped by a signal leaves the last copy that was saved. Saving takes this share of the time. */
const SAVING_SHARE = 1 / 100;
const LEAST_MS_BETWEEN_SAVES = 500;

const folder = fs.realpathSync(process.env[FOLDER_VARIABLE] ?? "");
const request: Request = JSON.parse(fs.readFileSync(path.join(folder, REQUEST_FILE), "utf8"));
const now: () => number = performance.now.bind(performance);
const startMs = now();
let overheadMs = 0;
let saveDueMs = 0;
/** Each time that the recorder has run since the last call. */
const visits: { readonly enteredMs: number; readonly spentMs: number }[] = [];

/** For each mark, how many launches there had been when the host last came to it. */
const touchedAt = new Float64Array(request.touches).fill(-1);
const touchesOf = new Map(Object.entries(request.touchesOf));
const log = new RunLog(new Callers([folder, fileURLToPath(new URL(".", import.meta.url))]), {
  isNaive: request.isNaive,
  mayHaveTouched: (array, launches) => touchesOf.get(array)?.some((mark) => touchedAt[mark] >= launches) ?? true,
});

export const counts: Float64Array = new Float64Array(request.counters);

export function touched<Value>(mark: number, value?: Value): Value | undefined {
  touchedAt[mark] = log.finder.launches;
  return value;
}

function save(isWhole: boolean): void {
  const endMs = now();
  const recording: Recording = { isWhole, startMs, endMs, overheadMs, counts: [...counts], ...log.contents() };
  const file = path.join(folder, RECORDING_FILE);
  fs.writeFileSync(`${file}.part`, JSON.stringify(recording));
  fs.renameSync(`${file}.part`, file);
  saveDueMs = now() + Math.max(LEAST_MS_BETWEEN_SAVES, (now() - endMs) / SAVING_SHARE);
}

function timed<Args extends unknown[]>(action: (...args: Args) => void): (...args: Args) => void {
  return (...args) => {
    const enteredMs = now();
    action(...args);
    const spentMs = now() - enteredMs;
    overheadMs += spentMs;
    visits.push({ enteredMs, spentMs });
  };
}

if (isMainThread && process.ppid === request.parent) {
  observeRun({
    traced: timed((category, name, startMs, args) => {
      log.traced({ category, name, startMs, endMs: now(), ...(args as Pick<TraceEvent, "source">) });
      if (category === "call" && now() >= saveDueMs) save(false);
    }),
    uploaded: timed((...args) => log.moved("uploaded", ...args)),
    downloaded: timed((...args) => log.moved("downloaded", ...args)),
    abandonedDownload: timed((bytes) => log.abandoned(bytes)),
    claimed: timed((tracked, ranges) => log.finder.claimed(tracked, ranges)),
    launched: timed((tile, device) => log.launched(tile, device)),
    spentMsSince: (startMs) =>
      visits.splice(0).reduce((sum, { enteredMs, spentMs }) => sum + (enteredMs >= startMs ? spentMs : 0), 0),
  });
  process.on("exit", () => {
    log.finder.ended();
    save(true);
  });
}
