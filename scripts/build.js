// Bundles the workspaces into dist/, so that users install one package.
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const { dependencies } = JSON.parse(fs.readFileSync(`${root}package.json`, "utf8"));

const entryPoints = {
  cli: "packages/cli/src/index.ts",
  "cpu-worker": "packages/runtime/src/cpu/node-worker.ts",

  runtime: "packages/runtime/src/index.ts",
  "webgpu-worker": "packages/runtime/src/platform/webgpu-worker.ts",
};

await build({
  absWorkingDir: root,
  entryPoints,
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  sourcemap: true,
  sourcesContent: false,
  external: ["homp/*", ...Object.keys(dependencies)],
  logLevel: "warning",
});
