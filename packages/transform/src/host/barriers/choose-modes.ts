/**
 * Chooses between `read`, `write` and `overwrite` for each guard. An overwrite skips the download, so from its barrier
 * until the last store nothing may read the old values, and nothing may throw.
 */
import { ts } from "ts-morph";
import { unwrap } from "../../wrappers.ts";
import type { Touch } from "../facts.ts";
import type { Guard } from "./hoist-accesses.ts";
import type { HostCode } from "./host-code.ts";
import { mayOverlap } from "./stretches.ts";
import { hasType, mathFunctionCalled } from "./symbols.ts";
import { isOperation, someEvaluated, storeTo, withWrapping } from "./syntax.ts";

export type Mode = "read" | "write" | "overwrite";

const MISSING = ts.TypeFlags.Undefined | ts.TypeFlags.Null | ts.TypeFlags.Any | ts.TypeFlags.Unknown;

/** A list's elements and a call's result may be missing whatever their type says. */
function isSurelyAnObject(code: HostCode, expression: ts.Expression): boolean {
  const node = unwrap(expression);
  if (ts.isElementAccessExpression(node) || ts.isCallExpression(node)) return false;
  return code.facts.buffersOf(node).buffers.size > 0 || hasType(code.checker, node, ({ flags }) => !(flags & MISSING));
}

function mayThrowItself(code: HostCode, node: ts.Node, subject: ts.Node | undefined): boolean {
  if (ts.isPropertyAccessExpression(node) || ts.isElementAccessExpression(node)) {
    // If the subject is missing, its barrier has done nothing.
    return node.expression !== subject && !isSurelyAnObject(code, node.expression);
  }
  if (ts.isCallExpression(node))
    return code.facts.calleesOf(node).length === 0 && !mathFunctionCalled(code.checker, node);
  return (
    ts.isThrowStatement(node) ||
    ts.isNewExpression(node) ||
    ts.isForOfStatement(node) ||
    ts.isSpreadElement(node) ||
    ts.isArrayBindingPattern(node) ||
    ts.isObjectBindingPattern(node) ||
    ts.isBigIntLiteral(node) ||
    (ts.isArrayLiteralExpression(node) && storeTo(node) !== undefined)
  );
}

function mayThrow(code: HostCode, stretch: ts.Node, subject: ts.Node | undefined): boolean {
  const running = new Set([stretch]);
  for (const root of running) {
    const throws = someEvaluated(root, (node) => {
      for (const callee of code.facts.calleesOf(node)) running.add(callee);
      return mayThrowItself(code, node, subject);
    });
    if (throws) return true;
  }
  return code.stretches.callsOut(stretch);
}

/** The code during which a guard's barrier must hold. At a store, that includes the value's evaluation. */
export function spanOfGuard({ place, stretch }: Guard): ts.Node {
  return (place === "access" && storeTo(stretch)) || stretch;
}

function isPlainStore({ node, mode }: Touch): boolean {
  const store = storeTo(node);
  return mode === "write" && store === withWrapping(node).parent && isOperation(store, ts.SyntaxKind.EqualsToken);
}

/** `others` are the touches that have no guard. */
export function chooseModes(code: HostCode, guards: readonly Guard[], others: readonly Touch[]): Map<Guard, Mode> {
  const readersDuring = code.stretches.index(
    guards.filter(({ touch }) => !isPlainStore(touch)),
    ({ stretch }) => stretch,
  );
  const othersDuring = code.stretches.index(others, ({ node }) => node);
  const mayOverwrite = (guard: Guard): boolean => {
    const { touch, stretch, place } = guard;
    const span = spanOfGuard(guard);
    if (!guard.certain || !isPlainStore(touch) || mayThrow(code, span, touch.subject)) return false;
    // The barriers before one loop go in the order read, write, overwrite.
    const later = readersDuring(span).filter((reader) => place !== "loop" || reader.stretch !== stretch);
    return ![...later.map((reader) => reader.touch), ...othersDuring(span)].some(({ target }) =>
      mayOverlap(touch.target, target),
    );
  };
  const modeOf = (guard: Guard): Mode => {
    if (guard.touch.mode === "read") return "read";
    return mayOverwrite(guard) ? "overwrite" : "write";
  };
  return new Map(guards.map((guard) => [guard, modeOf(guard)]));
}
