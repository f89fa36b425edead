/**
 * homp's side of one bundler's run. The analysis needs the whole program, but a bundler asks for one file at a time, and
 * may load modules that no crawl foresaw. So the session notes what it has served and every import that the bundler
 * resolves. While nothing of a program is served, a surprise only means another analysis. After that, the code which
 * brings the surprise gets a guard, and the next round is built with full knowledge.
 */
import fs from "node:fs";
import path from "node:path";
import { CONFIG_FILE } from "@homp/transform/config";
import type { MappedCode } from "@homp/transform/output/transpile-edited";
import { withoutBom } from "@homp/transform/source/file-inputs";
import { libraryName } from "@homp/transform/source/library";
import { type Message, VIRTUAL_PREFIX } from "./build-graph.ts";
import { type CrawledFile, isOwnFile, type Resolve, SOURCE, withSlashes } from "./crawl.ts";
import { GUARD_MODULES, type Guard, guardCode, guardModule } from "./guards.ts";
import { guardForMocks } from "./mocks.ts";
import type { Options } from "./options.ts";
import { type Program, Survey, type SurveyOptions } from "./survey.ts";

export interface ServedFile {
  /** Absent if the file stays as it is. */
  readonly output?: MappedCode;
  readonly messages: readonly Message[];
  readonly watchFiles: readonly string[];
}

const UNTOUCHED: ServedFile = { messages: [], watchFiles: [] };

export class Session {
  /** Whether this round's code comes from analyses that disagree, and so copies its arrays at every call. */
  isGuarded = false;

