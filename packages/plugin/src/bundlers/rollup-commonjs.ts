/** What it takes to work beside `@rollup/plugin-commonjs`. */
import type { Plugin, ResolveIdHook } from "rollup";
import { fileOf } from "../crawl.ts";

/** That plugin loads each file that it resolves, and so would wait for the very analysis that is asking. */
export function keepFromCrawl(plugins: readonly Plugin[]): void {
  for (const plugin of plugins) {
    const { name, resolveId } = plugin;
    if (name !== "commonjs--resolver" || !resolveId) continue;
    const hook = typeof resolveId === "function" ? { handler: resolveId } : resolveId;
    const handler: ResolveIdHook = function (specifier, importer, options) {
      return options.custom?.homp ? null : (hook.handler as ResolveIdHook).call(this, specifier, importer, options);
    };
    plugin.resolveId = { ...hook, handler };
  }
}

/** Its wrappers and proxies of a file only pass on what that exports. */
export function fileBehind(id: string): string {
  return fileOf(id.replace(/^\0?(.*)\?commonjs-[a-z-]+$/, "$1"));
}
