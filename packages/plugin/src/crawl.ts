/** Follows imports from the entries before the bundler does, with the bundler's own resolver. */
import fs from "node:fs";
import path from "node:path";
import { readText } from "@homp/transform/source/file-inputs";
import type { Loading } from "@homp/transform/source/find-specifiers";
import { isHompBundle, libraryName, resolveLibrary } from "@homp/transform/source/library";
import type { ModuleGraph } from "@homp/transform/source/resolve-modules";
import { isInside } from "@homp/transform/source/tsconfigs";
import { ts } from "ts-morph";

/** Gives the id of the module that the bundler would load, or nothing for one that it leaves external. */
export type Resolve = (specifier: string, importer: string, loading?: Loading) => Promise<string | undefined>;

export interface CrawledFile {
  readonly text: string;
  /** From each specifier to a module's id. */
  readonly imports: ReadonlyMap<string, string>;
  /** Whether homp builds it. Of other files, such as components and pages, only the imports count. */
  readonly isSource: boolean;
}

/** With the ways in which the file loads each. */
type Specifiers = ReadonlyMap<string, ReadonlySet<Loading>>;

export const SOURCE = /(?<!\.d)\.(?:[cm]?[jt]s|[jt]sx)$/;
const MARKUP = /\.(?:html?|vue|svelte|astro|mdx|marko)$/;
const IMPORT_IN_MARKUP = /(?:\b(?:from|import|require)\s*\(?|<script\b[^>]*\bsrc\s*=)\s*["']([^"'\n]+)["']/g;
const WORKER = /\bnew\s+(?:Shared)?Worker\s*\(\s*new\s+URL\s*\(\s*["']([^"'\n]+)["']/g;
const MOCKED_MODULE =
  /\b(?:vi|vitest)\s*\.\s*(?:mock|doMock|importMock|importActual)\b[^(\n]*\(\s*(?:import\s*\(\s*)?["'`]([^"'`]+)/g;

export function mockedModules(text: string): string[] {
  return [...text.matchAll(MOCKED_MODULE)].map(([, specifier]) => specifier);
}

export function withSlashes(file: string): string {
  return file.replaceAll(path.sep, "/");
}

/** The file that a module is. With any other query, such as `?raw`, it is something made from that file. */
export function fileOf(id: string): string {
  return withSlashes(id.replace(/\?(?:worker_file&.*|v=\w+)$/, ""));
}

export function isOwnFile(file: string): boolean {
  return path.isAbsolute(file) && !/\/node_modules\/|\0/.test(file) && !isHompBundle(file);
}

/** A folder stands for all the code in it. */
export function filesIn(place: string): string[] {
  if (!fs.statSync(place, { throwIfNoEntry: false })) return [];
  const real = fs.realpathSync(place);
  const names = fs.statSync(real).isDirectory() ? fs.readdirSync(real, { recursive: true, encoding: "utf8" }) : [""];
  return names.map((name) => withSlashes(path.join(real, name)));
}

export class Crawler {
  /** Scanning is most of a crawl's cost, and few files change between two. */
  private readonly scanned = new Map<string, { text: string; specifiers: Specifiers }>();

  /** `entries` gains the scripts of workers. */
  async crawl(
    entries: Set<string>,
    exclude: readonly string[],
    resolve: Resolve,
    files: Map<string, CrawledFile>,
  ): Promise<void> {
    const visit = async (file: string): Promise<void> => {
      const isCode = libraryName(file) || (isOwnFile(file) && (SOURCE.test(file) || MARKUP.test(file)));
      const text = isCode && !files.has(file) ? readText(file) : undefined;
      if (text === undefined) return;
      const imports = new Map<string, string>();
      const isSource = SOURCE.test(file) && !exclude.some((place) => isInside(place, file));
      files.set(file, { text, imports, isSource });
      const follow = async ([specifier, loadings]: [string, ReadonlySet<Loading>]): Promise<void> => {
        const library = isSource && resolveLibrary(specifier, file);
        const [id, ...others] = await Promise.all([...loadings].map((how) => library || resolve(specifier, file, how)));
        // A specifier that names two modules is taken for outside code.
        if (!id || others.some((other) => other !== id)) return;
        imports.set(specifier, fileOf(id));
        await visit(fileOf(id));
      };
      const workers = [...text.matchAll(WORKER)].map(([, url]) => withSlashes(path.resolve(path.dirname(file), url)));
      for (const worker of workers) entries.add(worker);
      await Promise.all([...[...this.specifiersOf(file, text)].map(follow), ...workers.map(visit)]);
    };
    await Promise.all([...entries].map(visit));
  }

  private specifiersOf(file: string, text: string): Specifiers {
    const known = this.scanned.get(file);
    if (known?.text === text) return known.specifiers;
    const specifiers = new Map<string, Set<Loading>>();
    const add = (specifier: string, loading: Loading): unknown =>
      specifiers.set(specifier, new Set(specifiers.get(specifier)).add(loading));
    if (SOURCE.test(file)) {
      for (const { fileName, pos } of ts.preProcessFile(text, true, true).importedFiles)
        add(fileName, /\brequire\s*\(\s*$/.test(text.slice(Math.max(0, pos - 200), pos)) ? "require" : "import");
      for (const specifier of mockedModules(text)) add(specifier, "import");
    } else for (const [, specifier] of text.matchAll(IMPORT_IN_MARKUP)) add(specifier, "import");
    this.scanned.set(file, { text, specifiers });
    return specifiers;
  }
}

/** Source files that imports tie together make one program. Its entries are the files that anything else may import. */
export function splitIntoPrograms(
  files: ReadonlyMap<string, CrawledFile>,
  entries: ReadonlySet<string>,
): ModuleGraph[] {
  const open = new Set(entries);
  const sources = new Map([...files].filter(([, { isSource }]) => isSource));
  const neighbours = new Map([...sources.keys()].map((file): [string, string[]] => [file, []]));
  for (const [file, { imports, isSource }] of files) {
    for (const target of imports.values()) {
      if (!isSource) open.add(target);
      else if (sources.has(target)) {
        neighbours.get(file)?.push(target);
        neighbours.get(target)?.push(file);
      }
    }
  }
  const placed = new Set<string>();
  const graphs: ModuleGraph[] = [];
  for (const first of [...sources.keys()].sort()) {
    if (placed.has(first)) continue;
    const members = new Set([first]);
    for (const file of members) for (const other of neighbours.get(file) ?? []) members.add(other);
    for (const file of members) placed.add(file);
    // The bundler answers in any order, and the same source must give the same build.
    const sorted = [...members].sort();
    const modules = new Map(
      sorted.flatMap((file) => (sources.get(file) ? [[file, sources.get(file) as CrawledFile] as const] : [])),
    );
    graphs.push({ entries: sorted.filter((file) => open.has(file)), modules });
  }
  return graphs;
}
