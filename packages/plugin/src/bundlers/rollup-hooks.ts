/** What the plugins for Rollup and Vite share. */
import type { PluginContext } from "rollup";
import { type Message, VIRTUAL_PREFIX } from "../build-graph.ts";
import { fileOf, isOwnFile, type Resolve } from "../crawl.ts";
import type { Session } from "../session.ts";
import { fileBehind } from "./rollup-commonjs.ts";

/** `homp` tells the crawl's questions from the bundler's. Vite reads `kind`, and Rollup's resolver `isRequire`. */
const CRAWLING = {
  import: { skipSelf: true, custom: { homp: true } },
  require: { skipSelf: true, custom: { homp: true, "node-resolve": { isRequire: true } }, kind: "require-call" },
};

const VIRTUAL_ID = `\0${VIRTUAL_PREFIX}`;

interface Resolution {
  readonly id: string;
  readonly external?: boolean | "absolute" | "relative";
  readonly moduleSideEffects?: boolean;
}

export interface Resolving {
  resolve(
    specifier: string,
    importer: string | undefined,
    options: object,
  ): Promise<Omit<Resolution, "moduleSideEffects"> | null>;
}

export type Reporting = Pick<PluginContext, "warn" | "error">;

export function resolverOf(context: Resolving): Resolve {
  return async (specifier, importer, loading = "import") => {
    const ask = async (scan: boolean): Promise<string | undefined> => {
      const found = await context.resolve(specifier, importer, { ...CRAWLING[loading], scan }).catch(() => null);
      return found && !found.external ? found.id : undefined;
    };
    // `scan` keeps Vite from pre-bundling a package that only gives types, but hides that a linked one is pre-bundled.
    const id = await ask(true);
    return id && isOwnFile(fileOf(id)) && !specifier.startsWith(".") ? ask(false) : id;
  };
}

export function report(context: Reporting, messages: readonly Message[]): void {
  for (const { severity, ...log } of messages) if (severity === "warning") context.warn(log);
  const errors = messages.filter(({ severity }) => severity === "error");
  if (errors.length === 0) return;
  context.error({ message: errors.map(({ message }) => message).join("\n\n"), loc: errors[0].loc });
}

/** Resolves as the other plugins would, and lets the session see the import. */
export async function resolveAndNote(
  context: Resolving & Reporting,
  session: Session,
  specifier: string,
  importer: string | undefined,
  options: { readonly custom?: Readonly<Record<string, unknown>> },
): Promise<Resolution | null> {
  if (specifier.startsWith(VIRTUAL_PREFIX)) return { id: `\0${specifier}`, moduleSideEffects: true };
  if (options.custom?.homp) return null;
  const found = await context.resolve(specifier, importer, { ...options, skipSelf: true });
  if (!found || !importer || isVirtual(importer)) return found;
  const [from, target] = [fileBehind(importer), fileBehind(found.id)];
  report(context, session.checkResolution(from, specifier, target));
  const guard = found.external ? undefined : session.noteImport(from, target);
  if (!guard) return found;
  report(context, session.surpriseAt(target));
  return { id: `\0${guard}`, moduleSideEffects: true };
}

export function isVirtual(id: string): boolean {
  return id.startsWith(VIRTUAL_ID);
}

interface Finished extends Reporting {
  getModuleIds(): Iterable<string>;
  getModuleInfo(id: string): Record<"importedIds" | "dynamicallyImportedIds", readonly string[]> | null;
}

export function auditGraph(context: Finished, session: Session): void {
  const modules = [...context.getModuleIds()].map((id) => {
    const { importedIds = [], dynamicallyImportedIds = [] } = context.getModuleInfo(id) ?? {};
    return [fileBehind(id), [...importedIds, ...dynamicallyImportedIds].map(fileBehind)] as const;
  });
  report(context, session.audit(modules));
}
