/** `homp/blas` is annotated source. A program that imports it is built together with it, so that data stays resident. */
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { ts } from "ts-morph";
import { findSpecifiers } from "./find-specifiers.ts";
import type { ModuleFormat } from "./module-format.ts";

const SPECIFIER = "homp/blas";

/** Searched for, since this module runs both from its source and from the bundle. */
const ENTRY = ts.findConfigFile(
  path.dirname(fileURLToPath(import.meta.url)),
  fs.existsSync,
  "packages/blas/src/index.ts",
);

/** The source file that the specifier names, if it is the library's or stands in the library. */
export function resolveLibrary(specifier: string, from: string): string | undefined {
  if (specifier === SPECIFIER) return ENTRY;
  return libraryName(from) && path.posix.join(path.posix.dirname(from), specifier);
}

/** A name such as `homp/blas/kernels.ts`, wherever homp is installed. Other files have none. */
export function libraryName(file: string): string | undefined {
  if (!ENTRY || path.relative(path.dirname(ENTRY), path.dirname(file)) !== "") return undefined;
  return `${SPECIFIER}/${path.basename(file)}`;
}

export function isLibraryName(name: string): boolean {
  return name.startsWith(`${SPECIFIER}/`);
}

/** homp's own bundles are a package's code, also where homp is linked from outside `node_modules`. */
export function isHompBundle(file: string): boolean {
  return ENTRY !== undefined && path.relative(path.join(ENTRY, "../../../../dist"), path.dirname(file)) === "";
}

/** CommonJS if only such files import the library. */
export function libraryFormat(formats: ReadonlyMap<ts.SourceFile, ModuleFormat>): ModuleFormat {
  const importers = [...formats].filter(([file]) => findSpecifiers(file).some(({ text }) => text === SPECIFIER));
  return importers.length > 0 && importers.every(([, format]) => format === "commonjs") ? "commonjs" : "module";
}
