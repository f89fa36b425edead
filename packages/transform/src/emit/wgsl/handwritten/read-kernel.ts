/** Reads the two things that homp must understand of a hand-written kernel: its parameters and its size. */
import { ts } from "ts-morph";
import { binary, constant, math } from "../../../ir/build.ts";
import type { BinaryOp, Expr } from "../../../ir/nodes.ts";
import type { Span } from "../../../source/span.ts";

/** The kernel doesn't follow the convention. The message is the cause. */
export class KernelMistake extends Error {
  constructor(
    cause: string,
    readonly fix: string,
  ) {
    super(cause);
  }
}

export interface KernelParameter {
  readonly name: string;
  readonly type: "i32" | "u32" | "f32" | "bool";
}

const OPERATORS: ReadonlyMap<ts.SyntaxKind, BinaryOp> = new Map([
  [ts.SyntaxKind.PlusToken, "add"],
  [ts.SyntaxKind.MinusToken, "sub"],
  [ts.SyntaxKind.AsteriskToken, "mul"],
  [ts.SyntaxKind.SlashToken, "div"],
]);
const FUNCTION_ARITIES = { ceil: 1, floor: 1, min: 2, max: 2 } as const;

export function withoutComments(source: string): string {
  return source.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, " ");
}

export function readParameters(source: string): KernelParameter[] {
  const list = /\bfn\s+kernel\s*\(([^)]*)\)/.exec(withoutComments(source))?.[1];
  if (list === undefined) {
    throw new KernelMistake("it has no function `kernel`", "write `fn kernel(workgroup: i32, thread: i32) { ... }`");
  }
  const parameters = list.split(",").filter((parameter) => parameter.trim() !== "");
  return parameters.map((parameter) => {
    const [name, type] = parameter.split(":").map((part) => part.trim());
    if (type === "i32" || type === "u32" || type === "f32" || type === "bool") return { name, type };
    throw new KernelMistake(
      `\`${parameter.trim()}\` is not a scalar parameter`,
      "give it the type i32, u32, f32 or bool",
    );
  });
}

export function readThreads(source: string): number {
  const threads = Number(/^\s*\/\/\s*threads:(.*)/m.exec(source)?.[1]);
  if (Number.isInteger(threads) && threads >= 1 && threads <= 256) return threads;
  throw new KernelMistake("it doesn't give a workgroup's size, from 1 to 256", "add a line such as `// threads: 64`");
}

/** `lookUp` gives the host's value of a name. */
export function readWorkgroups(source: string, lookUp: (name: string) => Expr, span: Span): Expr {
  const example = "`// workgroups: ceil(n / 64)`";
  const text = /^\s*\/\/\s*workgroups:(.*)/m.exec(source)?.[1].trim();
  if (!text) throw new KernelMistake("it doesn't say how many workgroups to run", `add a line such as ${example}`);
  const unreadable = new KernelMistake(
    `\`${text}\` is not a number of workgroups that homp can work out`,
    `use numbers, the kernel's inputs, + - * /, ceil, floor, min and max, as in ${example}`,
  );
  const read = (node: ts.Node): Expr => {
    if (ts.isNumericLiteral(node)) return constant(Number(node.text), span);
    if (ts.isIdentifier(node) && node.text !== "") return lookUp(node.text);
    if (ts.isExpressionStatement(node) || ts.isParenthesizedExpression(node)) return read(node.expression);
    if (ts.isBinaryExpression(node)) {
      const op = OPERATORS.get(node.operatorToken.kind);
      if (op) return binary(op, read(node.left), read(node.right));
    }
    if (ts.isCallExpression(node) && ts.isIdentifier(node.expression)) {
      const name = node.expression.text as keyof typeof FUNCTION_ARITIES;
      const [first, ...rest] = node.arguments.map(read);
      if (node.arguments.length === FUNCTION_ARITIES[name]) return math(name, first, ...rest);
    }
    throw unreadable;
  };
  const { statements } = ts.createSourceFile("workgroups.ts", text, ts.ScriptTarget.Latest);
  if (statements.length !== 1) throw unreadable;
  return read(statements[0]);
}
