import fs from "node:fs";
import path from "node:path";
import { Project, ts } from "ts-morph";
import type { Span } from "./span.ts";

/** A program's own source files: the entry, and all that it imports from outside `node_modules`. */
export interface SourceProject {
  /** Paths in output and profiles are relative to this folder. */
  readonly root: string;
  readonly entry: ts.SourceFile;
  readonly files: readonly ts.SourceFile[];
  readonly checker: ts.TypeChecker;
  readonly options: ts.CompilerOptions;
  /** The project's file that a module specifier names, if it names one. */
  resolve(specifier: string, from: ts.SourceFile): ts.SourceFile | undefined;
}

const FORCED_OPTIONS: ts.CompilerOptions = {
  allowJs: true,
  allowImportingTsExtensions: true,
  noEmit: true,
  skipLibCheck: true,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  moduleDetection: ts.ModuleDetectionKind.Force,
  target: ts.ScriptTarget.ESNext,
  // The DOM's declarations would double the time to load, and types are only hints here.
  lib: ["lib.esnext.d.ts"],
  types: [],
};

function findUp(name: string, from: string): string | undefined {
  return ts.findConfigFile(from, fs.existsSync, name);
}

export function loadProject(entryPath: string): SourceProject {
  const entryFile = fs.realpathSync(entryPath);
  const folder = path.dirname(entryFile);
  const project = new Project({
    tsConfigFilePath: findUp("tsconfig.json", folder),
    skipAddingFilesFromTsConfig: true,
    compilerOptions: { jsx: ts.JsxEmit.Preserve, ...FORCED_OPTIONS },
  });
  const entry = project.addSourceFileAtPath(entryFile).compilerNode;
  const program = project.getProgram().compilerObject;
  const options = program.getCompilerOptions();
  const files = program
    .getSourceFiles()
    .filter((file) => !file.isDeclarationFile && !file.fileName.endsWith(".json"))
    .filter((file) => file === entry || !file.fileName.includes("/node_modules/"));
  const byName = new Map(files.map((file) => [file.fileName, file]));
  const host = project.getModuleResolutionHost();
  const cache = ts.createModuleResolutionCache(folder, (name) => name, options);
  return {
    root: path.dirname(findUp("package.json", folder) ?? entryFile),
    entry,
    files,
    checker: program.getTypeChecker(),
    options,
    resolve(specifier: string, from: ts.SourceFile): ts.SourceFile | undefined {
      const { resolvedModule } = ts.resolveModuleName(specifier, from.fileName, options, host, cache);
      return resolvedModule && byName.get(resolvedModule.resolvedFileName);
    },
  };
}

export function spanAt(file: ts.SourceFile, start: number, end: number): Span {
  const { line, character } = file.getLineAndCharacterOfPosition(start);
  return { file: file.fileName, start, end, line: line + 1, column: character + 1 };
}

export function spanOf(node: ts.Node): Span {
  const file = node.getSourceFile();
  return spanAt(file, node.getStart(file), node.end);
}

/** With forward slashes on every platform. */
export function relativePath(project: SourceProject, file: string): string {
  return path.relative(project.root, file).split(path.sep).join("/");
}

export function placeOf(project: SourceProject, span: Span): string {
  return `${relativePath(project, span.file)}:${span.line}`;
}
