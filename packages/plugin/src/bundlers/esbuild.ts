import path from "node:path";
import { inlineMapComment } from "@homp/transform/output/inline-map";
import type { BuildOptions, Loader, PartialMessage, PluginBuild } from "esbuild";
import { type Message, RUNTIME_SPECIFIER, VIRTUAL_PREFIX } from "../build-graph.ts";
import { fileOf, type Resolve, SOURCE } from "../crawl.ts";
import type { Options } from "../options.ts";
import { isNodeRuntime } from "../runtime-file.ts";
import { Session } from "../session.ts";

const NAMESPACE = "homp";
/** Marks our own questions to the resolver, which come back to us. */
const ASKED_BY_HOMP = Symbol("homp");

export function setUpEsbuild(build: PluginBuild, options: Options): void {
  const { absWorkingDir: root = process.cwd(), loader: loaders = {} } = build.initialOptions;
  if (!build.initialOptions.bundle)
    throw new Error("homp's plugin needs `bundle: true`; `homp build` builds without bundling");
  const session = new Session(root, options);
  const resolve: Resolve = async (specifier, importer, loading) => {
    const from = { importer, resolveDir: path.dirname(importer), pluginData: ASKED_BY_HOMP };
    const kind = loading === "require" ? "require-call" : "import-statement";
    const found = await build.resolve(specifier, { ...from, kind });
    return found.errors.length > 0 || found.external ? undefined : idOf(found.path + found.suffix, found.namespace);
  };

  build.onStart(() => {
    session.startRound();
    session.addEntries(entriesOf(build.initialOptions).map((entry) => path.resolve(root, entry)));
  });
  build.initialOptions.metafile = true;
  build.onEnd(({ metafile }) => {
    const idIn = (name: string): string => (/^[\w-]{2,}:/.test(name) ? name : fileOf(path.resolve(root, name)));
    const modules = Object.entries(metafile?.inputs ?? {}).map(
      ([name, { imports }]) => [idIn(name), imports.flatMap((one) => (one.external ? [] : [idIn(one.path)]))] as const,
    );
    return { errors: session.audit(modules).map(toEsbuild) };
  });
  build.onResolve({ filter: /./ }, async ({ path: specifier, pluginData, ...from }) => {
    if (pluginData === ASKED_BY_HOMP || from.kind === "entry-point") return undefined;
    if (specifier.startsWith(VIRTUAL_PREFIX)) return { path: specifier, namespace: NAMESPACE };
    const found = await build.resolve(specifier, { ...from, pluginData: ASKED_BY_HOMP });
    if (specifier === RUNTIME_SPECIFIER && isNodeRuntime(found.path)) return { path: specifier, external: true };
    if (found.errors.length > 0 || from.namespace === NAMESPACE) return undefined;
    const [importer, target] = [idOf(from.importer, from.namespace), idOf(found.path + found.suffix, found.namespace)];
    const errors = session.checkResolution(importer, specifier, target).map(toEsbuild);
    if (errors.length > 0) return { errors };
    const guard = found.external ? undefined : session.noteImport(importer, target);
    if (!guard) return undefined;
    return { path: guard, namespace: NAMESPACE, warnings: session.surpriseAt(target).map(toEsbuild) };
  });
  build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path: specifier }) => ({
    contents: session.virtualCode(specifier),
    resolveDir: root,
  }));
  // Go's regular expressions can't look behind.
  build.onLoad({ filter: /\.[cm]?[jt]sx?$/, namespace: "file" }, async ({ path: file, suffix }) => {
    if (!SOURCE.test(file)) return undefined;
    const { output, messages, watchFiles } = await session.serve(fileOf(file + suffix), undefined, resolve);
    const only = (severity: string): PartialMessage[] =>
      messages.filter((one) => one.severity === severity).map(toEsbuild);
    const extension = path.extname(file);
    return {
      contents: output && output.code + inlineMapComment(output.map),
      loader: loaders[extension] ?? (extension.replace(/^\.[cm]?/, "") as Loader),
      errors: only("error"),
      warnings: only("warning"),
      watchFiles: [...watchFiles],
    };
  });
}

function idOf(file: string, namespace: string): string {
  return namespace === "file" ? fileOf(file) : `${namespace}:${file}`;
}

function entriesOf({ entryPoints = [] }: BuildOptions): string[] {
  return Object.values(entryPoints).map((entry: string | { in: string }) =>
    typeof entry === "string" ? entry : entry.in,
  );
}

function toEsbuild({ message, loc }: Message): PartialMessage {
  return { text: message, location: loc };
}
