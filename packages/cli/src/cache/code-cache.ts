/** Keeps what V8 compiles of a large CommonJS file. Node has this from version 22 on, but only for a whole process. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import Module, { createRequire } from "node:module";
import path from "node:path";
import v8 from "node:v8";
import vm from "node:vm";
import { openCacheFolder } from "./cache-folder.ts";

const VERSION = 1;
const SEAL_BYTES = 32;

/** After this, `require` of the file finds it loaded. */
export function preload(file: string): void {
  const require = createRequire(file);
  const folder = require.cache[file] ? undefined : openCacheFolder(`code-${VERSION}`);
  if (!folder) return;
  const source = fs.readFileSync(file);
  const entry = path.join(folder, `${path.basename(file)}-${source.length}-${v8.cachedDataVersionTag()}`);
  const cachedData = readSealed(entry, source);
  const script = new vm.Script(Module.wrap(source.toString()), { filename: file, cachedData });
  const module = Object.assign(new Module(file), { filename: file, loaded: true });
  script.runInThisContext().call(module.exports, module.exports, require, module, file, path.dirname(file));
  require.cache[file] = module;
  // By then V8 has also compiled the functions that a build calls.
  if (!cachedData || script.cachedDataRejected) process.once("exit", () => writeSealed(entry, source, script));
}

/** V8 would run code that is damaged, or made from another text of the same length. */
function sealOf(source: Buffer, code: Buffer): Buffer {
  return createHash("sha256").update(source).update(code).digest();
}

function readSealed(entry: string, source: Buffer): Buffer | undefined {
  try {
    const bytes = fs.readFileSync(entry);
    const code = bytes.subarray(SEAL_BYTES);
    return sealOf(source, code).equals(bytes.subarray(0, SEAL_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function writeSealed(entry: string, source: Buffer, script: vm.Script): void {
  const code = script.createCachedData();
  try {
    fs.writeFileSync(entry, Buffer.concat([sealOf(source, code), code]));
  } catch {
    // The next start is slower, and no more.
  }
}
