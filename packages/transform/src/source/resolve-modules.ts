/** Finds the file that a module specifier names. */
import path from "node:path";
import { ts } from "ts-morph";
import type { FileInputs } from "./file-inputs.ts";
import { resolveLibrary } from "./library.ts";
import type { TsConfigs } from "./tsconfigs.ts";

/** A program as a bundler sees it, with its aliases and conditions. Paths are absolute, with forward slashes. */
export interface ModuleGraph {
  readonly entries: readonly string[];
  readonly modules: ReadonlyMap<string, { readonly text: string; readonly imports: ReadonlyMap<string, string> }>;
}

export type Resolver = (specifier: string, from: string) => ts.ResolvedModuleFull | undefined;

const RESOLUTION: ts.CompilerOptions = {
  allowJs: true,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
};

const DECLARATION = /\.d\.[cm]?ts$/;

/** What the graph leaves open is resolved as TypeScript would, for the sake of its types. */
export function createResolver(tsconfigs: TsConfigs, inputs: FileInputs, graph?: ModuleGraph): Resolver {
  const caches = new Map<ts.CompilerOptions, ts.ModuleResolutionCache>();
  const byTypeScript: Resolver = (specifier, from) => {
    const own = tsconfigs.optionsFor(from);
    const options = { ...own, ...RESOLUTION };
    const cache = caches.get(own) ?? ts.createModuleResolutionCache(process.cwd(), (name) => name, options);
    caches.set(own, cache);
    // A referenced project need not have been built.
    const sourceOf = (file: string): string | undefined =>
      tsconfigs
        .sourceOf(realPathOf(file, inputs), from)
        .flatMap((source) =>
          ["ts", "tsx"].map((last) => source.replace(/\.(?:d\.([cm]?)ts|([cm]?)js)$/, `.$1$2${last}`)),
        )
        .find((source) => /\.[cm]?tsx?$/.test(source) && inputs.fileExists(source));
    const host: ts.ModuleResolutionHost = tsconfigs.hasReferences(from)
      ? {
          readFile: inputs.readFile,
          realpath: inputs.realpath,
          fileExists: (file) => inputs.fileExists(file) || (DECLARATION.test(file) && sourceOf(file) !== undefined),
        }
      : inputs;
    const { resolvedModule } = ts.resolveModuleName(specifier, from, options, host, cache);
    const source = resolvedModule && tsconfigs.hasReferences(from) && sourceOf(resolvedModule.resolvedFileName);
    return source ? moduleAt(source) : resolvedModule;
  };
  return (specifier, from) => {
    const imported = graph?.modules.get(from)?.imports.get(specifier);
    const known = imported && graph?.modules.has(imported) ? imported : resolveLibrary(specifier, from);
    if (known) return moduleAt(known);
    const found = byTypeScript(specifier, from);
    return imported && found && graph?.modules.has(found.resolvedFileName) ? undefined : found;
  };
}

/** Also of a file that is yet to be written. */
function realPathOf(file: string, inputs: FileInputs): string {
  const folder = path.dirname(file);
  const isThere = folder === file || inputs.directoryExists(folder);
  return path.join(isThere ? inputs.realpath(folder) : realPathOf(folder, inputs), path.basename(file));
}

function moduleAt(file: string): ts.ResolvedModuleFull {
  return { resolvedFileName: file.replaceAll(path.sep, "/"), extension: path.extname(file) };
}
