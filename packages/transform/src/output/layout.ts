/** Where a build's modules go, and how they name each other. */
import path from "node:path";
import { pathToFileURL } from "node:url";
import { libraryName } from "../source/library.ts";
import type { ModuleFormat } from "../source/module-format.ts";
import type { SourceProject } from "../source/project.ts";
import { KERNELS_FILE } from "./kernels-file.ts";

export interface Layout {
  /** The path that a source or JSON file has in the build. */
  pathOf(source: string, format: ModuleFormat | "json"): string;
  kernelsPath(format: ModuleFormat): string;
  specifier(from: string, to: string, importer: ModuleFormat): string;
  /** How to import `homp/<entry>`. */
  packageSpecifier(entry: string, importer: ModuleFormat): string;
  /** A module that the entry imports first, to make stack traces name the source. */
  readonly traceSupport: string | undefined;
}

/** For `homp build`: the entry at the top of the folder, and the rest around it as in the source. */
export function folderLayout(project: SourceProject, outdir: string): Layout {
  const entryFormat = project.formats.get(project.entry) ?? "module";
  const extension = (format: ModuleFormat): string =>
    format === entryFormat ? ".js" : { module: ".mjs", commonjs: ".cjs" }[format];
  const isLibraryItself = libraryName(project.entry.fileName) !== undefined;
  const given = new Map<string, string>();
  const pathOf = (source: string, format: ModuleFormat | "json"): string => {
    const inLibrary = isLibraryItself ? undefined : libraryName(source);
    const parts = inLibrary
      ? [`_${inLibrary}`]
      : path.relative(path.dirname(project.entry.fileName), source).split(path.sep);
    const inside = path.join(outdir, ...parts.map((part) => (part === ".." ? "_parent" : part)));
    if (format === "json") return path.basename(inside) === "package.json" ? `${inside}.json` : inside;
    const usual = inside.replace(/\.[^./\\]+$/, "") + extension(format);
    if (!given.has(usual)) given.set(usual, source);
    // `a.ts` and `a.mts` can't both become `a.js`.
    return given.get(usual) === source ? usual : inside + extension(format);
  };
  pathOf(project.entry.fileName, entryFormat);
  return {
    pathOf,
    kernelsPath: (format) => path.join(outdir, `${KERNELS_FILE}${extension(format)}`),
    specifier(from: string, to: string, importer: ModuleFormat): string {
      const relative = path.relative(path.dirname(from), to).split(path.sep).join("/");
      const escaped = importer === "module" ? relative.replace(/[%#?]/g, encodeURIComponent) : relative;
      return relative.startsWith("../") ? escaped : `./${escaped}`;
    },
    packageSpecifier: (entry) => `homp/${entry}`,
    // How stack traces look is up to the program, not to a library that it imports.
    traceSupport: isLibraryItself ? undefined : "homp/stack-traces",
  };
}

/**
 * For `homp run`: each module keeps its source's path and is served from the cache, so that `import.meta.url` and the
 * search for packages are as in the plain program.
 */
export function inPlaceLayout(cache: string, distribution: string): Layout {
  const absolute = (file: string, importer: ModuleFormat): string =>
    importer === "module" ? pathToFileURL(file).href : file;
  return {
    pathOf: (source) => path.resolve(source),
    kernelsPath: (format) => path.join(cache, `${KERNELS_FILE}.${format === "module" ? "mjs" : "cjs"}`),
    specifier: (_from, to, importer) => absolute(to, importer),
    packageSpecifier: (entry, importer) => absolute(path.join(distribution, `${entry}.js`), importer),
    traceSupport: undefined,
  };
}
