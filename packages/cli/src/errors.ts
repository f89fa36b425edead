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
