/**
 * Picks the parallel loops to run in SIMD lanes, at most one in each nest, by writing each candidate both ways and
 * comparing the costs.
 */
import { allOf, binary, branch, constant, math } from "../../ir/build.ts";
import { constantTrips, isLoop } from "../../ir/loops.ts";
import type { Block, Expr, ForLoop, StmtOf } from "../../ir/nodes.ts";
import { allExpressions, allStatements, mapBlocks, subexpressions, variablesIn } from "../../ir/walk.ts";
import { isHarmless } from "./expression-writer.ts";
import { lanesOf, sizeOf, type VectorLoop } from "./loops.ts";
import { mergeStores } from "./merge-stores.ts";
import { writeModule } from "./write-module.ts";

/** The cost model flatters vectors, since it counts arithmetic that V8 lifts out of scalar loops. */
const WORTH_VECTORS = 0.9;
/** An outer loop keeps its lanes busy however short the inner ones are. */
const WORTH_OUTER = 1.25;
/** Below this many terms, merging the lanes of a reduction costs more than gathering for the loop around it. */
const SHORT_REDUCTION = 40;
/** Past this many nodes a body is too slow to compile twice. */
const MAX_NODES = 3000;

export function chooseVectors(block: Block, exact: boolean): Block {
  return block.map((stmt) => {
    const inner = mapBlocks(stmt, (nested) => chooseVectors(nested, exact));
    if (stmt.kind !== "for" || !isCandidate(stmt)) return inner;
    const outer: StmtOf<"for"> & VectorLoop = { ...stmt, body: mergeStores(stmt.body), lanes: widthFor(stmt) };
    const innerVectors = allStatements([inner]).flatMap((nested) =>
      nested.kind === "for" && lanesOf(nested) > 1 ? nested : [],
    );
    const limit = costOf([inner], exact) * (innerVectors.length > 0 ? WORTH_OUTER : WORTH_VECTORS);
    if (costOf([outer], exact) < limit) return outer;
    const isShort = innerVectors.length > 0 && allShort(innerVectors, stmt);
    return isShort ? branch(isShort, [outer], [inner]) : inner;
  });
}

/** The condition that these reductions are too short to fill vectors, if it can be tested before the loop around them. */
function allShort(loops: readonly StmtOf<"for">[], around: StmtOf<"for">): Expr | undefined {
  const inside = new Set(
    allStatements([around]).flatMap((stmt) =>
      stmt.kind === "for" ? stmt.counter : "variable" in stmt ? stmt.variable : [],
    ),
  );
  const isKnown = (expr: Expr): boolean =>
    isHarmless(expr) && [...variablesIn(expr)].every((used) => !inside.has(used));
  const qualifies = (loop: ForLoop): boolean =>
    Boolean(loop.parallel?.reductions.length) &&
    constantTrips(loop) === undefined &&
    isKnown(loop.start) &&
    isKnown(loop.end);
  if (!loops.every(qualifies)) return undefined;
  const isShort = ({ start, end, span }: StmtOf<"for">): Expr =>
    binary("lt", math("abs", binary("sub", end, start)), constant(SHORT_REDUCTION, span, "i32"));
  return allOf(loops.map(isShort), around.span);
}

function isCandidate(loop: ForLoop): boolean {
  if (!loop.parallel || loop.counter.type !== "i32" || (constantTrips(loop) ?? Infinity) < 4) return false;
  if (subexpressions(loop.step).some((part) => part.kind === "load")) return false;
  return sizeOf(loop.body) < MAX_NODES && allStatements(loop.body).every((stmt) => stmt.kind !== "allocate");
}

/** A short chain of dependent operations leaves the processor idle, so it gets several registers to work on at once. */
function widthFor(loop: ForLoop): number {
  const hasLoops = allStatements(loop.body).some(isLoop);
  const isChain = hasLoops || (loop.parallel?.reductions.length ?? 0) > 0;
  const size = sizeOf(loop.body);
  const registers = isChain && size <= 24 ? 4 : size <= (isChain ? 48 : 12) ? 2 : 1;
  const hasDoubles = allExpressions(loop.body).some(({ type }) => type === "f64" || type === "df64");
  let lanes = Math.max(4, registers * (hasDoubles ? 2 : 4));
  while (lanes > (constantTrips(loop) ?? lanes)) lanes /= 2;
  return lanes;
}

function costOf(body: Block, exact: boolean): number {
  const nodes = [...allExpressions(body), ...allStatements(body)];
  const arrays = new Set(nodes.flatMap((node) => ("array" in node ? [node.array] : [])));
  const uniforms = new Set(nodes.flatMap((node) => ("variable" in node ? [node.variable] : [])));
  return writeModule({ arrays: [...arrays], uniforms: [...uniforms], bounds: [], body, exact }).cost;
}
