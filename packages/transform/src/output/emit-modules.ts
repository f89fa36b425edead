/** Applies the edits, points imports at the build's own modules, and strips the types. */

import path from "node:path";
import { ts } from "ts-morph";
import { type FileEdits, KERNELS, type ProjectEdits, RUNTIME } from "../edits/source-edits.ts";
import { findSpecifiers, loadingOf } from "../source/find-specifiers.ts";
import type { ModuleFormat } from "../source/module-format.ts";
import type { SourceProject } from "../source/project.ts";
import { inlineMapComment } from "./inline-map.ts";
import type { Layout } from "./layout.ts";
import { stripTypes } from "./strip-types.ts";
import { transpileEdited } from "./transpile-edited.ts";

export interface OutputModule {
  readonly path: string;
  readonly format: ModuleFormat | "json";
  readonly code: string;
  /** The source file that it stands for; the kernel module has none. */
  readonly source?: string;
  readonly map?: string;
}

const REQUIRED_ENDINGS = ["", ".js", ".json", "/index.js"];

export function importStatement(name: string, specifier: string, format: ModuleFormat): string {
  const quoted = JSON.stringify(specifier);
  return format === "module" ? `import * as ${name} from ${quoted};` : `const ${name} = require(${quoted});`;
}

/** Gives an edited file the two modules that its new code uses. */
export function importRuntime(edits: FileEdits, runtime: string, kernels: string, format: ModuleFormat): void {
  edits.import(importStatement(RUNTIME, runtime, format));
  edits.import(importStatement(KERNELS, kernels, format));
}

export function loadStatement(specifier: string, format: ModuleFormat): string {
  const quoted = JSON.stringify(specifier);
  return format === "module" ? `import ${quoted};` : `require(${quoted});`;
}

export async function emitModules(
  project: SourceProject,
  edits: ProjectEdits,
  kernels: string,
  layout: Layout,
): Promise<OutputModule[]> {
  const { formats } = project;
  const kernelsFormat = [...formats.values()].includes("commonjs") ? "commonjs" : "module";
  const kernelsPath = layout.kernelsPath(kernelsFormat);
  const kernelsCode =
    kernelsFormat === "module" ? kernels : kernels.replace(/^export const (\w+) =/gm, "const $1 = exports.$1 =");
  const data = new Map<string, OutputModule>();

  const emit = async (file: ts.SourceFile, format: ModuleFormat): Promise<OutputModule> => {
    const own = layout.pathOf(file.fileName, format);
    const usesRuntime = edits.isEdited(file);
    const fileEdits = edits.of(file);
    if (usesRuntime) {
      importRuntime(
        fileEdits,
        layout.packageSpecifier("runtime", format),
        layout.specifier(own, kernelsPath, format),
        format,
      );
    }
    if (file === project.entry) {
      // The runtime writes `--stats` and `--trace`, also for a program that never comes to a directive.
      if (!usesRuntime) fileEdits.import(loadStatement(layout.packageSpecifier("runtime", format), format));
      if (layout.traceSupport) fileEdits.import(loadStatement(layout.traceSupport, format));
    }
    for (const literal of findSpecifiers(file)) {
      const target = targetOf(literal, file);
      if (!target) continue;
      const lacksType =
        format === "module" &&
        target.endsWith(".json") &&
        ts.isImportDeclaration(literal.parent) &&
        !literal.parent.attributes;
      // `require` takes no URL, also where an ES module has made one.
      const importer = loadingOf(literal) === "require" ? "commonjs" : format;
      const specifier = JSON.stringify(layout.specifier(own, target, importer));
      fileEdits.replace(
        literal.getStart(file),
        literal.end,
        lacksType ? `${specifier} with { type: "json" }` : specifier,
      );
    }
    const edited = fileEdits.apply();
    const { code, map } = usesRuntime
      ? transpileEdited(edited, file.fileName, format, project.optionsOf(file))
      : await stripTypes(edited.code + inlineMapComment(edited.map), file.fileName, format, project.optionsOf(file));
    return { path: own, format, code, source: file.fileName, map };
  };

  const targetOf = (literal: ts.StringLiteralLike, from: ts.SourceFile): string | undefined => {
    const { text } = literal;
    const imported = project.resolve(text, from, loadingOf(literal));
    if (imported) return layout.pathOf(imported.fileName, formats.get(imported) ?? "module");
    if (!text.startsWith(".")) return undefined;
    const source = (loadingOf(literal) === "require" ? REQUIRED_ENDINGS : [""])
      .map((ending) => path.resolve(path.dirname(from.fileName), text + ending))
      .find((name) => project.inputs.fileExists(name));
    if (!source) return undefined;
    if (!source.endsWith(".json")) return source;
    const copy = layout.pathOf(source, "json");
    data.set(copy, { path: copy, format: "json", code: project.inputs.readFile(source) ?? "", source });
    return copy;
  };

  const modules = await Promise.all([...formats].map(([file, format]) => emit(file, format)));
  return [...modules, ...data.values(), { path: kernelsPath, format: kernelsFormat, code: kernelsCode }];
}
