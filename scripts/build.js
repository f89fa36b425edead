// Bundles the workspaces into dist/, so that users install one package.
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const { dependencies, optionalDependencies } = JSON.parse(fs.readFileSync(`${root}package.json`, "utf8"));

const entryPoints = {
  loader: "packages/cli/src/loader/register.ts",
  "stack-traces": "packages/cli/src/loader/stack-traces.ts",
  "profile-collector": "packages/profiler/src/collector/collector.ts",
  "cpu-worker": "packages/runtime/src/cpu/node-worker.ts",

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
  external: ["homp/*", ...Object.keys({ ...dependencies, ...optionalDependencies })],
  logLevel: "warning",
};

// These load their heavy parts only when they need them.
const lazyEntryPoints = { cli: "packages/cli/src/index.ts", "loader-hooks": "packages/cli/src/loader/hooks.ts" };

fs.rmSync(`${root}dist`, { recursive: true, force: true });
await build({ ...options, entryPoints });
await build({ ...options, entryPoints: lazyEntryPoints, splitting: true, chunkNames: "cli-[hash]" });
