/**
 * Undoes tiling for the cache: `for (t = 0; t < n; t += size)` and a `for (i = t; i < min(t + size, n); i++)` somewhere
 * inside it become one loop again. That reorders the iterations, but keeps the order along each loop, so it is right if
 * at most one of the resulting loops carries a dependence.
 */
import { binary, constant, unary } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { fold, isConstant } from "../../../ir/fold.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt } from "../../../ir/nodes.ts";
import {
  arraysWritten,
  constantOf,
  exitsOf,
  isReferenceTo,
  loadsIn,
  mayBail,
  outerAssigned,
  variablesDeclared,
  variablesRead,
} from "../../../ir/queries.ts";
import { assignedIn, expressionsOf } from "../../../ir/walk.ts";
import { examineLoop, isCounted } from "../analysis/independence.ts";
import { Nest } from "../nests/nest.ts";
import { type Context, isFixed, type Rewrite } from "../steps.ts";
import { expressionKey } from "../syntax/keys.ts";
import { inlineConstants } from "../syntax/substitute.ts";

interface Level {
  /** Its head has the nest's constants spelt out. */
  readonly loop: For;
  /** The declarations between the loop around it and this one. */
  readonly before: Block;
}

/** The loops that are inside one another with only constants between them, which may be computed later instead. */
function levelsOf(outermost: For): Level[] {
  const [assigned, written] = [assignedIn([outermost]), arraysWritten([outermost])];
  const isMovable = (stmt: Stmt): boolean =>
    stmt.kind === "declare" &&
    !assigned.has(stmt.variable) &&
    !mayBail(stmt.value) &&
    loadsIn(stmt.value).every((load) => !written.has(load.array));
  const from = (block: Block): Level[] => {
    const [loop, before] = [block.at(-1), block.slice(0, -1)];
    if (loop?.kind !== "for" || !before.every(isMovable)) return [];
    const [start, end] = [loop.start, loop.end].map((bound) => inlineConstants(bound, outermost.body));
    return [{ loop: { ...loop, start, end, promised: false }, before }, ...from(loop.body)];
  };
  return from([outermost]);
}

function fillsTile(points: For, tiles: For): boolean {
  const { start, end, step } = points;
  if (!isReferenceTo(start, tiles.counter) || constantOf(step) !== 1 || points.test !== "lt") return false;
  if (tiles.test !== "lt" || end.kind !== "math" || end.name !== "min") return false;
  const limits = end.args.map(expressionKey);
  return [binary("add", start, tiles.step), tiles.end].every((limit) => limits.includes(expressionKey(limit)));
}

function nested([outer, ...inner]: readonly For[], body: Block): For {
  return { ...outer, body: inner.length > 0 ? [nested(inner, body)] : body };
}

/** Without those that nothing in `body` needs, such as the ends of the tiles. */
function withDeclarations(declarations: Block, body: Block): Block {
  const block = [...body];
  for (const stmt of declarations.toReversed()) {
    if (stmt.kind === "declare" && variablesRead(block).has(stmt.variable)) block.unshift(stmt);
  }
  return block;
}

export function mergeTiles(outermost: For, context: Context): Rewrite | undefined {
  const all = levelsOf(outermost);
  const tilesOf = (points: For): For | undefined => all.find(({ loop }) => fillsTile(points, loop))?.loop;
  const levels = all.slice(0, all.findLastIndex(({ loop }) => tilesOf(loop)) + 1);
  const tiles = levels.flatMap(({ loop }) => tilesOf(loop) ?? []);
  const innermost = levels.at(-1)?.loop;
  if (!innermost || new Set(tiles).size < tiles.length) return undefined;

  const body = withDeclarations(
    levels.flatMap(({ before }) => before),
    innermost.body,
  );
  const loops = levels.flatMap(({ loop }) => {
    const { start, end } = tilesOf(loop) ?? loop;
    return tiles.includes(loop) ? [] : [{ ...loop, start, end }];
  });
  const varying = new Set([...assignedIn([outermost]), ...variablesDeclared([outermost])]);
  const isBox = [...loops, ...tiles].flatMap(expressionsOf).every((bound) => isFixed(bound, varying));
  const usesTiles = tiles.some(({ counter }) => variablesRead(body).has(counter));
  if (!isBox || usesTiles || outerAssigned(body).size > 0 || exitsOf(body).length > 0) return undefined;

  const answers = loops.map((loop): readonly Expr[] | undefined => {
    const nest = new Nest(nested([loop, ...loops.filter((other) => other !== loop)], body), context);
    const { conditions, dependences } = examineLoop(nest.trace, nest.outermost);
    return isCounted(nest.outermost) && dependences.length === 0 ? conditions : undefined;
  });
  const independent = answers.filter((answer) => answer !== undefined);
  if (independent.length < Math.max(1, loops.length - 1)) return undefined;
  const areWhole = tiles.flatMap(({ start, step, span }) => [
    ...[start, step].map((part) => unary("isInteger", part)),
    binary("ge", step, constant(1, span)),
  ]);
  return {
    block: copyBlock([nested(loops, body)]),
    conditions: [...areWhole.map(fold).filter((test) => !isConstant(test, 1)), ...independent.flat()],
  };
}
