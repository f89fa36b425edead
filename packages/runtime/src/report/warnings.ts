import { abort, writeError } from "../platform/process.ts";

export const ExitCode = { noDevice: 1, usage: 2, mismatch: 3 } as const;

const MAX_MESSAGE_LENGTH = 600;
const given = new Set<unknown>();

/** Writes one line, the first time that it is called with this key. */
export function warnOnce(key: unknown, message: string): void {
  if (given.has(key)) return;
  given.add(key);
  writeError(`homp: warning: ${message.replace(/\s+/g, " ").slice(0, MAX_MESSAGE_LENGTH)}\n`);
}

export function fail(message: string, code: number): never {
  return abort(`homp: error: ${message}`, code);
}
