/**
 * Rewrites a generalised matrix product for the cache and the registers. For each block of points, the operands are
 * packed, a stretch of the inner loop at a time, into panels that lie in the order in which they are read. A tile of
 * points then folds a pair of panels in registers. The rest of the stage's body runs last, on the block's totals.
 */

import {
  allOf,
  binary,
  branch,
  constant,
  convert,
  declare,
  isIntegerType,
  math,
  reference,
  select,
  typeOfElement,
} from "../../ir/build.ts";
import { copyBlock } from "../../ir/copy.ts";
import { countUp } from "../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, ScalarType, Stmt, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { applyFold } from "../../ir/reductions.ts";
import { allExpressions, rewriteExpr, rewriteExpressions, subexpressions } from "../../ir/walk.ts";
import { type Contraction, type Fold, type Operand, withPartials } from "../../kernel/analysis/contraction.ts";
import { accessesIn, Strides } from "../../kernel/analysis/strides.ts";
import type { Span } from "../../source/span.ts";
import { type Bounds, inParallel, partialStart, sizeOf, type VectorLoop } from "./loops.ts";

/** A pair of panels stays in the first cache, and a block's panels and totals in the second. */
const DEPTH = 256;
const BLOCK_SIDE = 256;
/** A longer update is bound by its arithmetic, and gains nothing from shared loads. */
const MAX_UPDATE_SIZE = 12;
const MAX_ARRAYS = 8;

export interface TiledContraction {
  /** Runs the rows and columns within their bounds, for one point of the other axes. */
  readonly body: Block;
  /** Arrays that it needs, with their lengths. They need not be cleared. */
  readonly scratch: ReadonlyMap<ArrayVariable, number>;
}

/** The rows or the columns of a block. */
interface Side {
  readonly axis: Variable;
  readonly first: Variable;
  readonly count: Variable;
  /** The first of a tile's, counted from the block's. */
  readonly panel: Variable;
  /** How many a tile has. */
  readonly width: number;
  readonly packed: ReadonlyMap<Operand, ArrayVariable>;
}

export function suitsTiles({
  head,
  folds,
  rowOperands,
  columnOperands,
  update,
  guards,
  conditional,
}: Contraction): boolean {
  const operands = [...rowOperands, ...columnOperands];
  const mayDivideByZero = (part: Expr): boolean =>
    part.kind === "binary" &&
    (part.op === "div" || part.op === "rem") &&
    isIntegerType(part.type) &&
    part.right.kind !== "const";
  const early = [head.start, head.end, ...guards, ...operands.map(({ value }) => value)];
  return (
    (head.test === "lt" || head.test === "le") &&
    head.step.kind === "const" &&
    head.step.value > 0 &&
    folds.every(({ accumulator }) => accumulator.type !== "bool") &&
    folds.length + operands.length <= MAX_ARRAYS &&
    sizeOf(update) <= MAX_UPDATE_SIZE &&
    !(
      conditional && [...early.flatMap((expr) => subexpressions(expr)), ...allExpressions(update)].some(mayDivideByZero)
    )
  );
}

/** `optimise` is applied to the ordinary loops around the tiles. */
export function tileContraction(
  stage: Stage,
  contraction: Contraction,
  boundsOf: (axis: Variable) => Bounds,
  optimise: (block: Block) => Block,
): TiledContraction {
  const tiler = new Tiler(stage, contraction, optimise);
  const body = tiler.overBlocks(tiler.columns, boundsOf(contraction.column), [
    ...tiler.overBlocks(tiler.rows, boundsOf(contraction.row), tiler.block()),
  ]);
  return { body, scratch: tiler.scratch };
}

function counter(name: string): Variable {
  return { name, type: "i32" };
}

function isDouble({ type }: Variable): boolean {
  return type === "f64" || type === "df64";
}

type Integer = Expr | Variable | number;

class Tiler {
  readonly scratch = new Map<ArrayVariable, number>();
  readonly rows: Side;
  readonly columns: Side;
  private readonly span: Span;
  private readonly totals: ReadonlyMap<Fold, ArrayVariable>;
  /** The iterations of the inner loop before this stretch, and in it. */
  private readonly done = counter("done");
  private readonly depth = counter("depth");

  constructor(
    private readonly stage: Stage,
    private readonly contraction: Contraction,
    private readonly optimise: (block: Block) => Block,
  ) {
    const { folds, row, column, rowOperands, columnOperands } = contraction;
    this.span = stage.span;
    // Eight vectors of partial results leave registers for the operands.
    const hasDoubles = folds.some(({ accumulator }) => isDouble(accumulator));
    this.rows = this.side(row, rowOperands, Math.max(1, Math.floor(4 / folds.length)));
    this.columns = this.side(column, columnOperands, hasDoubles ? 4 : 8);
    const totalOf = ({ op, accumulator: { name, type } }: Fold): ArrayVariable =>
      this.reserve(`${name}_totals`, op === "add" && type === "f32" ? "f64" : type, BLOCK_SIDE * BLOCK_SIDE);
    this.totals = new Map(folds.map((fold) => [fold, totalOf(fold)]));
  }

