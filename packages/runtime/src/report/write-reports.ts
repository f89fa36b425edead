import { settings } from "../current-settings.ts";
import { devices } from "../devices.ts";
import { reportWriter } from "../platform/files.ts";
import { atVeryEnd } from "../platform/process.ts";
import { statsReport } from "./stats.ts";
import { traceReport } from "./trace.ts";
import { warnOnce } from "./warnings.ts";

export function writeReportsAtExit(): void {
  writeAtExit(settings.statsPath, () => `${JSON.stringify(statsReport(devices.report()), undefined, 2)}\n`);
  writeAtExit(settings.tracePath, () => JSON.stringify(traceReport()));
}

function writeAtExit(path: string | undefined, contents: () => string): void {
  if (path === undefined) return;
  const write = reportWriter(path);
  atVeryEnd(() => {
    try {
      write(contents());
    } catch (error) {
      warnOnce(path, `could not write ${path}: ${(error as Error).message}`);
    }
  });
}
