/** Finds the `tsconfig.json` that governs each file, through `extends` and project references. */
import path from "node:path";
import { ts } from "ts-morph";
import type { FileInputs } from "./file-inputs.ts";

interface TsConfig {
  readonly file: string;
  readonly options: ts.CompilerOptions;
  readonly references: readonly string[];
  /** Whether its `files` or `include` cover the source file. */
  covers(source: string): boolean;
}

const NO_OPTIONS: ts.CompilerOptions = {};

export class TsConfigs {
  private readonly loaded = new Map<string, TsConfig>();
  private readonly nearest = new Map<string, TsConfig[]>();

  constructor(private readonly inputs: FileInputs) {}

  /** The nearest one's, unless that only refers to the project which holds the file, as Vite's templates do. */
  optionsFor(source: string): ts.CompilerOptions {
    const candidates = this.visibleFrom(source);
    if (candidates.length === 1) return candidates[0].options;
    return (candidates.find((config) => config.covers(source)) ?? candidates.at(0))?.options ?? NO_OPTIONS;
  }

  hasReferences(source: string): boolean {
    return this.visibleFrom(source).length > 1;
  }

  /** Where an output of a referenced project would lie among its sources. As in an editor, the source is what counts. */
  sourceOf(output: string, importer: string): string[] {
    return this.visibleFrom(importer)
      .slice(1)
      .flatMap(({ file, options: { outDir, declarationDir, rootDir = path.dirname(file) } }) =>
        [outDir, declarationDir].flatMap((folder) =>
          folder && isInside(folder, output) ? [path.join(rootDir, path.relative(folder, output))] : [],
        ),
      );
  }

  /** The nearest one, then all that it refers to. */
  private visibleFrom(source: string): TsConfig[] {
    const folder = path.dirname(source);
    const known = this.nearest.get(folder);
    if (known) return known;
    const first = this.inputs.findUp("tsconfig.json", folder);
    const files = new Set(first ? [first] : []);
    for (const file of files) for (const reference of this.load(file).references) files.add(reference);
    const configs = [...files].map((file) => this.load(file));
    this.nearest.set(folder, configs);
    return configs;
  }

  /** Mistakes in it are left to `tsc`, as type errors are. */
  private load(file: string): TsConfig {
    const known = this.loaded.get(file);
    if (known) return known;
    const folder = path.dirname(file);
    const patterns = { include: [] as readonly string[], exclude: [] as readonly string[] };
    const host: ts.ParseConfigHost = {
      ...this.inputs,
      useCaseSensitiveFileNames: true,
      // Listing the folder would make every new file spoil the cache.
      readDirectory(_folder, _extensions, exclude = [], include = []) {
        Object.assign(patterns, { include, exclude });
        return [];
      },
    };
    const { config = {} } = ts.parseConfigFileTextToJson(file, this.inputs.readFile(file) ?? "{}");
    const {
      options,
      fileNames,
      projectReferences = [],
    } = ts.parseJsonConfigFileContent(config, host, folder, {}, file);
    const matches = (source: string, list: readonly string[]): boolean =>
      list.some((pattern) => patternOf(path.resolve(folder, pattern)).test(source.replaceAll(path.sep, "/")));
    const loaded: TsConfig = {
      file,
      options,
      references: projectReferences.map(ts.resolveProjectReferencePath),
      covers: (source) =>
        fileNames.includes(source) || (matches(source, patterns.include) && !matches(source, patterns.exclude)),
    };
    this.loaded.set(file, loaded);
    return loaded;
  }
}

export function isTypeScript(file: string): boolean {
  return /\.(?:[cm]?ts|tsx)$/.test(file);
}

export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

const WILDCARDS: Readonly<Record<string, string>> = { "**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]" };

/** A pattern of `include` or `exclude` covers the files that it matches, and all in the folders that it matches. */
function patternOf(pattern: string): RegExp {
  const parts = pattern.replaceAll(path.sep, "/").replace(/\*\*\/|[^\w/]/g, (part) => WILDCARDS[part] ?? `\\${part}`);
  return new RegExp(`^${parts}(/|$)`);
}

/** The options that change what syntax means. */
export function syntaxOptions(options: ts.CompilerOptions): ts.CompilerOptions {
  const { experimentalDecorators, verbatimModuleSyntax, jsx, jsxFactory, jsxFragmentFactory, jsxImportSource } =
    options;
  return {
    ...{ experimentalDecorators, verbatimModuleSyntax, jsx, jsxFactory, jsxFragmentFactory, jsxImportSource },
    alwaysStrict: options.alwaysStrict ?? options.strict ?? false,
    useDefineForClassFields: options.useDefineForClassFields ?? (options.target ?? Infinity) >= ts.ScriptTarget.ES2022,
  };
}
