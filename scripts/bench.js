// Builds homp and the benchmark's driver, since Node 20 can't run TypeScript, and then runs it.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import "./build.js";

const driver = new URL("../.cache/bench/main.mjs", import.meta.url);
await build({
  entryPoints: [fileURLToPath(new URL("../bench/main.ts", import.meta.url))],
  outfile: fileURLToPath(driver),
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});
await import(driver);
