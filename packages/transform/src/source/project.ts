import path from "node:path";
import { Project, ts } from "ts-morph";
import type { Diagnostic } from "../diagnostics.ts";
import { KERNELS_FILE } from "../output/kernels-file.ts";
import { FileInputs } from "./file-inputs.ts";
import { findRequired, joinsWhenRequired } from "./find-required.ts";
import { type Loading, loadingOf } from "./find-specifiers.ts";
import { isHompBundle, libraryFormat, libraryName } from "./library.ts";
import { findBundledFormats, findModuleFormats, type ModuleFormat } from "./module-format.ts";
import { createResolver, type ModuleGraph, type Resolver } from "./resolve-modules.ts";
import type { Span } from "./span.ts";
import { isTypeScript, syntaxOptions, TsConfigs } from "./tsconfigs.ts";

/** A program's own source files: the entry, all that it loads from outside `node_modules`, and `homp/blas`. */
export interface SourceProject {
  /** Paths in output and profiles are relative to this folder. */
  readonly root: string;
  /** The first of the entries. */
  readonly entry: ts.SourceFile;
  /** The files that outside code may import. Only under a bundler are there several. */
  readonly entries: readonly ts.SourceFile[];
  readonly files: readonly ts.SourceFile[];
  readonly formats: ReadonlyMap<ts.SourceFile, ModuleFormat>;
  readonly checker: ts.TypeChecker;
  readonly inputs: FileInputs;
  /** What the file's own `tsconfig.json` says about the meaning of TypeScript's syntax. */
  optionsOf(file: ts.SourceFile): ts.CompilerOptions;
  readonly syntaxErrors: readonly Diagnostic[];
  /** The project's file that a module specifier names, if it names one. */
  resolve(specifier: string, from: ts.SourceFile, loading: Loading): ts.SourceFile | undefined;
}

/** Where ts-morph's file system keeps its copy of TypeScript's declarations. */
const BUNDLED_LIBRARIES = "/node_modules/typescript/lib";

const NOT_CODE = /\.(json|d\.([^./]+\.)?ts|d\.[cm]ts)$/;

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

export function loadProject(source: string | ModuleGraph, inputs: FileInputs = new FileInputs()): SourceProject {
  const graph = typeof source === "string" ? undefined : source;
  const entryFiles = typeof source === "string" ? [inputs.realpath(path.resolve(source))] : source.entries;
  const folder = path.dirname(entryFiles[0]);
  const tsconfigs = new TsConfigs(inputs);
  const own = tsconfigs.optionsFor(entryFiles[0]);
  const options = { jsx: own.jsx ?? ts.JsxEmit.Preserve, ...typingOptions(own), ...FORCED_OPTIONS };
  const resolve = createResolver(tsconfigs, inputs, graph);
  const isOwn = (fileName: string): boolean => {
    if (graph) return graph.modules.has(fileName);
    if (NOT_CODE.test(fileName)) return false;
    if (libraryName(fileName)) return true;
    const isPackage = path.relative(folder, fileName).includes("node_modules") || isHompBundle(fileName);
    return !isPackage && !isBuildOutput(path.dirname(fileName), folder, inputs);
  };
  const host = createHost(inputs, resolve, graph);
  const ownFilesOf = (program: ts.Program): ts.SourceFile[] =>
    program.getSourceFiles().filter(({ fileName }) => isOwn(fileName));
  const withRequired = (program: ts.Program): ts.Program => {
    const roots = program.getRootFileNames();
    const missing = ownFilesOf(program)
      .flatMap((file) => findRequired(file).map((specifier) => resolve(specifier, file.fileName, "require")))
      .flatMap((found) => found?.resolvedFileName ?? [])
      .filter((name) => isOwn(name) && !program.getSourceFile(name) && !roots.includes(name))
      .filter((name) => joinsWhenRequired(name, inputs));
    return missing.length === 0 ? program : withRequired(ts.createProgram([...missing, ...roots], options, host));
  };
  const imported = ts.createProgram(entryFiles, options, host);
  const program = withRequired(imported);
  const files = ownFilesOf(program);
  const required = new Set(files.filter(({ fileName }) => !imported.getSourceFile(fileName)));
  const entries = entryFiles.map((file) => {
    const entry = program.getSourceFile(file);
    if (!entry) throw new Error(`${file} can't be read`);
    return entry;
  });
  const checker = program.getTypeChecker();
  const byName = new Map(files.map((file) => [file.fileName, file]));
  return {
    root: path.dirname(inputs.findUp("package.json", folder) ?? entryFiles[0]),
    entry: entries[0],
    entries,
    files,
    formats: graph ? findBundledFormats(files, checker) : formatsOf(files, required, checker, inputs),
    checker,
    inputs,
    optionsOf: ({ fileName }) => ({
      ...syntaxOptions(libraryName(fileName) ? {} : tsconfigs.optionsFor(fileName)),
      // Node runs JavaScript in the mode that the file itself asks for.
      ...(!isTypeScript(fileName) && { alwaysStrict: false }),
    }),
    syntaxErrors: files.flatMap((file) => [
      ...program.getSyntacticDiagnostics(file).slice(0, 1).map(syntaxError),
      ...misparsed(file),
    ]),
    resolve(specifier: string, { fileName }: ts.SourceFile, loading: Loading): ts.SourceFile | undefined {
      const target = graph
        ? graph.modules.get(fileName)?.imports.get(specifier)
        : resolve(specifier, fileName, loading)?.resolvedFileName;
      return target === undefined ? undefined : byName.get(target);
    },
  };
}

