/** Works out how many times a loop runs, and how its counters advance, in terms that are valid just before it. */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { unwrap } from "../../source/wrappers.ts";
import { remembered } from "../maps.ts";
import { hasType, isTypedArrayType } from "../symbols.ts";
import { methodCalled } from "../syntax.ts";
import { invariantOf, readBodyCounters, readHeadCounters, splitAt } from "./counters.ts";
import type { HostCode } from "./host-code.ts";
import { INDEX_PARAMETERS, type LoopNode } from "./loops.ts";
import { valueThroughout } from "./move-terms.ts";
import { converts, readTerm } from "./read-terms.ts";
import { isConstant, ONE, type Progression, progressionOf, subtract, type Term, ZERO } from "./terms.ts";

export interface LoopCount {
  /** To be rounded up. If it is not a number at run time, nothing is known. */
  readonly trips: Term;
  /** Those that keep one value throughout an iteration. */
  readonly counters: ReadonlyMap<ts.Declaration, Progression>;
  /** The loop may run fewer times than that. */
  readonly atMost: boolean;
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
  const counters = readHeadCounters(code, loop);
  if (!loop.condition || counters.size === 0) return undefined;
  const tests = splitAt(ts.SyntaxKind.AmpersandAmpersandToken, loop.condition);
  const trips = tests.map((test) => readTrips(code, test, loop, counters)).find((term) => term !== undefined);
  return trips && { trips, counters, atMost: tests.length > 1 };
}

function countWhile(code: HostCode, loop: ts.WhileStatement): LoopCount | undefined {
  const test = unwrap(loop.expression);
  const sides = ts.isBinaryExpression(test)
    ? [test.left, test.right].flatMap((side) => readTerm(code, side) ?? [])
    : [];
  const trips = readTrips(code, test, loop, readBodyCounters(code, sides, loop, test));
  return trips && { trips, counters: new Map(), atMost: false };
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
  if (ts.isWhileStatement(loop)) return countWhile(code, loop);
  const trips = ts.isForOfStatement(loop) ? lengthOf(code, loop.expression, loop) : undefined;
  return trips && { trips, counters: new Map(), atMost: false };
}
