/** Which values are integers whatever the arguments. NaN and the infinities count, since they index nothing. */
import type { ArrayVariable, BinaryOp, Block, Expr, MathFunction, Variable } from "../../../ir/nodes.ts";
import { isWrite } from "../../../ir/queries.ts";
import { allExpressions, allStatements, operandsOf } from "../../../ir/walk.ts";

const ROUNDING: ReadonlySet<MathFunction> = new Set(["floor", "ceil", "round", "trunc", "sign", "imul", "clz32"]);
const CLOSED_FUNCTIONS: ReadonlySet<MathFunction> = new Set(["abs", "min", "max"]);
const CLOSED_OPERATORS: ReadonlySet<BinaryOp> = new Set(["add", "sub", "mul", "rem"]);

export function holdsIntegers(array: ArrayVariable): boolean {
  return array.element !== "f32" && array.element !== "f64";
}

export function wrapsOnStore(array: ArrayVariable): boolean {
  return holdsIntegers(array) && array.element !== "u8c";
}

/** Whether the node's value is whole: always, never for sure, or when its operands are. Not for variables. */
export function wholenessOf(expr: Expr): "always" | "unknown" | "inherited" {
  if (expr.type === "bool") return "always";
  switch (expr.kind) {
    case "const":
      return Number.isInteger(expr.value) ? "always" : "unknown";
    case "load":
      return holdsIntegers(expr.array) ? "always" : "unknown";
    case "extent":
      return "always";
    case "unary":
      return expr.op === "neg" ? "inherited" : "always";
    case "binary":
      if (expr.op === "div") return "unknown";
      return CLOSED_OPERATORS.has(expr.op) ? "inherited" : "always";
    case "math":
      if (ROUNDING.has(expr.name)) return "always";
      return CLOSED_FUNCTIONS.has(expr.name) ? "inherited" : "unknown";
    case "select":
    case "convert":
      return "inherited";
    default:
      return "unknown";
  }
}

export function isWhole(expr: Expr, whole: ReadonlySet<Variable>): boolean {
  if (expr.kind === "variable") return expr.type === "bool" || whole.has(expr.variable);
  const wholeness = wholenessOf(expr);
  return wholeness === "inherited" ? operandsOf(expr).every((part) => isWhole(part, whole)) : wholeness === "always";
}

/** Every expression that gives a variable of the block its value. */
export function definitionsIn(block: Block): { variable: Variable; value: Expr }[] {
  return allStatements(block).flatMap((stmt) => {
    if (stmt.kind === "for") return [stmt.start, stmt.step].map((value) => ({ variable: stmt.counter, value }));
    return stmt.kind === "declare" || stmt.kind === "assign" ? [stmt] : [];
  });
}

/** The variables of `known`, and those that the block declares, that only ever get whole values. */
export function wholeVariables(block: Block, known: ReadonlySet<Variable>): Set<Variable> {
  const whole = new Set(known);
  for (const stmt of allStatements(block)) {
    if (stmt.kind === "declare") whole.add(stmt.variable);
    if (stmt.kind === "for") whole.add(stmt.counter);
  }
  const definitions = definitionsIn(block);
  let size: number;
  do {
    size = whole.size;
    for (const { variable, value } of definitions) if (!isWhole(value, whole)) whole.delete(variable);
  } while (whole.size < size);
  return whole;
}

export function indicesIn(block: Block): Expr[] {
  const accesses = [
    ...allStatements(block).filter(isWrite),
    ...allExpressions(block).filter((expr) => expr.kind === "load"),
  ];
  return accesses.flatMap(({ row, index }) => (row ? [row, index] : [index]));
}

/**
 * The expressions that `roots` are built from by whole-number arithmetic, through the block's variables: if these are
 * whole, so are the roots. Only what `enters` accepts is taken apart.
 */
export function sourcesOf(roots: readonly Expr[], block: Block, enters: (expr: Expr) => boolean): Expr[] {
  const definitions = new Map<Variable, Expr[]>();
  for (const { variable, value } of definitionsIn(block))
    definitions.set(variable, [...(definitions.get(variable) ?? []), value]);
  const reached = new Set(roots);
  const sources: Expr[] = [];
  for (const expr of reached) {
    const inherited = expr.kind !== "variable" && wholenessOf(expr) === "inherited" ? operandsOf(expr) : undefined;
    const parts = expr.kind === "variable" ? definitions.get(expr.variable) : inherited;
    if (!parts || !enters(expr)) sources.push(expr);
    else for (const part of parts) if (part.type !== "bool") reached.add(part);
  }
  return sources;
}
