import type { Span } from "./source/span.ts";

/** Something wrong with, or worth knowing about, the user's program. */
export interface Diagnostic {
  readonly severity: "error" | "warning";
  /** Stable, in kebab case, and listed in docs/diagnostics.md. */
  readonly code: string;
  readonly span: Span;
  readonly cause: string;
  readonly fix: string;
  readonly notes?: readonly { readonly span: Span; readonly text: string }[];
}

export type Report = (diagnostic: Diagnostic) => void;

/** The program can't be built. Holds its warnings too. */
export class BuildError extends Error {
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map(({ span, cause }) => `${span.file}:${span.line}: ${cause}`).join("\n"));
  }
}
