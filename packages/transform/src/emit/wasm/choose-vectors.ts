/**
 * Picks the parallel loops to run in SIMD lanes, at most one in each nest, by writing each candidate both ways and
 * comparing the costs.
 */
import type { Block, ForLoop, StmtOf } from "../../ir/nodes.ts";
import { allExpressions, allStatements, mapBlocks, subexpressions } from "../../ir/walk.ts";
import { constantTrips, lanesOf, sizeOf, type VectorLoop } from "./loops.ts";
import { writeModule } from "./write-module.ts";

/** The cost model flatters vectors, since it counts arithmetic that V8 lifts out of scalar loops. */
const WORTH_VECTORS = 0.8;
/** An outer loop keeps its lanes busy however short the inner ones are. */
const WORTH_OUTER = 1.25;
/** Past this many nodes a body is too slow to compile twice. */
const MAX_NODES = 3000;

export function chooseVectors(block: Block, exact: boolean): Block {
  return block.map((stmt) => {
    const inner = mapBlocks(stmt, (nested) => chooseVectors(nested, exact));
    if (stmt.kind !== "for" || !isCandidate(stmt)) return inner;
    const outer: StmtOf<"for"> & VectorLoop = { ...stmt, lanes: widthFor(stmt) };
    const hasInnerVectors = allStatements([inner]).some((nested) => nested.kind === "for" && lanesOf(nested) > 1);
    const limit = costOf([inner], exact) * (hasInnerVectors ? WORTH_OUTER : WORTH_VECTORS);
    return costOf([outer], exact) < limit ? outer : inner;
  });
}

function isCandidate(loop: ForLoop): boolean {
  if (!loop.parallel || loop.counter.type !== "i32" || (constantTrips(loop) ?? Infinity) < 4) return false;
  if (subexpressions(loop.step).some((part) => part.kind === "load")) return false;
  return sizeOf(loop.body) < MAX_NODES && allStatements(loop.body).every((stmt) => stmt.kind !== "allocate");
}

/** A short chain of dependent operations leaves the processor idle, so it gets several registers to work on at once. */
function widthFor(loop: ForLoop): number {
  const hasLoops = allStatements(loop.body).some((stmt) => stmt.kind === "for" || stmt.kind === "loop");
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
