/** Finds the code that a directive stands before, from the token that follows it. */
import { ts } from "ts-morph";
import { unwrap } from "../source/wrappers.ts";
import type { Anchor, CodeletFunction } from "./annotations.ts";

/** The nodes that start with the token, outermost first. */
function nodesStartingAt(token: ts.Node): ts.Node[] {
  const nodes: ts.Node[] = [];
  for (let node = token; !ts.isSourceFile(node) && node.pos === token.pos; node = node.parent) nodes.unshift(node);
  return nodes;
}

/** The function that a declaration defines or is initialised with. */
export function functionOf(node: ts.Node): CodeletFunction | undefined {
  if (ts.isArrowFunction(node) || ts.isFunctionExpression(node)) return node;
  if (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node)) {
    if (node.body) return node;
    // An overload signature: the implementation follows.
    return (
      ts.forEachChild(node.parent, (sibling) =>
        sibling.pos >= node.end &&
        (ts.isFunctionDeclaration(sibling) || ts.isMethodDeclaration(sibling)) &&
        sibling.body
          ? sibling.name?.getText() === node.name?.getText() && sibling
          : undefined,
      ) || undefined
    );
  }
  if (ts.isVariableStatement(node)) return functionOf(node.declarationList.declarations[0]);
  if (ts.isExportAssignment(node) || ts.isReturnStatement(node) || ts.isExpressionStatement(node)) {
    return node.expression && functionOf(unwrap(node.expression));
  }
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken) {
    return functionOf(unwrap(node.right));
  }
  if (ts.isVariableDeclaration(node) || ts.isPropertyDeclaration(node) || ts.isPropertyAssignment(node)) {
    return node.initializer && functionOf(unwrap(node.initializer));
  }
  return undefined;
}

export function functionAfter(token: ts.Node): CodeletFunction | undefined {
  return nodesStartingAt(token)
    .map(functionOf)
    .find((found) => found !== undefined);
}

/** The name that the function is declared with or assigned to. */
export function nameOfFunction(node: CodeletFunction): string | undefined {
  let holder: ts.Node = node;
  if (ts.isExpression(node)) {
    holder = node.parent;
    while (ts.isExpression(holder) && unwrap(holder) === node) holder = holder.parent;
  }
  const assigned = ts.isBinaryExpression(holder) ? holder.left : undefined;
  const name =
    assigned && ts.isPropertyAccessExpression(assigned)
      ? assigned.name
      : (assigned ?? ts.getNameOfDeclaration(holder as ts.Declaration) ?? node.name);
  return name && (ts.isMemberName(name) || ts.isStringLiteral(name)) ? name.text : undefined;
}

/** A function's body, or a part of a `try`, is a block that no statement can be put around. */
function isFreeStanding(node: ts.Node): node is ts.Statement {
  const { parent } = node;
  const isFixed = ts.isFunctionLike(parent) || ts.isTryStatement(parent) || ts.isCatchClause(parent);
  return ts.isStatement(node) && !isFixed && !ts.isClassStaticBlockDeclaration(parent);
}

function statementAfter(token: ts.Node): ts.Statement | undefined {
  return nodesStartingAt(token).find(isFreeStanding);
}

/** A statement, or for a call within one, the largest expression or member that starts at the token. */
export function codeAfter(token: ts.Node): ts.Node | undefined {
  return nodesStartingAt(token).find(
    (node) =>
      ts.isStatement(node) || ts.isExpression(node) || ts.isPropertyAssignment(node) || ts.isPropertyDeclaration(node),
  );
}

/** The loop or block that follows, inside its labels. */
export function loopOrBlockAfter(token: ts.Node): ts.Statement | undefined {
  let statement = statementAfter(token);
  while (statement && ts.isLabeledStatement(statement)) statement = statement.statement;
  return statement && (ts.isIterationStatement(statement, false) || ts.isBlock(statement)) ? statement : undefined;
}

export function declarationsAfter(token: ts.Node): readonly ts.Declaration[] {
  const [outermost] = nodesStartingAt(token);
  if (ts.isVariableStatement(outermost)) return outermost.declarationList.declarations;
  const declares =
    ts.isVariableDeclaration(outermost) || ts.isParameter(outermost) || ts.isPropertyDeclaration(outermost);
  return declares ? [outermost] : [];
}

export function anchorAt(token: ts.Node): Anchor | undefined {
  const statement = statementAfter(token);
  if (statement) return { kind: "before", statement };
  const { parent } = token;
  if (ts.isSourceFile(parent)) return { kind: "end", block: parent };
  const closes = token.kind === ts.SyntaxKind.CloseBraceToken;
  if (closes && ts.isBlock(parent)) return { kind: "end", block: parent };
  const cases = closes ? parent : parent.parent;
  const clause = ts.isCaseBlock(cases) ? cases.clauses.find((one) => one.end === token.pos) : undefined;
  return clause && { kind: "end", block: clause };
}

export function nodeOfAnchor(anchor: Anchor): ts.Node {
  return anchor.kind === "before" ? anchor.statement : anchor.block;
}
