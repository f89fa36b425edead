/**
 * homp's side of one bundler's run. The analysis needs the whole program, but a bundler asks for one file at a time, and
 * may load modules that no crawl foresaw. So the session notes what it has served and every import that the bundler
 * resolves. While nothing of a program is served, a surprise only means another analysis. After that, the code which
 * brings the surprise turns off the keeping of arrays on devices, and the next round is built with full knowledge.
 */
import path from "node:path";
import { type Config, checkConfig, findConfig, loadConfig, mergeConfigs } from "@homp/transform/config";
import { digestOf, filesRead, stillHold, withoutBom } from "@homp/transform/file-inputs";
import { libraryName } from "@homp/transform/library";
import type { MappedCode } from "@homp/transform/output/transpile-edited";
import type { ModuleGraph } from "@homp/transform/resolve-modules";
import { type BuildOptions, type BuiltGraph, buildGraph, type Message } from "./build-graph.ts";
import { type CrawledFile, Crawler, filesIn, isOwnFile, type Resolve, SOURCE, splitIntoPrograms } from "./crawl.ts";
import { guardCode, guardModule } from "./guards.ts";
import type { Options } from "./options.ts";

interface Program {
  readonly graph: ModuleGraph;
  readonly key: string;
  readonly built: BuiltGraph;
  /** The file with which its messages are reported: the first that is asked for. */
  reporter?: string;
}

export interface ServedFile {
  /** Absent if the file stays as it is. */
  readonly output?: MappedCode;
  readonly messages: readonly Message[];
  readonly watchFiles: readonly string[];
}

export class Session {
  instrument: BuildOptions["instrument"];
  /** Whether this round's code comes from analyses that disagree, and so copies its arrays at every call. */
  isGuarded = false;

