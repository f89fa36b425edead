import fs from "node:fs";
import path from "node:path";
import type { DevEnvironment, Environment, Plugin } from "vite";
import { RUNTIME_SPECIFIER, VIRTUAL_PREFIX } from "../build-graph.ts";
import { checkOptions } from "../check-options.ts";
import { fileOf } from "../crawl.ts";
import type { Options } from "../options.ts";
import { ProfileEndpoint } from "../profile-endpoint.ts";
import { isNodeRuntime } from "../runtime-file.ts";
import { Session } from "../session.ts";
import { auditGraph, isVirtual, report, resolveAndNote, resolverOf } from "./rollup-hooks.ts";
import { joinVitest, type TestRun, type VitestContext } from "./vitest.ts";

export function viteHooks(options: Options): Omit<Plugin, "name"> & { configureVitest(context: VitestContext): void } {
  let testRun: TestRun | undefined;
  let profiler: ProfileEndpoint | undefined;
  /** The client and the server are programs of their own. */
  const sessions = new WeakMap<Environment, Session>();
  const sessionIn = (environment: Environment): Session => {
    const { root, consumer } = environment.config;
    const opensEveryFile = environment.mode === "dev" && consumer === "server" && !testRun;
    const instrument = consumer === "client" ? profiler?.instrument : undefined;
    const session = sessions.get(environment) ?? new Session(root, options, { opensEveryFile, instrument });
    sessions.set(environment, session);
    return session;
  };
  const reloaded = new WeakSet<Environment>();

  return {
    enforce: "pre",
    perEnvironmentStartEndDuringDev: true,
    perEnvironmentWatchChangeDuringDev: true,
    config: () => ({
      worker: { plugins: () => [{ name: "homp", ...viteHooks(options) }] },
      // Found late, it would be pre-bundled after the page has started, with a reload.
      optimizeDeps: { exclude: ["homp"] },
    }),
    configResolved({ environments }) {
      if (!environments) throw new Error("homp's plugin needs Vite 6 or later: update Vite, or use `homp build` first");
    },
    configureServer({ config, middlewares }) {
      const file = checkOptions(options, config.root).record ?? process.env.HOMP_RECORD;
      if (!file) return;
      profiler = new ProfileEndpoint(path.resolve(config.root, file), config.base, config.logger);
      middlewares.use(profiler.handle);
    },
    configureVitest(context) {
      testRun = joinVitest(context);
    },
    buildStart({ input }) {
      const { environment } = this;
      const { root, consumer } = environment.config;
      const pages = consumer === "client" ? fs.readdirSync(root).filter((name) => name.endsWith(".html")) : [];
      const entries: string[] = environment.mode === "build" ? Object.values(input ?? {}) : pages;
      sessionIn(environment).startRound();
      sessionIn(environment).addEntries(entries.map((entry) => path.resolve(root, entry)));
    },
    buildEnd(error) {
      if (!error && this.environment.mode === "build") auditGraph(this, sessionIn(this.environment));
    },
    resolveId: {
      order: "pre",
      async handler(specifier, importer, hookOptions) {
        const { environment } = this;
        if (specifier === RUNTIME_SPECIFIER && testRun?.runtime) return testRun.runtime;
        // The dev server looks up each URL as if the page imported it, and its scan for packages loads nothing.
        const isImport =
          environment.mode === "build" || !(importer?.endsWith(".html") || Reflect.get(hookOptions, "scan"));
        if (!isImport && !specifier.startsWith(VIRTUAL_PREFIX)) return null;
        const found = await resolveAndNote(this, sessionIn(environment), specifier, importer, hookOptions);
        const staysOutside =
          environment.mode === "build" && specifier === RUNTIME_SPECIFIER && isNodeRuntime(found?.id ?? "");
        return staysOutside ? { id: specifier, external: true } : found;
      },
    },
    load(id) {
      if (!isVirtual(id)) return null;
      return profiler?.collectorCode(id.slice(1)) ?? sessionIn(this.environment).virtualCode(id.slice(1));
    },
    transform: {
      order: "pre",
      async handler(code, id) {
        const { environment } = this;
        const session = sessionIn(environment);
        if (testRun) session.addEntries(await testRun.files());
        const { output, messages, watchFiles } = await session.serve(fileOf(id), code, resolverOf(this));
        if (environment.mode === "build") for (const file of watchFiles) this.addWatchFile(file);
        report(this, messages);
        // A test run has many programs under way at once, and none can be reloaded.
        if (environment.mode === "dev" && session.isGuarded && !testRun) startAnew(environment, session);
        return output;
      },
    },
    async watchChange(changed) {
      const { environment } = this;
      if (environment.mode !== "dev") return;
      const session = sessionIn(environment);
      reloaded.delete(environment);
      if (testRun) {
        // At once, since Vitest does not wait for this hook before it runs the tests again.
        testRun.forgetFiles();
        startAnew(environment, session);
        return;
      }
      const stale = await session.update(fileOf(changed), resolverOf(this));
      if (stale.length === 0) return;
      // Modules that are swapped one by one would meet arrays that were made under other assumptions.
      for (const file of stale) environment.moduleGraph.onFileChange(file);
      reloaded.add(environment);
    },
    hotUpdate() {
      if (!reloaded.delete(this.environment)) return undefined;
      this.environment.hot.send({ type: "full-reload" });
      return [];
    },
  };
}

function startAnew({ moduleGraph, hot }: DevEnvironment, session: Session): void {
  session.startRound();
  moduleGraph.invalidateAll();
  hot.send({ type: "full-reload" });
}
