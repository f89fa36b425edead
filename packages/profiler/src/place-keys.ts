/**
 * Names a place in the source by what it says rather than where it is: its file, the functions around it, and a hash of
 * its statement's tokens. The name outlives edits elsewhere, reformatting and comments, and holds none of the text.
 */
import { createHash } from "node:crypto";
import { relativePath, type SourceProject } from "@homp/transform/source/project";
import { ts } from "ts-morph";

/** Places that say the same thing in one scope are numbered in source order. */
export function keysOf(nodes: Iterable<ts.Node>, project: SourceProject): Map<ts.Node, string> {
  const keys = new Map<ts.Node, string>();
  const twins = new Map<string, number>();
  const contexts = new Map<ts.Node, string>();
  for (const node of [...new Set(nodes)].sort((a, b) => a.pos - b.pos || b.end - a.end)) {
    const statement = ts.isExpression(node) && !ts.isFunctionLike(node) ? ts.findAncestor(node, isContext) : undefined;
    const context = statement && (contexts.get(statement) ?? hash(summary(statement)));
    if (statement && context) contexts.set(statement, context);
    const name = `${relativePath(project, node.getSourceFile().fileName)}#${scopeOf(node)}#${hash(`${context} ${summary(node)}`)}`;
    const earlier = twins.get(name) ?? 0;
    twins.set(name, earlier + 1);
    keys.set(node, earlier === 0 ? name : `${name}.${earlier}`);
  }
  return keys;
}

export function fileOfKey(key: string): string {
  return key.split("#")[0];
}

/** The file and scope of a key, for a message. */
export function describeKey(key: string): string {
  const [, file, scope] = /^(.*?)#(.*)#[^#]*$/.exec(key) ?? [key, key, ""];
  return scope ? `${scope} in ${file}` : file;
}

function hash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 10);
}

function isContext(node: ts.Node): boolean {
  return ts.isStatement(node) || ts.isFunctionLike(node) || ts.isClassElement(node);
}

function scopeOf(node: ts.Node): string {
  const names: string[] = [];
  for (let at = node; at; at = at.parent) {
    const name = ts.isFunctionLike(at) || ts.isClassLike(at) ? ts.getNameOfDeclaration(at) : undefined;
    if (name && ts.isMemberName(name)) names.unshift(name.text);
  }
  return names.join(".");
}

/** The node's own syntax, without its types and the statements and functions within it. */
function summary(node: ts.Node): string {
  if (ts.isSourceFile(node) || ts.isFunctionLike(node)) return "routine";
  if (ts.isMemberName(node) || ts.isLiteralExpression(node)) return node.text;
  // A token's name in TypeScript's enum, unlike its number, is the same in every version.
  const parts = [ts.tokenToString(node.kind) ?? ts.SyntaxKind[node.kind]];
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node))
    parts.push(ts.tokenToString(node.operator) ?? "");
  ts.forEachChild(node, (child) => {
    const isApart = ts.isStatement(child) || ts.isCaseBlock(child) || ts.isCatchClause(child) || ts.isTypeNode(child);
    if (!isApart) parts.push(summary(child));
  });
  return `(${parts.join(" ")})`;
}