  private readonly crawler = new Crawler();
  private readonly entries = new Set<string>();
  private readonly virtual = new Map<string, string>();
  /** Imports that the bundler has resolved since the last look at them. */
  private readonly resolved: [importer: string, target: string][] = [];
  /** For each file whose code the bundler holds, that code if homp edited it. */
  private readonly served = new Map<string, string>();
  private files = new Map<string, CrawledFile>();
  private programs = new Map<string, Program>();
  private config: Config = { variables: {} };
  private isCurrent = false;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly root: string,
    private readonly options: Options,
  ) {}

  addEntries(files: Iterable<string>): void {
    for (const file of files) {
      if (!this.entries.has(file)) this.isCurrent = false;
      this.entries.add(file);
    }
  }

  /** Reads everything again at the next request, and takes it that the bundler will ask for every file that is stale. */
  startRound(): void {
    this.isCurrent = false;
    this.isGuarded = false;
    this.served.clear();
  }

  /** For a dev server, whose modules live on: reads everything again, and gives the served files whose code has changed. */
  update(resolve: Resolve): Promise<string[]> {
    return this.inTurn(async () => {
      this.isCurrent = false;
      await this.catchUp(resolve);
      const stale = this.staleFiles();
      for (const file of stale) this.served.delete(file);
      return stale;
    });
  }

  /** `code` is what the bundler has for the file, if it has read it. */
  serve(file: string, code: string | undefined, resolve: Resolve): Promise<ServedFile> {
    if (!isOwnFile(file) || !SOURCE.test(file) || libraryName(file))
      return Promise.resolve({ messages: [], watchFiles: [] });
    return this.inTurn(async () => {
      await this.catchUp(resolve, file);
      // Imports are resolved during each crawl too.
      while (this.takeSurprises()) await this.crawl(resolve);
      return this.hand(file, code);
    });
  }

  /** Gives a module to import instead, if it is too late to build `target` for this importer. */
  noteImport(importer: string, target: string): { specifier: string; warning: Message } | undefined {
    if (!isOwnFile(target) || !SOURCE.test(target)) return undefined;
    this.resolved.push([importer, target]);
    const graph = this.programs.get(target)?.graph;
    if (!graph || importsFrom(graph.modules.get(importer), target)) return undefined;
    const files = [...graph.modules.keys()];
    const isLate = graph.entries.includes(target)
      ? this.staleFiles(files).length > 0
      : files.some((file) => this.served.has(file));
    if (!isLate) return undefined;
    const { specifier, code } = guardModule(target, graph.modules.get(target)?.text ?? "");
    this.virtual.set(specifier, code);
    this.isGuarded = true;
    return { specifier, warning: this.surpriseAt(target) };
  }

  /** The text that the analysis saw, if the file belongs to a program with directives. */
  analyzedText(file: string): string | undefined {
    return this.programs.get(file)?.graph.modules.get(file)?.text;
  }

  isEdited(file: string): boolean {
    return this.programs.get(file)?.built.edited.has(file) ?? false;
  }

  virtualCode(specifier: string): string | undefined {
    return this.virtual.get(specifier);
  }

  /** The warning for a file that was imported in a way that no crawl foresaw. */
  private surpriseAt(file: string): Message {
    const name = path.relative(this.root, file);
    const cause = `${name} is loaded in a way that homp could not foresee, so arrays are copied to and from the device at every call`;
    const message = `warning unforeseen-import: ${cause}\n  fix: list it, or its folder, under \`entries\` in homp's options`;
    return { severity: "warning", message };
  }

  private inTurn<T>(action: () => Promise<T>): Promise<T> {
    const result = this.queue.then(action);
    this.queue = result.catch(() => {});
    return result;
  }

  private async catchUp(resolve: Resolve, file?: string): Promise<void> {
    if (!this.isCurrent) {
      this.isCurrent = true;
      try {
        this.config = mergeConfigs(checkConfig(this.options, this.root, "homp's options"), loadConfig(this.root));
      } catch (error) {
        this.isCurrent = false;
        throw error;
      }
      this.files = new Map();
      await this.crawl(resolve);
    }
    if (file === undefined || this.files.has(file)) return;
    this.entries.add(file);
    this.takeSurprises();
    await this.crawl(resolve);
  }

  /** Makes an entry of each file that is imported in a way that the crawl missed, and says whether there was one. */
  private takeSurprises(): boolean {
    const before = this.entries.size;
    for (const [importer, target] of this.resolved.splice(0)) {
      if (!importsFrom(this.files.get(importer), target)) this.entries.add(target);
    }
    return this.entries.size > before;
  }

  private async crawl(resolve: Resolve): Promise<void> {
    const entries = new Set([...this.entries, ...(this.config.entries ?? []).flatMap(filesIn)]);
    const files = new Map(this.files);
    await this.crawler.crawl(entries, this.config.exclude ?? [], resolve, files);
    for (const entry of entries) this.entries.add(entry);
    const programs = new Map<string, Program>();
    for (const graph of splitIntoPrograms(files, entries)) {
      const isAnnotated = [...graph.modules.values()].some(({ text }) => /#\s*pragma\s+homp/i.test(text));
      const program = isAnnotated && (await this.programOf(graph));
      if (program) for (const file of graph.modules.keys()) programs.set(file, program);
    }
    [this.files, this.programs] = [files, programs];
  }

  private async programOf(graph: ModuleGraph): Promise<Program> {
    const modules = [...graph.modules].map(([file, { text, imports }]) => [file, text, [...imports].sort()]);
    const key = digestOf(JSON.stringify([graph.entries, modules, this.config, this.instrument !== undefined]));
    const known = this.programs.get(graph.entries[0]);
    if (known?.key === key && stillHold(known.built.inputs)) return known;
    const built = await buildGraph(graph, { ...this.config, instrument: this.instrument });
    for (const [specifier, code] of built.virtual) this.virtual.set(specifier, code);
    return { graph, key, built };
  }

  private hand(file: string, code: string | undefined): ServedFile {
    const program = this.programs.get(file);
    const config = findConfig(this.root);
    const messages: Message[] = [];
    const watchFiles = config ? [config] : [];
    this.served.delete(file);
    if (!program) {
      this.served.set(file, this.signature(file));
      return { messages, watchFiles: [] };
    }
    program.reporter ??= file;
    if (program.reporter === file) {
      messages.push(...program.built.messages);
      watchFiles.push(...program.graph.modules.keys(), ...filesRead(program.built.inputs));
    }
    const text = this.analyzedText(file) ?? "";
    const isAltered = code !== undefined && withoutBom(code) !== text;
    const isMixed = this.staleFiles(program.graph.modules.keys()).length > 0;
    if (isAltered) {
      const cause = `another plugin has changed ${path.relative(this.root, file)}, so its directives are ignored, and arrays are copied to and from the device at every call`;
      messages.push({
        severity: "warning",
        message: `warning altered-source: ${cause}\n  fix: let homp's plugin run first`,
      });
    } else if (isMixed && this.entries.has(file)) messages.push(this.surpriseAt(file));
    const edited = isAltered ? undefined : program.built.edited.get(file);
    this.served.set(file, isAltered ? "altered" : this.signature(file));
    if (!isAltered && !isMixed) return { output: edited, messages, watchFiles };
    this.isGuarded ||= isMixed;
    return { output: guardCode(file, code ?? text, edited), messages, watchFiles };
  }

  private signature(file: string): string {
    return this.programs.get(file)?.built.edited.get(file)?.code ?? "";
  }

  private staleFiles(files: Iterable<string> = this.served.keys()): string[] {
    return [...files].filter((file) => this.served.has(file) && this.served.get(file) !== this.signature(file));
  }
}

function importsFrom(importer: Pick<CrawledFile, "imports"> | undefined, target: string): boolean {
  return [...(importer?.imports.values() ?? [])].includes(target);
}
