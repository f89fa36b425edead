import fs from "node:fs";
import path from "node:path";
import type { PluginContext } from "rollup";
import type { DevEnvironment, Environment, Plugin } from "vite";
import { fileOf, type Resolve, withSlashes } from "../crawl.ts";
import type { Options } from "../options.ts";
import { Session } from "../session.ts";
import { resolverOf, sharedHooks } from "./rollup-hooks.ts";

export function viteHooks(options: Options): Omit<Plugin, "name"> {
  /** The client and the server are programs of their own. */
  const sessions = new WeakMap<Environment, Session>();
  const sessionIn = (environment: Environment): Session => {
    const session = sessions.get(environment) ?? new Session(environment.config.root, options);
    sessions.set(environment, session);
    return session;
  };
  let isBuild = false;
  const sessionOf = (context: PluginContext): Session => sessionIn(Reflect.get(context, "environment"));
  // Vite's hooks are Rollup's, with types of their own.
  const shared = sharedHooks(sessionOf, () => isBuild) as unknown as Pick<Plugin, "resolveId" | "load" | "transform">;

  return {
    ...shared,
    enforce: "pre",
    perEnvironmentStartEndDuringDev: true,
    config(_config, { command }) {
      isBuild = command === "build";
      return {
        worker: { plugins: () => [{ name: "homp", ...viteHooks(options) }] },
        // Found late, it would be pre-bundled after the page has started, with a reload.
        optimizeDeps: { exclude: ["homp"] },
      };
    },
    configResolved({ command }) {
      isBuild = command === "build";
    },
    async buildStart({ input }) {
      const { environment } = this;
      const session = sessionIn(environment);
      const { root, consumer } = environment.config;
      session.startRound();
      const pages =
        !isBuild && consumer === "client" ? fs.readdirSync(root).filter((name) => name.endsWith(".html")) : [];
      const entries = isBuild ? Object.values(input ?? {}) : pages;
      session.addEntries(entries.map((entry) => withSlashes(path.resolve(root, entry))));
    },
    async hotUpdate({ file, modules }) {
      const { environment } = this;
      const session = sessionIn(environment);
      const wasEdited = session.isEdited(file);
      const stale = await session.update(resolverIn(environment));
      if (stale.length === 0 && !wasEdited) return modules;
      // Modules that are swapped one by one would meet arrays that were made under other assumptions.
      reload(environment, stale);
      return [];
    },
  };
}

function resolverIn({ pluginContainer }: DevEnvironment): Resolve {
  return resolverOf({ resolve: pluginContainer.resolveId.bind(pluginContainer) });
}

function reload({ moduleGraph, hot }: DevEnvironment, files: readonly string[]): void {
  for (const file of files) moduleGraph.onFileChange(fileOf(file));
  hot.send({ type: "full-reload" });
}
