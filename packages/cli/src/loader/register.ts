/** `homp/register`, and the start of every program that the CLI runs: makes Node load each source file's built code. */
import fs from "node:fs";
import Module, { createRequire, register } from "node:module";
import path from "node:path";
import { isMainThread } from "node:worker_threads";
import { ConfigError, loadConfig } from "@homp/transform/config";
import { openStore } from "../cache/build-store.ts";
import { readManifest } from "./manifest.ts";
import { BuildFailure, type LoaderState, newFolderList, ServedBuilds } from "./served-builds.ts";

const require = createRequire(import.meta.url);

function findEntry(): string | undefined {
  const [, given] = process.argv;
  const isGivenCode = process.execArgv.some((flag) => /^(-e|-p|--eval|--print)\b/.test(flag));
  return given && !isGivenCode && fs.statSync(given, { throwIfNoEntry: false })?.isFile()
    ? fs.realpathSync(given)
    : undefined;
}

/** `require` doesn't pass through the module hooks. */
function serveRequire(builds: ServedBuilds): void {
  const compile: (code: string, filename: string) => void = Reflect.get(Module.prototype, "_compile");
  const loadPlain = require.extensions[".js"];
  for (const extension of [".js", ".cjs", ".jsx", ".ts", ".cts", ".tsx"]) {
    require.extensions[extension] = (module, filename) => {
      const built = builds.moduleAt(filename);
      if (built?.isUnforeseen) require("./unforeseen.js");
      return built ? compile.call(module, built.code, filename) : loadPlain(module, filename);
    };
  }
}

function start(): void {
  const entry = findEntry();
  const isOwn = entry !== undefined && !entry.split(path.sep).includes("node_modules");
  const { profile, threshold, variables } = loadConfig(isOwn ? path.dirname(entry) : process.cwd());
  for (const [variable, value] of Object.entries(variables)) process.env[variable] ||= value;

  // The program's workers and forks inherit the flag that names this build, but may have another entry.
  const given = new URL(import.meta.url).searchParams.get("build");
  const state: LoaderState = { store: openStore(), folders: newFolderList() };
  const builds = new ServedBuilds(state);
  if (given && entry && fs.existsSync(given) && readManifest(given)[entry]) builds.add(given);
  else if (entry) builds.moduleAt(entry, isMainThread && isOwn && !given ? { profile, threshold } : {});

  process.setSourceMapsEnabled(true);
  register("./loader-hooks.js", import.meta.url, { data: state });
  // The hooks' thread is piped to these, and the pipe's listener would make `console.log` fail when a reader has left.
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error");
  serveRequire(builds);
}

try {
  start();
} catch (error) {
  if (!isMainThread || !(error instanceof BuildFailure || error instanceof ConfigError)) throw error;
  fs.writeSync(2, error instanceof ConfigError ? `homp: ${error.message}\n` : error.message);
  process.exit(error instanceof ConfigError ? 2 : 1);
}
