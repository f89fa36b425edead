// The four bundlers behind one face. Each writes out/app.js for Node, with a source map.
import { createRequire } from "node:module";
import { root } from "../support/homp.ts";

/** The plugins as they are shipped, loaded by Node itself. */
export const load = createRequire(`${root}package.json`);

export const BUNDLERS = {
  esbuild: {
    async build(app, { minify, options }) {
      await load("esbuild").build({
        absWorkingDir: app.folder,
        entryPoints: [app.entry],
        outdir: "out",
        bundle: true,
        platform: "node",
        format: "esm",
        minify,
        plugins: [load("homp/esbuild")(options)],
      });
    },
  },
  vite: {
    async build(app, { minify, options }) {
      await load("vite").build({
        root: app.folder,
        configFile: false,
        build: { ssr: app.entry, outDir: "out", minify },
        plugins: [load("homp/vite")(options)],
      });
    },
  },
};
