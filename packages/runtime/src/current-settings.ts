import { threadCount } from "./cpu/thread-count.ts";
import { environment } from "./platform/process.ts";
import { ExitCode, fail } from "./report/warnings.ts";
import { parseSettings, type Settings } from "./settings.ts";

function orUsageError<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    return fail((error as Error).message, ExitCode.usage);
  }
}

export const settings: Settings = orUsageError(() => parseSettings(environment));
export const threads: number = orUsageError(threadCount);