  overBlocks({ first, count }: Side, { from, to }: Bounds, body: Block): Block {
    return [
      countUp(first, from, to, [declare(count, this.least(BLOCK_SIDE, this.minus(to, first))), ...body], BLOCK_SIDE),
    ];
  }

  block(): Block {
    const { rows, columns, done, depth } = this;
    const trips = counter("trips");
    const tiles = this.overPanels(columns, [this.overPanels(rows, this.unlessUnused(this.tile()))]);
    const stretch = [
      declare(depth, this.least(DEPTH, this.minus(trips, done))),
      ...this.optimise([this.pack(columns), this.pack(rows)]),
      tiles,
    ];
    return [
      declare(trips, this.tripCount()),
      ...this.optimise([this.clearTotals()]),
      this.loop(done, trips, stretch, DEPTH),
      ...this.optimise([this.finishPoints()]),
    ];
  }

  private side(axis: Variable, operands: readonly Operand[], width: number): Side {
    const [first, count, panel] = ["first", "count", "panel"].map((part) => counter(`${axis.name}_${part}`));
    const panelsOf = ({ variable }: Operand): ArrayVariable =>
      this.reserve(`${variable.name}_panels`, variable.type, BLOCK_SIDE * DEPTH);
    return {
      axis,
      first,
      count,
      panel,
      width,
      packed: new Map(operands.map((operand) => [operand, panelsOf(operand)])),
    };
  }

  private reserve(name: string, type: ScalarType, length: number): ArrayVariable {
    const array: ArrayVariable = { name, element: type === "df64" ? "f64" : type === "bool" ? "i32" : type };
    this.scratch.set(array, length);
    return array;
  }

  private tripCount(): Expr {
    const { start, test, end, step } = this.contraction.head;
    const distance = this.minus(this.minus(end, start), Number(test === "lt"));
    return select(binary(test, start, end), this.plus(binary("div", distance, step), 1), this.integer(0));
  }

  /** Whole tiles are cleared, since whatever lay in the spare cells could be slow to compute with. */
  private clearTotals(): Stmt {
    const [row, column] = [counter("row"), counter("column")];
    const padded = ({ count, width }: Side): Expr =>
      binary("bitAnd", this.plus(count, width - 1), this.integer(-width));
    const stores = [...this.totals].map(([{ op, accumulator }, totals]) =>
      this.store(totals, this.cell(row, column), partialStart(op, accumulator, this.span)),
    );
    return this.loop(row, padded(this.rows), [inParallel(this.loop(column, padded(this.columns), stores))]);
  }

  /** A last panel that isn't full repeats its last row or column. */
  private pack(side: Side): Stmt {
    const { axis, first, count, panel, width, packed } = side;
    const { head, conditional } = this.contraction;
    const [step, lane] = [counter("step"), counter("lane")];
    const mayLieOutside = (expr: Expr): Expr => (expr.kind === "load" ? { ...expr, outside: "ignore" } : expr);
    const stores = [...packed].map(([{ value }, panels]) =>
      this.store(panels, this.slot(side, step, lane), conditional ? rewriteExpr(value, mayLieOutside) : value),
    );
    const lanes = (offset: Expr) => this.loop(lane, width, [declare(axis, this.plus(first, offset)), ...stores]);
    const offset = this.plus(panel, lane);
    const body = [
      declare(head.counter, this.plus(head.start, binary("mul", this.plus(this.done, step), head.step))),
      branch(
        binary("le", this.plus(panel, width), this.integer(count)),
        [inParallel(lanes(offset))],
        [lanes(this.least(offset, this.minus(count, 1)))],
      ),
    ];
    const loads = accessesIn([...packed.keys()].map(({ variable, value }) => declare(variable, value)));
    const jumps = (along: Variable): number => new Strides([]).countJumps(loads, along);
    if (jumps(axis) > jumps(head.counter)) return this.overPanels(side, [this.loop(step, this.depth, body)]);
    return this.loop(step, this.depth, [this.overPanels(side, body)]);
  }

