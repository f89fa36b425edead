/**
 * Keeps long `f32` sums accurate. A variable that a loop adds to becomes an `f64`, as it is in JavaScript, and is rounded
 * where it is read. Vector code, where doubles take twice the registers, adds a few terms at a time in `f32` first.
 */

import { assign, binary, branch, constant, convert, declare, reference } from "../../ir/build.ts";
import { constantTrips, isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { isReferenceTo } from "../../ir/queries.ts";
import { carriedVariables } from "../../ir/reductions.ts";
import { substitute } from "../../ir/substitute.ts";
import { allExpressions, allStatements, blocksOf, mapBlocks, mapExpressions, rewriteBlock } from "../../ir/walk.ts";
import { lanesOf } from "./loops.ts";
import type { ColdVariable } from "./workspace.ts";

/** Adding this many `f32`s loses about 3e-7 of their sum when every rounding goes the same way. */
const BLOCK_TERMS = 32;

type Loop = StmtOf<"for" | "loop">;

export function widenSums(block: Block, inVector = false): Block {
  let result: Block = block.map((stmt) => mapBlocks(stmt, (inner) => widenSums(inner, inVector || isVector(stmt))));
  for (const stmt of block) {
    if (stmt.kind !== "declare" || stmt.variable.type !== "f32") continue;
    if (termsAdded(result, stmt.variable) <= BLOCK_TERMS || isPicked(result, stmt.variable)) continue;
    const blocked = addInBlocks(result, stmt.variable, inVector);
    const hasPartials = allStatements(blocked).length > allStatements(result).length;
    const wide: Variable | ColdVariable = {
      name: stmt.variable.name,
      type: "f64",
      ...(hasPartials && { isCold: true }),
    };
    result = widen(blocked, stmt.variable, wide);
  }
  return result;
}

function isVector(stmt: Stmt): boolean {
  return stmt.kind === "for" && lanesOf(stmt) > 1;
}

/** The places where `sum` stands in `expr` with nothing but additions, subtractions from it and choices above it. */
function spineOf(expr: Expr, sum: Variable): Expr[] {
  if (expr.kind === "variable") return expr.variable === sum ? [expr] : [];
  if (expr.kind === "select") {
    const arms = [spineOf(expr.whenTrue, sum), spineOf(expr.whenFalse, sum)];
    return arms.every((arm) => arm.length > 0) ? arms.flat() : [];
  }
  if (expr.kind !== "binary" || (expr.op !== "add" && expr.op !== "sub")) return [];
  const left = spineOf(expr.left, sum);
  return left.length > 0 || expr.op === "sub" ? left : spineOf(expr.right, sum);
}

function addsTo(stmt: Stmt, sum: Variable): stmt is StmtOf<"assign"> {
  return stmt.kind === "assign" && stmt.variable === sum && spineOf(stmt.value, sum).length > 0;
}

function termsAdded(block: Block, sum: Variable): number {
  return block.reduce((terms, stmt) => {
    const inner = blocksOf(stmt).reduce((all, nested) => all + termsAdded(nested, sum), Number(addsTo(stmt, sum)));
    if (inner === 0 || !isLoop(stmt)) return terms + inner;
    return terms + inner * ((stmt.kind === "for" && constantTrips(stmt)) || Infinity);
  }, 0);
}

function isPicked(block: Block, variable: Variable): boolean {
  const reductions = allStatements(block).flatMap((stmt) => (stmt.kind === "for" && stmt.parallel?.reductions) || []);
  return reductions.some((reduction) => reduction.kind === "pick" && carriedVariables(reduction).includes(variable));
}

/** Whether the loop only adds to `sum`, never looks at it, and is left only at its end. */
function onlyAdds(loop: Loop, sum: Variable): boolean {
  const statements = allStatements([loop]);
  const changes = statements.filter((stmt) => stmt.kind === "assign" && stmt.variable === sum);
  const additions = changes.filter((stmt) => addsTo(stmt, sum));
  const reads = allExpressions([loop]).filter((expr) => isReferenceTo(expr, sum));
  const labels = new Set(statements.flatMap((stmt) => ("body" in stmt ? [stmt.label] : [])));
  return (
    additions.length === changes.length &&
    reads.length === additions.flatMap((stmt) => spineOf(stmt.value, sum)).length &&
    statements.every((stmt) => stmt.kind !== "break" || labels.has(stmt.label))
  );
}

function addInBlocks(block: Block, sum: Variable, inVector: boolean): Block {
  return block.flatMap((stmt) => {
    const isInLanes = inVector || isVector(stmt);
    if (isInLanes && isLoop(stmt) && termsAdded([stmt], sum) > 0 && onlyAdds(stmt, sum))
      return withPartialSum(stmt, sum);
    return mapBlocks(stmt, (inner) => addInBlocks(inner, sum, isInLanes));
  });
}

/** Adds to a partial sum, which the innermost long loops empty into `sum` whenever it has enough terms. */
function withPartialSum(loop: Loop, sum: Variable): Block {
  const { span } = loop;
  const partial: Variable = { name: `${sum.name}_part`, type: "f32" };
  const count: Variable = { name: `${sum.name}_terms`, type: "i32" };
  const integer = (value: number): Expr => constant(value, span, "i32");
  const nothing = constant(-0, span, "f32");
  const empty = assign(sum, binary("add", reference(sum, span), reference(partial, span)));

  const checked = rewriteBlock([loop], (stmt) => {
    if (addsTo(stmt, sum)) return assign(partial, substitute(stmt.value, sum, reference(partial, span)));
    if (!isLoop(stmt)) return stmt;
    const listed = withAccumulators(stmt, sum, [sum, partial]);
    const terms = uncountedTerms(stmt.body, partial, count);
    const isShort = stmt.kind === "for" && terms * (constantTrips(stmt) ?? Infinity) <= BLOCK_TERMS;
    if (terms === 0 || isShort) return listed;
    const isFull = binary("ge", reference(count, span), integer(BLOCK_TERMS));
    const check = [
      branch(isFull, [empty, assign(partial, nothing), assign(count, integer(0))]),
      assign(count, binary("add", reference(count, span), integer(terms))),
    ];
    return { ...listed, body: [...check, ...stmt.body] };
  });
  return [declare(partial, nothing), declare(count, integer(0)), ...checked, empty];
}

/** The additions to `partial` in one run of the block, but for those in loops that keep count themselves. */
function uncountedTerms(block: Block, partial: Variable, count: Variable): number {
  return block.reduce((terms, stmt) => {
    if (isLoop(stmt) && stmt.body.some((first) => first.kind === "assign" && first.variable === count)) return terms;
    const inner = blocksOf(stmt).reduce((all, nested) => all + uncountedTerms(nested, partial, count), 0);
    return terms + Number(addsTo(stmt, partial)) + inner * ((stmt.kind === "for" && constantTrips(stmt)) || 1);
  }, 0);
}

function withAccumulators(loop: Loop, old: Variable, accumulators: readonly Variable[]): Loop {
  if (loop.kind !== "for" || !loop.parallel) return loop;
  const reductions = loop.parallel.reductions.flatMap((reduction) =>
    reduction.kind === "fold" && reduction.accumulator === old
      ? accumulators.map((accumulator) => ({ ...reduction, accumulator }))
      : [reduction],
  );
  return { ...loop, parallel: { reductions } };
}

function widen(block: Block, sum: Variable, wide: Variable): Block {
  const rounded = (expr: Expr): Expr => substitute(expr, sum, convert(reference(wide, expr.span), "f32"));
  const widened = (expr: Expr): Expr => {
    if (spineOf(expr, sum).length === 0) return convert(rounded(expr), "f64");
    if (expr.kind === "binary") return binary(expr.op, widened(expr.left), widened(expr.right));
    if (expr.kind !== "select") return reference(wide, expr.span);
    const [whenTrue, whenFalse] = [widened(expr.whenTrue), widened(expr.whenFalse)];
    return { ...expr, type: "f64", condition: rounded(expr.condition), whenTrue, whenFalse };
  };
  return rewriteBlock(block, (stmt) => {
    if ("variable" in stmt && stmt.variable === sum) return { ...stmt, variable: wide, value: widened(stmt.value) };
    return mapExpressions(isLoop(stmt) ? withAccumulators(stmt, sum, [wide]) : stmt, rounded);
  });
}
