/**
 * Splits a loop that reads its reductions as they run, as a prefix sum or `out[count++] = x` does. A first pass reduces
 * each chunk; a second runs each chunk in order, starting from the reduction of the chunks before it.
 */

import { declare, math, reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { countUp, type For, isLoop } from "../../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, Variable } from "../../../ir/nodes.ts";
import { arraysRead, constantOf, exitsOf, isReferenceTo, isWrite, outerAssigned } from "../../../ir/queries.ts";
import { rewriteBlock } from "../../../ir/walk.ts";
import { accessesIn, examineLoop, separate } from "../analysis/independence.ts";
import { removeDeadCode } from "../analysis/liveness.ts";
import { type Atom, newAtom, Polynomial } from "../analysis/polynomial.ts";
import {
  assignmentsTo,
  blocksIn,
  contributionOf,
  findCarried,
  foldOf,
  isBitOperation,
} from "../analysis/reductions.ts";
import { atLeast, ceilingOfQuotient } from "../syntax/build.ts";
import { hasLongLoop } from "../syntax/short-loops.ts";
import type { Nest } from "./nest.ts";
import { chunksOf, type SplitReduction, splitReductions } from "./split-reductions.ts";

const SHORTEST_CHUNK = 64;
/** Where an iteration is a loop, more chunks are worth the longer sums over those before them. */
const FINER_WITH_LOOPS = 16;

export interface SplitScan extends SplitReduction {
  /** Runs between `partial` and `combine`. Its iterations are independent, but for the reductions that nothing reads. */
  readonly scan: For;
  readonly conditions: readonly Expr[];
}

/** The block that holds every update of the variable, and how much they add together, if each adds a positive constant. */
function advanceOf(variable: Variable, body: Block): { block: Block; amount: number } | undefined {
  const updates = assignmentsTo(variable, body);
  if (updates.length === 0) return undefined;
  const block = blocksIn(body).find((place) => updates.every((update) => place.block.includes(update)))?.block;
  const isOld = (expr: Expr): boolean => isReferenceTo(expr, variable);
  const amounts = updates.map(
    ({ value }) => (foldOf(value, isOld) === "add" && constantOf(contributionOf(value, isOld))) || 0,
  );
  if (!block || exitsOf(block).length > 0 || amounts.some((amount) => amount <= 0)) return undefined;
  return { block, amount: amounts.reduce((sum, amount) => sum + amount) };
}

/** The conditions under which stores at a cursor, which moves on whenever they run, never meet. */
function appendConditions(array: ArrayVariable, nest: Nest): readonly Expr[] | undefined {
  const { outermost } = nest;
  const accesses = accessesIn(nest.trace, outermost).filter((access) => access.array === array);
  const [cursor] = accesses[0].subscripts.flatMap(({ atoms }) => atoms.filter((atom) => atom.variable));
  const variable = cursor?.variable;
  const advance = variable && advanceOf(variable, nest.loop.body);
  // One that an iteration declares starts afresh in the next.
  if (!advance || !cursor.whole || !outerAssigned(nest.loop.body).has(variable)) return undefined;
  const movesWithCursor = accesses.every(({ path }) => {
    const position = path.findIndex((stmt) => advance.block.includes(stmt));
    return position > 0 && path.slice(0, position).filter(isLoop).length === cursor.depth;
  });
  if (!movesWithCursor) return undefined;

  const moves = newAtom({ depth: 1, whole: true, finite: true });
  const position = Polynomial.of(moves)
    .times(advance.amount)
    .plus(newAtom({ depth: 0, whole: true, finite: true }));
  const inMoves = (polynomial: Polynomial): Polynomial =>
    polynomial.substitute((atom: Atom) => (atom === cursor ? position : atom));
  const moved = accesses.map((access) => ({
    ...access,
    subscripts: access.subscripts.map(inMoves),
    facts: access.facts.map(inMoves),
    nonZero: [],
  }));
  const loop = { ...outermost, atom: moves, iteration: Polynomial.of(moves) };
  const { conditions, dependences } = separate(moved, moved, { loop, iterations: "earlier", speculate: false });
  return dependences.length === 0 ? conditions : undefined;
}

/** The arrays of which an iteration may read what it has stored itself. */
function rereadArrays({ trace }: Nest): ArrayVariable[] {
  const { accesses } = trace;
  return accesses.flatMap((read, position) => {
    const precedes = (write: typeof read, at: number): boolean =>
      at < position || (write.loops[1] ?? write) === read.loops[1];
    const isReread =
      read.kind === "load" &&
      accesses.some((write, at) => write.array === read.array && write.kind !== "load" && precedes(write, at));
    return isReread ? [read.array] : [];
  });
}

export function splitScan(nest: Nest): SplitScan | undefined {
  const { loop, arithmetic } = nest;
  const { span } = loop;
  const running = new Set(findCarried(loop, arithmetic).recurrences);
  if (running.size === 0) return undefined;
  const effectless = rewriteBlock(loop.body, (stmt) => (isWrite(stmt) || stmt.kind === "bail" ? [] : stmt));
  const reducing = { ...loop, body: removeDeadCode(effectless, running) };
  const carried = findCarried(reducing, arithmetic);
  // Merging no partial results at all would still cut the start of a bit fold to 32 bits.
  if (carried.folds.some(({ op }) => isBitOperation(op))) return undefined;
  const needed = arraysRead(reducing.body);
  if (carried.recurrences.length > 0 || rereadArrays(nest).some((array) => needed.has(array))) return undefined;

  const { conditions, dependences } = examineLoop(nest.trace, nest.outermost);
  const appends = dependences.map(({ earlier }) => appendConditions(earlier.array, nest));
  if (!appends.every((answer) => answer !== undefined)) return undefined;

  const root = math("sqrt", atLeast(loop.end, 0));
  const size = hasLongLoop(loop.body)
    ? atLeast(ceilingOfQuotient(math("ceil", root), FINER_WITH_LOOPS), 1)
    : atLeast(math("ceil", root), SHORTEST_CHUNK);
  const chunks = chunksOf(loop, size);
  const split = splitReductions(reducing, carried, chunks);
  const locals = new Map([...outerAssigned(reducing.body)].map((variable) => [variable, { ...variable }]));
  const earlierChunks = { ...split.combine, end: reference(chunks.counter, span) };
  const body = [
    ...[...locals].map(([variable, local]) => declare(local, reference(variable, span))),
    ...copyBlock([earlierChunks, chunks.over({ ...loop, promised: false })], locals),
  ];
  const scan = { ...countUp(chunks.counter, 0, chunks.count, body), promised: true };
  return { ...split, scan: { ...scan, span }, conditions: [...conditions, ...appends.flat()] };
}
