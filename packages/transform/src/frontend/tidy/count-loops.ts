/**
 * Turns each `loop` that tests a variable first and steps it once into a `for`, whatever syntax it came from.
 * The `for` gets a counter of its own; the old variable is given its last value only if something reads that.
 */

import { assign, branch, reference } from "../../ir/build.ts";
import {
  and,
  apply,
  applyMath,
  applyUnary,
  choose,
  conjunctsOf,
  isConstant,
  not,
  plus,
  readsElements,
} from "../../ir/fold.ts";
import type { Block, Expr, ForLoop, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { allExpressions, allStatements, assignedIn, mapBlocks, rewriteBlock, variablesIn } from "../../ir/walk.ts";
import { disturbedBy } from "../core/builder.ts";
import type { LoopLabel } from "../lower/statements.ts";
import { mentions, type Program, substitute, substituteAll } from "./program.ts";
import { type Liveness, removeDeadCode } from "./remove-dead-code.ts";
import { jumpsTo } from "./structure-jumps.ts";

type Test = ForLoop["test"];

const MIRRORED = { lt: "gt", le: "ge", gt: "lt", ge: "le", ne: "ne" } as const;

/** The loop goes on while `variable test end`. */
interface Bound {
  readonly variable: Variable;
  readonly test: Test | "ne";
  readonly end: Expr;
  /** A term that was moved across the comparison, which is exact only if it and the counter are whole. */
  readonly moved?: Expr;
}

export function countLoops(program: Program): Program {
  const liveness = removeDeadCode(program);
  const countAll = (block: Block): Block => {
    const done: Stmt[] = [];
    for (const original of block) {
      const stmt = mapBlocks(original, countAll);
      done.push(...((stmt.kind === "loop" && countLoop(stmt, done, liveness)) || [stmt]));
    }
    return done;
  };
  return { ...program, body: countAll(liveness.body) };
}

function boundsIn(condition: Expr): Bound[] {
  if (condition.kind === "unary" && condition.op === "truthy") return boundsIn(apply("ne", condition.operand, 0));
  if (condition.kind !== "binary" || !(condition.op in MIRRORED)) return [];
  const test = condition.op as keyof typeof MIRRORED;
  return [
    ...boundsOf(condition.left, test, condition.right),
    ...boundsOf(condition.right, MIRRORED[test], condition.left),
  ];
}

function boundsOf(side: Expr, test: Bound["test"], end: Expr): Bound[] {
  if (side.kind === "variable") return [{ variable: side.variable, test, end }];
  if (side.kind !== "binary" || (side.op !== "add" && side.op !== "sub") || side.left.kind !== "variable") return [];
  const { left, right } = side;
  if (right.kind === "const" ? !Number.isInteger(right.value) : right.kind !== "variable") return [];
  return [{ variable: left.variable, test, end: apply(side.op === "add" ? "sub" : "add", end, right), moved: right }];
}

/** How much `variable = value` adds, if it is a step. */
function stepOf(variable: Variable, value: Expr): Expr | undefined {
  const isOwn = (expr: Expr): boolean => expr.kind === "variable" && expr.variable === variable;
  if (value.kind !== "binary") return undefined;
  if (value.op === "sub" && isOwn(value.left)) return applyUnary("neg", value.right);
  if (value.op !== "add") return undefined;
  return isOwn(value.left) ? value.right : isOwn(value.right) ? value.left : undefined;
}

/** `before` holds the statements ahead of the loop in its block. */
function countLoop(loop: StmtOf<"loop">, before: Block, liveness: Liveness): Block | undefined {
  const position = loop.body.findIndex((stmt) => stmt.kind !== "declare" && stmt.kind !== "assign");
  const exit = loop.body[position];
  if (exit?.kind !== "if" || exit.whenFalse.length > 0 || exit.whenTrue.length !== 1) return undefined;
  if (exit.whenTrue[0].kind !== "break" || exit.whenTrue[0].label !== loop.label) return undefined;

  // What the test computes first, as in `while (n-- > 0)`, is written in terms of the values at the loop's head.
  const lead = loop.body.slice(0, position);
  const leading = new Map<Variable, Expr>();
  for (const stmt of lead) if ("variable" in stmt) leading.set(stmt.variable, substitute(stmt.value, leading));
  const isLive = (variable: Variable): boolean => liveness.after.get(loop.label)?.has(variable) !== false;
  if ([...assignedIn(lead)].some(isLive)) return undefined;

  const conditions = conjunctsOf(substitute(not(exit.condition), leading));
  for (const [index, condition] of conditions.entries()) {
    for (const bound of boundsIn(condition)) {
      const [other, ...more] = conditions.toSpliced(index, 1);
      const others = other ? [{ ...exit, condition: not(and(other, ...more)) }] : [];
      const body = [...others, ...lead, ...loop.body.slice(position + 1)];
      const counted = countBy(bound, { ...loop, body }, before, isLive(bound.variable));
      if (counted) return counted;
    }
  }
  return undefined;
}

/** The value that the variable has at the end of the block, if an expression still gives it. */
function valueAtEnd(variable: Variable, block: Block): Expr | undefined {
  const position = block.findLastIndex(
    (stmt) => mentions(stmt, variable) || ("variable" in stmt && stmt.variable === variable),
  );
  const stmt = block[position];
  if (!stmt || !("variable" in stmt) || stmt.variable !== variable) return undefined;
  return disturbedBy(block.slice(position))(stmt.value) ? undefined : stmt.value;
}

function countBy(bound: Bound, loop: StmtOf<"loop">, before: Block, isLive: boolean): Block | undefined {
  const { variable, end } = bound;
  const { label, body, span } = loop;
  const steps = allStatements(body).filter((stmt) => stmt.kind === "assign" && stmt.variable === variable);
  const position = body.indexOf(steps[0]);
  const stepping = body[position];
  const step = steps.length === 1 && stepping?.kind === "assign" ? stepOf(variable, stepping.value) : undefined;
  const changing = new Set([
    ...assignedIn(body),
    ...body.flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : [])),
  ]);
  const isFixed = (expr: Expr): boolean => [...variablesIn(expr)].every((other) => !changing.has(other));
  if (!step || readsElements(step) || !isFixed(step) || !isFixed(end)) return undefined;

  const setup: Stmt[] = [];
  let start = valueAtEnd(variable, before);
  if (!start || !isFixed(start)) {
    const first = { name: "first", type: variable.type };
    setup.push({ kind: "declare", variable: first, value: reference(variable, span), span });
    start = reference(first, span);
  }
  const demand = (condition: Expr, reason: string): void => {
    if (!isConstant(condition, 1)) setup.push(branch(not(condition), [{ kind: "bail", reason, span }]));
  };
  const isWhole = (...numbers: Expr[]): Expr =>
    numbers.map((number) => applyUnary("isInteger", number)).reduce((a, b) => and(a, b));
  const isEndSteady = !disturbedBy(body)(end);

  let { test } = bound;
  if (test === "ne") {
    if (step.kind !== "const" || Math.abs(step.value) !== 1 || !isEndSteady) return undefined;
    test = step.value > 0 ? "lt" : "gt";
    demand(and(isWhole(start, end), apply(step.value > 0 ? "le" : "ge", start, end)), "a loop never meets its bound");
  }
  if (bound.moved) {
    if (step.kind === "const" && !Number.isInteger(step.value)) return undefined;
    // In `t + dt < end` fractions are to be expected, unless `t` is an index.
    const isIndex = (part: Expr): boolean => part.kind === "load" && variablesIn(part.index).has(variable);
    if (bound.moved.kind !== "const" && !allExpressions(body).some(isIndex)) return undefined;
    demand(isWhole(start, step, bound.moved), "a counter is not a whole number");
  }

  const counter = { name: variable.name, type: variable.type };
  const current = reference(counter, span);
  const stepped = apply("add", current, step);
  const replace = (part: Block, value: Expr): Block =>
    substituteAll(isLive ? savingAtExits(part, variable, value) : part, new Map([[variable, value]]));
  const counted = [...replace(body.slice(0, position), current), ...replace(body.slice(position + 1), stepped)];
  if (isLive) {
    // A loop that may stop early stays in order anyway, so a check for the sake of a formula would gain nothing.
    const isWorthwhile = start.kind === "const" ? Number.isInteger(start.value) : !jumpsTo(body, label);
    const last = isEndSteady && isWorthwhile ? lastValue(start, test, end, step) : undefined;
    if (last) demand(isWhole(start), "a counter is not a whole number");
    if (last) setup.push(assign(variable, last));
    else counted.push(assign(variable, stepped));
  }
  const { promised }: LoopLabel = label;
  return [...setup, { kind: "for", label, counter, start, test, end, step, body: counted, promised, span }];
}

/** Gives the variable its value before each jump that leaves the block. */
function savingAtExits(block: Block, variable: Variable, value: Expr): Block {
  const inner = new Set(allStatements(block).flatMap((stmt) => ("body" in stmt ? [stmt.label] : [])));
  return rewriteBlock(block, (stmt) =>
    stmt.kind === "break" && !inner.has(stmt.label) ? [assign(variable, value), stmt] : stmt,
  );
}

/** The first value of a whole counter that fails the test, for a constant step towards the end. */
function lastValue(start: Expr, test: Test, end: Expr, step: Expr): Expr | undefined {
  const rises = test === "lt" || test === "le";
  if (step.kind !== "const" || !Number.isInteger(step.value) || step.value === 0 || step.value > 0 !== rises)
    return undefined;
  const rounded = applyMath(test === "lt" || test === "ge" ? "ceil" : "floor", end);
  const past = apply("add", rounded, test === "le" ? 1 : test === "ge" ? -1 : 0);
  const turns = applyMath("ceil", apply("div", apply("sub", past, start), step));
  const reached = Math.abs(step.value) === 1 ? past : plus(start, apply("mul", turns, step));
  return choose(apply(test, start, end), reached, start);
}
