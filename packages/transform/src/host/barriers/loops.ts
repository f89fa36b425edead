/** Finds the loop around a node, and how often the node runs in it. An array method with a callback is a loop too. */
import { ts } from "ts-morph";
import { remembered } from "../maps.ts";
import { continuesOptionalChain, isFunction, isResumable, isWithin, methodCalled, withWrapping } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";

export type LoopNode = ts.IterationStatement | ts.CallExpression;

export type Surroundings =
  | {
      readonly kind: "loop";
      readonly node: LoopNode;
      /** The code that repeats: a statement, or a callback. */
      readonly body: ts.Node;
      /** Exceptions aside, the node runs in each of the iterations that the loop's head calls for. */
      readonly certain: boolean;
      /** The node is in the loop's test, which runs at least once. */
      readonly inTest: boolean;
    }
  | { readonly kind: "function"; readonly node: ts.FunctionLikeDeclaration; readonly certain: boolean };

/** Methods that call back for every element, with the place of the index among the callback's parameters. */
export const INDEX_PARAMETERS: ReadonlyMap<string, number> = new Map([
  ["forEach", 1],
  ["map", 1],
  ["flatMap", 1],
  ["filter", 1],
  ["from", 1],
  ["reduce", 2],
]);
const SEARCHING_METHODS = new Set([
  "some",
  "every",
  "find",
  "findIndex",
  "findLast",
  "findLastIndex",
  "sort",
  "toSorted",
]);

const SHORT_CIRCUITS = new Set([
  ts.SyntaxKind.AmpersandAmpersandToken,
  ts.SyntaxKind.BarBarToken,
  ts.SyntaxKind.QuestionQuestionToken,
  ts.SyntaxKind.AmpersandAmpersandEqualsToken,
  ts.SyntaxKind.BarBarEqualsToken,
  ts.SyntaxKind.QuestionQuestionEqualsToken,
]);

function targetOf(jump: ts.BreakOrContinueStatement): ts.Node | undefined {
  const { label } = jump;
  if (label) {
    let target = ts.findAncestor(jump, (node) => ts.isLabeledStatement(node) && node.label.text === label.text);
    while (target && ts.isLabeledStatement(target)) target = target.statement;
    return target;
  }
  const endsSwitch = (node: ts.Node): boolean => ts.isBreakStatement(jump) && ts.isSwitchStatement(node);
  return ts.findAncestor(jump, (node) => ts.isIterationStatement(node, false) || endsSwitch(node));
}

const jumps = new WeakMap<ts.Node, readonly ts.Node[]>();

/** Every `break`, `continue` and `return` in the statement. */
function jumpsIn(statement: ts.Node): readonly ts.Node[] {
  if (ts.isBreakOrContinueStatement(statement) || ts.isReturnStatement(statement)) return [statement];
  if (ts.isExpression(statement) || isFunction(statement) || ts.isClassLike(statement)) return [];
  return remembered(jumps, statement, () => {
    const found: ts.Node[] = [];
    ts.forEachChild(statement, (child) => void found.push(...jumpsIn(child)));
    return found;
  });
}

/** Whether control may jump out of the statement, other than by an exception or to the next turn of `continued`. */
function jumpsOut(statement: ts.Node, continued?: ts.Node): boolean {
  return jumpsIn(statement).some((jump) => {
    const target = ts.isBreakOrContinueStatement(jump) ? targetOf(jump) : undefined;
    return !target || !(isWithin(target, statement) || (target === continued && ts.isContinueStatement(jump)));
  });
}

function alwaysRuns(child: ts.Node, parent: ts.Node): boolean {
  if (ts.isBlock(parent)) return !parent.statements.some((other) => other.end <= child.pos && jumpsOut(other));
  if (ts.isIfStatement(parent) || ts.isSwitchStatement(parent)) return child === parent.expression;
  if (ts.isConditionalExpression(parent)) return child === parent.condition;
  if (ts.isBinaryExpression(parent)) return child === parent.left || !SHORT_CIRCUITS.has(parent.operatorToken.kind);
  if (ts.isOptionalChain(parent)) return child === parent.expression;
  return !ts.isCatchClause(parent) && !ts.isBindingElement(parent) && !ts.isShorthandPropertyAssignment(parent);
}

function runsOnceBefore(child: ts.Node, loop: ts.IterationStatement): boolean {
  if (ts.isForStatement(loop)) return child === loop.initializer;
  return (ts.isForOfStatement(loop) || ts.isForInStatement(loop)) && child === loop.expression;
}

function aroundStatement(child: ts.Node, loop: ts.IterationStatement, certain: boolean): Surroundings {
  const inTest = ts.isForStatement(loop)
    ? child === loop.condition
    : ts.isWhileStatement(loop) && child === loop.expression;
  const completes = child === loop.statement && !jumpsOut(loop.statement, loop);
  return { kind: "loop", node: loop, body: loop.statement, certain: certain && (inTest || completes), inTest };
}

function aroundFunction(code: HostCode, owner: ts.FunctionLikeDeclaration, certain: boolean): Surroundings {
  const call = withWrapping(owner).parent;
  const name = methodCalled(call)?.name ?? "";
  const { nodes, unknown } = code.facts.callersOf(owner);
  const isCallback =
    (INDEX_PARAMETERS.has(name) || SEARCHING_METHODS.has(name)) &&
    !unknown &&
    nodes.length === 1 &&
    nodes[0] === call &&
    !isResumable(owner);
  if (!isCallback || !ts.isCallExpression(call) || continuesOptionalChain(call)) {
    return { kind: "function", node: owner, certain };
  }
  return { kind: "loop", node: call, body: owner, certain: certain && INDEX_PARAMETERS.has(name), inTest: false };
}

/** The nearest loop or function around the node. Absent at the top of a file, and where no barrier may pass. */
export function surroundingsOf(code: HostCode, node: ts.Node): Surroundings | undefined {
  return code.stretches.isRegion(node) ? undefined : surroundingsOfWhole(code, node);
}

/** The same, where the node may be a region itself. */
export function surroundingsOfWhole(code: HostCode, node: ts.Node): Surroundings | undefined {
  let certain = true;
  for (let child = node; child === node || !code.stretches.isRegion(child); child = child.parent) {
    const { parent } = child;
    if (ts.isSourceFile(parent) || ts.isClassLike(parent) || ts.isWithStatement(parent)) return undefined;
    if (isFunction(parent)) return child === parent.body ? aroundFunction(code, parent, certain) : undefined;
    if (!ts.isIterationStatement(parent, false)) certain &&= alwaysRuns(child, parent);
    else if (!runsOnceBefore(child, parent)) return aroundStatement(child, parent, certain);
  }
  return undefined;
}