  /** Skips a tile none of whose points reaches the inner loop, as half don't when the result is triangular. */
  private unlessUnused(tile: Stmt): Block {
    const { guards } = this.contraction;
    if (guards.length === 0) return [tile];
    const { span } = this;
    const [search, skip] = [{ name: "search" }, { name: "skip" }];
    const across = ({ axis, first, panel, width }: Side, body: Stmt): Stmt =>
      countUp(axis, this.plus(first, panel), this.plus(this.plus(first, panel), width), [body]);
    const found = branch(allOf(guards, span), [{ kind: "break", label: search, span }]);
    const test: Block = [across(this.rows, across(this.columns, found)), { kind: "break", label: skip, span }];
    return [{ kind: "block", label: skip, body: [{ kind: "block", label: search, body: test, span }, tile], span }];
  }

  /** One vector across the tile's columns, with the update written out for each of its rows. */
  private tile(): Stmt & VectorLoop {
    const { rows, columns, span } = this;
    const { folds, update } = this.contraction;
    const [step, lane] = [counter("step"), counter("lane")];
    const unpack = (side: Side, at: Integer): [Variable, Expr][] =>
      [...side.packed].map(([{ variable }, panels]) => [
        variable,
        this.load(panels, this.slot(side, step, at), variable.type),
      ]);
    const [before, iteration, after]: Stmt[][] = [[], unpack(columns, lane).map((operand) => declare(...operand)), []];

    for (let row = 0; row < rows.width; row++) {
      const partials = new Map(folds.map(({ accumulator }) => [accumulator, { ...accumulator }]));
      iteration.push(...specialise(update, partials, new Map(unpack(rows, row))));
      for (const [{ op, accumulator }, totals] of this.totals) {
        const partial = partials.get(accumulator) as Variable;
        const cell = this.plus(this.cell(rows.panel, this.plus(columns.panel, lane)), row * BLOCK_SIDE);
        const type = typeOfElement(totals.element);
        before.push(declare(partial, partialStart(op, accumulator, span)));
        after.push(
          this.store(
            totals,
            cell,
            applyFold(op, this.load(totals, cell, type), convert(reference(partial, span), type)),
          ),
        );
      }
    }
    const body = [...before, this.loop(step, this.depth, iteration), ...after];
    return { ...this.loop(lane, columns.width, body), lanes: columns.width };
  }

  private finishPoints(): Stmt {
    const { rows, columns } = this;
    const cell = this.cell(this.minus(rows.axis, rows.first), this.minus(columns.axis, columns.first));
    const body = withPartials(this.stage, this.contraction, (fold) =>
      this.load(this.totals.get(fold) as ArrayVariable, cell, fold.accumulator.type),
    );
    const across = ({ axis, first, count }: Side, inner: Block) =>
      countUp(axis, this.integer(first), this.plus(first, count), inner);
    return across(rows, [inParallel(across(columns, body))]);
  }

  private overPanels({ panel, count, width }: Side, body: Block): Stmt {
    return this.loop(panel, count, body, width);
  }

  /** Where a panel holds the operand of one step for one of its rows or columns. */
  private slot({ panel, width }: Side, step: Variable, lane: Integer): Expr {
    return this.plus(this.plus(this.times(panel, DEPTH), this.times(step, width)), lane);
  }

  private cell(row: Integer, column: Integer): Expr {
    return this.plus(this.times(row, BLOCK_SIDE), column);
  }

  private load(array: ArrayVariable, index: Expr, type: ScalarType): Expr {
    const { span } = this;
    return convert(
      { kind: "load", array, index, outside: "impossible", type: typeOfElement(array.element), span },
      type,
    );
  }

  private store(array: ArrayVariable, index: Expr, value: Expr): Stmt {
    return { kind: "store", array, index, outside: "impossible", value, span: this.span };
  }

  private loop(variable: Variable, end: Integer, body: Block, step = 1): ReturnType<typeof countUp> {
    return countUp(variable, this.integer(0), this.integer(end), body, step);
  }

  private integer(value: Integer): Expr {
    if (typeof value === "number") return constant(value, this.span, "i32");
    return "kind" in value ? value : reference(value, this.span);
  }

  private plus(left: Integer, right: Integer): Expr {
    return binary("add", this.integer(left), this.integer(right));
  }

  private minus(left: Integer, right: Integer): Expr {
    return binary("sub", this.integer(left), this.integer(right));
  }

  private times(left: Integer, right: Integer): Expr {
    return binary("mul", this.integer(left), this.integer(right));
  }

  private least(left: Integer, right: Integer): Expr {
    return math("min", this.integer(left), this.integer(right));
  }
}

/** A copy with some variables renamed, and others replaced by their values. */
function specialise(block: Block, names: ReadonlyMap<Variable, Variable>, values: ReadonlyMap<Variable, Expr>): Block {
  const withValues = rewriteExpressions(
    block,
    (expr) => (expr.kind === "variable" && values.get(expr.variable)) || expr,
  );
  return copyBlock(withValues, names);
}
