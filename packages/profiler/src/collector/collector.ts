/** The collector of a program under Node, which saves its recording at the end. */
import fs from "node:fs";
import { types } from "node:util";
import { isMainThread } from "node:worker_threads";
import { createCollector } from "./create-collector.ts";
import { REQUEST_VARIABLE, type RecordingRequest } from "./recording.ts";

const request: RecordingRequest = JSON.parse(process.env[REQUEST_VARIABLE] ?? "");
const collector = createCollector(request, types);

export const { counts, references, made, freed, watchSite } = collector;

if (isMainThread && process.ppid === request.parent)
  process.on("exit", () => fs.writeFileSync(request.file, JSON.stringify(collector.record())));
