/** Works out how many times a loop runs, and how its counters advance, in terms that are valid just before it. */
import { ts } from "ts-morph";
import { RUNTIME } from "../../source-edits.ts";
import type { HostCode } from "./host-code.ts";
import { INDEX_PARAMETERS, type LoopNode } from "./loops.ts";
import { remembered } from "./maps.ts";
import { valueThroughout } from "./move-terms.ts";
import { converts, readTerm } from "./read-terms.ts";
import { declarationOf, hasType, isTypedArrayType } from "./symbols.ts";
import { isIncrement, isOperation, isWithin, methodCalled, unwrap } from "./syntax.ts";
import { constant, isConstant, ONE, type Progression, progressionOf, subtract, type Term, ZERO } from "./terms.ts";

export interface LoopCount {
  /** To be rounded up. If it is not a number at run time, nothing is known. */
  readonly trips: Term;
  readonly counters: ReadonlyMap<ts.Declaration, Progression>;
  /** The loop may run fewer times than that. */
  readonly atMost: boolean;
}

function splitAt(operator: ts.BinaryOperator, expression: ts.Expression): ts.Expression[] {
  const node = unwrap(expression);
  return isOperation(node, operator) ? [...splitAt(operator, node.left), ...splitAt(operator, node.right)] : [node];
}

function invariantOf(code: HostCode, expression: ts.Expression, loop: ts.Node): Term | undefined {
  const term = readTerm(code, expression);
  return term && valueThroughout(code, term, loop);
}

function readStep(code: HostCode, update: ts.Expression, loop: ts.Node): [name: ts.Node, step: Term] | undefined {
  if (converts(code, update)) return undefined;
  if (isIncrement(update)) return [update.operand, constant(update.operator === ts.SyntaxKind.PlusPlusToken ? 1 : -1)];
  if (!ts.isBinaryExpression(update)) return undefined;
  const amount = invariantOf(code, update.right, loop);
  if (!amount) return undefined;
  if (update.operatorToken.kind === ts.SyntaxKind.PlusEqualsToken) return [update.left, amount];
  return update.operatorToken.kind === ts.SyntaxKind.MinusEqualsToken
    ? [update.left, subtract(ZERO, amount)]
    : undefined;
}

/** What the loop's head sets the counter to, or else the counter itself. */
function readStart(
  code: HostCode,
  loop: ts.ForStatement,
  name: ts.Identifier,
  counter: ts.Declaration,
): Term | undefined {
  const { initializer } = loop;
  if (!initializer) return readTerm(code, name);
  const [assigned, ...others] = code.mutations.assignmentsTo(counter).filter((node) => isWithin(node, initializer));
  const setter = assigned?.parent ?? (isWithin(counter, initializer) ? counter : undefined);
  if (!setter) return code.mutations.changesVariable(initializer, counter) ? undefined : readTerm(code, name);
  if (others.length > 0 || (assigned && setter !== counter && isWithin(counter, initializer))) return undefined;
  if (ts.isVariableDeclaration(setter)) return setter.initializer && invariantOf(code, setter.initializer, loop);
  const isPlain = !ts.isVariableDeclarationList(initializer) && isOperation(setter, ts.SyntaxKind.EqualsToken);
  if (!isPlain || !splitAt(ts.SyntaxKind.CommaToken, initializer).includes(setter)) return undefined;
  return invariantOf(code, setter.right, loop);
}

function readCounters(code: HostCode, loop: ts.ForStatement): Map<ts.Declaration, Progression> {
  const { incrementor, condition, statement } = loop;
  const counters = new Map<ts.Declaration, Progression>();
  if (!incrementor || !condition) return counters;
  const updates = splitAt(ts.SyntaxKind.CommaToken, incrementor);
  for (const update of updates) {
    const [name, step] = readStep(code, update, loop) ?? [];
    const counter = name && declarationOf(code.checker, name);
    if (!counter || !step || !ts.isIdentifier(name)) continue;
    const rest = [condition, statement, ...updates.filter((other) => other !== update)];
    if (rest.some((part) => code.mutations.changesVariable(part, counter))) continue;
    const start = readStart(code, loop, name, counter);
    if (start) counters.set(counter, { start, step });
  }
  return counters;
}

