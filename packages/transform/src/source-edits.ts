import MagicString, { type SourceMap } from "magic-string";
import { ts } from "ts-morph";
import type { Anchor } from "./directives/annotations.ts";

/** The name under which rewritten code sees `homp/runtime`. Every name that homp adds starts with it. */
export const RUNTIME = "$homp";

/** Where passes edit one node, a lower layer's text goes outside a higher one's. Within a layer, the first does. */
export const Layer = { braces: 0, profile: 1, directive: 2, hint: 3, launch: 4, barrier: 5 } as const;
export type Layer = (typeof Layer)[keyof typeof Layer];

interface Wrapper {
  readonly start: number;
  readonly end: number;
  /** Breaks ties between a node and a child that has the same text. */
  readonly depth: number;
  readonly layer: Layer;
  readonly prefix: string;
  readonly suffix: string;
}

function depthOf(node: ts.Node): number {
  let depth = 0;
  for (let ancestor = node.parent; ancestor; ancestor = ancestor.parent) depth++;
  return depth;
}

function isInStatementList(statement: ts.Node): boolean {
  return "statements" in statement.parent;
}

/** Edits of one file by passes that know nothing of each other. They add no line breaks of their own. */
export class FileEdits {
  private readonly wrappers: Wrapper[] = [];
  private readonly replacements: { start: number; end: number; text: string }[] = [];
  private readonly braced = new Set<ts.Node>();
  private readonly preamble = new Set<string>();

  constructor(private readonly file: ts.SourceFile) {}

  /** Puts text around an expression, or any node. The caller sees to precedence. */
  wrap(node: ts.Node, layer: Layer, prefix: string, suffix: string): void {
    const start = node.getStart(this.file);
    this.wrappers.push({ start, end: node.end, depth: depthOf(node), layer, prefix, suffix });
    if (/^[([`]/.test(prefix)) this.guardStatementStart(node, start);
  }

  /** Puts statements, or the halves of one, around a statement and its labels. Adds braces where it stood alone. */
  surround(statement: ts.Statement, layer: Layer, before: string, after: string): void {
    let whole = statement;
    while (ts.isLabeledStatement(whole.parent)) whole = whole.parent;
    if (!isInStatementList(whole) && !this.braced.has(whole)) {
      this.braced.add(whole);
      this.wrap(whole, Layer.braces, "{ ", " }");
    }
    const ended = /[;}]/.test(this.file.text[whole.end - 1]) && !ts.isExpressionStatement(whole);
    const terminator = this.file.text[whole.end - 1] === ";" || (ended && !ts.isVariableStatement(whole)) ? "" : ";";
    this.wrap(whole, layer, before && `${before} `, after && `${terminator} ${after}`);
  }

  /** Puts text just inside the braces of a block, class or `switch`, or around all of a file's or clause's statements. */
  enclose(block: ts.Node, layer: Layer, first: string, last: string): void {
    const children = block.getChildren(this.file);
    const list = children.findLast((child) => child.kind === ts.SyntaxKind.SyntaxList);
    if (!list) throw new Error(`${ts.SyntaxKind[block.kind]} has no inside`);
    const start = ts.isSourceFile(block) ? this.firstPosition() : list.pos;
    const end = Math.max(start, list.end);
    const separator = end === start || this.file.text[end - 1] === ";" ? "" : ";";
    const [prefix, suffix] = [first && ` ${first} `, last && `${separator} ${last}`];
    this.wrappers.push({ start, end, depth: depthOf(block) + 0.5, layer, prefix, suffix });
  }

  insertAt(anchor: Anchor, layer: Layer, code: string): void {
    if (anchor.kind === "before") this.surround(anchor.statement, layer, code, "");
    else this.enclose(anchor.block, layer, "", code);
  }

  /** Replaces text that holds no node which another pass may wrap: punctuation, a specifier. */
  replace(start: number, end: number, text: string): void {
    this.replacements.push({ start, end, text });
  }

  /** Adds an import or declaration to the top of the file, once. */
  declare(code: string): void {
    this.preamble.add(code);
  }

  apply(): { code: string; map: SourceMap } {
    const text = new MagicString(this.file.text);
    for (const { start, end, text: replacement } of this.replacements) text.update(start, end, replacement);
    const outermostFirst = this.wrappers.toSorted(
      (a, b) => a.start - b.start || b.end - a.end || a.depth - b.depth || a.layer - b.layer,
    );
    for (const { start, end, prefix, suffix } of outermostFirst) {
      if (start === end) text.appendLeft(start, prefix + suffix);
      else text.appendRight(start, prefix).prependLeft(end, suffix);
    }
    if (this.preamble.size > 0) text.prependRight(this.firstPosition(), `${[...this.preamble].join(" ")} `);
    return { code: text.toString(), map: text.generateMap({ source: this.file.fileName, hires: "boundary" }) };
  }

  private firstPosition(): number {
    return (this.file.statements[0] ?? this.file.endOfFileToken).getStart(this.file);
  }

  /** Without semicolons, a line that now starts with a bracket would continue the one before. */
  private guardStatementStart(node: ts.Node, start: number): void {
    const statement = ts.findAncestor(node, ts.isExpressionStatement);
    if (statement?.getStart(this.file) === start && isInStatementList(statement)) {
      this.wrap(statement, Layer.braces, ";", "");
    }
  }
}

export class ProjectEdits {
  private readonly byFile = new Map<ts.SourceFile, FileEdits>();

  /** The edits of the file that holds the node. */
  of(node: ts.Node): FileEdits {
    const file = node.getSourceFile();
    const edits = this.byFile.get(file) ?? new FileEdits(file);
    this.byFile.set(file, edits);
    return edits;
  }

  isEdited(file: ts.SourceFile): boolean {
    return this.byFile.has(file);
  }
}
