import fs from "node:fs";
import path from "node:path";
import { isMainThread, threadId } from "node:worker_threads";

/**
 * Fixes the path now, since the program may change its directory. Each of the program's other threads has its own
 * runtime, and adds its number to the name.
 */
export function reportWriter(file: string): (text: string) => void {
  const target = path.resolve(isMainThread ? file : `${file}.${threadId}`);
  return (text) => {
    // A device or a pipe can't be replaced.
    if (fs.statSync(target, { throwIfNoEntry: false })?.isFile() === false) {
      fs.writeFileSync(target, text);
      return;
    }
    const partial = `${target}.${process.pid}.tmp`;
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.writeFileSync(partial, text);
    fs.renameSync(partial, target);
  };
}
