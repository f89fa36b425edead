/** The IR as text, for people. */

import { unreachable } from "../unreachable.ts";
import type { Kernel } from "./kernel.ts";
import { indent, Names } from "./names.ts";
import type { Access, Block, Expr, ForLoop, Stmt } from "./nodes.ts";
import type { Launch } from "./plan.ts";
import { carriedVariables } from "./reductions.ts";

export function printKernel(kernel: Kernel): string {
  const names = new Names();
  const inputs = kernel.inputs.map((input) =>
    input.kind === "scalar"
      ? `${names.of(input.variable)}: ${input.variable.type}`
      : `${names.of(input.array)}: ${input.layout} ${input.array.element}[]`,
  );
  const body = printBlock(kernel.body, names);
  const outputs = kernel.outputs.map((output) =>
    output.kind === "scalar" ? printExpr(output.value, names) : names.of(output.array),
  );
  const head = `kernel ${kernel.name}(${inputs.join(", ")}) ${kernel.precision}`;
  return [head, ...indent([...body, `return ${outputs.join(", ")}`.trim()])].join("\n");
}

export function printBlock(block: Block, names: Names = new Names()): string[] {
  return block.flatMap((stmt) => printStmt(stmt, names));
}

export function printExpr(expr: Expr, names: Names = new Names()): string {
  const call = (name: string, ...args: readonly Expr[]): string =>
    `${name}(${args.map((arg) => printExpr(arg, names)).join(", ")})`;
  switch (expr.kind) {
    case "const":
      return expr.type === "f64" ? `${expr.value}` : `${expr.value}:${expr.type}`;
    case "variable":
      return names.of(expr.variable);
    case "load":
      return printAccess(expr, names);
    case "extent":
      return `${names.of(expr.array)}.${expr.of}`;
    case "distance":
      return `distance(${names.of(expr.from)}, ${names.of(expr.to)})`;
    case "unary":
      return call(expr.op, expr.operand);
    case "binary":
      return call(expr.op, expr.left, expr.right);
    case "math":
      return call(expr.name, ...expr.args);
    case "select":
      return call("select", expr.condition, expr.whenTrue, expr.whenFalse);
    case "convert":
      return call(expr.type, expr.operand);
    default:
      return unreachable(expr);
  }
}

function printAccess({ array, row, index, outside }: Access, names: Names): string {
  const mark = { ignore: "?", bail: "!", impossible: "" }[outside];
  return `${names.of(array)}${row ? `[${printExpr(row, names)}]` : ""}${mark}[${printExpr(index, names)}]`;
}

function printStmt(stmt: Stmt, names: Names): string[] {
  const nested = (head: string, body: Block): string[] => [head, ...indent(printBlock(body, names))];
  switch (stmt.kind) {
    case "declare":
      return [`let ${names.of(stmt.variable)}: ${stmt.variable.type} = ${printExpr(stmt.value, names)}`];
    case "assign":
      return [`${names.of(stmt.variable)} = ${printExpr(stmt.value, names)}`];
    case "store":
      return [`${printAccess(stmt, names)} = ${printExpr(stmt.value, names)}`];
    case "scatter":
      return [`scatter ${printAccess(stmt, names)} ${stmt.op} ${printExpr(stmt.value, names)}`];
    case "allocate":
      return [`allocate ${names.of(stmt.array)}: ${stmt.array.element}[${printExpr(stmt.length, names)}]`];
    case "if":
      return [
        ...nested(`if ${printExpr(stmt.condition, names)}`, stmt.whenTrue),
        ...(stmt.whenFalse.length > 0 ? nested("else", stmt.whenFalse) : []),
      ];
    case "for":
      return nested(printLoopHead(stmt, names), stmt.body);
    case "loop":
    case "block":
      return nested(`${stmt.kind} ${names.of(stmt.label)}`, stmt.body);
    case "break":
      return [`break ${names.of(stmt.label)}`];
    case "bail":
      return [`bail ${JSON.stringify(stmt.reason)}`];
    case "launch":
      return nested(printLaunchHead(stmt, names), stmt.stage.body);
    default:
      return unreachable(stmt);
  }
}

function printLoopHead(loop: ForLoop, names: Names): string {
  const counter = names.of(loop.counter);
  const [start, end, step] = [loop.start, loop.end, loop.step].map((part) => printExpr(part, names));
  const reductions = loop.parallel?.reductions.map((reduction) => {
    const carried = carriedVariables(reduction).map((variable) => names.of(variable));
    return `${reduction.kind === "fold" ? reduction.op : "pick"} ${carried.join(" ")}`;
  });
  const marks = reductions ? ` parallel(${reductions.join(", ")})` : "";
  return `for ${counter} = ${start} while ${loop.test} ${end} by ${step} as ${names.of(loop.label)}${marks}`;
}

function printLaunchHead({ stage, extents, args }: Launch, names: Names): string {
  const axes = stage.axes.map((axis, at) => `${names.of(axis)} < ${printExpr(extents[at], names)}`);
  const uniforms = stage.uniforms.map(
    (uniform, at) => `${names.of(uniform)}: ${uniform.type} = ${printExpr(args[at], names)}`,
  );
  return `launch${stage.sequential ? " sequential" : ""} [${axes.join(", ")}] (${uniforms.join(", ")})`;
}
