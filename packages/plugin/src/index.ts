/** `homp/unplugin`. The session does the work; each bundler has its own way to resolve ahead and to drop stale code. */
import { createUnplugin, type UnpluginInstance } from "unplugin";
import { setUpEsbuild } from "./bundlers/esbuild.ts";
import { viteHooks } from "./bundlers/vite.ts";
import type { Options } from "./options.ts";

export type { Options };

const homp: UnpluginInstance<Options | undefined, false> = createUnplugin((options = {}) => ({
  name: "homp",
  vite: viteHooks(options),
  esbuild: { setup: (build) => setUpEsbuild(build, options) },
}));

export default homp;
