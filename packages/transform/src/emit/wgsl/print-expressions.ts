/** Prints a narrowed expression. WGSL has no lazy `select`, so some need statements before them, which go to `setup`. */
import { isIntegerType } from "../../ir/build.ts";
import type { BinaryOp, Expr, ExprOf, MathFunction } from "../../ir/nodes.ts";
import { subexpressions } from "../../ir/walk.ts";
import { unreachable } from "../../unreachable.ts";
import { callRoutine } from "./link-routines.ts";
import { type Locator, locate } from "./memory.ts";
import { literal, reinterpret, wgslType } from "./types.ts";

const OPERATORS: Readonly<Record<Exclude<BinaryOp, "shl" | "shr" | "ushr">, string>> = {
  add: "+",
  sub: "-",
  mul: "*",
  div: "/",
  rem: "%",
  bitAnd: "&",
  bitOr: "|",
  bitXor: "^",
  lt: "<",
  le: "<=",
  gt: ">",
  ge: ">=",
  eq: "==",
  ne: "!=",
  and: "&&",
  or: "||",
};

const CHEAP_FUNCTIONS: ReadonlySet<MathFunction> = new Set(["floor", "ceil", "round", "trunc", "abs", "min", "max"]);

/** Whether it costs little and can do no harm to evaluate an arm that isn't chosen. */
function isCheap(expr: Expr): boolean {
  return subexpressions(expr).every((part) => {
    if (part.kind === "load" || part.type === "f64" || part.type === "df64") return false;
    if (part.kind === "binary") return part.op !== "div" && part.op !== "rem";
    return part.kind !== "math" || CHEAP_FUNCTIONS.has(part.name);
  });
}

function isConstant(expr: Expr): boolean {
  return subexpressions(expr).every((part) => part.kind !== "variable" && part.kind !== "load");
}

function isOne(expr: Expr): boolean {
  return expr.kind === "const" && expr.value === 1;
}

export class ExpressionPrinter {
  readonly #scope: Locator;
  readonly #setup: string[];

  constructor(scope: Locator, setup: string[]) {
    this.#scope = scope;
    this.#setup = setup;
  }

  print(expr: Expr): string {
    switch (expr.kind) {
      case "const":
        return literal(expr.value, expr.type);
      case "variable":
        return this.#scope.bindings.uniform(expr.variable) ?? this.#scope.names.of(expr.variable);
      case "load": {
        const index = this.atRunTime(expr.index);
        const element = locate(expr.array, index, this.#scope, this.#setup);
        return element?.load(expr.type) ?? `${this.#scope.names.of(expr.array, "a")}[${index}]`;
      }
      case "unary":
        return this.#unary(expr);
      case "binary":
        return this.#binary(expr);
      case "math":
        return this.#math(expr);
      case "select":
        return this.#select(expr.condition, expr.whenTrue, expr.whenFalse);
      case "convert":
        return this.#convert(expr);
      case "extent":
      case "distance":
        throw new Error(`homp has a bug: ${expr.kind} in a narrowed stage`);
      default:
        return unreachable(expr);
    }
  }

  /** WGSL evaluates constants itself, and refuses overflows, divisions by zero and bad indices even in dead code. */
  atRunTime(expr: Expr): string {
    const code = this.print(expr);
    const canFail = isIntegerType(expr.type) || expr.type === "f32";
    return canFail && isConstant(expr) ? callRoutine(`${expr.type}_value`, code) : code;
  }

  #unary({ op, operand }: ExprOf<"unary">): string {
    const { type } = operand;
    const code = this.atRunTime(operand);
    if (op === "not") return `(!${code})`;
    if (!isIntegerType(type)) return callRoutine(`${type}_${op}`, code);
    return `(${op === "neg" ? "-" : "~"}${code})`;
  }

