/** Prints a narrowed plan's driver as the `run` and `work` functions of a `KernelVariant`. */
import { binary, convert } from "../../ir/build.ts";
import type { Kernel } from "../../ir/kernel.ts";
import { indent, type Names } from "../../ir/names.ts";
import type { ArrayVariable, Block, Expr, Stmt } from "../../ir/nodes.ts";
import type { Box, Footprint, Launch, Plan, Stage } from "../../ir/plan.ts";
import { expressionsOf, subexpressions } from "../../ir/walk.ts";
import { unreachable } from "../../unreachable.ts";
import { javaScriptNames, printExpression } from "./expression.ts";

/** `stageReference` gives the expression by which a launch names its stage. */
export function printDriver(plan: Plan, stageReference: (stage: Stage) => string): string[] {
  const { driver } = plan;
  const printer = new DriverPrinter(javaScriptNames(), stageReference);
  const parameters = printer.parameters(driver);
  return [
    `work: (${parameters.join(", ")}) => ${printer.expression(plan.work)},`,
    `run(${["call", ...parameters].join(", ")}) {`,
    ...indent(printer.body(driver)),
    "},",
  ];
}

class DriverPrinter {
  /** The arrays to free on leaving each open block, innermost last. The outermost block's last to the call's end. */
  private readonly open: { label: object | undefined; allocated: ArrayVariable[] }[] = [];

  constructor(
    private readonly names: Names,
    private readonly stageReference: (stage: Stage) => string,
  ) {}

  parameters(driver: Kernel): string[] {
    return driver.inputs.map((input) => this.names.of(input.kind === "scalar" ? input.variable : input.array));
  }

  expression(expr: Expr): string {
    return printExpression(expr, this.names);
  }

  body(driver: Kernel): string[] {
    const tables = driver.inputs.flatMap((input) =>
      input.kind === "array" && input.array.rowLengths
        ? [`const ${this.names.of(input.array.rowLengths)} = ${this.names.of(input.array)}.rowLengths;`]
        : [],
    );
    const statements = driver.body.flatMap((stmt) => this.statement(stmt));
    const outputs = driver.outputs.map((output) =>
      output.kind === "scalar" ? this.expression(output.value) : this.names.of(output.array),
    );
    return [...tables, ...statements, `return [${outputs.join(", ")}];`];
  }

  private block(block: Block, label?: object): string[] {
    const scope = { label, allocated: [] };
    this.open.push(scope);
    const lines = block.flatMap((stmt) => this.statement(stmt));
    this.open.pop();
    return indent([...lines, ...this.frees(scope.allocated)]);
  }

  private frees(arrays: readonly ArrayVariable[]): string[] {
    return arrays.map((array) => `call.free(${this.names.of(array)});`);
  }

  private statement(stmt: Stmt): string[] {
    const unresolved = expressionsOf(stmt)
      .flatMap((expr) => subexpressions(expr))
      .find((expr) => expr.kind === "load" && expr.outside !== "impossible" && (expr.outside === "bail" || expr.row));
    if (unresolved) throw new Error("homp has a bug: a driver's load may bail, or miss its row");

    switch (stmt.kind) {
      case "declare":
        return [`let ${this.names.of(stmt.variable)} = ${this.expression(stmt.value)};`];
      case "assign":
        return [`${this.names.of(stmt.variable)} = ${this.expression(stmt.value)};`];
      case "allocate":
        this.open.at(-1)?.allocated.push(stmt.array);
        return [
          `const ${this.names.of(stmt.array)} = call.allocate("${stmt.array.element}", ${this.expression(stmt.length)});`,
        ];
      case "if":
        return [
          `if (${this.expression(stmt.condition)}) {`,
          ...this.block(stmt.whenTrue),
          ...(stmt.whenFalse.length > 0 ? ["} else {", ...this.block(stmt.whenFalse)] : []),
          "}",
        ];
      case "for": {
        const counter = this.names.of(stmt.counter);
        const current: Expr = { kind: "variable", variable: stmt.counter, type: "f64", span: stmt.span };
        const test = this.expression(binary(stmt.test, current, stmt.end));
        const head = `let ${counter} = ${this.expression(stmt.start)}; ${test}; ${counter} += ${this.expression(stmt.step)}`;
        return [`${this.names.of(stmt.label)}: for (${head}) {`, ...this.block(stmt.body, stmt.label), "}"];
      }
      case "loop":
        return [`${this.names.of(stmt.label)}: for (;;) {`, ...this.block(stmt.body, stmt.label), "}"];
      case "block":
        return [`${this.names.of(stmt.label)}: {`, ...this.block(stmt.body, stmt.label), "}"];
      case "break": {
        const left = this.open.slice(this.open.findLastIndex((scope) => scope.label === stmt.label));
        return [...this.frees(left.flatMap((scope) => scope.allocated)), `break ${this.names.of(stmt.label)};`];
      }
      case "bail":
        return [`return ${JSON.stringify(stmt.reason)};`];
      case "launch":
        return this.launch(stmt);
      case "store":
      case "scatter":
        throw new Error("homp has a bug: a driver stores to an array");
      default:
        return unreachable(stmt);
    }
  }

  private launch(launch: Launch): string[] {
    const list = (items: readonly Expr[]): string => `[${items.map((item) => this.expression(item)).join(", ")}]`;
    const args = [
      this.stageReference(launch.stage),
      `[${launch.stage.arrays.map((array) => this.names.of(array)).join(", ")}]`,
      list(launch.args.map((arg) => convert(arg, "f64"))),
      list(launch.extents),
      this.expression(launch.workPerPoint),
    ];
    return [`call.launch(${args.join(", ")}, (from, to) => {`, ...indent(this.footprint(launch.footprint)), "});"];
  }

  private footprint({ axes, regions }: Footprint): string[] {
    const bounds = axes.map(
      ({ from, to }, at) => `const ${this.names.of(from)} = from[${at}], ${this.names.of(to)} = to[${at}];`,
    );
    const box = ({ start, dimensions }: Box): string => {
      const numbers = [start, ...dimensions.flatMap(({ count, stride }) => [count, stride])];
      return `[${numbers.map((number) => this.expression(number)).join(", ")}]`;
    };
    const rows = regions.map(({ mayRead, mayWrite, mustWrite }) => {
      const sets = [mayRead, mayWrite, mustWrite].map((boxes) => `[${boxes.map(box).join(", ")}]`);
      return `[${sets.join(", ")}],`;
    });
    return [...bounds, "return [", ...indent(rows), "];"];
  }
}
