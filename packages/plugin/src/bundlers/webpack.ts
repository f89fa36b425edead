/** webpack can build a module again, so once its graph is whole each file gets exactly the code that it needs. */
import path from "node:path";
import { promisify } from "node:util";
import { digestOf } from "@homp/transform/source/file-inputs";
import { isTypeScript } from "@homp/transform/source/tsconfigs";
import type { UnpluginOptions } from "unplugin";
import type { Compilation, Compiler, NormalModule } from "webpack";
import { RUNTIME_SPECIFIER, VIRTUAL_PREFIX } from "../build-graph.ts";
import { fileOf, isOwnFile, type Resolve, SOURCE } from "../crawl.ts";
import type { Options } from "../options.ts";
import { type ServedFile, Session } from "../session.ts";
import { stripOwnTypes } from "../strip-own-types.ts";

const NAME = "homp";
const SCHEME = VIRTUAL_PREFIX.slice(0, -1);

interface Output {
  readonly code: string;
  readonly map: { version: number; sources: string[]; names: string[]; mappings: string };
}

export function webpackHooks(options: Options, compiler: Compiler): Pick<UnpluginOptions, "enforce" | "transform"> {
  const session = new Session(compiler.context, options);
  /** What webpack made of each import, after externals, rules and replacements, by importer and specifier. */
  const outcomes = new Map<string, string | undefined>();
  const resolve: Resolve = (specifier, importer, loading) =>
    new Promise((done) => {
      const key = `${importer}\0${specifier}`;
      if (outcomes.has(key)) return done(outcomes.get(key));
      const resolver = compiler.resolverFactory.get("normal", {
        dependencyType: loading === "require" ? "commonjs" : "esm",
      });
      resolver.resolve({}, path.dirname(importer), specifier, {}, (_error, found) => done(found || undefined));
    });
  const isStale = async ({ resource, buildInfo }: NormalModule): Promise<boolean> =>
    buildInfo?.homp !== undefined &&
    buildInfo.homp.digest !== digestOfServed(await session.serve(fileOf(resource), buildInfo.homp.altered, resolve));

  compiler.hooks.initialize.tap(NAME, () => {
    const { externalsPresets, output } = compiler.options;
    if (!externalsPresets.node) return;
    new compiler.webpack.ExternalsPlugin(output.module ? "module" : "commonjs", RUNTIME_SPECIFIER).apply(compiler);
  });
  compiler.hooks.thisCompilation.tap(NAME, () => {
    outcomes.clear();
    session.startRound();
  });
  compiler.hooks.compilation.tap(NAME, (compilation, { normalModuleFactory }) => {
    const hooks = compiler.webpack.NormalModule.getCompilationHooks(compilation);
    hooks.needBuild.tapPromise(NAME, async (module) => (await isStale(module)) || undefined);
    hooks.readResource.for(SCHEME).tap(NAME, ({ resource }) => session.virtualCode(resource) ?? "");
    normalModuleFactory.hooks.resolveForScheme.for(SCHEME).tap(NAME, (data) => {
      Object.assign(data, { path: data.resource, context: compiler.context });
      return true;
    });
  });
  compiler.hooks.finishMake.tapPromise(NAME, async (compilation) => {
    const modules = [...compilation.modules].filter((one) => one instanceof compiler.webpack.NormalModule);
    session.startRound();
    for (const module of modules) noteImports(module, compilation, session, outcomes);
    const rebuild = promisify(compilation.rebuildModule.bind(compilation));
    for (const module of modules) if (await isStale(module)) await rebuild(module);
  });

  return {
    enforce: "pre",
    transform: {
      filter: { id: { include: SOURCE, exclude: /[\\/]node_modules[\\/]/ } },
      async handler(code, id) {
        const native = this.getNativeBuildContext?.();
        const loader = native?.framework === "webpack" ? native.loaderContext : undefined;
        const file = fileOf(id);
        if (!loader?._module?.buildInfo || !isOwnFile(file)) return undefined;
        const served = await session.serve(file, code, resolve);
        const altered = session.isAltered(file, code) ? code : undefined;
        loader._module.buildInfo.homp = { digest: digestOfServed(served), altered };
        for (const one of served.watchFiles) loader.addDependency(path.resolve(one));
        for (const { severity, message } of served.messages) {
          const error = Object.assign(new Error(message), { hideStack: true, stack: "" });
          if (severity === "error") loader.emitError(error);
          else loader.emitWarning(error);
        }
        const { output } = served;
        const isAlone = isTypeScript(file) && loader.loaders.length === 1;
        const result = isAlone ? await stripOwnTypes(file, output?.code ?? code, output?.map) : output;
        // Loaders pass maps on as objects.
        const parsed: Output | undefined = result && { code: result.code, map: JSON.parse(result.map) };
        return parsed && isTypeScript(file) && !isAlone ? withoutTypeChecks(parsed) : parsed;
      },
    },
  };
}

function digestOfServed({ output, messages }: ServedFile): string {
  return digestOf(JSON.stringify([output?.code, messages]));
}

function noteImports(
  module: NormalModule,
  { moduleGraph }: Compilation,
  session: Session,
  outcomes: Map<string, string | undefined>,
): void {
  if (module.resource.startsWith(VIRTUAL_PREFIX)) return;
  const file = fileOf(module.resource);
  for (const { originModule, dependency } of moduleGraph.getIncomingConnections(module)) {
    const importer = fileOf(Reflect.get(originModule ?? {}, "resource") ?? "");
    if (dependency) session.noteImport(importer, file);
  }
  for (const { dependency, module: target } of moduleGraph.getOutgoingConnections(module)) {
    const specifier: unknown = Reflect.get(dependency ?? {}, "request");
    if (target && typeof specifier === "string") outcomes.set(`${file}\0${specifier}`, Reflect.get(target, "resource"));
  }
}

/** ts-loader checks the types of the code that it is given, and homp's additions have none. */
function withoutTypeChecks({ code, map }: Output): Output {
  return { code: `// @ts-nocheck\n${code.replace(/^#!/, "//")}`, map: { ...map, mappings: `;${map.mappings}` } };
}
