/**
 * The kernel IR: structured statements over scalars and flat arrays. Expressions have no side effects.
 *
 * The front end types every number `f64`, and operations on `f64` mean exactly what they mean in JavaScript, bit
 * operations included. Narrowing then picks cheaper types, after which operands have the type of their operation,
 * every change of type is a `convert`, and the nodes marked "before narrowing" are gone from stages.
 */
import type { ElementType, ScalarType } from "@homp/runtime/abi/kernel";
import type { Span } from "../source/span.ts";
import type { Launch } from "./plan.ts";

export type { ElementType, ScalarType };

/** Variables, arrays and labels are compared by identity. Names are the user's text, and need not be unique. */
export interface Variable {
  readonly name: string;
  readonly type: ScalarType;
  /** A sum of which only the low 32 bits count. Every value that it is given ends in `| 0`, and every other use cuts it. */
  readonly wraps?: boolean;
  /** The name of the user's counter whose steps or chunks it numbers. */
  readonly standsFor?: string;
}

export interface ArrayVariable {
  readonly name: string;
  readonly element: ElementType;
  /** Set for an array of rows: the table of its rows' lengths. The rows lie one after another, padded to the longest. */
  readonly rowLengths?: ArrayVariable;
  /** The driver allocates it for the values of variables or flags. Narrowing may pick a cheaper element than `f64`. */
  readonly temporary?: boolean;
}

export interface Label {
  readonly name: string;
}

export type UnaryOp = "neg" | "not" | "bitNot" | "truthy" | "isNaN" | "isFinite" | "isInteger";
/** On `i32` and `u32` these wrap; `div` truncates, and the divisor of `div` and `rem` is known not to be zero. */
export type ArithmeticOp = "add" | "sub" | "mul" | "div" | "rem";
/** Counts are taken modulo 32. `shr` copies bit 31 and `ushr` shifts in zeros, whatever the type. */
export type BitOp = "bitAnd" | "bitOr" | "bitXor" | "shl" | "shr" | "ushr";
export type Comparison = "lt" | "le" | "gt" | "ge" | "eq" | "ne";
/** These evaluate their right operand only if it decides the result. */
export type LogicalOp = "and" | "or";
export type BinaryOp = ArithmeticOp | BitOp | Comparison | LogicalOp;

/** `min`, `max` and `hypot` take exactly two arguments; `**` is `pow`. */
export type MathFunction =
  | "abs"
  | "sign"
  | "min"
  | "max"
  | "floor"
  | "ceil"
  | "round"
  | "trunc"
  | "fround"
  | "imul"
  | "clz32"
  | "sqrt"
  | "cbrt"
  | "hypot"
  | "pow"
  | "exp"
  | "expm1"
  | "log"
  | "log1p"
  | "log2"
  | "log10"
  | "sin"
  | "cos"
  | "tan"
  | "asin"
  | "acos"
  | "atan"
  | "atan2"
  | "sinh"
  | "cosh"
  | "tanh"
  | "asinh"
  | "acosh"
  | "atanh";

export interface Access {
  readonly array: ArrayVariable;
  /** Before narrowing, for an array of rows. A missing row always bails. */
  readonly row?: Expr;
  /** An `i32` after narrowing. */
  readonly index: Expr;
  /**
   * What happens when the index is not a whole number within the array: `ignore` loads NaN or drops the store, and
   * `bail` is the statement of that name. After narrowing it is always `impossible`.
   */
  readonly outside: "ignore" | "bail" | "impossible";
}