function formatsOf(
  files: readonly ts.SourceFile[],
  required: ReadonlySet<ts.SourceFile>,
  checker: ts.TypeChecker,
  inputs: FileInputs,
): Map<ts.SourceFile, ModuleFormat> {
  const library = files.filter((file) => libraryName(file.fileName));
  const formats = findModuleFormats(
    files.filter((file) => !library.includes(file)),
    required,
    checker,
    inputs,
  );
  for (const file of library) formats.set(file, libraryFormat(formats));
  return formats;
}

/** ts-morph's own program would parse a file with no imports as a script, in which `await (x)` is a call. */
function createHost(inputs: FileInputs, resolve: Resolver, graph: ModuleGraph | undefined): ts.CompilerHost {
  const bundled = new Project().getModuleResolutionHost();
  const readFile = (name: string): string | undefined => {
    if (name.startsWith(BUNDLED_LIBRARIES)) return bundled.fileExists(name) ? bundled.readFile(name) : undefined;
    return graph?.modules.get(name)?.text ?? inputs.readFile(name);
  };
  const parse = (name: string, settings: ts.ScriptTarget | ts.CreateSourceFileOptions): ts.SourceFile | undefined => {
    const text = readFile(name);
    if (text === undefined) return undefined;
    if (!name.endsWith(".d.ts")) return ts.createSourceFile(name, text, settings, true);
    // Declarations are mostly comments, and parsing those takes longer than the rest.
    const options = typeof settings === "object" ? settings : { languageVersion: settings };
    return ts.createSourceFile(name, text, { ...options, jsDocParsingMode: ts.JSDocParsingMode.ParseNone });
  };
  // A program is made again for each level of `require`.
  const parsed = new Map<string, ts.SourceFile | undefined>();
  return {
    readFile,
    fileExists: (name) => (name.startsWith(BUNDLED_LIBRARIES) ? bundled : inputs).fileExists(name),
    directoryExists: inputs.directoryExists,
    realpath: inputs.realpath,
    resolveModuleNameLiterals: (literals, from) =>
      literals.map((literal) => ({ resolvedModule: resolve(literal.text, from, loadingOf(literal)) })),
    getSourceFile: (name, settings) => parsed.get(name) ?? parsed.set(name, parse(name, settings)).get(name),
    getDefaultLibFileName: () => `${BUNDLED_LIBRARIES}/lib.d.ts`,
    getCurrentDirectory: () => process.cwd(),
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => "\n",
    writeFile: () => {},
  };
}

/** The options that change the types which the checker infers. */
function typingOptions(options: ts.CompilerOptions): ts.CompilerOptions {
  const { strict, strictNullChecks, noImplicitAny, noImplicitThis, noUncheckedIndexedAccess } = options;
  return { strict, strictNullChecks, noImplicitAny, noImplicitThis, noUncheckedIndexedAccess };
}

/** A library that homp has built already is outside code like any other. */
function isBuildOutput(folder: string, entryFolder: string, inputs: FileInputs): boolean {
  if (!path.relative(folder, entryFolder).startsWith("..") || folder === path.dirname(folder)) return false;
  return (
    inputs.fileExists(path.join(folder, `${KERNELS_FILE}.js`)) ||
    isBuildOutput(path.dirname(folder), entryFolder, inputs)
  );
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
