/** Prints the operations of an expression whose values are all `f64` or `bool` as JavaScript, with few parentheses. */
import type { BinaryOp, Expr, UnaryOp } from "./nodes.ts";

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

/** What drivers and messages each spell in their own way. */
export type Leaf = Exclude<Expr, { readonly kind: "unary" | "binary" | "math" | "select" }>;

/** `printLeaf` must give something that needs no parentheses, unless it starts with a minus sign. */
export function printJavaScript(expr: Expr, printLeaf: (leaf: Leaf) => string): string {
  const print = (inner: Expr, context: number = Precedence.conditional): string => {
    const [text, precedence] = printBare(inner);
    return precedence < context ? `(${text})` : text;
  };
  const printBare = (inner: Expr): readonly [text: string, precedence: number] => {
    switch (inner.kind) {
      case "unary": {
        const prefix = PREFIXES[inner.op];
        if (prefix) return [prefix + print(inner.operand, Precedence.primary), Precedence.prefix];
        return [`Number.${inner.op}(${print(inner.operand)})`, Precedence.primary];
      }
      case "binary": {
        const [symbol, precedence] = OPERATORS[inner.op];
        return [`${print(inner.left, precedence)} ${symbol} ${print(inner.right, precedence + 1)}`, precedence];
      }
      case "math":
        return [`Math.${inner.name}(${inner.args.map((arg) => print(arg)).join(", ")})`, Precedence.primary];
      case "select": {
        const condition = print(inner.condition, Precedence.conditional + 1);
        return [`${condition} ? ${print(inner.whenTrue)} : ${print(inner.whenFalse)}`, Precedence.conditional];
      }
      default: {
        const text = printLeaf(inner);
        return [text, text.startsWith("-") ? Precedence.prefix : Precedence.primary];
      }
    }
  };
  return print(expr);
}
