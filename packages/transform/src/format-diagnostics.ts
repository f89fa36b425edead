import path from "node:path";
import type { Diagnostic } from "./diagnostics.ts";
import { readText } from "./source/file-inputs.ts";
import type { Span } from "./source/span.ts";

const FRAME_WIDTH = 160;
const COLORS = { error: "red", warning: "yellow" } as const;

/** In source order, each with its place, a code frame, the cause and the fix. Paths are relative to `folder`. */
export function formatDiagnostics(
  diagnostics: readonly Diagnostic[],
  folder: string,
  paint: (color: "red" | "yellow", text: string) => string = (_color, text) => text,
): string {
  const place = ({ file, line, column }: Span): string => `${path.relative(folder, file)}:${line}:${column}`;
  const inOrder = diagnostics.toSorted((a, b) => a.span.file.localeCompare(b.span.file) || a.span.start - b.span.start);
  const texts = inOrder.map(({ severity, code, span, cause, fix, notes = [] }) =>
    [
      `${place(span)}: ${paint(COLORS[severity], `${severity} ${code}`)}: ${cause}`,
      ...codeFrame(span),
      `  fix: ${fix}`,
      ...notes.map((note) => `  note: ${note.text} (${place(note.span)})`),
    ].join("\n"),
  );
  return [...new Set(texts)].map((text) => `${text}\n\n`).join("");
}

function codeFrame({ file, line, column, start, end }: Span): string[] {
  const lines = readText(file)?.split(/\r\n|[\r\n\u2028\u2029]/);
  if (!lines) return [];
  const whole = lines[line - 1] ?? "";
  // Minified code has lines that no terminal can show.
  const from = whole.length > FRAME_WIDTH ? Math.max(0, column - 1 - FRAME_WIDTH / 2) : 0;
  const text = whole.slice(from, from + FRAME_WIDTH);
  const lead = text.slice(0, column - 1 - from).replace(/[^\t]/gu, " ");
  const marks = "^".repeat(Math.max(1, Math.min(end - start, text.length - lead.length)));
  return [`  ${line} | ${text}`, `  ${" ".repeat(`${line}`.length)} | ${lead}${marks}`];
}
