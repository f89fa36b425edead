/**
 * Loops in which every point reads the same elements, as bodies do each other's places. A thread runs each point. The
 * workgroup takes the loop a stretch at a time, and first copies what that stretch reads into its memory. Iterations
 * keep their order, so the loop need not be parallel.
 */

import { assign, binary, branch, constant, declare, math, reference } from "../../../ir/build.ts";
import { Names } from "../../../ir/names.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { printExpr } from "../../../ir/print.ts";
import { substituteEach } from "../../../ir/substitute.ts";
import { allExpressions, allStatements, variablesIn } from "../../../ir/walk.ts";
import { findContraction } from "../../../kernel/analysis/contraction.ts";
import { Definitions, loopsWithOwnCounters } from "../../../kernel/analysis/definitions.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { eachPoint, exactIterationsOf, pointCountOf } from "../launch-shape.ts";
import { StatementPrinter } from "../print-statements.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { isShortLoop } from "../sums.ts";
import { orderAxes } from "./grid.ts";
import {
  declareStaged,
  movableLoads,
  replaceLoads,
  speculativePrinter,
  stagedArrayFor,
  storeStaged,
} from "./staging.ts";

const THREADS = 128;
/** Shared among the loads. */
const STAGED_WORDS = 2048;
const MAX_STAGED_LOADS = 8;

/** The values of a counter that rises by a constant, and alike in every point. `end` is past the last. */
interface Range {
  readonly counter: Variable;
  readonly start: Expr;
  readonly end: Expr;
  readonly step: number;
  /** JavaScript for their number. */
  readonly count: string;
}

interface SharedRead {
  /** It names only uniforms, the loop's counter and those of `inner`. */
  readonly value: Expr;
  readonly inner: readonly Range[];
  readonly staged: ArrayVariable;
  /** The loads in the body that it stands for. */
  readonly loads: ExprOf<"load">[];
}

export function allPairsSchedules(stage: Stage): EmittedShader[] {
  // Tiles share both operands.
  if (stage.axes.length === 0 || findContraction(stage)) return [];
  const definitions = new Definitions(stage.body);
  for (const loop of stage.body) {
    if (loop.kind !== "for" || isShortLoop(loop) || isLeftEarly(loop)) continue;
    const range = rangeOf(loop, stage, definitions);
    const reads = range ? sharedReads(loop, stage, definitions) : [];
    if (range && reads.length > 0) return [new StretchWriter(stage, loop, range, reads).write()];
  }
  return [];
}

function isLeftEarly({ label, body }: StmtOf<"for">): boolean {
  return allStatements(body).some((stmt) => stmt.kind === "break" && stmt.label === label);
}

function rangeOf(loop: StmtOf<"for">, stage: Stage, definitions: Definitions): Range | undefined {
  const { counter, step, test, span } = loop;
  const count = exactIterationsOf(loop, stage, definitions);
  const rises = step.kind === "const" && step.value > 0 && step.value <= STAGED_WORDS;
  if (!count || !rises || (test !== "lt" && test !== "le")) return undefined;
  const [start, last] = [loop.start, loop.end].map((expr) => definitions.inline(expr));
  const end = test === "lt" ? last : binary("add", last, constant(1, span, "i32"));
  return { counter, start, end, step: step.value, count };
}

function sharedReads(loop: StmtOf<"for">, stage: Stage, definitions: Definitions): SharedRead[] {
  const canMove = movableLoads(stage, definitions);
  const ranges = loopsWithOwnCounters(loop.body)
    .flatMap((inner) => rangeOf(inner, stage, definitions) ?? [])
    .filter(({ step }) => step === 1);
  const known = new Set([...stage.uniforms, loop.counter, ...ranges.map(({ counter }) => counter)]);
  const names = new Names();
  const reads = new Map<string, SharedRead>();
  for (const load of allExpressions(loop.body)) {
    if (load.kind !== "load" || !canMove(load)) continue;
    const value = definitions.inline(load);
    const used = variablesIn(value);
    const staged = stagedArrayFor(load);
    if (!staged || !used.has(loop.counter) || ![...used].every((variable) => known.has(variable))) continue;
    const key = printExpr(value, names);
    const read = reads.get(key) ?? {
      value,
      inner: ranges.filter(({ counter }) => used.has(counter)),
      staged,
      loads: [],
    };
    read.loads.push(load);
    reads.set(key, read);
  }
  return [...reads.values()].slice(0, MAX_STAGED_LOADS);
}

/** Prints the copying between barriers, which every thread reaches. */
class StretchPrinter extends StatementPrinter {
  readonly #shader: ShaderBuilder;
  readonly #copying: Stmt;

  constructor(shader: ShaderBuilder, copying: Stmt) {
    super(shader);
    this.#shader = shader;
    this.#copying = copying;
  }

  protected override statement(stmt: Stmt, rest: Block): string {
    if (stmt !== this.#copying) return super.statement(stmt, rest);
    return `workgroupBarrier();\n${speculativePrinter(this.#shader).block([stmt])}\nworkgroupBarrier();`;
  }
}

class StretchWriter {
  readonly #stage: Stage;
  readonly #loop: StmtOf<"for">;
  readonly #range: Range;
  readonly #reads: readonly SharedRead[];
  /** Of each staged array. */
  readonly #capacity: number;
  readonly #thread: Variable = { name: "thread", type: "i32" };
  /** False in the threads past the last point, which only help to copy. */
  readonly #isReal: Variable = { name: "is_real", type: "bool" };
  /** The counter's first value in the stretch, and how far it rises there. */
  readonly #first: Variable = { name: "first", type: "i32" };
  readonly #length: Variable = { name: "length", type: "i32" };

