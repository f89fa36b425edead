import { SourceMap } from "magic-string";
import { ts } from "ts-morph";
import type { Anchor } from "../directives/annotations.ts";
import { type Fork, type Replacement, render, type Wrapper } from "./render-edits.ts";

/** The name under which rewritten code sees `homp/runtime`. Every name that homp adds starts with it. */
export const RUNTIME = "$homp";
/** The name under which it sees the kernel module. */
export const KERNELS = `${RUNTIME}Kernels`;
/** That module's table of `Readers`. No codelet's name there starts with an underscore. */
export const READERS = `${KERNELS}._readers`;
export const READERS_EXPORT = "export const _readers = new Map();";

/** Where passes edit one node, a lower layer's text goes outside a higher one's. Within a layer, the first does. */
export const Layer = {
  braces: 0,
  hold: 1,
  profile: 2,
  directive: 3,
  hint: 4,
  launch: 5,
  barrier: 6,
  probe: 7,
  /** For an edit that takes its node apart. Text within it would enclose just the parts. */
  parts: 8,
} as const;
export type Layer = (typeof Layer)[keyof typeof Layer];

interface NestedWrapper extends Wrapper {
  /** Breaks ties between a node and a child that has the same text. */
  readonly depth: number;
  readonly layer: Layer;
}

/** The ids of the forks whose copies leave an edit out. */
type Skips = readonly object[];

function depthOf(node: ts.Node): number {
  let depth = 0;
  for (let ancestor = node.parent; ancestor; ancestor = ancestor.parent) depth++;
  return depth;
}

function isInStatementList(statement: ts.Node): boolean {
  return "statements" in statement.parent;
}

/** Edits of one file by passes that know nothing of each other. Only forks add line breaks. */
export class FileEdits {
  private readonly wrappers: NestedWrapper[] = [];
  private readonly replacements: Replacement[] = [];
  private readonly braced = new Set<ts.Node>();
  private readonly lastEdits: (() => void)[] = [];
  private imports = new Set<string>();
  private readonly declarations = new Set<string>();

  constructor(private readonly file: ts.SourceFile) {}

