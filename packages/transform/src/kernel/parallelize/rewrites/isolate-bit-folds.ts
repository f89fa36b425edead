/**
 * A regrouped fold also combines its start value with partial results that are empty. That would cut a start such as
 * `0xffffffff` to 32 bits where the loop never touches it, so such a fold works on a copy, which is taken only if used.
 */
import { assign, binary, branch, constant, declare, reference, truth } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, Variable } from "../../../ir/nodes.ts";
import { constantOf, exitsOf } from "../../../ir/queries.ts";
import { mapBlocks, rewriteBlock } from "../../../ir/walk.ts";
import { findCarried, isBitOperation } from "../analysis/reductions.ts";
import { definitionsIn } from "../analysis/wholeness.ts";

function isInt32(value: Expr): boolean {
  const known = constantOf(value);
  return known === undefined ? value.kind === "binary" && isBitOperation(value.op) : Object.is(known, known | 0);
}

function isolate(loop: For, accumulator: Variable): Block {
  const { span } = loop;
  const bits = { ...accumulator };
  const used: Variable = { name: "used", type: "bool" };
  const note = assign(used, binary("or", reference(used, span), truth(true, span)));
  const body = rewriteBlock(copyBlock(loop.body, [[accumulator, bits]]), (stmt) =>
    stmt.kind === "assign" && stmt.variable === bits ? [stmt, note] : stmt,
  );
  return [
    declare(bits, binary("bitOr", reference(accumulator, span), constant(0, span))),
    declare(used, truth(false, span)),
    { ...loop, body },
    branch(reference(used, span), [assign(accumulator, reference(bits, span))]),
  ];
}

export function isolateBitFolds(body: Block): Block {
  const wide = new Set(definitionsIn(body).flatMap(({ variable, value }) => (isInt32(value) ? [] : [variable])));
  const visit = (block: Block): Block =>
    block.flatMap((stmt) => {
      // A jump out of the loop would skip the copying back.
      if (stmt.kind !== "for" || exitsOf([stmt]).length > 0) return mapBlocks(stmt, visit);
      const { folds } = findCarried(stmt, { precision: "f64", whole: new Set() });
      const fold = folds.find(({ op, accumulator }) => isBitOperation(op) && wide.has(accumulator));
      return fold ? visit(isolate(stmt, fold.accumulator)) : mapBlocks(stmt, visit);
    });
  return visit(body);
}
