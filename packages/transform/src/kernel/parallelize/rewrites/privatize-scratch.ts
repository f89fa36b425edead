/**
 * Gives each iteration its own copy of a scratch array: one that it fills before it reads, so that no value passes from
 * one iteration to the next. The last iteration copies its values back, as the array may be read afterwards.
 */

import { allOf, binary, branch, lengthOf, reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { Kernel } from "../../../ir/kernel.ts";
import { countUp } from "../../../ir/loops.ts";
import type { ArrayVariable, Block, Expr } from "../../../ir/nodes.ts";
import { isWrite } from "../../../ir/queries.ts";
import { allExpressions, allStatements, mapBlocks } from "../../../ir/walk.ts";
import { joinStretches, type Stretch, stretchAfter, writtenBefore } from "../analysis/coverage.ts";
import { nonNegative } from "../analysis/dependence.ts";
import { accessesIn, examineLoop, isCounted, sharedByAll } from "../analysis/independence.ts";
import { entails } from "../analysis/inequalities.ts";
import { type Polynomial, withAtomFacts } from "../analysis/polynomial.ts";
import type { TracedAccess, TracedLoop } from "../analysis/trace.ts";
import type { Nest } from "../nests/nest.ts";
import type { Context, Rewrite } from "../steps.ts";
import { allocate, atLeast, loadFrom, numberVariable, storeTo } from "../syntax/build.ts";

/** `length` is at least the array's. */
function liesWithin(
  { subscripts: [index], facts }: TracedAccess,
  stretches: readonly Stretch[],
  length: Polynomial,
): boolean {
  return stretches.some(({ low, high }) => {
    const margins = [index.minus(low), high.minus(index)];
    const known = withAtomFacts([...facts, index, length.minus(1).minus(index)], margins);
    return index.whole && margins.every((margin) => entails(known, margin));
  });
}

/** The test that the loops, which all surround the access, are in their last iteration, if they always have the same. */
function isLastIteration(loops: readonly TracedLoop[], { path, span }: TracedAccess): Expr | undefined {
  const tests = loops.flatMap((loop, at) => {
    const { stmt, range, atom } = loop;
    if (path[at] !== stmt || stmt.kind !== "for" || !range || !atom.start || !isCounted(loop)) return [];
    const last = range.start.plus(range.distance.minus(1).times(range.step));
    return range.start.onHost && last.onHost ? [binary("eq", reference(stmt.counter, span), last.toExpr(span))] : [];
  });
  return tests.length === loops.length ? allOf(tests, span) : undefined;
}

/** The nest with an array of the loop's own in place of the shared one. `finish` adds to the end of the loop's body. */
function withOwnArray(
  nest: Nest,
  loop: TracedLoop,
  array: ArrayVariable,
  length: Expr,
  finish: (own: ArrayVariable) => Block,
): Block {
  const own: ArrayVariable = { name: array.name, element: array.element };
  const body = [allocate(own, length), ...copyBlock(loop.stmt.body, [[array, own]]), ...finish(own)];
  const replace = (block: Block): Block =>
    block.map((stmt) => (stmt === loop.stmt ? { ...stmt, body } : mapBlocks(stmt, replace)));
  return replace([nest.loop]);
}

/** For an array that nothing reads afterwards. Where the analysis can't see that it is scratch, a promise will do. */
function privatizeConfined(loop: TracedLoop, accesses: readonly TracedAccess[], nest: Nest): Rewrite | undefined {
  const [{ array }] = accesses;
  const confined = nest.context.confined.get(array);
  if (!confined || ![...nest.trace.loops.values()].some(({ stmt }) => stmt.label === confined.loop)) return undefined;
  const stores = accesses.filter((access) => access.kind === "store");
  const length = nest.trace.outerValue(confined.length);
  const isPromised =
    loop.stmt.kind === "for" && loop.stmt.promised && !nest.context.inHostLoop && sharedByAll(loop.stmt).has(array);
  const isFilledFirst = accesses.every(
    (access) => access.kind === "store" || liesWithin(access, writtenBefore(access, stores, loop), length),
  );
  return isPromised || isFilledFirst
    ? { block: withOwnArray(nest, loop, array, confined.length, () => []), conditions: [] }
    : undefined;
}

/** For any other array, if the last iteration overwrites all that the others wrote. */
function privatizeAndCopyBack(loop: TracedLoop, accesses: readonly TracedAccess[], nest: Nest): Rewrite | undefined {
  const [{ array, span, loops, path }] = accesses;
  const isLast = isLastIteration(loops.slice(0, loop.depth), accesses[0]);
  if (!isLast) return undefined;

  const stores = accesses.filter((access) => access.kind === "store");
  const swept = stores.flatMap((store) => stretchAfter(store, path.indexOf(loop.stmt) + 1) ?? []);
  const filled = joinStretches(swept.filter(({ low, high }) => low.onHost && high.onHost));
  const isScratch = (stretch: Stretch, length: Polynomial): boolean =>
    accesses.every((access) =>
      liesWithin(access, access.kind === "store" ? [stretch] : writtenBefore(access, stores, loop), length),
    );
  const length = nest.trace.outerValue(lengthOf(array, span));
  const proved = filled.find((stretch) => isScratch(stretch, length));
  // Indices that come from data stay within the filled part if that is all of the array.
  const mayBeAll = (stretch: Stretch): boolean => stretch.low.constant === 0 && stretch.high.constant !== 0;
  const stretch = proved ?? filled.find((other) => mayBeAll(other) && isScratch(other, other.high.plus(1)));
  if (!stretch) return undefined;

  const end = stretch.high.plus(1);
  const at = numberVariable("at");
  const index = reference(at, span);
  const copyBack = (own: ArrayVariable): Block => [
    branch(isLast, [
      countUp(at, stretch.low.toExpr(span), end.toExpr(span), [storeTo(array, index, loadFrom(own, index))]),
    ]),
  ];
  const margins = proved ? [length.minus(end)] : [length.minus(end), end.minus(length)];
  return {
    block: withOwnArray(nest, loop, array, atLeast(end.toExpr(span), 0), copyBack),
    conditions: margins.map((margin) => nonNegative(margin, span)),
  };
}

export function confinedArrays(body: Block, outputs: Kernel["outputs"]): Context["confined"] {
  const statements = allStatements(body);
  const uses = (block: Block, array: ArrayVariable): number =>
    [...allStatements(block).filter(isWrite), ...allExpressions(block).filter((expr) => expr.kind === "load")].filter(
      (access) => access.array === array,
    ).length;
  return new Map(
    statements.flatMap((stmt) => {
      if (stmt.kind !== "allocate" || outputs.some((output) => output.kind === "array" && output.array === stmt.array))
        return [];
      const total = uses(body, stmt.array);
      const loop = statements
        .filter((other) => other.kind === "for")
        .findLast((other) => uses(other.body, stmt.array) === total);
      const length = stmt.length.kind === "const" ? stmt.length : lengthOf(stmt.array, stmt.span);
      return loop ? [[stmt.array, { loop: loop.label, length }]] : [];
    }),
  );
}

/** Privatises one array that stands in the way of the outermost loop, as deep in the nest as it can. */
export function privatizeScratch(nest: Nest): Rewrite | undefined {
  for (const { earlier } of examineLoop(nest.trace, nest.outermost).dependences) {
    const accesses = accessesIn(nest.trace, nest.outermost).filter((access) => access.array === earlier.array);
    if (earlier.array.rowLengths || accesses.every((access) => access.kind !== "load")) continue;
    for (const loop of earlier.loops.toReversed()) {
      if (!accesses.every((access) => access.loops.includes(loop))) continue;
      const rewrite = privatizeConfined(loop, accesses, nest) ?? privatizeAndCopyBack(loop, accesses, nest);
      if (rewrite) return rewrite;
    }
  }
  return undefined;
}
