import fs from "node:fs";
import path from "node:path";
import { placeToReplace } from "@homp/runtime/platform/files";
import { CommandError, messageOf } from "./errors.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes all of the files or none: each is written beside its place first, and Ctrl-C waits until all have moved in. */
export function writeFiles(files: ReadonlyMap<string, string | Uint8Array>): void {
  const staged: { place: string; temporary: string }[] = [];
  const postpone = (): void => {};
  for (const signal of SIGNALS) process.on(signal, postpone);
  try {
    for (const [file, text] of files) {
      const old = fs.statSync(file, { throwIfNoEntry: false });
      if (old?.isDirectory()) throw new Error(`${file} is a folder`);
      const place = placeToReplace(file);
      if (place === undefined) {
        fs.appendFileSync(file, text);
        continue;
      }
      const temporary = `${place}.${process.pid}.tmp`;
      staged.push({ place, temporary });
      fs.mkdirSync(path.dirname(place), { recursive: true });
      fs.writeFileSync(temporary, text, { mode: old?.mode });
      if (old) fs.chmodSync(temporary, old.mode);
      // Under `sudo`, a user's file must stay theirs.
      if (old && process.getuid?.() === 0) fs.chownSync(temporary, old.uid, old.gid);
    }
    for (const { place, temporary } of staged) fs.renameSync(temporary, place);
  } catch (error) {
    for (const { temporary } of staged) if (fs.existsSync(temporary)) fs.rmSync(temporary);
    throw new CommandError(`nothing was written (${messageOf(error)}). Choose a place that you can write to.`);
  } finally {
    for (const signal of SIGNALS) process.off(signal, postpone);
  }
}
