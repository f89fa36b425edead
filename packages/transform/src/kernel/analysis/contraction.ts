/**
 * Recognises a generalised matrix product by its accesses: an inner fold whose loads each ignore one of two axes, so
 * that a tile of points can share them. A back end may compute the folds for a whole tile first, starting from their
 * identities, and then run `withPartials` for each point.
 */

import { assign, reference, unary } from "../../ir/build.ts";
import { Names } from "../../ir/names.ts";
import type { Block, Expr, ForLoop, Reduction, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { printExpr } from "../../ir/print.ts";
import { applyFold } from "../../ir/reductions.ts";
import {
  allExpressions,
  allStatements,
  isLazy,
  mapBlocks,
  mapExpressions,
  mapOperands,
  rewriteBlock,
  subexpressions,
  variablesIn,
} from "../../ir/walk.ts";
import { Definitions } from "./definitions.ts";
import { accessesIn, Strides } from "./strides.ts";

export type Fold = Extract<Reduction, { kind: "fold" }>;

/** A value that is the same along one axis of a tile. `value` names only uniforms, axes and the loop's counter. */
export interface Operand {
  readonly variable: Variable;
  readonly value: Expr;
}

export interface Contraction {
  /** Any other axes make a batch. Stores are closest together along `column`. */
  readonly row: Variable;
  readonly column: Variable;
  /** The statement in the stage's body. */
  readonly loop: StmtOf<"for">;
  /** The same, with a head that names only uniforms and batch axes. */
  readonly head: ForLoop;
  readonly folds: readonly Fold[];
  /** Free of `column`. */
  readonly rowOperands: readonly Operand[];
  /** Free of `row`. */
  readonly columnOperands: readonly Operand[];
  /** One iteration, in terms of the accumulators, the operands' variables, uniforms and batch axes. */
  readonly update: Block;
  /** Conditions on uniforms and axes, without which a point doesn't reach the loop. There may be others. */
  readonly guards: readonly Expr[];
  /** The original may skip some of the operands' loads, which may then lie outside their arrays. */
  readonly conditional: boolean;
}

interface Candidate {
  readonly loop: StmtOf<"for">;
  readonly conditions: readonly Expr[];
}

export function findContraction(stage: Stage): Contraction | undefined {
  const stores = allStatements(stage.body).filter((stmt) => stmt.kind === "store");
  const strides = new Strides(stage.body);
  const jumps = (axis: Variable): number => strides.countJumps(stores, axis);
  const axes = stage.axes.toReversed().toSorted((first, second) => jumps(first) - jumps(second));
  for (const candidate of outermostLoops(stage.body, [])) {
    for (const [position, column] of axes.entries()) {
      for (const row of axes.slice(position + 1)) {
        const contraction = match(stage, candidate, row, column);
        if (contraction) return contraction;
      }
    }
  }
  return undefined;
}

/** The stage's body, with the loop replaced by folding in results that were computed beforehand. */
export function withPartials(stage: Stage, { loop, folds }: Contraction, partialOf: (fold: Fold) => Expr): Block {
  const merges = folds.map((fold) =>
    assign(fold.accumulator, applyFold(fold.op, reference(fold.accumulator, loop.span), partialOf(fold))),
  );
  const replace = (block: Block): Block => block.flatMap((stmt) => (stmt === loop ? merges : mapBlocks(stmt, replace)));
  return replace(stage.body);
}

function outermostLoops(block: Block, conditions: readonly Expr[]): Candidate[] {
  return block.flatMap((stmt) => {
    if (stmt.kind === "for") return [{ loop: stmt, conditions }];
    if (stmt.kind === "block") return outermostLoops(stmt.body, conditions);
    if (stmt.kind !== "if") return [];
    return [
      ...outermostLoops(stmt.whenTrue, [...conditions, stmt.condition]),
      ...outermostLoops(stmt.whenFalse, [...conditions, unary("not", stmt.condition)]),
    ];
  });
}

function hasLoad(expr: Expr): boolean {
  return subexpressions(expr).some((part) => part.kind === "load");
}

const SCALAR_STATEMENTS: ReadonlySet<Stmt["kind"]> = new Set(["declare", "assign", "if", "block", "break"]);

function match(
  stage: Stage,
  { loop, conditions }: Candidate,
  row: Variable,
  column: Variable,
): Contraction | undefined {
  const reductions = loop.parallel?.reductions ?? [];
  const folds = reductions.filter((reduction) => reduction.kind === "fold");
  if (folds.length === 0 || folds.length < reductions.length || loop.counter.type !== "i32") return undefined;
  if (!allStatements(loop.body).every((stmt) => SCALAR_STATEMENTS.has(stmt.kind))) return undefined;

  const varies = (expr: Expr): boolean => [row, column].every((axis) => variablesIn(expr).has(axis));
  const definitions = new Definitions(stage.body, (value) => !varies(value));
  const [start, end, step] = [loop.start, loop.end, loop.step].map((expr) => definitions.inline(expr));
  const isGiven = (expr: Expr): boolean => !hasLoad(expr) && !definitions.hasTemporaries(expr);
  const isShared = (expr: Expr): boolean => isGiven(expr) && ![row, column].some((axis) => variablesIn(expr).has(axis));
  if (![start, end, step].every(isShared)) return undefined;

  const body = rewriteBlock(loop.body, (stmt) =>
    stmt.kind === "declare" && definitions.has(stmt.variable)
      ? []
      : mapExpressions(stmt, (expr) => definitions.inline(expr)),
  );
  const statements = allStatements(stage.body);
  const earlier = statements.slice(0, statements.indexOf(loop));
  const changed = new Set(earlier.flatMap((stmt) => ("array" in stmt ? [stmt.array] : [])));
  if (accessesIn(body).some(({ array }) => changed.has(array))) return undefined;

  const split = splitOperands(body, definitions, { row, column, counter: loop.counter });
  const known = new Set([
    ...stage.uniforms,
    ...stage.axes.filter((axis) => axis !== row && axis !== column),
    ...folds.map((fold) => fold.accumulator),
    ...[...split.rowOperands, ...split.columnOperands].map((operand) => operand.variable),
    ...allStatements(split.update).flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : [])),
  ]);
  const isKnown = (expr: Expr): boolean =>
    expr.kind !== "load" && (expr.kind !== "variable" || known.has(expr.variable));
  const loadsAlong = (operands: readonly Operand[], axis: Variable): boolean =>
    operands.some(({ value }) => hasLoad(value) && variablesIn(value).has(axis));
  if (!allExpressions(split.update).every(isKnown)) return undefined;
  if (!loadsAlong(split.rowOperands, row) || !loadsAlong(split.columnOperands, column)) return undefined;

  const branches = [...earlier, ...allStatements(body)].some((stmt) => stmt.kind === "if" || stmt.kind === "break");
  const everyDefinition = new Definitions(stage.body);
  return {
    row,
    column,
    loop,
    head: { ...loop, start, end, step },
    folds,
    ...split,
    guards: conditions.map((condition) => everyDefinition.inline(condition)).filter(isGiven),
    conditional: branches || allExpressions([...earlier, ...body]).some(isLazy),
  };
}

