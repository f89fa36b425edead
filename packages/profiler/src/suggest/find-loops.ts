/** The code that repeats: loop statements, and array methods that take a callback. */

import { isSuspension } from "@homp/transform/host/barriers/stretches";
import { isFunction, methodCalled, ownerOf, someEvaluated } from "@homp/transform/host/syntax";
import { unwrap } from "@homp/transform/source/wrappers";
import { ts } from "ts-morph";

const METHODS = new Set(["map", "forEach", "reduce", "reduceRight", "some", "every", "findIndex", "filter"]);
/** Counting so short a loop would cost as much as running it. */
const MOST_UNCOUNTED_TRIPS = 8;

export interface MethodLoop {
  /** The array, or the `{ length }`, that it goes through. */
  readonly source: ts.Expression;
  readonly callback: ts.Expression;
}

export function methodLoopOf(node: ts.Node): MethodLoop | undefined {
  const method = methodCalled(node);
  if (!method || !ts.isCallExpression(node) || ts.isOptionalChain(node)) return undefined;
  const [source, callback] = method.name === "from" ? node.arguments : [method.receiver, ...node.arguments];
  const isLoop = (method.name === "from" || METHODS.has(method.name)) && callback !== undefined;
  if (!isLoop || ts.isSpreadElement(source) || source.kind === ts.SyntaxKind.SuperKeyword) return undefined;
  return { source, callback };
}

/** Whether the node is a loop that gets a probe. One that pauses would be charged with whatever runs meanwhile. */
export function isCountedLoop(node: ts.Node): node is ts.IterationStatement | ts.CallExpression {
  const repeats = ts.isIterationStatement(node, false) ? fixedTrips(node) === undefined : methodLoopOf(node);
  return Boolean(repeats) && !someEvaluated(node, isSuspension);
}

/** For a loop such as `for (let k = 0; k < 3; k++)` within another. */
export function fixedTrips(loop: ts.Node): number | undefined {
  if (!ts.isForStatement(loop) || !loop.initializer || !ts.isVariableDeclarationList(loop.initializer))
    return undefined;
  if (!loop.condition || !ts.isBinaryExpression(loop.condition)) return undefined;
  const outer = ts.findAncestor(loop.parent, (node) => ts.isIterationStatement(node, false) || isFunction(node));
  if (!outer || ownerOf(loop) === outer) return undefined;
  const { right, operatorToken } = loop.condition;
  const span = literalValue(right) - literalValue(loop.initializer.declarations[0]?.initializer);
  const trips = operatorToken.kind === ts.SyntaxKind.LessThanEqualsToken ? span + 1 : span;
  const stepsByOne = loop.incrementor !== undefined && !ts.isBinaryExpression(loop.incrementor);
  return stepsByOne && trips > 0 && trips <= MOST_UNCOUNTED_TRIPS ? trips : undefined;
}

function literalValue(wrapped: ts.Expression | undefined): number {
  const node = wrapped && unwrap(wrapped);
  if (node && ts.isPrefixUnaryExpression(node) && node.operator === ts.SyntaxKind.MinusToken) {
    return -literalValue(node.operand);
  }
  return node && ts.isNumericLiteral(node) ? Number(node.text) : Number.NaN;
}

/** The outermost counted loops of a function's own code. */
export function loopsOf(owner: ts.Node, found: ts.Node[] = []): ts.Node[] {
  ts.forEachChild(owner, (child) => {
    if (isCountedLoop(child)) found.push(child);
    else if (!isFunction(child)) loopsOf(child, found);
  });
  return found;
}
