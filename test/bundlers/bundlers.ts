// The four bundlers behind one face. Each writes out/<entry>.js for Node, with a source map.
import { createRequire } from "node:module";
import path from "node:path";
import { promisify } from "node:util";
import { root } from "../support/homp.ts";

/** Node itself loads the bundlers, and the plugins as they are shipped. */
export const load = createRequire(`${root}package.json`);

export interface Outcome {
  readonly warnings: string[];
  readonly errors: string[];
}

const textsOf = (messages) => messages.map((one) => one.text ?? one.message);
const namedEntries = (app, { entries = [app.entry] }) =>
  Object.fromEntries(entries.map((entry) => [path.parse(entry).name, app.path(entry)]));

/** `virtual` is the code of the module `generated`, which the test's own plugin serves. */
const servesGenerated = (virtual) => ({
  name: "generated",
  resolveId: (id) => (id === "generated" ? "\0generated" : null),
  load: (id) => (id === "\0generated" ? virtual : null),
});

const esbuild = {
  config: (app, { minify, options, virtual, ...rest }) => ({
    absWorkingDir: app.folder,
    entryPoints: namedEntries(app, rest),
    outdir: "out",
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    sourcemap: true,
    minify,
    logLevel: "silent",
    plugins: [
      load("homp/esbuild")(options),
      {
        name: "generated",
        setup(build) {
          build.onResolve({ filter: /^generated$/ }, () => ({ path: "generated", namespace: "generated" }));
          build.onLoad({ filter: /./, namespace: "generated" }, () => ({ contents: virtual, resolveDir: app.folder }));
        },
      },
    ],
  }),
  outcome: ({ warnings, errors }) => ({ warnings: textsOf(warnings), errors: textsOf(errors) }),
  build: (app, settings) => load("esbuild").build(esbuild.config(app, settings)).then(esbuild.outcome, esbuild.outcome),
  async watch(app, built) {
    const config = esbuild.config(app, {});
    config.plugins.push({ name: "built", setup: (build) => build.onEnd(built) });
    const context = await load("esbuild").context(config);
    await context.watch();
    return () => context.dispose();
  },
};

export async function collectingLogs(build): Promise<Outcome> {
  const outcome = { warnings: [], errors: [] };
  // Vite remarks on plugins that took long, which depends on the machine.
  const onLog = (_level, log) => log.code === "PLUGIN_TIMINGS" || outcome.warnings.push(log.message);
  await build(onLog).catch((error) => outcome.errors.push(error.message));
  return outcome;
}

function following(watcher, built) {
  watcher.on("event", ({ code }) => code === "END" && built());
  return () => watcher.close();
}

const rollup = {
  config: (app, { minify, options, virtual, ...rest }) => ({
    input: namedEntries(app, rest),
    plugins: [
      load("homp/rollup")(options),
      servesGenerated(virtual),
      minify && { name: "minify", renderChunk: (code) => load("esbuild").transform(code, { minify, sourcemap: true }) },
    ],
    output: { dir: app.path("out"), sourcemap: true },
  }),
  build: (app, settings) =>
    collectingLogs(async (onLog) => {
      const config = rollup.config(app, settings);
      await (await load("rollup").rollup({ ...config, onLog })).write(config.output);
    }),
  watch: async (app, built) => following(load("rollup").watch(rollup.config(app, {})), built),
};

const vite = {
  config: (app, { minify = false, options, virtual, ...rest }, more) => ({
    root: app.folder,
    configFile: false,
    logLevel: "silent",
    plugins: [load("homp/vite")(options), servesGenerated(virtual)],
    build: {
      ssr: true,
      outDir: "out",
      emptyOutDir: false,
      sourcemap: true,
      minify,
      watch: more.watch,
      rollupOptions: { input: namedEntries(app, rest), onLog: more.onLog },
    },
  }),
  build: (app, settings) => collectingLogs((onLog) => load("vite").build(vite.config(app, settings, { onLog }))),
  watch: async (app, built) => following(await load("vite").build(vite.config(app, {}, { watch: {} })), built),
};

const webpack = {
  config(app, { minify = false, options, virtual, ...rest }) {
    const generated = `data:text/javascript,${encodeURIComponent(virtual)}`;
    return {
      context: app.folder,
      mode: "production",
      target: "node20",
      entry: namedEntries(app, rest),
      devtool: "source-map",
      optimization: { minimize: minify },
      experiments: { outputModule: true },
      output: { path: app.path("out"), module: true, filename: "[name].js" },
      module: { rules: [{ test: /\.ts$/, resolve: { fullySpecified: false } }] },
      resolve: { extensions: [".ts", ".js"] },
      plugins: [
        load("homp/webpack")(options),
        new (load("webpack").NormalModuleReplacementPlugin)(/^generated$/, generated),
      ],
    };
  },
  async build(app, settings) {
    const { compilation } = await promisify(load("webpack"))(webpack.config(app, settings));
    return { warnings: textsOf(compilation.warnings), errors: textsOf(compilation.errors) };
  },
  async watch(app, built) {
    const watching = load("webpack")({ ...webpack.config(app, {}), cache: true }).watch({}, built);
    return promisify(watching.close.bind(watching));
  },
};

export const BUNDLERS = Object.entries({ esbuild, rollup, vite, webpack });
