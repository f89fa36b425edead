// Bundles the workspaces into dist/, so that users install one package.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildBlas } from "./build-blas.js";
import { buildForBrowsers } from "./build-browser.js";
import { buildTypes } from "./build-types.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const { dependencies, optionalDependencies } = JSON.parse(fs.readFileSync(`${root}package.json`, "utf8"));

const entryPoints = {
  register: "packages/cli/src/loader/register.ts",
  "loader-hooks": "packages/cli/src/loader/hooks.ts",
  unforeseen: "packages/cli/src/loader/unforeseen.ts",
  "stack-traces": "packages/cli/src/loader/stack-traces.ts",
  "profile-collector": "packages/profiler/src/collector/collector.ts",
  "report-recorder": "packages/report/src/recorder/recorder.ts",
  "report-script": "packages/report/src/client/main.ts",
  "report-style": "packages/report/src/client/style.css",
  "cpu-worker": "packages/runtime/src/platform/cpu-worker.ts",
  "copy-worker": "packages/runtime/src/platform/copy-worker.ts",
  "loop-collector": "packages/profiler/src/suggest/collector/loop-collector.ts",
  "doctor-adapters": "packages/cli/src/doctor/adapters-process.ts",
  "doctor-rates": "packages/cli/src/doctor/rates-process.ts",
  "suggest-trial": "packages/profiler/src/suggest/trial-process.ts",

  "cluster-sandbox": "packages/cluster/src/sandbox/main.ts",
  runtime: "packages/runtime/src/index.ts",
  "webgpu-worker": "packages/runtime/src/platform/webgpu-worker.ts",
};

const options = {
  absWorkingDir: root,
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  sourcemap: true,
  sourcesContent: false,
  alias: { "ts-morph": "./packages/cli/src/cache/quick-ts-morph.ts" },
  external: ["homp/*", ...Object.keys({ ...dependencies, ...optionalDependencies })],
  write: false,
  logLevel: "warning",
};

// These load their heavy parts only when they need them.
const lazyEntryPoints = {
  cli: "packages/cli/src/index.ts",
  api: "packages/cli/src/api.ts",
  builder: "packages/cli/src/cache/builder.ts",
  "cluster-courier": "packages/cluster/src/client/courier-thread.ts",
  unplugin: "packages/plugin/src/index.ts",
  ...Object.fromEntries(
    ["vite", "esbuild", "rollup", "webpack"].map((name) => [name, `packages/plugin/src/entries/${name}.ts`]),
  ),
};

async function buildSchema() {
  const entryPoints = ["packages/cli/src/config-schema.ts"];
  const { outputFiles } = await build({ ...options, entryPoints, external: ["./commands/*"], sourcemap: false });
  const { configSchema } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  return { outputFiles: [{ path: path.join(root, "dist/config.schema.json"), text: configSchema }] };
}

const results = await Promise.all([
  build({ ...options, entryPoints }),
  build({ ...options, entryPoints: lazyEntryPoints, splitting: true, chunkNames: "chunk-[hash]" }),
  buildForBrowsers(options),
  buildSchema(),
  buildTypes(root),
  build({
    ...options,
    entryPoints: { "cluster-client": "packages/cluster/src/client/open-cluster.ts" },
    format: "cjs",
    outExtension: { ".js": ".cjs" },
  }),
]);

// Only what has changed is touched, so that a build doesn't disturb a program that is running from dist/.
const dist = path.join(root, "dist");
const blas = path.join(dist, "blas");
const outputs = new Map(results.flatMap(({ outputFiles }) => outputFiles.map((file) => [file.path, file.text])));
// Builds in the cache of `homp run` belong to one state of homp.
const digest = [...outputs.values()].reduce((hash, text) => hash.update(text), createHash("sha256")).digest("hex");
outputs.set(path.join(dist, "digest"), digest);
fs.mkdirSync(dist, { recursive: true });
for (const file of fs.readdirSync(dist, { recursive: true }).map((name) => path.join(dist, name))) {
  if (file.startsWith(blas) || fs.statSync(file).isDirectory()) continue;
  if (!outputs.has(file)) fs.rmSync(file);
  else if (outputs.get(file) === fs.readFileSync(file, "utf8")) outputs.delete(file);
}
for (const [file, text] of outputs) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

const compiler = results[1].outputFiles.filter((file) => file.path.endsWith(".js")).map((file) => file.text);
buildBlas(root, blas, compiler);