/** Replaces each largest number that ignores one of the axes with a variable. */
function splitOperands(
  body: Block,
  definitions: Definitions,
  { row, column, counter }: Record<"row" | "column" | "counter", Variable>,
): Pick<Contraction, "rowOperands" | "columnOperands" | "update"> {
  const names = new Names();
  const [rowOperands, columnOperands] = [new Map<string, Operand>(), new Map<string, Operand>()];
  const extract = (value: Expr): Expr => {
    const used = variablesIn(value);
    const differs = [row, column, counter].some((variable) => used.has(variable)) || hasLoad(value);
    if (!differs) return value;
    if (value.type === "bool" || definitions.hasTemporaries(value) || (used.has(row) && used.has(column))) {
      return mapOperands(value, extract);
    }
    const [operands, name] = used.has(column) ? [columnOperands, "right"] : [rowOperands, "left"];
    const key = `${value.type} ${printExpr(value, names)}`;
    const operand = operands.get(key) ?? { variable: { name, type: value.type }, value };
    operands.set(key, operand);
    return reference(operand.variable, value.span);
  };
  const update = rewriteBlock(body, (stmt) => mapExpressions(stmt, extract));
  return { rowOperands: [...rowOperands.values()], columnOperands: [...columnOperands.values()], update };
}
