/** Guesses from how a number is used whether it is an integer. Types say `number` either way, and the driver checks. */
import { isConstant } from "../../ir/fold.ts";
import type { Block, Expr, Variable } from "../../ir/nodes.ts";
import { isRounding } from "../../ir/value-facts.ts";
import { allStatements, expressionsOf, operandsOf } from "../../ir/walk.ts";
import { comesFromIntegers, rangeOfElement } from "./facts.ts";
import type { Uniforms } from "./hoist-uniforms.ts";

/** Ordered by how surely the number is whole. */
export const Role = {
  float: 0,
  /** A factor of what is rounded, like `gain` in `bytes[i] *= gain`. */
  scale: 1,
  /** Rounded, stored as an integer, or compared with one. */
  rounded: 2,
  integer: 3,
  /** It helps to make an index, but may be far larger than the index. */
  indexing: 4,
  /** Part of an index or of the head of a loop. */
  address: 5,
} as const;

export type Roles = ReadonlyMap<Expr | Variable, number>;

const FROM_INTEGERS: ReadonlySet<string> = new Set(["abs", "sign", "min", "max", "pow", "fround"]);
const PASS_THROUGH: ReadonlySet<string> = new Set(["neg", "add", "sub", "abs", "min", "max"]);

export function inferRoles(body: Block, uniforms: Uniforms): Roles {
  const statements = allStatements(body);
  const isFloat = findFloats(body, uniforms);
  const roles = new Map<Expr | Variable, number>();
  let changed = true;

  function give(expr: Expr, wanted: number): void {
    const role = isFloat(expr) ? Role.float : wanted;
    roles.set(expr, role);
    if (expr.kind === "variable" && role > (roles.get(expr.variable) ?? Role.float)) {
      roles.set(expr.variable, role);
      changed = true;
    }
    for (const [at, operand] of operandsOf(expr).entries()) give(operand, roleOfOperand(expr, at, role, isFloat));
    const dividend = wanted >= Role.indexing && dividendOfRatio(expr);
    if (dividend) give(dividend, Role.address);
  }

  while (changed) {
    changed = false;
    for (const stmt of statements) {
      if (stmt.kind === "for") roles.set(stmt.counter, Role.address);
      for (const expr of expressionsOf(stmt)) {
        if (stmt.kind === "declare" || stmt.kind === "assign") give(expr, roles.get(stmt.variable) ?? Role.float);
        else if (!("value" in stmt) || expr !== stmt.value) give(expr, Role.address);
        else give(expr, rangeOfElement(stmt.array.element) ? Role.rounded : Role.float);
      }
    }
  }
  return roles;
}

function roleOfOperand(expr: Expr, at: number, role: number, isFloat: (expr: Expr) => boolean): number {
  if (expr.kind === "load") return Role.address;
  if (expr.kind === "select" || expr.kind === "convert") return role;
  const op = "op" in expr ? expr.op : "name" in expr ? expr.name : undefined;
  const operands = operandsOf(expr);
  // Nothing says that `left + i * step` is whole.
  if (role === Role.rounded && (op === "add" || op === "sub") && operands.some(isScaled)) return Role.scale;
  if (op === undefined || PASS_THROUGH.has(op)) return role;
  if (expr.kind === "math" && isRounding(expr.name)) return Role.rounded;
  const other = operands[1 - at];
  const beside = role >= Role.indexing ? Role.indexing : Role.integer;
  switch (op) {
    case "mul":
      return role === Role.rounded ? Role.scale : role;
    case "div":
    case "pow":
      return Math.min(role, Role.rounded);
    case "rem":
      if (operands.some(isFloat)) return Role.float;
      return at === 1 ? Math.max(role, Role.integer) : beside;
    case "bitOr":
    case "shl":
    case "shr":
    case "ushr":
      // `x | 0` is as often a way to truncate as a way to wrap.
      return other.kind === "const" && other.value === 0 ? Role.integer : Math.max(role, Role.integer);
    case "bitAnd":
    case "bitXor":
    case "bitNot":
    case "clz32":
    case "imul":
      return op === "bitNot" ? Role.integer : beside;
    case "lt":
    case "le":
    case "gt":
    case "ge":
    case "eq":
    case "ne":
      return operands.some(isFloat) ? Role.float : Role.rounded;
    default:
      return Role.float;
  }
}

/** The `i * m` of `Math.floor((i * m) / n)`. An index is scaled like that so as to stay among integers. */
function dividendOfRatio(expr: Expr): Expr | undefined {
  const isTruncation = expr.kind === "binary" && expr.op === "bitOr" && isConstant(expr.right, 0);
  const [quotient] = isTruncation || (expr.kind === "math" && isRounding(expr.name)) ? operandsOf(expr) : [];
  const isRatio = quotient?.kind === "binary" && quotient.op === "div" && quotient.right.kind !== "const";
  return isRatio && isScaled(quotient.left) ? quotient.left : undefined;
}

function isScaled(expr: Expr): boolean {
  return expr.kind === "binary" && expr.op === "mul" && operandsOf(expr).every((operand) => operand.kind !== "const");
}

/** Returns a test for the expressions that a float goes into. */
function findFloats(body: Block, uniforms: Uniforms): (expr: Expr) => boolean {
  const floats = new Set<Variable>();
  function isFloat(expr: Expr): boolean {
    if (expr.type === "bool") return false;
    switch (expr.kind) {
      case "const":
        return !Number.isNaN(expr.value) && Math.floor(expr.value) !== expr.value;
      case "variable": {
        const facts = uniforms.get(expr.variable)?.facts;
        return facts ? !comesFromIntegers(facts) : floats.has(expr.variable);
      }
      case "load":
        return !rangeOfElement(expr.array.element) && !expr.array.temporary;
      case "binary":
        return ["add", "sub", "mul", "div", "rem"].includes(expr.op) && operandsOf(expr).some(isFloat);
      case "math":
        if (FROM_INTEGERS.has(expr.name)) return expr.args.some(isFloat);
        return !isRounding(expr.name) && expr.name !== "imul" && expr.name !== "clz32";
      default:
        return !("op" in expr && expr.op === "bitNot") && operandsOf(expr).some(isFloat);
    }
  }
  const definitions = allStatements(body).filter((stmt) => stmt.kind === "declare" || stmt.kind === "assign");
  for (let before = -1; before !== floats.size; ) {
    before = floats.size;
    for (const { variable, value } of definitions) if (isFloat(value)) floats.add(variable);
  }
  return isFloat;
}
