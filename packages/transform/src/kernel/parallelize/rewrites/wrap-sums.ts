/**
 * A sum of integers that is cut to its low bits at every step, as in `h = (h + x) >>> 0`, may be regrouped. It moves
 * into a variable that `wraps`, and is cut in the source's way wherever it is read.
 */

import { assign, binary, branch, constant, declare, math, reference, select, truth, unary } from "../../../ir/build.ts";
import { applyOperation } from "../../../ir/evaluate.ts";
import { type For, isLoop } from "../../../ir/loops.ts";
import type { Block, Expr, ExprOf, Stmt, Variable } from "../../../ir/nodes.ts";
import { constantOf, exitsOf, isReferenceTo, outerAssigned } from "../../../ir/queries.ts";
import { substituteIn } from "../../../ir/substitute.ts";
import { mapBlocks, operandsOf } from "../../../ir/walk.ts";
import { GREATEST_TERM, Magnitudes } from "../analysis/magnitudes.ts";
import { assignmentsTo, contributionOf, foldOf, wrapped } from "../analysis/reductions.ts";
import { definitionsIn, isWhole, wrapsOnStore } from "../analysis/wholeness.ts";
import { isShort } from "../syntax/short-loops.ts";

type Cut = ExprOf<"binary">;

/** A cut whose result depends on the low 32 bits alone, and keeps some number of the lowest. */
function isCut(expr: Expr): expr is Cut {
  const known = expr.kind === "binary" ? constantOf(expr.right) : undefined;
  if (expr.kind !== "binary" || known === undefined) return false;
  if (expr.op === "bitAnd") return (known & (known + 1)) === 0 && Number.isInteger(known);
  return known === 0 && (expr.op === "bitOr" || expr.op === "ushr" || expr.op === "shr");
}

function cutsAlike(expr: Expr, cut: Cut): expr is Cut {
  return isCut(expr) && expr.op === cut.op && constantOf(expr.right) === constantOf(cut.right);
}

function bailUnless(condition: Expr, reason: string): Stmt {
  return branch(unary("not", condition), [{ kind: "bail", reason, span: condition.span }]);
}

/** A NaN would reset the sum, so the order would show. */
export function checkFinite(term: Expr): Stmt {
  return bailUnless(unary("isFinite", term), "a term of a wrapping sum is not a number");
}

function checkSmall(term: Expr): Stmt {
  const isSmall = binary("le", math("abs", term), constant(GREATEST_TERM, term.span));
  return bailUnless(isSmall, "a term of a wrapping sum is too large to add exactly");
}

/** Whether `sum`, a fold of whole numbers by addition, can be checked to be exact by looking at its term alone. */
export function addsExactly(sum: Expr, isOld: (expr: Expr) => boolean, magnitudes: Magnitudes): boolean {
  return operandsOf(sum).some(isOld) || magnitudes.isSmall(contributionOf(sum, isOld));
}

/** Adds a whole term to a variable that `wraps`, or bails if the order of such additions would show. */
export function addWrapping(sum: Variable, term: Expr, magnitudes: Magnitudes, span = term.span): Block {
  const check = magnitudes.isSmall(term) ? checkFinite(term) : checkSmall(term);
  return [check, assign(sum, wrapped(binary("add", reference(sum, span), term)))];
}

/** An integer element cuts what is stored in it anyway. */
function withoutCut(stmt: Stmt): Stmt {
  if (stmt.kind !== "store" || !wrapsOnStore(stmt.array) || !isCut(stmt.value) || stmt.value.op === "bitAnd")
    return stmt;
  const sum = stmt.value.left;
  return foldOf(sum, (part) => part.kind === "load" && part.array === stmt.array) === "add"
    ? { ...stmt, value: sum }
    : stmt;
}

export function wrapSums(kernelBody: Block, whole: ReadonlySet<Variable>): Block {
  const magnitudes = new Magnitudes(kernelBody);
  const definitions = definitionsIn(kernelBody);
  const isAlwaysCut = (sum: Variable, cut: Cut): boolean =>
    definitions.every(({ variable, value }) => {
      if (variable !== sum || cutsAlike(value, cut)) return true;
      const known = constantOf(value);
      return known !== undefined && Object.is(known, applyOperation(cut.op, known, constantOf(cut.right) ?? 0));
    });

  /** An inner loop runs well enough in order that it isn't worth a test of each term's size. */
  function wrapSum(loop: For, sum: Variable, isInner: boolean): Block | undefined {
    const isOld = (expr: Expr): boolean => isReferenceTo(expr, sum);
    const updates = assignmentsTo(sum, loop.body);
    const cut = updates[0].value;
    if (sum.wraps || !isCut(cut)) return undefined;
    const terms = new Map<Stmt, Expr>();
    for (const update of updates) {
      const { value } = update;
      if (!cutsAlike(value, cut) || foldOf(value.left, isOld) !== "add") return undefined;
      const term = contributionOf(value.left, isOld);
      const isExact = isInner ? magnitudes.isSmall(term) : addsExactly(value.left, isOld, magnitudes);
      if (!isWhole(term, whole) || !isExact) return undefined;
      terms.set(update, term);
    }

    return withLowBits(loop, sum, cut, terms);
  }

  function withLowBits(loop: For, sum: Variable, cut: Cut, terms: ReadonlyMap<Stmt, Expr>): Block {
    const { span } = loop;
    const low: Variable = { ...sum, wraps: true };
    const added: Variable = { name: "added", type: "bool" };
    const [start, bits, hasAdded] = [sum, low, added].map((variable) => reference(variable, span));
    // A start such as a seed keeps all of its bits until something is added to it.
    const startsCut = isAlwaysCut(sum, cut);
    const current = startsCut ? { ...cut, left: bits } : select(hasAdded, { ...cut, left: bits }, start);
    const note = startsCut ? [] : [assign(added, binary("or", hasAdded, truth(true, span)))];
    const setup = [
      bailUnless(unary("isInteger", start), "a wrapping sum starts from a fraction"),
      checkSmall(start),
      declare(added, truth(false, span)),
    ];
    const replace = (block: Block): Block =>
      block.flatMap((stmt) => {
        const term = terms.get(stmt);
        return term ? [...addWrapping(low, term, magnitudes, stmt.span), ...note] : mapBlocks(stmt, replace);
      });
    return [
      ...(startsCut ? [] : setup),
      declare(low, wrapped(start)),
      { ...loop, body: substituteIn(replace(loop.body), sum, current) },
      assign(sum, current),
    ];
  }

  const visit = (block: Block, isInner: boolean): Block =>
    block.flatMap((stmt) => {
      // A jump out of the loop would skip the copying back.
      const mayRegroup = stmt.kind === "for" && !isShort(stmt) && exitsOf([stmt]).length === 0;
      for (const sum of mayRegroup ? outerAssigned(stmt.body) : []) {
        const rewritten = wrapSum(stmt as For, sum, isInner);
        if (rewritten) return visit(rewritten, isInner);
      }
      return mapBlocks(withoutCut(stmt), (inner) => visit(inner, isInner || isLoop(stmt)));
    });
  return visit(kernelBody, false);
}
