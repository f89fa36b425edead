import type { Diagnostic } from "@homp/transform/diagnostics";
import { formatDiagnostics } from "@homp/transform/format-diagnostics";
import { paintFor } from "./paint.ts";

/** A build's warnings, as data that the cache can keep. */
export interface Warnings {
  readonly diagnostics: readonly Diagnostic[];
  readonly staleProfile: string | undefined;
}

/** As text for stderr. */
export function printWarnings({ diagnostics, staleProfile }: Warnings): string {
  const text = formatDiagnostics(diagnostics, process.cwd(), paintFor(process.stderr));
  return staleProfile ? `${text}homp: warning: ${staleProfile}\n` : text;
}
