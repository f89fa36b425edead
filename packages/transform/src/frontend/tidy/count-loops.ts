/**
 * Turns each `loop` that tests a variable first and steps it once into a `for`, whatever syntax it came from.
 * The `for` gets a counter of its own; the old variable is given its last value only if something reads that.
 */

import { assign, branch, reference } from "../../ir/build.ts";
import { and, apply, applyMath, applyUnary, choose, isConstant, not, plus, readsElements } from "../../ir/fold.ts";
import type { Block, Expr, ExprOf, ForLoop, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { chainOf, exitsOf, isReferenceTo } from "../../ir/queries.ts";
import { OPPOSITES } from "../../ir/value-facts.ts";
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
  /** It stands for another test, which is the same if the counter is a small integer, and the end steady and not NaN. */
  readonly restated?: boolean;
}

export function countLoops(program: Program): Program {
  const liveness = removeDeadCode(program);
  const countAll = (block: Block): Block => {
    const done: Stmt[] = [];
    for (const original of block) {
      const stmt = mapBlocks(original, countAll);
      done.push(
        ...((stmt.kind === "loop" && (countLoop(stmt, done, liveness) ?? countDoLoop(stmt, done, liveness))) || [stmt]),
      );
    }
    return done;
  };
  return { ...program, body: countAll(liveness.body) };
}

function boundsIn(condition: Expr): Bound[] {
  if (condition.kind === "unary" && condition.op === "truthy") return boundsIn(apply("ne", condition.operand, 0));
  if (condition.kind === "unary" && condition.op === "not") {
    return boundsIn(condition.operand).flatMap((bound) =>
      bound.test === "ne" ? [] : { ...bound, test: OPPOSITES[bound.test], restated: true },
    );
  }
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
  const isOwn = (expr: Expr): boolean => isReferenceTo(expr, variable);
  if (value.kind !== "binary") return undefined;
  if (value.op === "sub" && isOwn(value.left)) return applyUnary("neg", value.right);
  if (value.op !== "add") return undefined;
  return isOwn(value.left) ? value.right : isOwn(value.right) ? value.left : undefined;
}

function stepIn(body: Block, variable: Variable): { position: number; step: Expr | undefined } {
  const steps = allStatements(body).filter((stmt) => stmt.kind === "assign" && stmt.variable === variable);
  const position = body.indexOf(steps[0]);
  const stepping = body[position];
  const isOnlyStep = steps.length === 1 && stepping?.kind === "assign";
  return { position, step: isOnlyStep ? stepOf(variable, stepping.value) : undefined };
}

function isExit(stmt: Stmt | undefined, { label }: StmtOf<"loop">): stmt is StmtOf<"if"> {
  if (stmt?.kind !== "if" || stmt.whenFalse.length > 0 || stmt.whenTrue.length !== 1) return false;
  return stmt.whenTrue[0].kind === "break" && stmt.whenTrue[0].label === label;
}

function rises(test: Bound["test"]): boolean {
  return test === "lt" || test === "le";
}

function isSmallInteger(expr: Expr): expr is ExprOf<"const"> {
  return expr.kind === "const" && expr.value === (expr.value | 0);
}

/** `i < a && i < b` is `i < min(a, b)`. */
function jointBound(conditions: readonly Expr[]): Bound | undefined {
  const [first, ...others] = conditions.map((condition) => boundsIn(condition).at(0));
  const isAlike = (bound: Bound | undefined): bound is Bound =>
    bound?.variable === first?.variable && bound?.test === first?.test && !bound?.moved && !bound?.restated;
  if (!first || first.test === "ne" || others.length === 0 || !isAlike(first) || !others.every(isAlike))
    return undefined;
  if (others.some(({ end }) => readsElements(end))) return undefined;
  const nearest = rises(first.test) ? "min" : "max";
  return { ...first, end: others.reduce((end, other) => applyMath(nearest, end, other.end), first.end) };
}

/** In `for (; i < j; i++, j--)` the sum of the two never changes, so they meet at its half. */
function meetingBound(bound: Bound, body: Block, before: Block): { setup: Block; bound: Bound } | undefined {
  const { variable, end } = bound;
  if (end.kind !== "variable" || bound.test === "ne" || bound.restated) return undefined;
  const [own, other] = [variable, end.variable].map((one) => stepIn(body, one).step);
  if (!own || !other || !isSmallInteger(own) || !isConstant(other, -own.value)) return undefined;
  const { span } = end;
  const [start, last] = [variable, end.variable].map((one) => valueAtEnd(one, before) ?? reference(one, span));
  const middle = { name: "middle", type: variable.type };
  const setup: Block = [
    ...demanding(and(applyUnary("isInteger", start), applyUnary("isInteger", last)), "a counter is not a whole number"),
    { kind: "declare", variable: middle, value: apply("div", apply("add", start, last), 2), span },
  ];
  return { setup, bound: { ...bound, end: reference(middle, span) } };
}

function demanding(condition: Expr, reason: string): Stmt[] {
  return isConstant(condition, 1) ? [] : [branch(not(condition), [{ kind: "bail", reason, span: condition.span }])];
}

/** `++i` in a test is `const next = i + 1; i = next`, in which the step doesn't show. */
function assigningDirectly(stmt: Stmt, position: number, block: Block): Stmt {
  const copy = block[position - 1];
  if (stmt.kind !== "assign" || stmt.value.kind !== "variable" || copy?.kind !== "declare") return stmt;
  return stmt.value.variable === copy.variable ? { ...stmt, value: copy.value } : stmt;
}

