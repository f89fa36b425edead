import fs from "node:fs";
import path from "node:path";
import { getCompilerOptionsFromTsConfig, Project, ts } from "ts-morph";
import type { Diagnostic } from "./diagnostics.ts";
import { LIBRARY_PATHS, libraryFormat, libraryName } from "./library.ts";
import { findModuleFormats, type ModuleFormat } from "./module-format.ts";
import type { Span } from "./span.ts";

/** A program's own source files: the entry, all that it imports from outside `node_modules`, and `homp/blas`. */
export interface SourceProject {
  /** Paths in output and profiles are relative to this folder. */
  readonly root: string;
  readonly entry: ts.SourceFile;
  readonly files: readonly ts.SourceFile[];
  readonly formats: ReadonlyMap<ts.SourceFile, ModuleFormat>;
  readonly checker: ts.TypeChecker;
  /** What the project's own `tsconfig.json` says about the meaning of TypeScript's syntax. */
  readonly options: ts.CompilerOptions;
  readonly syntaxErrors: readonly Diagnostic[];
  /** The project's file that a module specifier names, if it names one. */
  resolve(specifier: string, from: ts.SourceFile): ts.SourceFile | undefined;
}

/** The module of a build that holds its compiled codelets, without its extension. */
export const KERNELS_FILE = "homp-kernels";

/** Where ts-morph's file system keeps its copy of TypeScript's declarations. */
const BUNDLED_LIBRARIES = "/node_modules/typescript/lib";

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
  const configFile = findUp("tsconfig.json", folder);
  const own = configFile ? getCompilerOptionsFromTsConfig(configFile).options : {};
  const options = { jsx: ts.JsxEmit.Preserve, ...own, ...FORCED_OPTIONS, paths: { ...own.paths, ...LIBRARY_PATHS } };
  const host = createHost();
  const program = ts.createProgram([entryFile], options, host);
  const entry = program.getSourceFile(entryFile);
  if (!entry) throw new Error(`${entryPath} can't be read`);
  const isPackage = ({ fileName }: ts.SourceFile): boolean =>
    !libraryName(fileName) &&
    (path.relative(folder, fileName).includes("node_modules") || isBuildOutput(path.dirname(fileName), folder));
  const files = program
    .getSourceFiles()
    .filter((file) => !file.isDeclarationFile && !file.fileName.endsWith(".json") && !isPackage(file));
  const checker = program.getTypeChecker();
  const byName = new Map(files.map((file) => [file.fileName, file]));
  const cache = ts.createModuleResolutionCache(folder, (name) => name, options);
  return {
    root: path.dirname(findUp("package.json", folder) ?? entryFile),
    entry,
    files,
    formats: formatsOf(files, checker),
    checker,
    options: syntaxOptions(own),
    syntaxErrors: files.flatMap((file) => [
      ...program.getSyntacticDiagnostics(file).slice(0, 1).map(syntaxError),
      ...misparsed(file),
    ]),
    resolve(specifier: string, from: ts.SourceFile): ts.SourceFile | undefined {
      const { resolvedModule } = ts.resolveModuleName(specifier, from.fileName, options, host, cache);
      return resolvedModule && byName.get(resolvedModule.resolvedFileName);
    },
  };
}

function formatsOf(files: readonly ts.SourceFile[], checker: ts.TypeChecker): Map<ts.SourceFile, ModuleFormat> {
  const library = files.filter((file) => libraryName(file.fileName));
  const formats = findModuleFormats(
    files.filter((file) => !library.includes(file)),
    checker,
  );
  for (const file of library) formats.set(file, libraryFormat(formats));
  return formats;
}

/** ts-morph's own program would parse a file with no imports as a script, in which `await (x)` is a call. */
function createHost(): ts.CompilerHost {
  const files = new Project().getModuleResolutionHost();
  const readFile = (name: string): string | undefined =>
    files.fileExists(name) ? files.readFile(name)?.replace(/^\uFEFF/, "") : undefined;
  return {
    ...files,
    readFile,
    getSourceFile(name: string, settings: ts.ScriptTarget | ts.CreateSourceFileOptions): ts.SourceFile | undefined {
      const text = readFile(name);
      return text === undefined ? undefined : ts.createSourceFile(name, text, settings, !name.endsWith(".d.ts"));
    },
    getDefaultLibFileName: () => `${BUNDLED_LIBRARIES}/lib.d.ts`,
    getCurrentDirectory: () => process.cwd(),
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => "\n",
    writeFile: () => {},
  };
}

/** A library that homp has built already is outside code like any other. */
function isBuildOutput(folder: string, entryFolder: string): boolean {
  if (!path.relative(folder, entryFolder).startsWith("..") || folder === path.dirname(folder)) return false;
  return fs.existsSync(path.join(folder, `${KERNELS_FILE}.js`)) || isBuildOutput(path.dirname(folder), entryFolder);
}

function syntaxOptions(options: ts.CompilerOptions): ts.CompilerOptions {
  const { experimentalDecorators, verbatimModuleSyntax, jsx, jsxFactory, jsxFragmentFactory, jsxImportSource } =
    options;
  return {
    ...{ experimentalDecorators, verbatimModuleSyntax, jsx, jsxFactory, jsxFragmentFactory, jsxImportSource },
    alwaysStrict: options.alwaysStrict ?? options.strict ?? false,
    useDefineForClassFields: options.useDefineForClassFields ?? (options.target ?? Infinity) >= ts.ScriptTarget.ES2022,
  };
}

function syntaxError({ file, start, length, messageText }: ts.DiagnosticWithLocation): Diagnostic {
  return {
    severity: "error",
    code: "syntax-error",
    span: spanAt(file, start, start + length),
    cause: ts.flattenDiagnosticMessageText(messageText, " "),
    fix: "correct the syntax: the file must run without homp too",
  };
}

/** TypeScript 6.0 repeats statements after a top-level `await {`, and the build would run them twice. */
function misparsed(file: ts.SourceFile): Diagnostic[] {
  if (file.statements.every((statement, at) => at === 0 || statement.pos >= file.statements[at - 1].end)) return [];
  const start = Math.max(0, file.text.search(/\bawait\s*[{/]/));
  const cause = "TypeScript's parser misreads this top-level `await`";
  return [
    {
      severity: "error",
      code: "syntax-error",
      span: spanAt(file, start, start + 5),
      cause,
      fix: "put its operand in parentheses",
    },
  ];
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
  return libraryName(file) ?? path.relative(project.root, file).split(path.sep).join("/");
}

export function placeOf(project: SourceProject, span: Span): string {
  return `${relativePath(project, span.file)}:${span.line}`;
}
