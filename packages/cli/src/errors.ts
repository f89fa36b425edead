import { BuildError } from "@homp/transform/diagnostics";
import { formatDiagnostics } from "@homp/transform/format-diagnostics";
import { paintFor } from "./paint.ts";

/** A failure that the user can mend. Its message gives the cause and the fix, and no stack is shown. */
export class CommandError extends Error {}

/** The command line itself is wrong. */
export class UsageError extends CommandError {}

export function warn(message: string): void {
  process.stderr.write(`homp: ${message}\n`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Prints an error that the user can mend, and gives the exit code. Any other is thrown on. */
export function reportFailure(error: unknown): number {
  if (error instanceof BuildError) {
    const errors = error.diagnostics.filter(({ severity }) => severity === "error").length;
    process.stderr.write(formatDiagnostics(error.diagnostics, process.cwd(), paintFor(process.stderr)));
    process.stderr.write(`homp: the build stopped with ${errors === 1 ? "1 error" : `${errors} errors`}.\n`);
    return 1;
  }
  if (!(error instanceof CommandError)) throw error;
  process.stderr.write(`homp: ${error.message}\n`);
  return error instanceof UsageError ? 2 : 1;
}
