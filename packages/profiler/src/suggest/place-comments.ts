/** Where a directive's comment goes, in the style of the text around it. */
import type { CodeletFunction } from "@homp/transform/directives/annotations";
import { functionOf } from "@homp/transform/directives/attach";
import { withLabels } from "@homp/transform/host/syntax";
import { spanOf } from "@homp/transform/source/project";
import type { Span } from "@homp/transform/source/span";
import { ts } from "ts-morph";

export interface Comment {
  /** The code that it stands before. */
  readonly before: Span;
  readonly text: string;
  /** Whether it has a line to itself. */
  readonly isAbove: boolean;
  /** `inserted` goes at this position of the file's text. */
  readonly position: number;
  readonly inserted: string;
}

/** These speak of the very next line, so they must stay next to it. */
const NEXT_LINE_REMARK = /^\s*(?:\/\/|\/\*)\s*(?:@ts-(?:ignore|expect-error)|\S*-(?:ignore|next-line)\b|\w+ ignore )/;

export function regionComment(loop: ts.Statement, clauses: string): Comment {
  return commentBefore(withLabels(loop), `region${clauses}`);
}

export function codeletComment(node: CodeletFunction, clauses: string): Comment {
  let declaration: ts.Node = node;
  for (let outer: ts.Node = node.parent; !ts.isSourceFile(outer) && !ts.isFunctionLike(outer); outer = outer.parent) {
    if (functionOf(outer) === node) declaration = outer;
  }
  return commentBefore(declaration, `codelet${clauses}`);
}

export function callsiteComment(call: ts.CallExpression): Comment {
  return commentBefore(callsiteAnchor(call) ?? call, "callsite");
}

/** A call in the head of a function or class has none. */
export function callsiteAnchor(call: ts.CallExpression): ts.Node | undefined {
  const anchor = ts.findAncestor(call, (node) => ts.isStatement(node) || ts.isPropertyDeclaration(node));
  return anchor && !ts.isFunctionDeclaration(anchor) && !ts.isClassDeclaration(anchor) ? withLabels(anchor) : undefined;
}

function commentBefore(node: ts.Node, directive: string): Comment {
  const file = node.getSourceFile();
  const before = spanOf(node);
  const starts = file.getLineStarts();
  const indentation = file.text.slice(starts[before.line - 1], before.start);
  if (/[^ \t]/.test(indentation)) {
    const text = `/* #pragma homp ${directive} */`;
    return { before, text, isAbove: false, position: before.start, inserted: `${text} ` };
  }
  const lineAt = (index: number): string => file.text.slice(starts[index], starts[index + 1]);
  let line = before.line - 1;
  while (line > 0 && starts[line - 1] >= node.pos && NEXT_LINE_REMARK.test(lineAt(line - 1))) line--;
  const [ending] = /\r\n|[\r\n]/.exec(lineAt(line)) ?? /\r\n|[\r\n]/.exec(file.text) ?? ["\n"];
  const text = `// #pragma homp ${directive}`;
  return { before, text, isAbove: true, position: starts[line], inserted: indentation + text + ending };
}

/**
 * Changes no byte that was there, whatever the encoding. `text` is what the compiler made of the bytes, and has the
 * same ASCII characters, so a place is found by counting those.
 */
export function insertComments(bytes: Buffer, text: string, comments: readonly Comment[]): Buffer {
  const parts: Buffer[] = [];
  let copied = 0;
  let offset = bytes.toString("utf8", 0, 3) === "\uFEFF" ? 3 : 0;
  let position = 0;
  for (const comment of comments.toSorted((a, b) => a.position - b.position)) {
    for (; position < comment.position; position++) {
      if (text.charCodeAt(position) < 0x80) offset = bytes.indexOf(text.charCodeAt(position), offset) + 1;
    }
    parts.push(bytes.subarray(copied, offset), Buffer.from(comment.inserted));
    copied = offset;
  }
  return Buffer.concat([...parts, bytes.subarray(copied)]);
}
