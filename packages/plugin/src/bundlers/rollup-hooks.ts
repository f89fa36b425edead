/** The hooks that Rollup and Vite share. */
import type { Plugin, PluginContext } from "rollup";
import { type Message, RUNTIME_SPECIFIER, VIRTUAL_PREFIX } from "../build-graph.ts";
import { fileOf, type Resolve } from "../crawl.ts";
import { isNodeRuntime } from "../runtime-file.ts";
import type { Session } from "../session.ts";

/** Tells the crawl's questions from the bundler's. `scan` keeps Vite from pre-bundling a package that only gives types. */
const CRAWLING = { custom: { homp: true }, scan: true };

interface Resolving {
  resolve(specifier: string, importer: string, options: object): Promise<{ id: string; external?: unknown } | null>;
}

export function resolverOf(context: Resolving): Resolve {
  return async (specifier, importer) => {
    const found = await context.resolve(specifier, importer, { ...CRAWLING, skipSelf: true }).catch(() => null);
    return found && !found.external ? found.id : undefined;
  };
}

function report(context: PluginContext, messages: readonly Message[]): void {
  for (const { severity, ...log } of messages) if (severity === "warning") context.warn(log);
  const errors = messages.filter(({ severity }) => severity === "error");
  if (errors.length > 0)
    context.error({ message: errors.map(({ message }) => message).join("\n\n"), loc: errors[0].loc });
}

/** `watches` says whether the bundler should be told of files that it doesn't load. */
export function sharedHooks(
  sessionOf: (context: PluginContext) => Session,
  watches: () => boolean,
): Required<Pick<Plugin, "resolveId" | "load" | "transform">> {
  return {
    resolveId: {
      order: "pre",
      async handler(specifier, importer, options) {
        if (specifier.startsWith(VIRTUAL_PREFIX)) return { id: `\0${specifier}`, moduleSideEffects: true };
        if (options.custom?.homp || (importer?.startsWith(`\0${VIRTUAL_PREFIX}`) && specifier !== RUNTIME_SPECIFIER))
          return null;
        const found = await this.resolve(specifier, importer, { ...options, skipSelf: true });
        if (specifier === RUNTIME_SPECIFIER && (!found || isNodeRuntime(found.id)))
          return { id: specifier, external: true };
        if (!found || found.external || !importer) return found;
        const guard = sessionOf(this).noteImport(fileOf(importer), fileOf(found.id));
        if (!guard) return found;
        report(this, [guard.warning]);
        return { id: `\0${guard.specifier}`, moduleSideEffects: true };
      },
    },
    load(id) {
      return id.startsWith(`\0${VIRTUAL_PREFIX}`) ? sessionOf(this).virtualCode(id.slice(1)) : null;
    },
    transform: {
      order: "pre",
      async handler(code, id) {
        const { output, messages, watchFiles } = await sessionOf(this).serve(fileOf(id), code, resolverOf(this));
        if (watches()) for (const file of watchFiles) this.addWatchFile(file);
        report(this, messages);
        return output;
      },
    },
  };
}
