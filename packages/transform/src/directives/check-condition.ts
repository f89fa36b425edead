/** Checks the text of `cond=`. The plain program never evaluates it, so it must have no side effect. */
import { ts } from "ts-morph";
import { closestTo } from "../spelling.ts";
import { DirectiveMistake } from "./parse-directive.ts";

const VALUES = ts.SymbolFlags.Value | ts.SymbolFlags.Alias;
const HOST_GLOBALS = ["process", "undefined", "globalThis"];

/** Returns the expression, printed afresh so that it carries no comment into the program. */
export function checkCondition(text: string, place: ts.Node, checker: ts.TypeChecker): string | DirectiveMistake {
  const file = ts.createSourceFile("cond.ts", `(${text}\n)`, ts.ScriptTarget.ESNext, true);
  const [statement] = file.statements;
  const { diagnostics = [] } = ts.transpileModule(file.text, { reportDiagnostics: true });
  const isOneExpression =
    file.statements.length === 1 &&
    ts.isExpressionStatement(statement) &&
    ts.isParenthesizedExpression(statement.expression);
  if (!isOneExpression || diagnostics.length > 0) {
    return new DirectiveMistake("bad-clause", `\`${text}\` is not an expression`, 'write it as `cond="n > 1000"`');
  }
  const mistake = findMistake(statement.expression, place, checker);
  return (
    mistake ?? ts.createPrinter({ removeComments: true }).printNode(ts.EmitHint.Expression, statement.expression, file)
  );
}

function findMistake(node: ts.Node, place: ts.Node, checker: ts.TypeChecker): DirectiveMistake | undefined {
  if (hasEffect(node)) {
    const fix = "compute it in a variable before the call, and name that in `cond`";
    return new DirectiveMistake("bad-clause", `\`${node.getText()}\` in \`cond\` may have a side effect`, fix);
  }
  if (ts.isPropertyAccessExpression(node)) return findMistake(node.expression, place, checker);
  if (!ts.isIdentifier(node)) return ts.forEachChild(node, (child) => findMistake(child, place, checker));
  if (HOST_GLOBALS.includes(node.text) || checker.resolveName(node.text, place, VALUES, false)) return undefined;
  const closest = closestTo(
    node.text,
    checker.getSymbolsInScope(place, VALUES).map((symbol) => symbol.name),
  );
  const fix = `\`cond\` sees the variables around the call${closest ? `: did you mean \`${closest}\`?` : ""}`;
  return new DirectiveMistake("bad-clause", `\`${node.text}\` in \`cond\` is not in scope here`, fix);
}

function hasEffect(node: ts.Node): boolean {
  if (ts.isCallExpression(node)) return !/^(Math\.(?!random)|Number\.is)\w+$/.test(node.expression.getText());
  if (ts.isBinaryExpression(node)) {
    const { kind } = node.operatorToken;
    return kind >= ts.SyntaxKind.FirstAssignment && kind <= ts.SyntaxKind.LastAssignment;
  }
  if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) {
    return node.operator === ts.SyntaxKind.PlusPlusToken || node.operator === ts.SyntaxKind.MinusMinusToken;
  }
  return [
    ts.isNewExpression,
    ts.isDeleteExpression,
    ts.isAwaitExpression,
    ts.isYieldExpression,
    ts.isTaggedTemplateExpression,
    ts.isSpreadElement,
    ts.isFunctionLike,
    ts.isClassExpression,
  ].some((test) => test(node));
}