  private readonly survey: Survey;
  private readonly virtual = new Map(GUARD_MODULES);
  /** Imports that the bundler has resolved since the last look at them. */
  private readonly resolved: [importer: string, target: string][] = [];
  /** For each file whose code the bundler holds, that code if homp edited it. */
  private readonly served = new Map<string, string | undefined>();
  /** A program's messages come with the first of its files that is asked for, since some may never be. */
  private readonly reporters = new WeakMap<Program, string>();
  /** The files that this round has warned of. Several importers, and the file itself, may each bring the same surprise. */
  private readonly unforeseen = new Set<string>();
  private isCurrent = false;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly root: string,
    options: Options,
    extras: SurveyOptions = {},
  ) {
    this.survey = new Survey(root, options, extras);
  }

  /** What is not a file's path is passed over: the bundler will ask for whatever it stands for. */
  addEntries(files: readonly string[]): void {
    for (const file of files.filter((one) => !this.survey.entries.has(one) && fs.existsSync(one))) {
      const real = withSlashes(fs.realpathSync(file));
      this.isCurrent &&= this.survey.entries.has(real);
      this.survey.entries.add(real);
    }
  }

  /** Reads everything again at the next request, and takes it that the bundler will ask for every file. */
  startRound(): void {
    if (this.isCurrent) this.takeSurprises();
    this.isCurrent = false;
    this.isGuarded = false;
    this.served.clear();
    this.unforeseen.clear();
  }

  /** For a dev server, whose modules live on: gives the served files whose code is out of date after a file's change. */
  update(changed: string, resolve: Resolve): Promise<string[]> {
    return this.inTurn(async () => {
      const { files, programs } = this.survey;
      const isInput = [...new Set(programs.values())].some(({ watchFiles }) => watchFiles.includes(changed));
      if (!isInput && !files.has(changed) && !SOURCE.test(changed) && path.basename(changed) !== CONFIG_FILE) return [];
      if (this.isCurrent) this.takeSurprises();
      this.isCurrent = false;
      await this.catchUp(resolve);
      const stale = this.staleFiles(this.served.keys());
      for (const file of stale) this.served.delete(file);
      return stale;
    });
  }

  /** `code` is what the bundler has for the file, if it has read it. */
  async serve(file: string, code: string | undefined, resolve: Resolve): Promise<ServedFile> {
    if (!isOwnFile(file) || !SOURCE.test(file) || libraryName(file)) return UNTOUCHED;
    return this.inTurn(async () => {
      await this.catchUp(resolve);
      const { survey } = this;
      if (!survey.files.has(file)) {
        this.takeSurprises();
        survey.entries.add(file);
        await survey.extend(resolve);
      }
      const text = code ?? survey.files.get(file)?.text ?? "";
      const mayNeedGuard = survey.programs.size > 0;
      const guard = mayNeedGuard
        ? await guardForMocks(file, text, resolve, (one) => survey.mayBeInlined(one))
        : undefined;
      // The bundler goes on resolving imports during each of these waits.
      while (this.takeSurprises()) await survey.extend(resolve);
      const served = this.hand(file, text, guard);
      const ignored = survey.annotatedComponents(file).map((one) => {
        const cause = `the directives in ${this.nameOf(one)} are not read, so that code runs as plain JavaScript`;
        return message("warning", "directive-in-component", cause, "move it to a .ts file, and import that");
      });
      return { ...served, messages: [...served.messages, ...ignored] };
    });
  }

  /** The importer was built for the file that the crawl was told of, and another would lack its barriers. */
  checkResolution(importer: string, specifier: string, target: string): Message[] {
    const modules = this.survey.programs.get(importer)?.graph.modules;
    const expected = modules?.get(importer)?.imports.get(specifier);
    if (!expected || !modules?.has(expected) || libraryName(expected) || expected === target) return [];
    const cause = `the bundler first gave ${this.nameOf(expected)} for \`${specifier}\` in ${this.nameOf(importer)}, and now loads another module`;
    return [message("error", "hidden-module", cause, "list that file under `exclude` in homp's options")];
  }

  /** Gives a module to import instead, if it is too late to build `target` for this importer. */
  noteImport(importer: string, target: string): string | undefined {
    if (!isOwnFile(target) || !SOURCE.test(target) || importer === target) return undefined;
    this.resolved.push([importer, target]);
    const graph = this.survey.programs.get(target)?.graph;
    if (!graph || importsFrom(graph.modules.get(importer), target)) return undefined;
    const files = [...graph.modules.keys()];
    const isLate = graph.entries.includes(target)
      ? this.staleFiles(files).length > 0
      : files.some((file) => this.served.has(file));
    if (!isLate) return undefined;
    const { specifier, code } = guardModule(target, graph.modules.get(target)?.text ?? "");
    this.virtual.set(specifier, code);
    this.isGuarded = true;
    return specifier;
  }

  /** The warning that goes with a guard, once a round for each file. */
  surpriseAt(file: string): Message[] {
    if (this.unforeseen.has(file)) return [];
    this.unforeseen.add(file);
    const cause = `homp could not foresee how ${this.nameOf(file)} is loaded, so arrays are copied at every call`;
    return [
      message("warning", "unforeseen-import", cause, "list it, or its folder, under `entries` in homp's options"),
    ];
  }

  /**
   * Takes each module of the finished graph with its imports. A plugin that answers before homp's can keep a file or an
   * import from it, and by now nothing can be done about that but to fail.
   */
  audit(modules: Iterable<readonly [id: string, imports: readonly string[]]>): Message[] {
    const { programs } = this.survey;
    const hidden = new Set<string>();
    for (const [file, imports] of modules) {
      if (file.includes(VIRTUAL_PREFIX)) continue;
      if (programs.has(file) && !this.served.has(file)) hidden.add(file);
      for (const target of imports.filter((one) => one !== file)) {
        const graph = programs.get(target)?.graph;
        if (graph && !graph.entries.includes(target) && !importsFrom(graph.modules.get(file), target))
          hidden.add(target);
      }
    }
    return [...hidden].map((file) => {
      const cause = `another plugin has loaded or imported ${this.nameOf(file)} before homp's could see it`;
      return message("error", "hidden-module", cause, "put homp's plugin first");
    });
  }

  /** Whether another plugin has changed a file since the analysis read it. */
  isAltered(file: string, code: string): boolean {
    const analyzed = this.survey.programs.get(file)?.graph.modules.get(file)?.text;
    return analyzed !== undefined && analyzed !== withoutBom(code);
  }

  virtualCode(specifier: string): string | undefined {
    return this.virtual.get(specifier);
  }

  private inTurn<T>(action: () => Promise<T>): Promise<T> {
    const result = this.queue.then(action);
    this.queue = result.catch(() => {});
    return result;
  }

  private async catchUp(resolve: Resolve): Promise<void> {
    if (this.isCurrent) return;
    this.isCurrent = true;
    await this.survey.renew(resolve).catch((error: unknown) => {
      this.isCurrent = false;
      throw error;
    });
  }

  /** Makes an entry of each file that is imported in a way that the crawl missed, and says whether there was one. */
  private takeSurprises(): boolean {
    const { entries, files } = this.survey;
    const before = entries.size;
    for (const [importer, target] of this.resolved.splice(0)) {
      if (!importsFrom(files.get(importer), target)) entries.add(target);
    }
    return entries.size > before;
  }

  private hand(file: string, text: string, forMocks: Guard | undefined): ServedFile {
    const program = this.survey.programs.get(file);
    const edited = program?.built.edited.get(file);
    this.served.set(file, edited?.code);
    if (!program) return { ...UNTOUCHED, output: forMocks && guardCode(forMocks, file, text, undefined) };

    for (const [specifier, code] of program.built.virtual) this.virtual.set(specifier, code);
    if (!this.reporters.has(program)) this.reporters.set(program, file);
    const isReporter = this.reporters.get(program) === file;
    const messages = isReporter ? [...program.built.messages] : [];
    const watchFiles = isReporter ? program.watchFiles : [];
    if (this.isAltered(file, text)) {
      const cause = `another plugin has changed ${this.nameOf(file)}, so its program runs as plain JavaScript`;
      messages.push(message("warning", "altered-source", cause, "put homp's plugin first"));
      return { output: guardCode("original", file, text, undefined), messages, watchFiles };
    }
    const isMixed = this.staleFiles(program.graph.modules.keys()).length > 0;
    if (isMixed && program.graph.entries.includes(file)) messages.push(...this.surpriseAt(file));
    this.isGuarded ||= isMixed;
    const guard = forMocks ?? (isMixed ? "copy" : undefined);
    return { output: guard ? guardCode(guard, file, text, edited) : edited, messages, watchFiles };
  }

  private staleFiles(files: Iterable<string>): string[] {
    const current = (file: string): string | undefined => this.survey.programs.get(file)?.built.edited.get(file)?.code;
    return [...files].filter((file) => this.served.has(file) && this.served.get(file) !== current(file));
  }

  private nameOf(file: string): string {
    return path.relative(this.root, file);
  }
}

function message(severity: Message["severity"], code: string, cause: string, fix: string): Message {
  return { severity, message: `${severity} ${code}: ${cause}\n  fix: ${fix}` };
}

function importsFrom(importer: Pick<CrawledFile, "imports"> | undefined, target: string): boolean {
  return [...(importer?.imports.values() ?? [])].includes(target);
}