const COMPARISONS: ReadonlyMap<ts.SyntaxKind, { readonly ascending: boolean; readonly inclusive: boolean }> = new Map([
  [ts.SyntaxKind.LessThanToken, { ascending: true, inclusive: false }],
  [ts.SyntaxKind.LessThanEqualsToken, { ascending: true, inclusive: true }],
  [ts.SyntaxKind.GreaterThanToken, { ascending: false, inclusive: false }],
  [ts.SyntaxKind.GreaterThanEqualsToken, { ascending: false, inclusive: true }],
]);

function readTrips(
  code: HostCode,
  test: ts.Expression,
  loop: ts.Node,
  counters: LoopCount["counters"],
): Term | undefined {
  const comparison = ts.isBinaryExpression(test) && COMPARISONS.get(test.operatorToken.kind);
  if (!comparison || converts(code, test)) return undefined;
  const [low, high] = (comparison.ascending ? [test.left, test.right] : [test.right, test.left]).map((side) => {
    const term = readTerm(code, side);
    const value = term && valueThroughout(code, term, loop, counters);
    return value && progressionOf(value, counters);
  });
  if (!low || !high) return undefined;
  const distance = subtract(high.start, low.start);
  const speed = subtract(low.step, high.step);
  if (isConstant(speed, 0)) return undefined;
  if (isConstant(speed, 1) && !comparison.inclusive) return distance;
  const callee = `${RUNTIME}.${comparison.inclusive ? "tripsThrough" : "tripsBelow"}`;
  return { kind: "call", callee, operands: [distance, speed] };
}

function countFor(code: HostCode, loop: ts.ForStatement): LoopCount | undefined {
  const counters = readCounters(code, loop);
  if (!loop.condition || counters.size === 0) return undefined;
  const tests = splitAt(ts.SyntaxKind.AmpersandAmpersandToken, loop.condition);
  const trips = tests.map((test) => readTrips(code, test, loop, counters)).find((term) => term !== undefined);
  return trips && { trips, counters, atMost: tests.length > 1 };
}

/** Of an array or typed array that keeps its length. */
function lengthOf(code: HostCode, list: ts.Expression, loop: ts.Node): Term | undefined {
  const isList = (type: ts.Type): boolean => code.checker.isArrayType(type) || isTypedArrayType(type);
  const object = readTerm(code, list);
  if (!object || !hasType(code.checker, list, isList)) return undefined;
  const foreign = code.facts.buffersOf(list).outside;
  return valueThroughout(code, { kind: "member", object, name: "length", source: list, foreign }, loop);
}

/** For `{ length: n }`. */
function statedLength(code: HostCode, source: ts.ObjectLiteralExpression, loop: ts.Node): Term | undefined {
  const [only, ...others] = source.properties;
  if (only?.name?.getText() !== "length" || others.length > 0) return undefined;
  if (ts.isShorthandPropertyAssignment(only)) return invariantOf(code, only.name, loop);
  return ts.isPropertyAssignment(only) ? invariantOf(code, only.initializer, loop) : undefined;
}

function countCallbacks(code: HostCode, call: ts.CallExpression, callback: ts.Node): LoopCount | undefined {
  const method = methodCalled(call);
  const position = method && INDEX_PARAMETERS.get(method.name);
  if (!position || !ts.isFunctionLike(callback) || callback.parameters[0]?.name.getText() === "this") return undefined;
  const list = unwrap(method.name === "from" ? call.arguments[0] : method.receiver);
  const trips = ts.isObjectLiteralExpression(list) ? statedLength(code, list, call) : lengthOf(code, list, call);
  const index = callback.parameters[position];
  const counts = index && !index.dotDotDotToken && code.mutations.assignmentsTo(index).length === 0;
  return trips && { trips, counters: new Map(counts ? [[index, { start: ZERO, step: ONE }]] : []), atMost: false };
}

export function countLoop(code: HostCode, loop: LoopNode, body: ts.Node): LoopCount | undefined {
  return remembered(code.loopCounts, body, () => count(code, loop, body));
}

function count(code: HostCode, loop: LoopNode, body: ts.Node): LoopCount | undefined {
  if (ts.isCallExpression(loop)) return countCallbacks(code, loop, body);
  if (ts.isForStatement(loop)) return countFor(code, loop);
  const trips = ts.isForOfStatement(loop) ? lengthOf(code, loop.expression, loop) : undefined;
  return trips && { trips, counters: new Map(), atMost: false };
}
