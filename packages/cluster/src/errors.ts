/** A failure that the user can mend. Its message gives the cause and the fix, and never a credential. */
export class ClusterError extends Error {}

/** A flag or the cluster's file is wrong, rather than the cluster itself. */
export class SetupError extends ClusterError {}

/** Text from another machine, made fit for a terminal. */
export function printable(text: string): string {
  return text.replace(/\p{C}+/gu, " ");
}

export function reasonOf(error: unknown): string {
  if (error instanceof AggregateError) return reasonOf(error.errors[0]);
  return printable(error instanceof Error ? error.message || error.name : String(error));
}
