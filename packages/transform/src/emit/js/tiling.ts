/**
 * Prints the parts of a `TilingDefinition` that run on the host. `trace` is the stage's integer code on intervals: it
 * takes every branch that some point of a tile may take, and reports the terms of each index that it meets.
 */

import { indent, Names } from "../../ir/names.ts";
import type { Access, Block, Expr, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { isOrdering, OPPOSITES, SHORT_RANGES } from "../../ir/value-facts.ts";
import { allStatements, assignedIn, expressionsOf, operandsOf } from "../../ir/walk.ts";
import type { PackedStage } from "../../kernel/tiling/pack-stage.ts";

const UNDECIDED = "[0, 1]";

/** Code for the narrower values that variables have under a test. */
type Given = ReadonlyMap<Variable, string>;
const NOTHING_GIVEN: Given = new Map();

export function printTiling(packed: PackedStage): string[] {
  const printer = new TracePrinter(packed);
  const accesses = packed.accesses.map(({ offset: _offset, terms: _terms, ...access }) => access);
  const bounds = packed.cut && [packed.cut.start, packed.cut.end].map((bound) => printer.interval(bound));
  return [
    `accesses: ${JSON.stringify(accesses)},`,
    ...(bounds ? [`reduction: (bound, u) => [${bounds.join(", ")}],`] : []),
    "trace(bound, reach, u, axes) {",
    ...indent(printer.trace()),
    "},",
  ];
}

function isInteger({ type }: Expr | Variable): boolean {
  return type === "i32" || type === "u32" || type === "bool";
}

function guarded(condition: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [`if (${condition}) {`, ...indent(lines), "}"] : [];
}

class TracePrinter {
  private readonly names = new Names();
  /** The variables that an index or a branch around one depends on. */
  private readonly needed = new Set<Variable>();
  /** For each open block, outermost first: when it is sure to run once, given that the one around it does. */
  private readonly certainties: string[] = [];
  private readonly declaredAt = new Map<Variable, number>();

  constructor(private readonly packed: PackedStage) {}

  trace(): string[] {
    for (;;) {
      const known = this.needed.size;
      const lines = this.block(this.packed.stage.body, "true");
      if (this.needed.size === known) return lines;
    }
  }

  interval(expr: Expr, given: Given = NOTHING_GIVEN): string {
    const unknown = expr.type === "bool" ? UNDECIDED : `bound("any", "${expr.type}")`;
    if (!operandsOf(expr).every(isInteger)) return unknown;
    const bound = (name: string): string =>
      `bound("${name}", "${expr.type}", ${operandsOf(expr)
        .map((operand) => this.interval(operand, given))
        .join(", ")})`;
    switch (expr.kind) {
      case "const":
        return `[${expr.value}, ${expr.value}]`;
      case "variable":
        return given.get(expr.variable) ?? this.variable(expr.variable);
      case "select": {
        const { condition, whenTrue, whenFalse } = expr;
        const arms = [whenTrue, whenFalse].map((arm, at) => this.interval(arm, this.given(condition, at === 0)));
        return `bound("select", "${expr.type}", ${this.interval(condition)}, ${arms.join(", ")})`;
      }
      case "load":
        return expr.array.element in SHORT_RANGES ? `[${SHORT_RANGES[expr.array.element]?.join(", ")}]` : unknown;
      case "unary":
      case "binary":
        return bound(expr.op);
      case "math":
        return bound(expr.name);
      default:
        return bound(expr.kind);
    }
  }

  /** So that `if (at < 0) at += n` moves only the values that are negative. */
  private given(test: Expr, outcome: boolean): Given {
    if (test.kind !== "binary" || test.left.kind !== "variable" || !isOrdering(test.op)) return NOTHING_GIVEN;
    if (!isInteger(test.left) || !isInteger(test.right)) return NOTHING_GIVEN;
    const operands = [test.left, test.right].map((operand) => this.interval(operand)).join(", ");
    const relation = outcome ? test.op : OPPOSITES[test.op];
    return new Map([[test.left.variable, `bound("given-${relation}", "${test.left.type}", ${operands})`]]);
  }

  private variable(variable: Variable): string {
    const { axes, uniforms } = this.packed.stage;
    if (axes.includes(variable)) return `axes[${axes.indexOf(variable)}]`;
    const at = uniforms.indexOf(variable);
    if (at >= 0) return `[u[${at}], u[${at}]]`;
    this.needed.add(variable);
    return this.name(variable);
  }

  private name(variable: Variable): string {
    return `$${this.names.of(variable)}`;
  }

  /** The test that the block stands under counts for its first statement only, since that may change its variables. */
  private block(block: Block, certainty: string, given?: () => Given): string[] {
    this.certainties.push(certainty);
    const lines = block.flatMap((stmt, at) => [
      ...expressionsOf(stmt).flatMap((expr) => this.loads(expr)),
      ...this.statement(stmt, at === 0 ? given : undefined),
    ]);
    this.certainties.pop();
    return lines;
  }

  private statement(stmt: Stmt, given: (() => Given) | undefined): string[] {
    switch (stmt.kind) {
      case "declare":
        this.declaredAt.set(stmt.variable, this.certainties.length);
        return this.needed.has(stmt.variable)
          ? [`let ${this.name(stmt.variable)} = ${this.interval(stmt.value)};`]
          : [];
      case "assign":
        return this.needed.has(stmt.variable) ? [this.assignment(stmt, given?.())] : [];
      case "store":
      case "scatter":
        return this.reach(stmt);
      case "if":
        return this.branch(stmt);
      case "for":
      case "loop":
        return this.loop(stmt);
      case "block":
        return guarded("true", this.block(stmt.body, "false"));
      default:
        return [];
    }
  }

  /** Some points keep the old value, unless all of them come here. */
  private assignment({ variable, value }: StmtOf<"assign">, given: Given | undefined): string {
    const [name, interval] = [this.name(variable), this.interval(value, given)];
    const isCertain = this.certainties.slice(this.declaredAt.get(variable)).join(" && ") || "true";
    return `${name} = ${isCertain} ? ${interval} : bound("hull", "${variable.type}", ${name}, ${interval});`;
  }

  private branch(stmt: StmtOf<"if">): string[] {
    const test = `test${this.certainties.length}`;
    const lines = [
      ...guarded(
        `${test}[1]`,
        this.block(stmt.whenTrue, `${test}[0]`, () => this.given(stmt.condition, true)),
      ),
      ...guarded(`!${test}[0]`, this.block(stmt.whenFalse, `!${test}[1]`)),
    ];
    return lines.length > 0
      ? ["{", ...indent([`const ${test} = ${this.interval(stmt.condition)};`, ...lines]), "}"]
      : [];
  }

  private loop(loop: StmtOf<"for" | "loop">): string[] {
    const inner = new Set(allDeclaredIn(loop.body));
    const carried = [...assignedIn(loop.body)].filter((variable) => this.needed.has(variable) && !inner.has(variable));
    const forgotten = carried.map((variable) => `${this.name(variable)} = bound("any", "${variable.type}");`);
    const body = this.block(loop.body, "false");
    if (loop.kind === "loop" || !this.needed.has(loop.counter)) return [...forgotten, ...guarded("true", body)];
    const counter = this.name(loop.counter);
    const values = `bound("while-${loop.test}", "${loop.counter.type}", ${this.interval(loop.start)}, ${this.interval(loop.end)})`;
    return [
      ...forgotten,
      "{",
      ...indent([`const ${counter} = ${values};`, ...guarded(`${counter}[0] <= ${counter}[1]`, body)]),
      "}",
    ];
  }

  private loads(expr: Expr): string[] {
    const [first, ...rest] = operandsOf(expr).map((operand) => this.loads(operand));
    const isLogical = expr.kind === "binary" && (expr.op === "and" || expr.op === "or");
    if ((expr.kind === "select" || isLogical) && rest.flat().length > 0) {
      const test = this.interval(operandsOf(expr)[0]);
      const [whenTrue, whenFalse = []] = isLogical && expr.op === "or" ? [[], rest[0]] : rest;
      return [...first, ...guarded(`${test}[1]`, whenTrue), ...guarded(`!${test}[0]`, whenFalse)];
    }
    return [...(first ?? []), ...rest.flat(), ...(expr.kind === "load" ? this.reach(expr) : [])];
  }

  private reach({ index }: Access): string[] {
    let start = index;
    while (start.kind === "binary") start = start.left;
    const id = start.kind === "variable" ? this.packed.accessOf.get(start.variable) : undefined;
    if (id === undefined) return [];
    const { offset, terms } = this.packed.accesses[id];
    const pairs = terms.map(({ coefficient, term }) => `[${this.interval(coefficient)}, ${this.interval(term)}]`);
    return [`reach(${[id, this.interval(offset), ...pairs].join(", ")});`];
  }
}

function allDeclaredIn(block: Block): Variable[] {
  return allStatements(block).flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : []));
}