  constructor(stage: Stage, loop: StmtOf<"for">, range: Range, reads: readonly SharedRead[]) {
    this.#stage = stage;
    this.#loop = loop;
    this.#range = range;
    this.#reads = reads;
    this.#capacity = Math.floor(STAGED_WORDS / reads.length);
  }

  write(): EmittedShader {
    const stage = this.#stage;
    const { span } = stage;
    const copies = this.#reads.map((read) => this.#copy(read));
    const copying: Stmt = { kind: "block", label: { name: "copying" }, body: copies, span };
    const body = this.#body(copying);
    const shader = new ShaderBuilder({ ...stage, body });
    const { names } = shader;
    const cuts = eachPoint(orderAxes(stage));
    const widths = this.#reads.map(({ inner }) => inner.map(({ count }) => count).join(" * "));
    return shader.finish({
      schedule: "grid, sharing reads",
      onlyIfTuned: true,
      threads: THREADS,
      declarations: this.#reads.map(({ staged }) => declareStaged(shader, staged, this.#capacity)).join("\n"),
      main: `let points = ${shader.tileCount(cuts)};
        if (group * ${THREADS}u >= points) { return; }
        let point = group * ${THREADS}u + thread;
        let ${names.of(this.#thread)} = i32(thread);
        let ${names.of(this.#isReal)} = point < points;
        ${shader.declareTile("point", cuts)}
        ${new StretchPrinter(shader, copying).block(body)}`,
      workgroups: `Math.ceil(${pointCountOf(stage)} / ${THREADS})`,
      applies: [
        `${this.#range.count} * ${this.#range.step} <= ${2 ** 30}`,
        ...new Set(widths.filter((width) => width !== "").map((width) => `${width} <= ${this.#capacity}`)),
      ],
    });
  }

  #body(copying: Stmt): Block {
    const { body, span } = this.#stage;
    const { start, end, step } = this.#range;
    const position = body.indexOf(this.#loop);
    const before = body.slice(0, position);
    const ifReal = (block: Block): Stmt => branch(reference(this.#isReal, span), block);
    // What is declared before the loop must outlive the test around it.
    const declarations = before.flatMap((stmt) => {
      if (stmt.kind === "declare") return [declare(stmt.variable, constant(0, span, stmt.variable.type))];
      return stmt.kind === "allocate" ? [stmt] : [];
    });
    const opening = before
      .filter((stmt) => stmt.kind !== "allocate")
      .map((stmt) => (stmt.kind === "declare" ? assign(stmt.variable, stmt.value) : stmt));

    const [first, length] = [this.#first, this.#length].map((variable) => reference(variable, span));
    const widest = this.#reads.reduce((most, read) => math("max", most, this.#width(read.inner)), this.#whole(1));
    const longest = binary("mul", binary("div", this.#whole(this.#capacity), widest), this.#whole(step));
    const nextLength = math("min", binary("sub", end, first), longest);
    const staged = this.#reads.flatMap((read) =>
      read.loads.map((load): [Expr, Expr] => [load, { ...load, array: read.staged, index: this.#slotOf(read) }]),
    );
    const stretch: Stmt = {
      ...this.#loop,
      start: first,
      test: "lt",
      end: binary("add", first, length),
      body: replaceLoads(this.#loop.body, new Map(staged)),
    };
    const stretches = this.#rising(this.#first, start, end, nextLength, [
      declare(this.#length, nextLength),
      copying,
      ifReal([stretch]),
    ]);
    return [...declarations, ifReal(opening), stretches, ifReal(body.slice(position + 1))];
  }

  /** An iteration's elements lie together, with the innermost counter varying fastest. */
  #slotOf({ inner }: SharedRead): Expr {
    const { span } = this.#stage;
    const past = (counter: Variable, start: Expr): Expr => binary("sub", reference(counter, span), start);
    const { counter, step } = this.#range;
    return inner.reduce(
      (slot, range) => binary("add", binary("mul", slot, this.#width([range])), past(range.counter, range.start)),
      binary("div", past(counter, reference(this.#first, span)), this.#whole(step)),
    );
  }

  #copy({ value, inner, staged }: SharedRead): Stmt {
    const { span } = this.#stage;
    const slot: Variable = { name: "slot", type: "i32" };
    const step = this.#whole(this.#range.step);
    const counters = new Map<Variable, Expr>();
    let remaining = reference(slot, span);
    for (const range of inner.toReversed()) {
      counters.set(range.counter, binary("add", range.start, binary("rem", remaining, this.#width([range]))));
      remaining = binary("div", remaining, this.#width([range]));
    }
    counters.set(this.#range.counter, binary("add", reference(this.#first, span), binary("mul", remaining, step)));
    const element = substituteEach(value, counters);
    const iterations = binary(
      "div",
      binary("add", reference(this.#length, span), this.#whole(this.#range.step - 1)),
      step,
    );
    const slots = binary("mul", iterations, this.#width(inner));
    return this.#rising(slot, reference(this.#thread, span), slots, this.#whole(THREADS), [
      storeStaged(staged, reference(slot, span), element),
    ]);
  }

  /** How many values the inner loops' counters take together. */
  #width(inner: readonly Range[]): Expr {
    const counts = inner.map(({ start, end }) => binary("sub", math("max", end, start), start));
    return counts.length > 0 ? counts.reduce((product, count) => binary("mul", product, count)) : this.#whole(1);
  }

  #rising(counter: Variable, start: Expr, end: Expr, step: Expr, body: Block): Stmt {
    return {
      kind: "for",
      label: { name: counter.name },
      counter,
      start,
      test: "lt",
      end,
      step,
      body,
      span: start.span,
    };
  }

  #whole(value: number): Expr {
    return constant(value, this.#stage.span, "i32");
  }
}
