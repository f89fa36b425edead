// The entry points for browsers. The `browser` field of a workspace says which files are swapped.
import { build } from "esbuild";

const entryPoints = {
  "runtime.browser": "packages/runtime/src/index.ts",
  "page-collector": "packages/profiler/src/collector/page-collector.ts",
};

export async function buildForBrowsers(nodeOptions) {
  // Vite warns of a map whose sources aren't in the package.
  const options = { ...nodeOptions, platform: "browser", target: "es2023", external: ["homp/*"], sourcemap: false };
  const { outputFiles } = await build({
    ...options,
    entryPoints: ["packages/runtime/src/platform/browser/cpu-worker.ts"],
    format: "iife",
    minify: true,
  });
  return build({ ...options, entryPoints, define: { CPU_WORKER_SOURCE: JSON.stringify(outputFiles[0].text) } });
}
