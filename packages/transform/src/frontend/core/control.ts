/** Control flow that gives a value. */
import type { ts } from "ts-morph";
import type { Expr } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import { Cell } from "./cells.ts";
import type { Context } from "./context.ts";
import { quote, refuse } from "./refusals.ts";
import { choice, type Definite, list, NONE, UNDEFINED, type Value } from "./values.ts";

export function readCell(cx: Context, cell: Cell, node: ts.Node): Value {
  const value = cell.read(spanOf(node));
  if (!value) cx.hindsight.learn(cell.place, "carried");
  return value ?? refuse(cx, "value-outlives-block", node);
}

/** `test ? whenTrue() : whenFalse()`. It stays an expression unless an arm needs statements. */
export function conditional(
  cx: Context,
  node: ts.Node,
  test: Expr,
  whenTrue: () => Value,
  whenFalse: () => Value,
): Value {
  const { code } = cx;
  const condition = code.decide(test);
  if (condition.kind === "const") return condition.value ? whenTrue() : whenFalse();
  const arms = [code.arm(condition, true, whenTrue), code.arm(condition, false, whenFalse)];
  const [yes, no] = arms;
  if (!yes.flow || !no.flow) {
    code.join(condition, yes, no);
    return arms.find((arm) => arm.flow)?.result ?? NONE;
  }
  if (arms.every((arm) => arm.frame.statements.length === 0)) {
    yes.frame.state = no.frame.state = "merged";
    return choice(condition, yes.result, no.result);
  }
  const span = spanOf(node);
  const cell = new Cell(code, "chosen", span);
  for (const arm of arms) arm.flow = code.within(arm.frame, arm.flow, () => cell.write(arm.result, span)).flow;
  code.join(condition, yes, no);
  return readCell(cx, cell, node);
}

/** Does an operation on whichever alternative the value turns out to be. */
export function distribute(cx: Context, node: ts.Node, value: Value, operate: (value: Definite) => Value): Value {
  if (value.kind === "none") return value;
  if (value.kind !== "choice") return operate(value);
  return conditional(
    cx,
    node,
    value.condition,
    () => distribute(cx, node, value.whenTrue, operate),
    () => distribute(cx, node, value.whenFalse, operate),
  );
}

/** Like `distribute`, for an operation with no result. */
export function distributeEffect(cx: Context, node: ts.Node, value: Value, operate: (value: Definite) => void): void {
  distribute(cx, node, value, (alternative) => {
    operate(alternative);
    return UNDEFINED;
  });
}

/** Evaluates operands from left to right, so that the side effects of one don't change those before it. */
export function inOrder(cx: Context, operands: readonly (() => Value)[]): Value[] {
  if (operands.length === 0) return [];
  if (operands.length === 1) return [operands[0]()];
  // Halving keeps the stack shallow for a literal of thousands of elements.
  const middle = operands.length >> 1;
  const [first, rest] = holding(cx, inOrder(cx, operands.slice(0, middle)), () => inOrder(cx, operands.slice(middle)));
  return [...first, ...rest];
}

/** Runs `action`, and returns the values as they were before it. */
export function holding<Result>(cx: Context, values: readonly Value[], action: () => Result): [Value[], Result] {
  const [held, result] = cx.code.preserving(list(values), action);
  return [held.kind === "record" ? [...held.fields.values()] : [], result];
}

/** The original would throw here, or do something that the IR can't say. */
export function giveUp(cx: Context, node: ts.Node, reason: string): Value {
  cx.code.bail(reason, spanOf(node));
  return NONE;
}

/** For code that a device can never run, though it is pure: any call that reaches it runs as the original. */
export function leaveToOriginal(cx: Context, node: ts.Node, what: string): Value {
  cx.report({
    severity: "warning",
    code: "runs-as-original",
    span: spanOf(node),
    cause: `${quote(node)} ${what}, so a call that gets here runs as plain JavaScript`,
    fix: "give each array its full length when it is made, and store only numbers in it",
  });
  return giveUp(cx, node, `the code ${what}`);
}

/** The value without the alternatives that the branches taken have ruled out. */
export function narrowed(cx: Context, value: Value): Value {
  if (value.kind !== "choice") return value;
  return choice(cx.code.decide(value.condition), narrowed(cx, value.whenTrue), narrowed(cx, value.whenFalse));
}
