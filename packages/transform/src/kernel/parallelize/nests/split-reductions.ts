/** Splits a loop with reductions into one that reduces a chunk per iteration, and one that reduces the chunks. */

import { assign, binary, branch, constant, declare, math, reference, truth } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { countUp, type For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import { arraysRead, arraysWritten, outerAssigned } from "../../../ir/queries.ts";
import { applyFold, foldIdentity } from "../../../ir/reductions.ts";
import type { Span } from "../../../source/span.ts";
import { type Carried, findCarried, onTaking, pickedVariables, wrapped } from "../analysis/reductions.ts";
import {
  allocate,
  atLeast,
  ceilingOfQuotient,
  counterFor,
  numberVariable,
  plus,
  restored,
  save,
  temporaryFor,
  times,
} from "../syntax/build.ts";
import type { Nest } from "./nest.ts";

/** A range cut into chunks of equal size. It depends on the range alone, so that every run rounds alike. */
export interface Chunks {
  readonly setup: Block;
  readonly count: Expr;
  readonly counter: Variable;
  /** The loop, over the current chunk only. */
  over(loop: For): For;
}

export function chunksOf({ counter: original, end: trips }: For, size: Expr): Chunks {
  const { span } = trips;
  const [sizeVariable, countVariable] = ["chunkSize", "chunks"].map(numberVariable);
  const counter = counterFor(original, "chunk");
  const chunkSize = reference(sizeVariable, span);
  const start = times(reference(counter, span), chunkSize);
  return {
    setup: [declare(sizeVariable, size), declare(countVariable, atLeast(ceilingOfQuotient(trips, chunkSize), 0))],
    count: reference(countVariable, span),
    counter,
    over: (loop) => ({ ...loop, start, end: math("min", plus(start, chunkSize), trips) }),
  };
}

export interface SplitReduction {
  readonly setup: Block;
  /** Its iterations are independent if those of the original were, but for the reductions. */
  readonly partial: For;
  readonly combine: For;
}

/** `loop` counts from 0. With no chunks, each iteration gives a partial result. */
export function splitReductions(loop: For, { folds, picks }: Carried, chunks?: Chunks): SplitReduction {
  const { span } = loop;
  const count = chunks?.count ?? atLeast(loop.end, 0);
  const part = numberVariable("part");
  const locals = new Map<Variable, Variable>();
  const [setup, before, after, merge]: Stmt[][] = [[...(chunks?.setup ?? [])], [], [], []];
  /** Gives each point its own copy of the variable, and returns what a point left in it. */
  const localize = (variable: Variable, initial: Expr): Expr => {
    const [local, partials] = [{ ...variable }, temporaryFor(variable)];
    locals.set(variable, local);
    setup.push(allocate(partials, count));
    before.push(declare(local, initial));
    after.push(save(local, partials, reference(chunks?.counter ?? loop.counter, span)));
    return restored(variable, partials, reference(part, span));
  };

  for (const { op, accumulator } of folds) {
    const partial = localize(accumulator, foldIdentity(op, accumulator.type, span));
    const merged = applyFold(op, reference(accumulator, span), partial);
    merge.push(assign(accumulator, accumulator.wraps ? wrapped(merged) : merged));
  }
  let { body } = loop;
  for (const pick of picks) {
    const taken: Variable = { name: "taken", type: "bool" };
    body = onTaking(pick, body, assign(taken, truth(true, span)));
    const variables = pickedVariables(pick);
    const partials = variables.map((variable) =>
      localize(
        variable,
        variable === pick.key?.variable ? reference(variable, span) : constant(0, span, variable.type),
      ),
    );
    const wasTaken = localize(taken, truth(false, span));
    const wins = pick.key
      ? binary("and", wasTaken, binary(pick.key.wins, partials[0], reference(pick.key.variable, span)))
      : wasTaken;
    merge.push(
      branch(
        wins,
        variables.map((variable, at) => assign(variable, partials[at])),
      ),
    );
  }

  const work = copyBlock(chunks ? [chunks.over({ ...loop, body, promised: true })] : body, locals);
  const partial = countUp(chunks?.counter ?? loop.counter, 0, chunks?.count ?? loop.end, [
    ...before,
    ...work,
    ...after,
  ]);
  return { setup, partial: { ...partial, span, promised: true }, combine: { ...countUp(part, 0, count, merge), span } };
}

/** The integers that the loop only multiplies by its data. They may be regrouped, subject to `checkProducts`. */
export function wholeProducts({ loop, arithmetic }: Nest): Variable[] {
  if (arraysRead(loop.body).size === 0 || arithmetic.precision === "exact") return [];
  const { folds } = findCarried(loop, { ...arithmetic, whole: new Set() });
  return folds.flatMap(({ op, accumulator }) =>
    op === "mul" && arithmetic.whole.has(accumulator) ? [accumulator] : [],
  );
}

/** A product of integers that ends up small and not zero was never rounded, in any order. */
function isExactProduct(product: Variable, span: Span): Expr {
  const size = math("abs", reference(product, span));
  return binary(
    "and",
    binary("ge", size, constant(1, span)),
    binary("le", size, constant(Number.MAX_SAFE_INTEGER, span)),
  );
}

export interface ProductChecks {
  readonly before: Block;
  /** Tested after the regrouped loop. */
  readonly checks: readonly Expr[];
  readonly otherwise: Block;
}

/** If a product may have been rounded, the loop runs again in order, or bails if it has already stored. */
export function checkProducts(loop: For, products: readonly Variable[]): ProductChecks {
  const { span, body } = loop;
  const checks = products.map((product) => isExactProduct(product, span));
  if (checks.length === 0 || arraysWritten(body).size > 0) {
    const bail: Stmt = { kind: "bail", reason: "a product of integers may have been rounded", span };
    return { before: [], checks, otherwise: [bail] };
  }
  const starts = [...outerAssigned(body)].map((variable) => ({ variable, start: { ...variable } }));
  const restore = starts.map(({ variable, start }) => assign(variable, reference(start, span)));
  return {
    before: starts.map(({ variable, start }) => declare(start, reference(variable, span))),
    checks,
    otherwise: [...restore, ...copyBlock([loop])],
  };
}
