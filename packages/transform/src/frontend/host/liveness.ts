/** Whether the program may read what a region leaves in one of its variables. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { contains, mentionsOf } from "../core/syntax.ts";
import type { Host } from "../core/values.ts";

function functionOf(node: ts.Node): ts.Node | undefined {
  return ts.findAncestor(node.parent, (other) => ts.isFunctionLike(other) || ts.isClassLike(other));
}

/** Errs towards yes. It says no for the counters and temporaries that C-style code declares once and reuses. */
export function isReadAfter(project: SourceProject, host: Host, region: ts.Statement): boolean {
  const { declaration } = host;
  if (!declaration || !ts.isVariableDeclaration(declaration) || !ts.isIdentifier(declaration.name)) return true;
  const isExported = (ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Export) !== 0;
  if (isExported || functionOf(declaration) !== functionOf(region)) return true;
  const mentions = mentionsOf(project, declaration.name);
  const writes = mentions.flatMap((mention) => overwriteBy(mention, mentions) ?? []);
  const repeats = ts.findAncestor(region.parent, (node) => ts.isIterationStatement(node, false)) !== undefined;
  return mentions.some((mention) => {
    if (functionOf(mention) !== functionOf(region)) return true;
    if (ts.getNameOfDeclaration(declaration) === mention || overwriteBy(mention, mentions)) return false;
    if (ts.isExportSpecifier(mention.parent)) return true;
    if (mention.end <= region.end && !repeats) return false;
    return !writes.some((write) => covers(write, mention, region));
  });
}

/** The declaration or plain assignment of which the mention is the target, if it doesn't also read the variable. */
function overwriteBy(mention: ts.Identifier, mentions: readonly ts.Identifier[]): ts.Node | undefined {
  const { parent } = mention;
  const isAssigned =
    ts.isBinaryExpression(parent) &&
    parent.operatorToken.kind === ts.SyntaxKind.EqualsToken &&
    unwrap(parent.left) === mention;
  const isInitialised = ts.isVariableDeclaration(parent) && parent.name === mention && parent.initializer !== undefined;
  const readsItself = (): boolean => mentions.some((other) => other !== mention && contains(parent, other));
  return (isAssigned || isInitialised) && !readsItself() ? parent : undefined;
}

/** Whether every path from the region's end to the read passes the write. */
function covers(write: ts.Node, read: ts.Node, region: ts.Statement): boolean {
  let whole = write;
  const isComma = (node: ts.Node): boolean =>
    ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.CommaToken;
  while (isComma(whole.parent) || ts.isVariableDeclarationList(whole.parent)) whole = whole.parent;
  const { parent: statement } = whole;
  const startsLoop = ts.isForStatement(statement) && statement.initializer === whole;
  if (!startsLoop && !ts.isExpressionStatement(statement) && !ts.isVariableStatement(statement)) return false;
  const isListed = ts.isBlock(statement.parent) || ts.isSourceFile(statement.parent);
  const scope = isListed ? statement.parent : statement;
  if (!contains(scope, read) || read.pos < write.end) return false;
  // The region must not be able to run between the two.
  return (
    !contains(scope, region) ||
    (contains(region, write) === contains(region, read) && region.end <= write.pos) ||
    (contains(region, write) && contains(region, read))
  );
}
