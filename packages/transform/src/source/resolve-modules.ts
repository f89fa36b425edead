/** Finds the file that a module specifier names. */
import path from "node:path";
import { ts } from "ts-morph";
import { givenConditions, NODE_CONDITIONS } from "./conditions.ts";
import type { FileInputs } from "./file-inputs.ts";
import type { Loading } from "./find-specifiers.ts";
import { resolveLibrary } from "./library.ts";
import type { TsConfigs } from "./tsconfigs.ts";

/** A program as a bundler sees it, with its aliases and conditions. Paths are absolute, with forward slashes. */
export interface ModuleGraph {
  readonly entries: readonly string[];
  readonly modules: ReadonlyMap<string, { readonly text: string; readonly imports: ReadonlyMap<string, string> }>;
}

export type Resolver = (specifier: string, from: string, loading: Loading) => ts.ResolvedModuleFull | undefined;

type LookUp = (...question: [...Parameters<Resolver>, host: ts.ModuleResolutionHost]) => ReturnType<Resolver>;

const RESOLUTION: ts.CompilerOptions = {
  allowJs: true,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
};

const MODES = { import: ts.ModuleKind.ESNext, require: ts.ModuleKind.CommonJS } as const;

const DECLARATION = /\.d\.[cm]?ts$/;
const JAVASCRIPT = /\.[cm]?jsx?$/;

/** Without a graph, it finds the file that Node would load. What a graph leaves open is resolved for the sake of its types. */
export function createResolver(tsconfigs: TsConfigs, inputs: FileInputs, graph?: ModuleGraph): Resolver {
  const conditions = [...NODE_CONDITIONS, ...givenConditions()];
  const lookUpWith = (own: ts.CompilerOptions, noDtsResolution: boolean): LookUp => {
    const customConditions = [...conditions, ...(own.customConditions ?? [])];
    const options = { ...own, ...RESOLUTION, customConditions, noDtsResolution };
    const cache = ts.createModuleResolutionCache(process.cwd(), (name) => name, options);
    return (specifier, from, loading, host) =>
      ts.resolveModuleName(specifier, from, options, host, cache, undefined, MODES[loading]).resolvedModule;
  };
  const lookUps = new Map<ts.CompilerOptions, Record<"types" | "code", LookUp>>();
  const byTypeScript: Resolver = (specifier, from, loading) => {
    const own = tsconfigs.optionsFor(from);
    const lookUp = lookUps.get(own) ?? { types: lookUpWith(own, false), code: lookUpWith(own, true) };
    lookUps.set(own, lookUp);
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
    const found = lookUp.types(specifier, from, loading, host);
    const source = found && tsconfigs.hasReferences(from) && sourceOf(found.resolvedFileName);
    if (source) return moduleAt(source);
    if (!found || DECLARATION.test(found.resolvedFileName)) return found;
    // A package's `types` may name its source, which is not what runs.
    if (!specifier.startsWith(".")) return lookUp.code(specifier, from, loading, inputs) ?? found;
    // Only in TypeScript does `./a.js` mean an `a.ts` that lies beside it.
    const named = path.resolve(path.dirname(from), specifier);
    const isAsNamed = JAVASCRIPT.test(from) && JAVASCRIPT.test(named) && inputs.fileExists(named);
    return isAsNamed ? moduleAt(named) : found;
  };
  return (specifier, from, loading) => {
    const imported = graph?.modules.get(from)?.imports.get(specifier);
    const known = imported && graph?.modules.has(imported) ? imported : resolveLibrary(specifier, from);
    if (known) return moduleAt(known);
    const found = byTypeScript(specifier, from, loading);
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
