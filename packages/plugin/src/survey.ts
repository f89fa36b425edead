/** What homp knows of a bundler's modules, and the builds of the programs among them. */
import { type Config, findConfig, loadConfig, mergeConfigs } from "@homp/transform/config";
import { mentionsHomp } from "@homp/transform/directives/marker";
import { digestOf, filesRead, stillHold } from "@homp/transform/source/file-inputs";
import type { ModuleGraph } from "@homp/transform/source/resolve-modules";
import { type BuildOptions, type BuiltGraph, buildGraph } from "./build-graph.ts";
import { checkOptions } from "./check-options.ts";
import { type CrawledFile, Crawler, filesIn, type Resolve, SOURCE, splitIntoPrograms } from "./crawl.ts";
import type { Options } from "./options.ts";

/** Source files that imports tie together, one of which has a directive. */
export interface Program {
  readonly graph: ModuleGraph;
  readonly key: string;
  readonly built: BuiltGraph;
  /** Every file whose change would change the build. */
  readonly watchFiles: readonly string[];
}

export interface SurveyOptions extends Pick<BuildOptions, "instrument"> {
  /** For a server whose own code may load any module by its path. */
  readonly opensEveryFile?: boolean;
}

export class Survey {
  /** The files that code outside the analysis may import. They only ever grow in number. */
  readonly entries = new Set<string>();
  files: ReadonlyMap<string, CrawledFile> = new Map();
  /** By each of their files. */
  programs: ReadonlyMap<string, Program> = new Map();

  private readonly crawler = new Crawler();
  private config: Config = { variables: {} };

  constructor(
    private readonly root: string,
    private readonly options: Options,
    private readonly extras: SurveyOptions,
  ) {}

  /** Reads the settings and every file again. Programs that are as they were keep their builds. */
  async renew(resolve: Resolve): Promise<void> {
    this.config = mergeConfigs(checkOptions(this.options, this.root), loadConfig(this.root));
    await this.crawl(resolve, new Map());
  }

  /** Takes in the entries that have been added. */
  extend(resolve: Resolve): Promise<void> {
    return this.crawl(resolve, new Map(this.files));
  }

  /** Whether a kernel may hold the file's code: a file with directives imports it, however indirectly. */
  mayBeInlined(file: string): boolean {
    const modules = this.programs.get(file)?.graph.modules;
    const reached = new Set([...(modules ?? [])].flatMap(([one, { text }]) => (mentionsHomp(text) ? [one] : [])));
    for (const one of reached) for (const target of modules?.get(one)?.imports.values() ?? []) reached.add(target);
    return reached.has(file);
  }

  /** The components with directives that the file imports, itself or through other components. */
  annotatedComponents(file: string): string[] {
    const reached = new Set([file]);
    for (const one of reached) {
      for (const target of this.files.get(one)?.imports.values() ?? []) if (!SOURCE.test(target)) reached.add(target);
    }
    return [...reached].slice(1).filter((one) => mentionsHomp(this.files.get(one)?.text ?? ""));
  }

  private async crawl(resolve: Resolve, files: Map<string, CrawledFile>): Promise<void> {
    const listed = (this.config.entries ?? []).flatMap(filesIn);
    const entries = new Set([...this.entries, ...listed]);
    await this.crawler.crawl(entries, this.config.exclude ?? [], resolve, files);
    const programs = new Map<string, Program>();
    for (const graph of splitIntoPrograms(files, this.extras.opensEveryFile ? new Set(files.keys()) : entries)) {
      if (![...graph.modules.values()].some(({ text }) => mentionsHomp(text))) continue;
      const program = await this.build(graph);
      for (const file of graph.modules.keys()) programs.set(file, program);
    }
    [this.files, this.programs] = [files, programs];
  }

  private async build(graph: ModuleGraph): Promise<Program> {
    const modules = [...graph.modules].map(([file, { text, imports }]) => [file, text, [...imports].sort()]);
    const key = digestOf(JSON.stringify([graph.entries, modules, this.config]));
    const known = this.programs.get(graph.entries[0]);
    if (known?.key === key && stillHold(known.built.inputs)) return known;
    const built = await buildGraph(graph, { ...this.config, instrument: this.extras.instrument });
    const config = findConfig(this.root);
    const watchFiles = [...graph.modules.keys(), ...filesRead(built.inputs), ...(config ? [config] : [])];
    return { graph, key, built, watchFiles: watchFiles.filter((file) => !file.includes("node_modules")) };
  }
}
