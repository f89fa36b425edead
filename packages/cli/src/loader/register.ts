/** Imported before a program that `homp run` starts: makes Node load each source file's built code in its place. */
import Module, { createRequire, register } from "node:module";
import path from "node:path";
import { readManifest } from "./manifest.ts";

const file = new URL(import.meta.url).searchParams.get("manifest") ?? "";
register("./loader-hooks.js", import.meta.url, { data: file });
// The hooks' thread is piped to these, and the pipe's listener would make `console.log` fail when a reader has left.
for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error");

// `require` doesn't pass through those hooks.
const manifest = readManifest(file);
const { extensions } = createRequire(import.meta.url);
const loadPlain = extensions[".js"];
const compile: (code: string, filename: string) => void = Reflect.get(Module.prototype, "_compile");
for (const extension of new Set(Object.keys(manifest).map((source) => path.extname(source)))) {
  extensions[extension] = (module, filename) =>
    manifest[filename] ? compile.call(module, manifest[filename].code, filename) : loadPlain(module, filename);
}
