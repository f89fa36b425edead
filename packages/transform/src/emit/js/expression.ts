/** Prints the host's expressions, which are all `f64` or `bool`, as JavaScript. */

import { Names } from "../../ir/names.ts";
import type { BinaryOp, Expr, UnaryOp } from "../../ir/nodes.ts";
import { unreachable } from "../../unreachable.ts";

const RESERVED = `arguments await break case catch class const continue debugger default delete do else enum eval export
  extends false finally for function if implements import in instanceof interface let new null package private protected
  public return static super switch this throw true try typeof undefined var void while with yield
  Boolean Infinity Math NaN Number call from to stages`.split(/\s+/);

export function javaScriptNames(): Names {
  return new Names(RESERVED);
}

const Precedence = { conditional: 0, prefix: 11, primary: 12 } as const;

const OPERATORS: Record<BinaryOp, readonly [symbol: string, precedence: number]> = {
  or: ["||", 1],
  and: ["&&", 2],
  bitOr: ["|", 3],
  bitXor: ["^", 4],
  bitAnd: ["&", 5],
  eq: ["===", 6],
  ne: ["!==", 6],
  lt: ["<", 7],
  le: ["<=", 7],
  gt: [">", 7],
  ge: [">=", 7],
  shl: ["<<", 8],
  shr: [">>", 8],
  ushr: [">>>", 8],
  add: ["+", 9],
  sub: ["-", 9],
  mul: ["*", 10],
  div: ["/", 10],
  rem: ["%", 10],
};

const PREFIXES: Partial<Record<UnaryOp, string>> = { neg: "-", not: "!", bitNot: "~", truthy: "!!" };

/** In parentheses if it binds less tightly than `context`. Drivers know their `KernelCall` as `call`. */
export function printExpression(expr: Expr, names: Names, context: number = Precedence.conditional): string {
  const [text, precedence] = printBare(expr, names);
  return precedence < context ? `(${text})` : text;
}

function printBare(expr: Expr, names: Names): readonly [text: string, precedence: number] {
  const operand = (inner: Expr, context?: number): string => printExpression(inner, names, context);
  switch (expr.kind) {
    case "const": {
      if (expr.type === "bool") return [`${expr.value !== 0}`, Precedence.primary];
      const text = Object.is(expr.value, -0) ? "-0" : `${expr.value}`;
      return [text, text.startsWith("-") ? Precedence.prefix : Precedence.primary];
    }
    case "variable":
      return [names.of(expr.variable), Precedence.primary];
    case "load": {
      const array = names.of(expr.array);
      const rowStart = expr.row ? `${operand(expr.row, Precedence.primary)} * ${array}.longestRow + ` : "";
      const index = operand(expr.index, expr.row && Precedence.primary);
      return [`call.read(${array}, ${rowStart}${index})`, Precedence.primary];
    }
    case "extent":
      return [`${names.of(expr.array)}.${expr.of}`, Precedence.primary];
    case "distance":
      return [`call.distance(${names.of(expr.from)}, ${names.of(expr.to)})`, Precedence.primary];
    case "unary": {
      const prefix = PREFIXES[expr.op];
      if (prefix) return [prefix + operand(expr.operand, Precedence.primary), Precedence.prefix];
      return [`Number.${expr.op}(${operand(expr.operand)})`, Precedence.primary];
    }
    case "binary": {
      const [symbol, precedence] = OPERATORS[expr.op];
      return [`${operand(expr.left, precedence)} ${symbol} ${operand(expr.right, precedence + 1)}`, precedence];
    }
    case "math":
      return [`Math.${expr.name}(${expr.args.map((arg) => operand(arg)).join(", ")})`, Precedence.primary];
    case "select": {
      const condition = operand(expr.condition, Precedence.conditional + 1);
      return [`${condition} ? ${operand(expr.whenTrue)} : ${operand(expr.whenFalse)}`, Precedence.conditional];
    }
    case "convert":
      if (expr.type !== "f64") throw new Error(`homp has a bug: the host has no ${expr.type}`);
      return [`Number(${operand(expr.operand)})`, Precedence.primary];
    default:
      return unreachable(expr);
  }
}
