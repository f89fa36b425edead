import fs from "node:fs";
import path from "node:path";
import { isMainThread, threadId } from "node:worker_threads";

/**
 * Fixes the path now, since the program may change its directory. Each of the program's other threads has its own
 * runtime, and adds its number to the name.
 */
export function reportWriter(file: string): (text: string) => void {
  const target = path.resolve(isMainThread ? file : `${file}.${threadId}`);
  return (text) => replaceFile(target, text);
}

/** Where a new file must go to take this one's place, past any link. A device, a pipe or an open stream has no such place. */
export function placeToReplace(file: string): string | undefined {
  if (/^\/(dev\/(std|fd\/)|proc\/)/.test(path.resolve(file))) return undefined;
  const found = fs.statSync(file, { throwIfNoEntry: false });
  if (!found) return file;
  return found.isFile() ? fs.realpathSync(file) : undefined;
}

/** Nobody sees a part of the new file. */
export function replaceFile(file: string, text: string): void {
  const place = placeToReplace(file);
  if (place === undefined) {
    fs.appendFileSync(file, text);
    return;
  }
  const partial = `${place}.${process.pid}.tmp`;
  fs.mkdirSync(path.dirname(place), { recursive: true });
  try {
    fs.writeFileSync(partial, text);
    fs.renameSync(partial, place);
  } finally {
    fs.rmSync(partial, { force: true });
  }
}
