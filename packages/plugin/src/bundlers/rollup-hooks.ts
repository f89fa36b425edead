/** What the plugins for Rollup and Vite share. */
import type { PluginContext } from "rollup";
import { type Message, VIRTUAL_PREFIX } from "../build-graph.ts";
import { fileOf, type Resolve } from "../crawl.ts";
import type { Session } from "../session.ts";

/** Tells the crawl's questions from the bundler's. `scan` keeps Vite from pre-bundling a package that only gives types. */
const CRAWLING = { custom: { homp: true }, scan: true };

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
  return async (specifier, importer) => {
    const found = await context.resolve(specifier, importer, { ...CRAWLING, skipSelf: true }).catch(() => null);
    return found && !found.external ? found.id : undefined;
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
  if (!found || found.external || !importer || isVirtual(importer)) return found;
  const guard = session.noteImport(fileOf(importer), fileOf(found.id));
  if (!guard) return found;
  report(context, [guard.warning]);
  return { id: `\0${guard.specifier}`, moduleSideEffects: true };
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
    return [fileOf(id), [...importedIds, ...dynamicallyImportedIds].map(fileOf)] as const;
  });
  report(context, session.audit(modules));
}
