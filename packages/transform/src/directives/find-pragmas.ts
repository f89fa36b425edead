/** Finds the `#pragma homp` lines in a file's comments, and the token that each stands before. */
import { ts } from "ts-morph";
import { spanAt } from "../source/project.ts";
import type { Span } from "../source/span.ts";
import { MARKER } from "./marker.ts";

export interface Pragma {
  /** What follows `#pragma homp`. */
  readonly text: string;
  readonly span: Span;
  readonly next: ts.Node;
  /** The comment ends a line of code, so it may be meant for that line rather than the next. */
  readonly trailing: boolean;
}

const LINE = new RegExp(String.raw`^([\s*/]*)${MARKER.source}(.*)`, "iu");
const BLOCK_LINE = new RegExp(String.raw`^((?:/\*)?[\s*]*)${MARKER.source}(.*)`, "iu");
const CLAUSE_START = /^[\s*]*((?:target|precision|wgsl|cond)\s*=.*|args\s*\[.*|asynchronous\s*(?:,.*)?$)/i;

export function findPragmas(file: ts.SourceFile): Pragma[] {
  const tokens = new Set<ts.Node>();
  for (const { index } of file.text.matchAll(MARKER)) {
    const token = tokenAt(file, index);
    if (index < token.getStart(file) && !ts.isJsxText(token)) tokens.add(token);
  }
  return [...tokens].flatMap((token) => pragmasBefore(token, file));
}

/** The token whose text, or whose leading comments, hold the position. */
function tokenAt(file: ts.SourceFile, position: number): ts.Node {
  let node: ts.Node = file;
  for (;;) {
    const child = node.getChildren(file).find((one) => !ts.isJSDoc(one) && one.pos <= position && position < one.end);
    if (!child) return node;
    node = child;
  }
}

function pragmasBefore(next: ts.Node, file: ts.SourceFile): Pragma[] {
  const { text } = file;
  const onPreviousLine = next.pos === 0 ? [] : (ts.getTrailingCommentRanges(text, next.pos) ?? []);
  const comments = [...onPreviousLine, ...(ts.getLeadingCommentRanges(text, next.pos) ?? [])];
  return comments.flatMap((comment) => {
    const trailing = onPreviousLine.includes(comment) && /[\r\n]/.test(text.slice(comment.end, next.getStart(file)));
    const isBlock = comment.kind === ts.SyntaxKind.MultiLineCommentTrivia;
    const body = text.slice(comment.pos, comment.end).replace(isBlock ? /\*+\/$/ : /$/, "");
    const lines = [...body.matchAll(/.+/g)];
    return lines.flatMap((line, at) => {
      const found = (isBlock ? BLOCK_LINE : LINE).exec(line[0]);
      if (!found) return [];
      const lineStart = comment.pos + line.index;
      const span = spanAt(file, lineStart + found[1].length, lineStart + line[0].trimEnd().length);
      return [{ text: [found[2], ...continuation(lines.slice(at + 1))].join(" "), span, next, trailing }];
    });
  });
}

/** In a block comment, clauses may go on over the following lines. */
function continuation(lines: readonly RegExpExecArray[]): string[] {
  const clauses: string[] = [];
  for (const [line] of lines) {
    const found = CLAUSE_START.exec(line);
    if (!found) break;
    clauses.push(found[1]);
  }
  return clauses;
}
