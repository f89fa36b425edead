/** Small questions about IR, and builders that fold constants so that drivers stay readable. */
import { binary, constant, math, reference, select } from "../../ir/build.ts";
import type { ArrayVariable, Block, Expr, ExprOf, ForLoop, Label, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import {
  allExpressions,
  allStatements,
  assignedIn,
  rewriteExpr,
  rewriteExpressions,
  subexpressions,
} from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";

export type Write = StmtOf<"store" | "scatter">;

export type For = StmtOf<"for">;

const MOST_SHORT_TRIPS = 8;
/** Inlining can double an expression at each level. */
const MOST_INLINED = 64;

export function numberVariable(name: string): Variable {
  return { name, type: "f64" };
}

export function constantOf(expr: Expr): number | undefined {
  if (expr.kind === "const") return expr.value;
  return expr.kind === "unary" && expr.op === "neg" && expr.operand.kind === "const" ? -expr.operand.value : undefined;
}

function operand(value: Expr | number, span: Span): Expr {
  return typeof value === "number" ? constant(value, span) : value;
}

export function plus(left: Expr, addend: Expr | number): Expr {
  const right = operand(addend, left.span);
  const [a, b] = [constantOf(left), constantOf(right)];
  if (a !== undefined && b !== undefined) return constant(a + b, left.span);
  if (a === 0) return right;
  if (b === 0) return left;
  return b !== undefined && b < 0 ? binary("sub", left, constant(-b, left.span)) : binary("add", left, right);
}

export function minus(left: Expr, subtrahend: Expr | number): Expr {
  const right = operand(subtrahend, left.span);
  const known = constantOf(right);
  return known === undefined ? binary("sub", left, right) : plus(left, 0 - known);
}

export function times(left: Expr, factor: Expr | number): Expr {
  const right = operand(factor, left.span);
  const [a, b] = [constantOf(left), constantOf(right)];
  if (a !== undefined && b !== undefined) return constant(a * b + 0, left.span);
  if (a === 1) return right;
  return b === 1 ? left : binary("mul", left, right);
}

export function ceilingOfQuotient(dividend: Expr, divisor: Expr | number): Expr {
  const right = operand(divisor, dividend.span);
  const [a, b] = [constantOf(dividend), constantOf(right)];
  if (a !== undefined && b !== undefined) return constant(Math.ceil(a / b) + 0, dividend.span);
  return math("ceil", b === 1 ? dividend : binary("div", dividend, right));
}

export function atLeast(value: Expr, floor: number): Expr {
  const known = constantOf(value);
  if (known !== undefined) return constant(Math.max(known, floor), value.span);
  return math("max", value, constant(floor, value.span));
}

export function anyOf(conditions: readonly Expr[]): Expr {
  return conditions.reduce((any, next) => binary("or", any, next));
}

/** The operands of a chain of one operator, left to right. */
export function chainOf(op: "and" | "or", expr: Expr): Expr[] {
  return expr.kind === "binary" && expr.op === op ? [...chainOf(op, expr.left), ...chainOf(op, expr.right)] : [expr];
}

/** `for (counter = start; counter < end; counter++)`. */
export function countUp(counter: Variable, start: Expr | number, end: Expr, body: Block): For {
  const { span } = end;
  const label = { name: counter.name };
  return {
    kind: "for",
    label,
    counter,
    start: operand(start, span),
    test: "lt",
    end,
    step: constant(1, span),
    body,
    span,
  };
}

export function directionOf(loop: ForLoop): 1 | -1 {
  return loop.test === "lt" || loop.test === "le" ? 1 : -1;
}

export function isInclusive(loop: ForLoop): boolean {
  return loop.test === "le" || loop.test === "ge";
}

/** The whole number that a whole counter may be tested against instead of the loop's end. */
export function roundedEnd(loop: ForLoop): Expr {
  return math(loop.test === "le" || loop.test === "gt" ? "floor" : "ceil", loop.end);
}

/** The number of iterations, if the head is all constants. */
export function constantTrips(loop: ForLoop): number | undefined {
  const [start, end, step] = [loop.start, loop.end, loop.step].map(constantOf);
  if (start === undefined || end === undefined || !step) return undefined;
  const steps = (end - start) / step;
  return Math.max(0, isInclusive(loop) ? Math.floor(steps) + 1 : Math.ceil(steps));
}

/** Too short to be worth threads of its own, like a loop over colour channels or a filter's taps. */
export function isShort(loop: Stmt): boolean {
  return loop.kind === "for" && (constantTrips(loop) ?? Infinity) <= MOST_SHORT_TRIPS;
}

export function hasLongLoop(block: Block): boolean {
  return allStatements(block).some((stmt) => isLoop(stmt) && !isShort(stmt));
}

export function extentOf(array: ArrayVariable, of: ExprOf<"extent">["of"], span: Span): Expr {
  return { kind: "extent", array, of, type: "f64", span };
}

/** Counts the padding of an array of rows too. */
export function flatLengthOf(array: ArrayVariable, span: Span): Expr {
  return times(extentOf(array, "length", span), array.rowLengths ? extentOf(array, "longestRow", span) : 1);
}

/** For an index that is known to be within the array, or whose miss changes nothing. */
export function loadFrom(array: ArrayVariable, index: Expr): ExprOf<"load"> {
  return { kind: "load", array, index, outside: "ignore", type: "f64", span: index.span };
}

export function storeTo(array: ArrayVariable, index: Expr, value: Expr): Stmt {
  return { kind: "store", array, index, value, outside: "ignore", span: value.span };
}

export function isReferenceTo(expr: Expr, variable: Variable): boolean {
  return expr.kind === "variable" && expr.variable === variable;
}

export function mentions(expr: Expr, variables: { has(variable: Variable): boolean }): boolean {
  return subexpressions(expr).some((part) => part.kind === "variable" && variables.has(part.variable));
}

export function loadsIn(expr: Expr): ExprOf<"load">[] {
  return subexpressions(expr).filter((part) => part.kind === "load");
}

export function mayBail(expr: Expr): boolean {
  return loadsIn(expr).some((load) => load.outside === "bail" || load.row);
}

/** `if (condition) bail`. */
export function isGuard(stmt: Stmt): boolean {
  return stmt.kind === "if" && stmt.whenFalse.length === 0 && stmt.whenTrue[0]?.kind === "bail";
}

export function isWrite(stmt: Stmt): stmt is Write {
  return stmt.kind === "store" || stmt.kind === "scatter";
}

export function isLoop(stmt: Stmt): boolean {
  return stmt.kind === "for" || stmt.kind === "loop";
}

export function arraysWritten(block: Block): Set<ArrayVariable> {
  return new Set(allStatements(block).flatMap((stmt) => (isWrite(stmt) ? [stmt.array] : [])));
}

export function arraysRead(block: Block): Set<ArrayVariable> {
  return new Set(allExpressions(block).flatMap((expr) => (expr.kind === "load" ? [expr.array] : [])));
}

export function arraysTouched(block: Block): Set<ArrayVariable> {
  return new Set([...arraysRead(block), ...arraysWritten(block)]);
}

export function arraysAllocated(block: Block): Set<ArrayVariable> {
  return new Set(allStatements(block).flatMap((stmt) => (stmt.kind === "allocate" ? [stmt.array] : [])));
}

export function variablesRead(block: Block): Set<Variable> {
  return new Set(allExpressions(block).flatMap((expr) => (expr.kind === "variable" ? [expr.variable] : [])));
}

export function variablesDeclared(block: Block): Set<Variable> {
  return new Set(
    allStatements(block).flatMap((stmt) => {
      if (stmt.kind === "for") return [stmt.counter];
      return stmt.kind === "declare" ? [stmt.variable] : [];
    }),
  );
}

/** The variables that the block assigns but doesn't declare. */
export function outerAssigned(block: Block): Set<Variable> {
  const declared = variablesDeclared(block);
  return new Set(
    allStatements(block).flatMap((stmt) =>
      stmt.kind === "assign" && !declared.has(stmt.variable) ? [stmt.variable] : [],
    ),
  );
}

/** The `break`s that leave the block. */
export function exitsOf(block: Block): StmtOf<"break">[] {
  const statements = allStatements(block);
  const inner = new Set<Label>(statements.flatMap((stmt) => ("body" in stmt ? [stmt.label] : [])));
  return statements.filter((stmt): stmt is StmtOf<"break"> => stmt.kind === "break" && !inner.has(stmt.label));
}

function replacing(variable: Variable, value: Expr): (expr: Expr) => Expr {
  return (expr) => (isReferenceTo(expr, variable) ? value : expr);
}

export function substitute(expr: Expr, variable: Variable, value: Expr): Expr {
  return rewriteExpr(expr, replacing(variable, value));
}

export function substituteIn(block: Block, variable: Variable, value: Expr): Block {
  return rewriteExpressions(block, replacing(variable, value));
}

/** An array of numbers that stands for a variable, or for its value in each iteration or chunk. */
export function temporaryFor(variable: Variable): ArrayVariable {
  return { name: `${variable.name}s`, element: "f64", temporary: true };
}

export function allocate(array: ArrayVariable, length: Expr): Stmt {
  return { kind: "allocate", array, length, span: length.span };
}

export function save(variable: Variable, array: ArrayVariable, index: Expr): Stmt {
  const { span } = index;
  const value = reference(variable, span);
  return storeTo(array, index, variable.type === "bool" ? select(value, constant(1, span), constant(0, span)) : value);
}

export function restored(variable: Variable, array: ArrayVariable, index: Expr): Expr {
  const value = loadFrom(array, index);
  return variable.type === "bool" ? binary("ne", value, constant(0, index.span)) : value;
}

const identities = new WeakMap<object, number>();
let identityCount = 0;

/** A number that tells apart variables or arrays of one name. It never reaches generated code. */
export function identityOf(thing: Variable | ArrayVariable): number {
  const known = identities.get(thing);
  if (known !== undefined) return known;
  identities.set(thing, ++identityCount);
  return identityCount;
}

/** Names the node's operation, without its operands. */
export function operationKey(expr: Expr): string {
  switch (expr.kind) {
    case "const":
      return Object.is(expr.value, -0) ? "-0" : String(expr.value);
    case "variable":
      return `v${identityOf(expr.variable)}`;
    case "load":
      return `load${identityOf(expr.array)}`;
    case "extent":
      return `${expr.of}${identityOf(expr.array)}`;
    case "distance":
      return `distance${identityOf(expr.from)}:${identityOf(expr.to)}`;
    case "unary":
    case "binary":
      return expr.op;
    case "math":
      return expr.name;
    default:
      return expr.kind;
  }
}

/** Equal for expressions that are written alike. */
export function expressionKey(expr: Expr): string {
  return subexpressions(expr).map(operationKey).join(" ");
}

export function uniqueBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[] {
  const firsts = new Map<unknown, Item>();
  for (const item of items) {
    const key = keyOf(item);
    if (!firsts.has(key)) firsts.set(key, item);
  }
  return [...firsts.values()];
}

/** Drops each condition that another implies because it lists the same alternatives or fewer. */
export function simplifyConditions(conditions: readonly Expr[]): Expr[] {
  const distinct = uniqueBy(conditions, expressionKey);
  const alternatives = distinct.map((condition) => chainOf("or", condition).map(expressionKey));
  return distinct.filter((_, own) =>
    alternatives.every(
      (other) => other.length >= alternatives[own].length || other.some((key) => !alternatives[own].includes(key)),
    ),
  );
}

/** The expression with the block's constants replaced by their values, but for those computed from what changes. */
export function inlineConstants(expr: Expr, block: Block): Expr {
  const [assigned, written] = [assignedIn(block), arraysWritten(block)];
  const values = new Map<Variable, Expr>();
  for (const stmt of allStatements(block)) {
    if (stmt.kind !== "declare" || assigned.has(stmt.variable) || mentions(stmt.value, assigned)) continue;
    if (loadsIn(stmt.value).every((load) => !written.has(load.array))) values.set(stmt.variable, stmt.value);
  }
  let budget = MOST_INLINED;
  const inline = (part: Expr): Expr => {
    const value = part.kind === "variable" && values.get(part.variable);
    return value && budget-- > 0 ? rewriteExpr(value, inline) : part;
  };
  return rewriteExpr(expr, inline);
}

/** The expression as it may be evaluated where the code that kept its loads in bounds doesn't apply. */
export function speculated(expr: Expr): Expr {
  return rewriteExpr(expr, (part) =>
    part.kind === "load" && part.outside === "impossible" ? { ...part, outside: "ignore" } : part,
  );
}

export function growUntilStable<Item>(items: Set<Item>, more: () => Iterable<Item>): Set<Item> {
  let size: number;
  do {
    size = items.size;
    for (const item of more()) items.add(item);
  } while (items.size > size);
  return items;
}

/** The expression as one that bails, rather than give NaN, when it loads from outside an array. */
export function strict(expr: Expr): Expr {
  return rewriteExpr(expr, (part) =>
    part.kind === "load" && part.outside === "ignore" ? { ...part, outside: "bail" } : part,
  );
}
