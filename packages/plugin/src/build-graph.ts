/** Builds one program for a bundler. Its files stay TypeScript, so that the bundler treats their syntax as it always does. */
import path from "node:path";
import { applyProfile } from "@homp/profiler/apply-profile";
import { loadProfile, ProfileError } from "@homp/profiler/format";
import { partAbout } from "@homp/profiler/read-profile";
import { SETTING_VARIABLES } from "@homp/runtime/settings";
import { type AnalyzedProgram, analyzeProgram } from "@homp/transform/analyze-program";
import { type Config, PATH_SETTINGS } from "@homp/transform/config";
import { BuildError, type Diagnostic } from "@homp/transform/diagnostics";
import type { ProjectEdits } from "@homp/transform/edits/source-edits";
import { editProgram, type Instrument } from "@homp/transform/emit-program";
import { formatDiagnostics } from "@homp/transform/format-diagnostics";
import { importRuntime, loadStatement } from "@homp/transform/output/emit-modules";
import { type MappedCode, transpileEdited } from "@homp/transform/output/transpile-edited";
import { digestOf, type FileInput, FileInputs } from "@homp/transform/source/file-inputs";
import { findSpecifiers, loadingOf } from "@homp/transform/source/find-specifiers";
import { libraryName } from "@homp/transform/source/library";
import { loadProject, type SourceProject } from "@homp/transform/source/project";
import type { ModuleGraph } from "@homp/transform/source/resolve-modules";

export const VIRTUAL_PREFIX = "homp-virtual:";
export const RUNTIME_SPECIFIER = "homp/runtime";

export interface Message {
  readonly severity: "error" | "warning";
  readonly message: string;
  /** The column counts from 0, as bundlers do. */
  readonly loc?: { readonly file: string; readonly line: number; readonly column: number };
}

export interface BuiltGraph {
  /** The files that homp has changed. */
  readonly edited: ReadonlyMap<string, MappedCode>;
  /** The code of the modules that are no file of the user's, by specifier. */
  readonly virtual: ReadonlyMap<string, string>;
  readonly messages: readonly Message[];
  /** What it depends on besides the graph. */
  readonly inputs: readonly FileInput[];
}

export interface BuildOptions extends Config {
  /** Adds edits of its own, as the profiler does. */
  readonly instrument?: (program: AnalyzedProgram) => Instrument;
}

export async function buildGraph(graph: ModuleGraph, options: BuildOptions): Promise<BuiltGraph> {
  const inputs = new FileInputs();
  try {
    // A recording may be about to write the profile, and each write would reload the page.
    const profile =
      options.profile === undefined || options.instrument ? undefined : loadProfile(options.profile, inputs);
    const analyzed = await analyzeProgram(loadProject(graph, inputs));
    const { program, transfers, warning } = applyProfile(
      analyzed,
      profile && partAbout(profile, analyzed.project),
      options.threshold,
    );
    const layout = { packageSpecifier: (entry: string) => `homp/${entry}` };
    const { edits, kernels } = editProgram(program, transfers, layout, options.instrument?.(program));
    const messages = messagesOf(program.warnings);
    if (warning) messages.push({ severity: "warning", message: `${options.profile} ${warning}` });
    return { ...linkModules(program.project, edits, kernels, options), messages, inputs: inputs.list() };
  } catch (error) {
    if (!(error instanceof BuildError || error instanceof ProfileError)) throw error;
    const messages: Message[] =
      error instanceof BuildError ? messagesOf(error.diagnostics) : [{ severity: "error", message: error.message }];
    return { edited: new Map(), virtual: new Map(), messages, inputs: inputs.list() };
  }
}

function messagesOf(diagnostics: readonly Diagnostic[]): Message[] {
  return diagnostics.map((diagnostic) => {
    const { file, line, column } = diagnostic.span;
    const message = formatDiagnostics([diagnostic], process.cwd()).trimEnd();
    return { severity: diagnostic.severity, message, loc: { file, line, column: column - 1 } };
  });
}

/** A virtual module's name holds a digest of its code, so no cache of the bundler's can serve an old one. */
function linkModules(
  project: SourceProject,
  edits: ProjectEdits,
  kernels: string,
  config: Config,
): Pick<BuiltGraph, "edited" | "virtual"> {
  const library = project.files.filter(({ fileName }) => libraryName(fileName));
  // Two copies of one package must not share a kernel module, which holds state.
  const place = path.relative(process.cwd(), project.root);
  const digest = digestOf([place, kernels, ...library.map((file) => edits.of(file).apply().code)].join()).slice(0, 12);
  const specifierOf = (file: string): string => `${VIRTUAL_PREFIX}${digest}/${path.parse(file).name}.js`;
  const kernelsSpecifier = specifierOf("homp-kernels");
  const virtual = new Map([[kernelsSpecifier, kernels]]);
  const edited = new Map<string, MappedCode>();
  const defaults = defaultsForPages(config);
  if (defaults) virtual.set(defaults.specifier, defaults.code);
  for (const [file, format] of project.formats) {
    const loadsRuntime = edits.isEdited(file) || findSpecifiers(file).some(({ text }) => text === "homp/browser");
    if (defaults && loadsRuntime) edits.of(file).importFirst(loadStatement(defaults.specifier, format));
    if (edits.isEdited(file)) importRuntime(edits.of(file), RUNTIME_SPECIFIER, kernelsSpecifier, format);
    for (const literal of findSpecifiers(file)) {
      const target = project.resolve(literal.text, file, loadingOf(literal));
      if (!target || !library.includes(target)) continue;
      edits.of(file).replace(literal.getStart(file), literal.end, JSON.stringify(specifierOf(target.fileName)));
    }
    if (!edits.isEdited(file)) continue;
    const applied = edits.of(file).apply();
    if (!library.includes(file)) edited.set(file.fileName, applied);
    else virtual.set(specifierOf(file.fileName), transpileEdited(applied, file.fileName, format, {}).code);
  }
  return { edited, virtual };
}

/** A page has no environment, so the config file's settings go with its code. It has no files either. */
function defaultsForPages({ variables }: Config): { specifier: string; code: string } | undefined {
  const given = Object.entries(SETTING_VARIABLES).filter(
    ([key, name]) => name in variables && !PATH_SETTINGS.includes(key),
  );
  if (given.length === 0) return undefined;
  const code = `globalThis.HOMP_DEFAULTS = ${JSON.stringify(Object.fromEntries(given.map(([key, name]) => [key, variables[name]])))};`;
  return { specifier: `${VIRTUAL_PREFIX}${digestOf(code).slice(0, 12)}/defaults.js`, code };
}
