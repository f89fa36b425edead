import path from "node:path";
import { FileInputs, readText } from "@homp/transform/source/file-inputs";
import { createResolver } from "@homp/transform/source/resolve-modules";
import { isTypeScript, TsConfigs } from "@homp/transform/source/tsconfigs";
import type { Plugin } from "rollup";
import { RUNTIME_SPECIFIER, VIRTUAL_PREFIX } from "../build-graph.ts";
import { fileOf, isOwnFile, SOURCE } from "../crawl.ts";
import type { Options } from "../options.ts";
import { isNodeRuntime } from "../runtime-file.ts";
import { Session } from "../session.ts";
import { stripOwnTypes } from "../strip-own-types.ts";
import { fileBehind, keepFromCrawl } from "./rollup-commonjs.ts";
import { auditGraph, isVirtual, type Resolving, report, resolveAndNote, resolverOf } from "./rollup-hooks.ts";

/** A `require` of an external module would become an import of its default, which the runtime lacks. */
const REQUIRED_RUNTIME = `\0${VIRTUAL_PREFIX}required-runtime.js`;

/** The work is done in `load`, which Rollup repeats for each file in watch mode, and before a plugin that compiles from the disk. */
export function rollupHooks(options: Options): Omit<Plugin, "name"> {
  const session = new Session(process.cwd(), options);
  const loaded = new Map<string, string>();
  return {
    buildStart({ input, plugins }) {
      keepFromCrawl(plugins);
      session.startRound();
      session.addEntries(Object.values(input).map((entry) => path.resolve(entry)));
      loaded.clear();
    },
    buildEnd(error) {
      if (!error) auditGraph(this, session);
    },
    resolveId: {
      order: "pre",
      async handler(specifier, importer, hookOptions) {
        if (specifier === RUNTIME_SPECIFIER && hookOptions.custom?.["node-resolve"]?.isRequire) return REQUIRED_RUNTIME;
        const context = { ...withTypeScript(this), warn: this.warn, error: this.error };
        const found = await resolveAndNote(context, session, specifier, importer, hookOptions);
        const staysOutside = specifier === RUNTIME_SPECIFIER && (!found || isNodeRuntime(found.id));
        return staysOutside ? { id: specifier, external: true } : found;
      },
    },
    load: {
      order: "pre",
      async handler(id) {
        if (id === REQUIRED_RUNTIME) return `export * from "${RUNTIME_SPECIFIER}";`;
        if (isVirtual(id)) return session.virtualCode(id.slice(1));
        const file = fileOf(id);
        const { output, messages, watchFiles } = await session.serve(file, undefined, resolverOf(withTypeScript(this)));
        for (const one of watchFiles) this.addWatchFile(one);
        report(this, messages);
        if (!output) return null;
        loaded.set(id, output.code);
        return output;
      },
    },
    /** A module from Rollup's cache brings its imports resolved. */
    shouldTransformCachedModule({ id, resolvedSources }) {
      const isStale = ({ id: target }: { id: string }): boolean =>
        target.endsWith("/guarded.js") || session.noteImport(fileBehind(id), fileBehind(target)) !== undefined;
      return (!isVirtual(id) && Object.values(resolvedSources).filter(isStale).length > 0) || null;
    },
    transform: {
      order: "post",
      handler(code, id) {
        const isUntouched = isTypeScript(id) && code === (loaded.get(id) ?? readText(id));
        return isUntouched ? stripOwnTypes(id, code) : null;
      },
    },
  };
}

/** Rollup alone finds neither `./grid` nor `./grid.js` when the file is `grid.ts`. */
function withTypeScript(context: Resolving): Resolving {
  return {
    async resolve(specifier, importer, options) {
      const found = await context.resolve(specifier, importer, options);
      if (found || !importer || !isOwnFile(fileOf(importer))) return found;
      const inputs = new FileInputs();
      const id = createResolver(new TsConfigs(inputs), inputs)(specifier, importer, "import")?.resolvedFileName;
      return id && isOwnFile(id) && SOURCE.test(id) && !specifier.startsWith("homp/") ? { id: path.resolve(id) } : null;
    },
  };
}