/** A closing test of `++i` reads a copy of the new value. Afterwards it reads `i`. */
function steppingDirectly(body: Block): Block {
  const [copy, stepping, test] = body.slice(-3);
  if (copy?.kind !== "declare" || stepping?.kind !== "assign" || !test || assignedIn([test]).size > 0) return body;
  const { variable, value, span } = stepping;
  if (value.kind !== "variable" || value.variable !== copy.variable) return body;
  const direct = substituteAll([test], new Map([[copy.variable, reference(variable, span)]]));
  return [...body.slice(0, -3), { ...stepping, value: copy.value }, ...direct];
}

/** `do { ...; i++ } while (i < n)` counts to `n`, or past its first value if that is farther. */
function countDoLoop(loop: StmtOf<"loop">, before: Block, liveness: Liveness): Block | undefined {
  const statements = steppingDirectly(loop.body);
  const [exit, body] = [statements.at(-1), statements.slice(0, -1)];
  const [bound] = isExit(exit, loop) ? boundsIn(not(exit.condition)) : [];
  if (!bound || bound.test === "ne") return undefined;
  const { variable, test } = bound;
  const [{ step }, start] = [stepIn(body, variable), valueAtEnd(variable, before)];
  if (!start || step?.kind !== "const" || Math.sign(step.value) !== (rises(test) ? 1 : -1)) return undefined;
  const past = apply("add", start, test === "lt" ? 1 : test === "gt" ? -1 : 0);
  const end = applyMath(rises(test) ? "max" : "min", bound.end, past);
  return countBy({ ...bound, end, restated: true }, { ...loop, body }, before, outlives(variable, loop, liveness));
}

/** `before` holds the statements ahead of the loop in its block. */
function countLoop(loop: StmtOf<"loop">, before: Block, liveness: Liveness): Block | undefined {
  const position = loop.body.findIndex((stmt) => stmt.kind !== "declare" && stmt.kind !== "assign");
  const exit = loop.body[position];
  if (!isExit(exit, loop)) return undefined;

  // What the test computes first, as in `while (n-- > 0)`, is written in terms of the values at the loop's head.
  const lead = loop.body.slice(0, position).map(assigningDirectly);
  const leading = new Map<Variable, Expr>();
  for (const stmt of lead) if ("variable" in stmt) leading.set(stmt.variable, substitute(stmt.value, leading));
  const isLive = (variable: Variable): boolean => outlives(variable, loop, liveness);
  if ([...assignedIn(lead)].some(isLive)) return undefined;

  const conditions = chainOf("and", substitute(not(exit.condition), leading));
  const rest = [...lead, ...loop.body.slice(position + 1)];
  const count = (bound: Bound, body: Block): Block | undefined =>
    countBy(bound, { ...loop, body }, before, isLive(bound.variable));
  const joint = jointBound(conditions);
  const jointly = joint && count(joint, rest);
  if (jointly) return jointly;
  for (const [index, condition] of conditions.entries()) {
    for (const bound of boundsIn(condition)) {
      const [other, ...more] = conditions.toSpliced(index, 1);
      const others = other ? [{ ...exit, condition: not(and(other, ...more)) }] : [];
      const meeting = meetingBound(bound, rest, before);
      const counted = count(meeting?.bound ?? bound, [...others, ...rest]);
      if (counted) return [...(meeting?.setup ?? []), ...counted];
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
  const { position, step } = stepIn(body, variable);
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
  const demand = (condition: Expr, reason: string): void => void setup.push(...demanding(condition, reason));
  const isWhole = (...numbers: Expr[]): Expr =>
    numbers.map((number) => applyUnary("isInteger", number)).reduce((a, b) => and(a, b));
  const isEndSteady = !disturbedBy(body)(end);

  let { test } = bound;
  if (test === "ne") {
    if (!isSmallInteger(step) || step.value === 0 || !isEndSteady) return undefined;
    test = step.value > 0 ? "lt" : "gt";
    const turns = Math.abs(step.value) === 1 ? [] : [apply("div", apply("sub", end, start), step)];
    const meets = and(isWhole(start, end, ...turns), apply(step.value > 0 ? "le" : "ge", start, end));
    demand(meets, "a loop never meets its bound");
  }
  if (bound.restated) {
    if (!isSmallInteger(start) || !isSmallInteger(step) || !isEndSteady || readsElements(end)) return undefined;
    demand(not(applyUnary("isNaN", end)), "a loop's bound is NaN");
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

/** Whether the variable may be read after the loop, or wherever a jump out of it lands. */
function outlives(variable: Variable, { label, body }: StmtOf<"loop">, { after }: Liveness): boolean {
  return [{ label }, ...exitsOf(body)].some((exit) => after.get(exit.label)?.has(variable) !== false);
}

/** Gives the variable its value before each jump that leaves the block. */
function savingAtExits(block: Block, variable: Variable, value: Expr): Block {
  const exits = new Set(exitsOf(block).map(({ label }) => label));
  return rewriteBlock(block, (stmt) =>
    stmt.kind === "break" && exits.has(stmt.label) ? [assign(variable, value), stmt] : stmt,
  );
}

/** The first value of a whole counter that fails the test, for a constant step towards the end. */
function lastValue(start: Expr, test: Test, end: Expr, step: Expr): Expr | undefined {
  if (step.kind !== "const" || !Number.isInteger(step.value) || step.value === 0 || step.value > 0 !== rises(test))
    return undefined;
  const rounded = applyMath(test === "lt" || test === "ge" ? "ceil" : "floor", end);
  const past = apply("add", rounded, test === "le" ? 1 : test === "ge" ? -1 : 0);
  const turns = applyMath("ceil", apply("div", apply("sub", past, start), step));
  const reached = Math.abs(step.value) === 1 ? past : plus(start, apply("mul", turns, step));
  return choose(apply(test, start, end), reached, start);
}
