/** Prints narrowed statements as one thread runs them. Schedules in which threads cooperate override parts of it. */

import { assign, binary, constant, reference, typeOfElement } from "../../ir/build.ts";
import { copyBlock } from "../../ir/copy.ts";
import type { Block, Expr, FoldOp, ForLoop, Label, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { applyFold } from "../../ir/reductions.ts";
import { assignedIn } from "../../ir/walk.ts";
import { unreachable } from "../../unreachable.ts";
import { comparedTerm, type Rank, rankedFolds, rankOf, valueOfRank } from "./extremes.ts";
import { isLight, UNROLLED } from "./light-code.ts";
import { callRoutine, UnsupportedOnGpu } from "./link-routines.ts";
import { type Locator, locate, wrapShort } from "./memory.ts";
import { ExpressionPrinter } from "./print-expressions.ts";
import { addedTerm, isLongSum, isShortLoop, PLAIN_TERMS, regroupedSums } from "./sums.ts";
import { repeat } from "./text.ts";
import { wgslType } from "./types.ts";

/** A loop or block being printed. WGSL's `break` leaves only the innermost, so the others are left through a flag. */
interface Breakable {
  readonly label: Label;
  flag?: string;
  /** The flags of outer ones that code in this one sets. */
  readonly passing: Set<string>;
}

/** Which of a loop's iterations this thread runs: those numbered `first`, `first + stride`, and so on. */
export interface Share {
  readonly first: string;
  readonly stride: number;
}

/** Whether the number of the loop's iterations can be worked out before it starts. */
export function isCountable(loop: ForLoop): boolean {
  return loop.parallel !== undefined && loop.counter.type === "i32";
}

export class StatementPrinter {
  protected readonly scope: Locator;
  readonly #breakables: Breakable[] = [];
  /** For each long sum, the variable that holds what its roundings have lost. */
  readonly #lost = new Map<Variable, string>();
  #ranks: readonly Rank[] = [];

  constructor(scope: Locator) {
    this.scope = scope;
  }

  block(block: Block): string {
    this.scope.unsafeFolds.learn(block);
    const jump = block.findIndex((stmt) => stmt.kind === "break");
    const reachable = jump < 0 ? block : block.slice(0, jump + 1);
    return reachable.map((stmt, position) => this.statement(stmt, reachable.slice(position + 1))).join("\n");
  }

  /** The statements that `code` makes of some expressions, after those that the expressions need. */
  using(expressions: readonly Expr[], code: (...values: string[]) => string): string {
    const setup: string[] = [];
    const printer = new ExpressionPrinter(this.scope, setup);
    const values = expressions.map((expr) => printer.print(expr));
    return [...setup, code(...values)].join("\n");
  }

  /** `rest` is what follows in the same block. */
  protected statement(stmt: Stmt, rest: Block): string {
    switch (stmt.kind) {
      case "declare":
        return this.#declare(stmt.variable, stmt.value, rest);
      case "assign":
        return this.#assign(stmt);
      case "store":
      case "scatter":
        return this.write(stmt);
      case "allocate": {
        if (stmt.length.kind !== "const") throw new UnsupportedOnGpu("a local array of unknown length");
        const type = `array<${wgslType(typeOfElement(stmt.array.element))}, ${Math.max(1, stmt.length.value)}>`;
        return `var ${this.scope.names.of(stmt.array, "a")} = ${type}();`;
      }
      case "if":
        return this.using([stmt.condition], (condition) => this.branch(condition, stmt));
      case "for":
        return isCountable(stmt) && !isShortLoop(stmt) && regroupedSums(stmt).length > 0
          ? this.countedLoop(stmt, { first: "0u", stride: 1 })
          : this.repeatedLoop(stmt);
      case "loop":
        return this.#loop(stmt);
      case "block":
        return this.#breakable(stmt.label, () => `switch 0 {\ndefault {\n${this.block(stmt.body)}\n}\n}`);
      case "break":
        return this.#break(stmt.label);
      case "bail":
      case "launch":
        throw new Error(`homp has a bug: ${stmt.kind} in a narrowed stage`);
      default:
        return unreachable(stmt);
    }
  }

  protected branch(condition: string, { whenTrue, whenFalse }: StmtOf<"if">): string {
    const otherwise = whenFalse.length > 0 ? ` else {\n${this.block(whenFalse)}\n}` : "";
    return `if (${condition}) {\n${this.block(whenTrue)}\n}${otherwise}`;
  }

  /** `check` may wrap the loop's test. */
  protected repeatedLoop(loop: StmtOf<"for">, check = (holds: string) => holds): string {
    const counter = reference(loop.counter, loop.span);
    const name = this.scope.names.of(loop.counter);
    const test = this.using([binary(loop.test, counter, loop.end)], (holds) => `if (!${check(holds)}) { break; }`);
    const advance = this.using([binary("add", counter, loop.step)], (next) => `${name} = ${next};`);
    const repeated = (): string => `loop {
      ${test}
      ${this.block(loop.body)}
      continuing {
        ${advance}
      }
    }`;
    return `{
      ${this.using([loop.start], (start) => `var ${name} = ${start};`)}
      ${this.#breakable(loop.label, repeated)}
    }`;
  }

  /** Declares how many iterations the loop has, and returns a way to declare the counter for any one of them. */
  numberIterations(loop: ForLoop): { setup: string; count: string; counterAt: (ordinal: string) => string } {
    const { names } = this.scope;
    const [start, end, step, count] = ["start", "end", "step_size", "count"].map((stem) => names.fresh(stem));
    const rises = loop.test === "lt" || loop.test === "le";
    const [low, high] = rises ? [start, end] : [end, start];
    const strict = loop.test === "lt" || loop.test === "gt";
    const distance = `u32(${high} - ${low})${strict ? " - 1u" : ""}`;
    const stride = `max(${rises ? `u32(${step})` : `0u - u32(${step})`}, 1u)`;
    const setup = this.using(
      [loop.start, loop.end, loop.step],
      (...values) => `${[start, end, step].map((name, position) => `let ${name} = ${values[position]};`).join("\n")}
        let ${count} = select(0u, (${distance}) / ${stride} + 1u, (${low} ${strict ? "<" : "<="} ${high}));`,
    );
    const counterAt = (ordinal: string): string =>
      `let ${names.of(loop.counter)} = ${start} + i32(${ordinal}) * ${step};`;
    return { setup, count, counterAt };
  }

  /** A share of a parallel loop. Its f32 sums are added in blocks, and only the blocks' sums with compensation. */
  protected countedLoop(loop: StmtOf<"for">, { first, stride }: Share): string {
    const { setup, count, counterAt } = this.numberIterations(loop);
    const [ordinal, base, stop] = ["ordinal", "base", "stop"].map((stem) => this.scope.names.fresh(stem));
    const unrolled = stride > 1 && isLight(loop.body) ? UNROLLED : 0;
    const iterations = (from: string, to: string, body: string): string => {
      const iteration = (ahead: number): string =>
        `{\n${counterAt(ahead === 0 ? ordinal : `${ordinal} + ${ahead * stride}u`)}\n${body}\n}`;
      const several = `for (; ${ordinal} + ${(unrolled - 1) * stride}u < ${to}; ${ordinal} += ${unrolled * stride}u) {
        ${repeat(unrolled, iteration)}
      }`;
      return `var ${ordinal} = ${from};
        ${unrolled > 0 ? several : ""}
        for (; ${ordinal} < ${to}; ${ordinal} += ${stride}u) ${iteration(0)}`;
    };
    if (regroupedSums(loop).length === 0)
      return `${setup}\n{\n${this.folding(loop, loop.body, (body) => iterations(first, count, body))}\n}`;
    return `${setup}
      for (var ${base} = ${first}; ${base} < ${count}; ${base} += ${stride * PLAIN_TERMS}u) {
        let ${stop} = min(${count}, ${base} + ${stride * PLAIN_TERMS}u);
        ${this.folding(loop, loop.body, (body) => iterations(base, stop, body))}
      }`;
  }

  /** Code in which `run` repeats the body, up to `PLAIN_TERMS` times if it has sums, with its folds done the quick way. */
  protected folding(loop: StmtOf<"for">, original: Block, run: (body: string) => string): string {
    const { names } = this.scope;
    const { span } = loop;
    const parts = new Map(regroupedSums(loop).map((sum) => [sum, { name: `${sum.name}_part`, type: sum.type }]));
    const body = parts.size > 0 ? copyBlock(original, parts) : original;
    const ranked = rankedFolds(loop.parallel?.reductions ?? [], body);
    const ranks = [...ranked].map(([best, op]): Rank => ({ best, op, name: names.fresh("rank") }));
    const open = [
      ...[...parts.values()].map((part) => this.#declare(part, constant(0, span, "f32"), body)),
      ...ranks.map(({ name }) => `var ${name} = 0u;`),
    ];
    const merge = (op: FoldOp, total: Variable, part: Variable): Stmt =>
      assign(total, applyFold(op, reference(total, span), reference(part, span)));
    const close = [
      ...[...parts].map(([sum, part]) => merge("add", sum, part)),
      ...ranks.map(({ best, op, name }) => merge(op, best, names.standIn(valueOfRank(op, name), "f32"))),
    ];
    return [...open, run(this.ranking(ranks, body)), this.block(close)].join("\n");
  }

  /** Prints the block so that it updates these ranks, in place of their variables. */
  ranking(ranks: readonly Rank[], block: Block): string {
    const outer = this.#ranks;
    this.#ranks = [...ranks, ...outer];
    const code = this.block(block);
    this.#ranks = outer;
    return code;
  }

  protected write(stmt: StmtOf<"store" | "scatter">): string {
    const { array, value, span } = stmt;
    const { names } = this.scope;
    const setup: string[] = [];
    const printer = new ExpressionPrinter(this.scope, setup);
    const index = printer.atRunTime(stmt.index);
    const element = locate(array, index, this.scope, setup);
    const written = names.fresh("written");
    setup.push(`let ${written} = ${printer.print(value)};`);
    const operand = (code: string): Expr => reference(names.standIn(code, value.type), span);
    const combine = (old: string): string =>
      stmt.kind === "store" ? written : printer.print(applyFold(stmt.op, operand(old), operand(written)));
    if (!element) {
      const cell = `${names.of(array, "a")}[${index}]`;
      setup.push(`${cell} = ${wrapShort(combine(cell), array.element)};`);
    } else if (stmt.kind === "store") setup.push(element.store(written, value.type));
    else setup.push(element.scatter(stmt.op, written, value.type, combine));
    return setup.join("\n");
  }

  #breakable(label: Label, print: () => string): string {
    const breakable: Breakable = { label, passing: new Set() };
    this.#breakables.push(breakable);
    const code = print();
    this.#breakables.pop();
    const before = breakable.flag ? `var ${breakable.flag} = false;\n` : "";
    const after = breakable.passing.size > 0 ? `\nif (${[...breakable.passing].join(" || ")}) { break; }` : "";
    return before + code + after;
  }

  #declare(variable: Variable, value: Expr, rest: Block): string {
    const name = this.scope.names.of(variable);
    const keyword = assignedIn(rest).has(variable) ? "var" : "let";
    const code = this.using([value], (initial) => `${keyword} ${name} = ${initial};`);
    this.#lost.delete(variable);
    if (keyword === "let" || !isLongSum(variable, rest)) return code;
    const lost = this.scope.names.fresh(`lost_${name}`);
    this.#lost.set(variable, lost);
    return `${code}\nvar ${lost} = 0f;`;
  }

  #assign({ variable, value }: StmtOf<"assign">): string {
    const name = this.scope.names.of(variable);
    const rank = this.#ranks.find(({ best }) => best === variable);
    const compared = rank && comparedTerm(variable, rank.op, value);
    if (compared)
      return this.using([compared], (code) => `${rank.name} = max(${rank.name}, ${rankOf(rank.op, code)});`);
    const lost = this.#lost.get(variable);
    const term = lost && addedTerm(variable, value);
    if (term)
      return this.using([term], (code) => `${name} = ${callRoutine("f32_accumulate", name, code, `&${lost}`)};`);
    return this.using([value], (code) => `${name} = ${code};${lost ? `\n${lost} = 0f;` : ""}`);
  }

  #loop({ label, body }: StmtOf<"loop">): string {
    // WGSL refuses a bare `loop` in which it sees no exit.
    return this.#breakable(label, () => `while (true) {\n${this.block(body)}\n}`);
  }

  #break(label: Label): string {
    const position = this.#breakables.findLastIndex((breakable) => breakable.label === label);
    if (position < 0) throw new Error(`homp has a bug: a break leaves the parallel loop or stage around ${label.name}`);
    const [target, ...inner] = this.#breakables.slice(position);
    if (inner.length === 0) return "break;";
    target.flag ??= this.scope.names.fresh(`leave_${this.scope.names.of(label)}`);
    for (const breakable of inner) breakable.passing.add(target.flag);
    return `${target.flag} = true;\nbreak;`;
  }
}