  #binary(expr: ExprOf<"binary">): string {
    const { op, left, right } = expr;
    const { type } = left;
    if (op === "and" || op === "or") return this.#logical(op, left, right);
    if (type === "f32" && op === "div" && isOne(left)) {
      return right.kind === "math" && right.name === "sqrt"
        ? callRoutine("f32_inverse_sqrt", this.print(right.args[0]))
        : callRoutine("f32_reciprocal", this.print(right));
    }
    if (type === "f32" && (op === "add" || op === "sub" || op === "mul")) return this.#floatArithmetic(op, left, right);
    if ((type !== "bool" && !isIntegerType(type)) || (type === "i32" && op === "rem"))
      return callRoutine(`${type}_${op}`, this.print(left), this.print(right));
    if (op === "shl" || op === "shr" || op === "ushr") {
      const as = op === "shr" ? "i32" : "u32";
      const count = right.kind === "const" ? `${right.value & 31}u` : `(u32(${this.atRunTime(right)}) & 31u)`;
      const shifted = `(${reinterpret(this.atRunTime(left), type, as)} ${op === "shl" ? "<<" : ">>"} ${count})`;
      return reinterpret(shifted, as, expr.type);
    }
    const mayDivideByZero = (op === "div" || op === "rem") && !(right.kind === "const" && right.value !== 0);
    const second = mayDivideByZero || isConstant(left) ? this.atRunTime(right) : this.print(right);
    return `(${this.print(left)} ${OPERATORS[op]} ${second})`;
  }

  /** Hides from the driver the operands that would let it lose a NaN or an infinity. */
  #floatArithmetic(op: "add" | "sub" | "mul", left: Expr, right: Expr): string {
    const { unsafeFolds } = this.#scope;
    const isHidden =
      op === "mul"
        ? [left, right].map((factor) => unsafeFolds.mayBeZero(factor))
        : [false, unsafeFolds.mayCancel(op, left, right)];
    const operands = [this.print(left), isConstant(left) ? this.atRunTime(right) : this.print(right)];
    return `(${operands.map((code, at) => (isHidden[at] ? callRoutine("opaque", code) : code)).join(` ${OPERATORS[op]} `)})`;
  }

  #logical(op: "and" | "or", left: Expr, right: Expr): string {
    const first = this.print(left);
    const [setup, second] = this.#apart(right);
    if (setup === "") return `(${first} ${OPERATORS[op]} ${second})`;
    const result = this.#scope.names.fresh("holds");
    this.#setup.push(`var ${result} = ${first};
      if (${op === "and" ? "" : "!"}${result}) {
        ${setup}
        ${result} = ${second};
      }`);
    return result;
  }

  #select(condition: Expr, whenTrue: Expr, whenFalse: Expr): string {
    const test = this.print(condition);
    if (isCheap(whenTrue) && isCheap(whenFalse)) {
      return `select(${this.print(whenFalse)}, ${this.print(whenTrue)}, ${test})`;
    }
    const result = this.#scope.names.fresh("chosen");
    const [first, second] = [whenTrue, whenFalse].map((arm) => {
      const [setup, value] = this.#apart(arm);
      return `${setup}\n${result} = ${value};`;
    });
    this.#setup.push(`var ${result}: ${wgslType(whenTrue.type)};
      if (${test}) {
        ${first}
      } else {
        ${second}
      }`);
    return result;
  }

  #apart(expr: Expr): [setup: string, value: string] {
    const setup: string[] = [];
    const value = new ExpressionPrinter(this.#scope, setup).print(expr);
    return [setup.join("\n"), value];
  }

  #math({ name, args, type }: ExprOf<"math">): string {
    if (!isIntegerType(type)) return callRoutine(`${type}_${name}`, ...args.map((arg) => this.print(arg)));
    return `${name === "clz32" ? "countLeadingZeros" : name}(${args.map((arg) => this.atRunTime(arg)).join(", ")})`;
  }

  #convert({ operand, type, fits }: ExprOf<"convert">): string {
    const from = operand.type;
    const code = this.atRunTime(operand);
    if (!isIntegerType(type)) {
      return from === "bool"
        ? callRoutine(`${type}_from_i32`, `i32(${code})`)
        : callRoutine(`${type}_from_${from}`, code);
    }
    if (from === "bool" || isIntegerType(from) || (from === "f32" && fits)) return `${type}(${code})`;
    return reinterpret(callRoutine(`${from}_to_i32`, code), "i32", type);
  }
}
