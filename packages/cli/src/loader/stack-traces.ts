/**
 * Imported by a built program's entry, so that stack traces name the source even without `--enable-source-maps`, which
 * can't be turned on once the modules have loaded. A map is read only when a trace needs it.
 */
import fs from "node:fs";
import { SourceMap } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const POSITION = /(?<=\(|at (?:async )?)((?:file:\/\/|\/|[A-Za-z]:\\).*\.[cm]?js):(\d+):(\d+)(?=\)?$)/gm;
const maps = new Map<string, SourceMap | undefined>();

function mapOf(file: string): SourceMap | undefined {
  if (!maps.has(file)) {
    try {
      const payload = JSON.parse(fs.readFileSync(`${file}.map`, "utf8"));
      maps.set(file, payload.x_homp ? new SourceMap(payload) : undefined);
    } catch {
      maps.set(file, undefined);
    }
  }
  return maps.get(file);
}

function originalPosition(whole: string, location: string, line: string, column: string): string {
  const file = location.startsWith("file:") ? fileURLToPath(location) : location;
  const entry = mapOf(file)?.findEntry(Number(line) - 1, Number(column) - 1);
  if (!entry || !("originalSource" in entry)) return whole;
  const source = path.resolve(path.dirname(file), decodeURIComponent(entry.originalSource));
  return `${source}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
}

if (!process.sourceMapsEnabled) {
  const previous = Error.prepareStackTrace;
  Error.prepareStackTrace = (error, frames) => {
    const trace = previous
      ? previous(error, frames)
      : [Error.prototype.toString.call(error), ...frames].join("\n    at ");
    return typeof trace === "string" ? trace.replace(POSITION, originalPosition) : trace;
  };
}
