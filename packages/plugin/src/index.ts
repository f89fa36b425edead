/** `homp/unplugin`. The session does the work; each bundler has its own way to resolve ahead and to drop stale code. */
import { createUnplugin, type UnpluginInstance } from "unplugin";
import { setUpEsbuild } from "./bundlers/esbuild.ts";
import { rollupHooks } from "./bundlers/rollup.ts";
import { viteHooks } from "./bundlers/vite.ts";
import { webpackHooks } from "./bundlers/webpack.ts";
import type { Options } from "./options.ts";

export type { Options };

type Bundler = "vite" | "esbuild" | "rollup" | "webpack";

const homp: Pick<UnpluginInstance<Options | undefined, false>, Bundler> = createUnplugin<Options | undefined, false>(
  (options = {}, meta) => {
    const name = "homp";
    switch (meta.framework) {
      case "vite":
        return { name, vite: viteHooks(options) };
      case "esbuild":
        return { name, esbuild: { setup: (build) => setUpEsbuild(build, options) } };
      case "rollup":
        return { name, rollup: rollupHooks(options) };
      case "webpack":
        return { name, ...webpackHooks(options, meta.webpack.compiler) };
      default:
        throw new Error(`homp has no plugin for ${meta.framework}: use Vite, esbuild, Rollup or webpack`);
    }
  },
);

export default homp;