  /** Puts text around an expression, or any node. The caller sees to precedence. */
  wrap(node: ts.Node, layer: Layer, prefix: string, suffix: string, skippedIn?: Skips): void {
    const start = node.getStart(this.file);
    this.wrappers.push({ start, end: node.end, depth: depthOf(node), layer, prefix, suffix, skippedIn });
    if (/^[([`]/.test(prefix)) this.guardStatementStart(node, start);
  }

  /** Puts statements, or the halves of one, around a statement and its labels. Adds braces where it stood alone. */
  surround(statement: ts.Statement, layer: Layer, before: string, after: string, skippedIn?: Skips): void {
    let whole = statement;
    while (ts.isLabeledStatement(whole.parent)) whole = whole.parent;
    if (!isInStatementList(whole) && !this.braced.has(whole)) {
      this.braced.add(whole);
      this.wrap(whole, Layer.braces, "{ ", " }");
    }
    const terminator = this.file.text[whole.end - 1] === ";" ? "" : ";";
    this.wrap(whole, layer, before && `${before} `, after && `${terminator} ${after}`, skippedIn);
  }

  /** Puts text around all the arguments of a call that has some. */
  wrapArguments(call: ts.CallExpression, layer: Layer, prefix: string, suffix: string, skippedIn?: Skips): void {
    const [start, end] = [call.arguments[0].getStart(this.file), call.arguments[call.arguments.length - 1].end];
    this.wrappers.push({ start, end, depth: depthOf(call) + 0.5, layer, prefix, suffix, skippedIn });
  }

  /** Like `wrap`, with a copy of the node after the prefix. The copy has all the edits inside that don't skip it. */
  fork(node: ts.Node, layer: Layer, prefix: string, fork: Fork, suffix: string, skippedIn?: Skips): void {
    const start = node.getStart(this.file);
    this.wrappers.push({ start, end: node.end, depth: depthOf(node), layer, prefix, suffix, skippedIn, fork });
    if (prefix.startsWith("(")) this.guardStatementStart(node, start);
  }

  /** Puts text just inside the braces of a block, class or `switch`, or around all of a file's or clause's statements. */
  enclose(block: ts.Node, layer: Layer, first: string, last: string): void {
    const children = block.getChildren(this.file);
    const list = children.findLast((child) => child.kind === ts.SyntaxKind.SyntaxList);
    if (!list) throw new Error(`${ts.SyntaxKind[block.kind]} has no inside`);
    const empty = ts.isSourceFile(block) ? block.endOfFileToken.getStart(this.file) : list.pos;
    const { position: start, separator: opening } = this.startOfStatements(list.getChildren(this.file), empty);
    const end = Math.max(start, list.end);
    const separator = end === start || this.file.text[end - 1] === ";" ? "" : ";";
    const [prefix, suffix] = [`${opening}${first} `, last && `${separator} ${last}`];
    this.wrappers.push({ start, end, depth: depthOf(block) + 0.5, layer, prefix, suffix });
  }

  insertAt(anchor: Anchor, layer: Layer, code: string): void {
    if (anchor.kind === "before") this.surround(anchor.statement, layer, code, "");
    else this.enclose(anchor.block, layer, "", code);
  }

  /** Replaces text that holds no node which another pass may wrap: punctuation, a specifier. */
  replace(start: number, end: number, text: string, skippedIn?: Skips): void {
    this.replacements.push({ start, end, text, skippedIn });
  }

  /** Makes the edits after all others, if none of those has begun in the range, outside the spared nodes. */
  unlessEdited(start: number, end: number, spared: readonly ts.Node[], edit: () => void): void {
    const disturbs = (other: Wrapper | Replacement): boolean =>
      other.start >= start &&
      other.start < end &&
      !spared.some((node) => other.start >= node.getStart(this.file) && other.end <= node.end);
    this.lastEdits.push(() => {
      if (!this.wrappers.some(disturbs) && !this.replacements.some(disturbs)) edit();
    });
  }

  /** Adds an import to the top of the file, once. */
  import(code: string): void {
    this.imports.add(code);
  }

  /** For a module that must run before the others that are added. */
  importFirst(code: string): void {
    this.imports = new Set([code, ...this.imports]);
  }

  /** Adds a statement just after those imports, once. */
  declare(code: string): void {
    this.declarations.add(code);
  }

  apply(): { code: string; map: string } {
    for (const edit of this.lastEdits.splice(0)) edit();
    const wrappers = this.wrappers.toSorted(
      (a, b) => a.start - b.start || b.end - a.end || a.depth - b.depth || a.layer - b.layer,
    );
    const statements = [...this.imports, ...this.declarations].join(" ");
    const first = this.startOfStatements(this.file.statements, this.file.endOfFileToken.getStart(this.file));
    const preamble = statements ? { position: first.position, text: `${first.separator}${statements} ` } : undefined;
    const { lines, mappings } = render(this.file.text, { wrappers, replacements: this.replacements, preamble });
    const map = new SourceMap({ sources: [this.file.fileName], sourcesContent: [this.file.text], names: [], mappings });
    return { code: lines.join("\n"), map: map.toString() };
  }

  /** Where code may be put first: `"use strict"` means something only while nothing comes before it. */
  private startOfStatements(statements: readonly ts.Node[], orElse: number): { position: number; separator: string } {
    const isPrologue = (node: ts.Node): boolean =>
      ts.isExpressionStatement(node) && ts.isStringLiteral(node.expression);
    const first = statements.find((node) => !isPrologue(node));
    const position = first?.getStart(this.file) ?? statements.at(-1)?.end ?? orElse;
    return { position, separator: statements.length > 0 && !first ? ";" : "" };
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