export type Expr = { readonly type: ScalarType; readonly span: Span } & (
  | /** A `bool` is 0 or 1. */ { readonly kind: "const"; readonly value: number }
  | { readonly kind: "variable"; readonly variable: Variable }
  /** After narrowing its type is the element's own: `u32`, `f32` or `f64`, else `i32`. */
  | ({ readonly kind: "load" } & Access)
  /** On the host, or before narrowing. The `length` of an array of rows counts its rows. */
  | { readonly kind: "extent"; readonly array: ArrayVariable; readonly of: "length" | "shortestRow" | "longestRow" }
  /** On the host only: bytes from the start of `from` to the start of `to`, or Infinity if they share no buffer. */
  | { readonly kind: "distance"; readonly from: ArrayVariable; readonly to: ArrayVariable }
  | { readonly kind: "unary"; readonly op: UnaryOp; readonly operand: Expr }
  | { readonly kind: "binary"; readonly op: BinaryOp; readonly left: Expr; readonly right: Expr }
  | { readonly kind: "math"; readonly name: MathFunction; readonly args: readonly Expr[] }
  /** Evaluates only the chosen arm. */
  | { readonly kind: "select"; readonly condition: Expr; readonly whenTrue: Expr; readonly whenFalse: Expr }
  /**
   * A float becomes an integer as in `x | 0`; `fits` promises that it is finite and in range, so truncation will do.
   * `i32` and `u32` keep their bits, and a `bool` becomes 0 or 1.
   */
  | { readonly kind: "convert"; readonly operand: Expr; readonly fits: boolean }
);

export type FoldOp = "add" | "mul" | "min" | "max" | "bitAnd" | "bitOr" | "bitXor" | "and" | "or";

/** Variables, declared before a loop, that carry values across its iterations in a way that may be regrouped. */
export type Reduction =
  | { readonly kind: "fold"; readonly op: FoldOp; readonly accumulator: Variable }
  /**
   * Keeps `key` and `payload` of the iteration with the best key (arg-min, arg-max), or with no key, of the last that
   * set them. `position` is -1 before the loop, and the body sets it to a number that grows with the iterations.
   */
  | {
      readonly kind: "pick";
      readonly key?: { readonly variable: Variable; readonly wins: "lt" | "le" | "gt" | "ge" };
      readonly position: Variable;
      readonly payload: readonly Variable[];
    };

/** `for (counter = start; counter test end; counter += step)`. The body assigns no variable of the head. */
export interface ForLoop {
  readonly kind: "for";
  readonly label: Label;
  readonly counter: Variable;
  readonly start: Expr;
  readonly test: "lt" | "le" | "gt" | "ge";
  /** Evaluated at every test, since it may load what the body stores. */
  readonly end: Expr;
  readonly step: Expr;
  readonly body: Block;
  /** The user's `independent` promise. */
  readonly promised?: boolean;
  /** Set in stages: the iterations may run in any order or at once, but for these. No `break` leaves such a loop. */
  readonly parallel?: { readonly reductions: readonly Reduction[] };
}

export type Stmt = { readonly span: Span } & (
  | /** In scope to the end of its block. */ {
      readonly kind: "declare";
      readonly variable: Variable;
      readonly value: Expr;
    }
  | { readonly kind: "assign"; readonly variable: Variable; readonly value: Expr }
  /**
   * Converts the value as the array's class does. After narrowing the value has the type that a load would have, and
   * is within 0 to 255 for `u8c`; the other short integers keep its low bits.
   */
  | ({ readonly kind: "store"; readonly value: Expr } & Access)
  /** `array[index] = array[index] op value`, safe against other iterations that do the same. */
  | ({ readonly kind: "scatter"; readonly op: Exclude<FoldOp, LogicalOp | "mul">; readonly value: Expr } & Access)
  /** A zeroed array, in scope to the end of its block. In a stage its length is a small constant. */
  | { readonly kind: "allocate"; readonly array: ArrayVariable; readonly length: Expr }
  | { readonly kind: "if"; readonly condition: Expr; readonly whenTrue: Block; readonly whenFalse: Block }
  | ForLoop
  /** Repeats until a `break`. */
  | { readonly kind: "loop"; readonly label: Label; readonly body: Block }
  /** Runs once. `continue` and `return` are breaks out of one of these. */
  | { readonly kind: "block"; readonly label: Label; readonly body: Block }
  | { readonly kind: "break"; readonly label: Label }
  /** Undo the call and run the original: it would throw, or do what the IR can't say. Gone from narrowed stages. */
  | { readonly kind: "bail"; readonly reason: string }
  /** In a driver only. */
  | Launch
);

export type Block = readonly Stmt[];
export type ExprOf<Kind extends Expr["kind"]> = Extract<Expr, { readonly kind: Kind }>;
export type StmtOf<Kind extends Stmt["kind"]> = Extract<Stmt, { readonly kind: Kind }>;
