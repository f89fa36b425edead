/** `time-host entry [argument...]` runs a program, and says when its own code started and ended. */
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

process.argv.splice(1, 1);
const entry = process.argv[1];

// Loading packages and kernels is start-up, so it is done first.
const folder = path.dirname(entry);
const modules = fs.readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => /\.m?js$/.test(name));
for (const name of modules) {
  const file = path.join(folder, name);
  for (const [, specifier] of fs.readFileSync(file, "utf8").matchAll(/^import .*"(.+)";$/gm)) {
    if (!specifier.startsWith(".")) await import(specifier);
    else if (specifier.endsWith("homp-kernels.js"))
      await import(pathToFileURL(path.resolve(file, "..", specifier)).href);
  }
}

const startMs = performance.now();
await import(pathToFileURL(entry).href);
const endMs = performance.now();
console.log(JSON.stringify({ startMs, endMs, insideMs: Reflect.get(globalThis, "spent")?.insideMs }));
