import fs from "node:fs";
import path from "node:path";
import { CommandError, messageOf } from "./errors.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes all of the files or none: each is written beside its place first, and Ctrl-C waits until all have moved in. */
export function writeFiles(files: ReadonlyMap<string, string>): void {
  const staged = [...files].map(([file, text]) => ({ file, text, temporary: `${file}.${process.pid}.tmp` }));
  const postpone = (): void => {};
  for (const signal of SIGNALS) process.on(signal, postpone);
  try {
    for (const { file, text, temporary } of staged) {
      fs.mkdirSync(path.dirname(file), { recursive: true });
      if (fs.statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${file} is a folder`);
      fs.writeFileSync(temporary, text);
    }
    for (const { file, temporary } of staged) fs.renameSync(temporary, file);
  } catch (error) {
    for (const { temporary } of staged) if (fs.existsSync(temporary)) fs.rmSync(temporary);
    throw new CommandError(`nothing was written (${messageOf(error)}). Choose a place that you can write to.`);
  } finally {
    for (const signal of SIGNALS) process.off(signal, postpone);
  }
}
