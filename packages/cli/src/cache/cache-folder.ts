import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** Makes a part of homp's cache. Absent with `HOMP_CACHE=off`, or where nothing can be written. */
export function openCacheFolder(name: string): string | undefined {
  const given = process.env.HOMP_CACHE ?? "";
  // The other settings' switches are no names of folders here either.
  if (/^(off|0|false)$/i.test(given)) return undefined;
  const setting = /^(on|1|true)$/i.test(given) ? "" : given;
  try {
    const folder = path.resolve(setting || path.join(userCache(), "homp"), name);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.accessSync(folder, fs.constants.W_OK);
    return fs.realpathSync(folder);
  } catch {
    // A cache is no reason not to run.
    return undefined;
  }
}

function userCache(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (process.platform === "win32" && LOCALAPPDATA) return LOCALAPPDATA;
  return XDG_CACHE_HOME || path.join(os.homedir(), process.platform === "darwin" ? "Library/Caches" : ".cache");
}
