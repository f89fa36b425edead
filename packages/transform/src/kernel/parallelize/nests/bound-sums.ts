/**
 * Regrouping changes a sum of integers only if a subtotal passes 2^53. The driver rules that out before the nest, from
 * its lengths and the types of its arrays. Only where those allow it are the arrays searched for their largest elements.
 */

import {
  allOf,
  assign,
  binary,
  branch,
  constant,
  declare,
  lengthOf,
  math,
  reference,
  unary,
} from "../../../ir/build.ts";
import { countUp, type For } from "../../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, ExprOf, Stmt, Variable } from "../../../ir/nodes.ts";
import {
  arraysAllocated,
  arraysWritten,
  constantOf,
  isReferenceTo,
  mentions,
  outerAssigned,
} from "../../../ir/queries.ts";
import { allStatements, mapBlocks, mapOperands, rewriteExpr } from "../../../ir/walk.ts";
import type { Span } from "../../../source/span.ts";
import { boundOfElement, GREATEST_TERM, Magnitudes } from "../analysis/magnitudes.ts";
import { assignmentsTo, commonFold, contributionOf, countReads, wrapped } from "../analysis/reductions.ts";
import { isWhole, wrapsOnStore } from "../analysis/wholeness.ts";
import { type Accumulation, accumulationOf } from "../rewrites/accumulations.ts";
import { checkFinite } from "../rewrites/wrap-sums.ts";
import { extentOf, loadFrom, numberVariable, plus, times } from "../syntax/build.ts";
import { hasLongLoop, isShort } from "../syntax/short-loops.ts";
import type { Nest } from "./nest.ts";

export interface BoundedSums {
  /** Has no effect but to bail. It runs before the nest. */
  readonly search: Block;
  readonly nest: Nest;
  readonly conditions: readonly Expr[];
}

/** Terms this small, as in a count, would take 2^45 iterations to add up to 2^53. */
const HARMLESS_TERM = 2 ** 8;

/** Sets `peak` to a bound on the elements. The search itself stays within 31 bits. */
function findPeak(array: ArrayVariable, peak: Variable, span: Span): Block {
  const [row, at, most] = ["row", "at", "most"].map(numberVariable);
  const [one, signShift] = [1, 31].map((value) => constant(value, span));
  const { rowLengths } = array;
  const element = { ...loadFrom(array, reference(at, span)), row: rowLengths && reference(row, span) };
  const isSigned = array.element === "i32";
  const size = isSigned ? binary("bitXor", element, binary("shr", element, signShift)) : binary("ushr", element, one);
  const length = rowLengths ? loadFrom(rowLengths, reference(row, span)) : lengthOf(array, span);
  const loop = countUp(at, 0, length, [assign(most, math("max", reference(most, span), size))]);
  return [
    declare(most, constant(0, span)),
    rowLengths ? countUp(row, 0, lengthOf(array, span), [loop]) : loop,
    declare(peak, plus(times(reference(most, span), isSigned ? 1 : 2), 1)),
  ];
}

/** The variables that a long loop may add up in another order. */
function regroupedSums({ loop, arithmetic }: Nest, byType: Magnitudes): Set<Variable> {
  const loops = allStatements([loop]).filter((stmt): stmt is For => stmt.kind === "for" && hasLongLoop([stmt]));
  const isAtRisk = (sum: Variable, { body }: For): boolean => {
    if (sum.wraps || commonFold(sum, body, arithmetic) !== "add") return false;
    const updates = assignmentsTo(sum, body);
    const terms = updates.map(({ value }) => byType.of(contributionOf(value, (expr) => isReferenceTo(expr, sum))));
    const isHarmless = terms.every((term) => term && (constantOf(term) ?? Infinity) <= HARMLESS_TERM);
    // Only the outermost loop can be a scan.
    return !isHarmless && (body === loop.body || countReads(sum, body) === updates.length);
  };
  return new Set(loops.flatMap((inner) => [...outerAssigned(inner.body)].filter((sum) => isAtRisk(sum, inner))));
}

/** The sums into an integer element that stays the same through a long loop. */
function elementSums({ trace }: Nest): Accumulation[] {
  return trace.accesses.flatMap((access) => {
    const accumulation = wrapsOnStore(access.array) ? accumulationOf(access) : undefined;
    const atoms = access.subscripts.flatMap((subscript) => subscript.atoms);
    const stays = access.loops.some(
      ({ stmt, atom, depth }) =>
        stmt.kind === "for" &&
        !isShort(stmt) &&
        !atoms.includes(atom) &&
        atoms.every((other) => other.depth < depth || access.loops.some((around) => around.atom === other)),
    );
    return accumulation?.op === "add" && stays ? [accumulation] : [];
  });
}

/** The low 32 bits of a term that is computed without rounding. */
function lowBitsOf(term: Expr): Expr {
  if (term.kind === "binary" && term.op === "mul") return math("imul", lowBitsOf(term.left), lowBitsOf(term.right));
  const isSum = "op" in term && (term.op === "add" || term.op === "sub" || term.op === "neg");
  return wrapped(isSum ? mapOperands(term, lowBitsOf) : term);
}

export function boundSums(nest: Nest): BoundedSums {
  const { loop, context } = nest;
  const { span } = loop;
  const changing = new Set([...arraysWritten([loop]), ...arraysAllocated([loop])]);
  const peaks = new Map<ArrayVariable, { peak: Variable; worst: Expr }>();
  const boundOfLoad = (load: ExprOf<"load">): Expr | undefined => {
    const { array } = load;
    const [worst, rows] = [boundOfElement(load), context.rowOwners.get(array)];
    if (rows) return extentOf(rows, "longestRow", span);
    if (!worst || (array.element !== "i32" && array.element !== "u32")) return worst;
    if (changing.has(array)) return undefined;
    const entry = peaks.get(array) ?? { peak: numberVariable(`${array.name}Peak`), worst };
    peaks.set(array, entry);
    return reference(entry.peak, span);
  };
  const byType = new Magnitudes([loop]);
  const measured = new Magnitudes([loop], {
    variable: (value) => {
      if (context.whole.has(value.variable)) return math("abs", value);
      return context.scalars.has(value.variable) ? math("ceil", math("abs", value)) : undefined;
    },
    load: boundOfLoad,
  });

  const tests: Expr[] = [];
  const demand = (bound: Expr | undefined, limit: number): boolean => {
    if (bound && (constantOf(bound) ?? Infinity) > limit) tests.push(binary("le", bound, constant(limit, span)));
    return bound !== undefined;
  };
  const outer = outerAssigned([loop]);
  for (const sum of regroupedSums(nest, byType)) {
    const [added, seed] = [measured.ofAssigned(sum), outer.has(sum) ? context.seeds.get(sum) : undefined];
    const start = seed && measured.of(seed);
    demand(added && plus(added, start ?? 0), Number.MAX_SAFE_INTEGER);
  }
  const replacements = new Map<Stmt, Block>();
  for (const { store, old } of elementSums(nest)) {
    const term = contributionOf(store.value, (expr) => expr === old);
    if (byType.isSmall(term) || !isWhole(term, nest.arithmetic.whole) || !demand(measured.of(term), GREATEST_TERM))
      continue;
    replacements.set(store, [checkFinite(term), { ...store, value: binary("add", old, lowBitsOf(term)) }]);
  }
  const replace = (block: Block): Block => block.flatMap((stmt) => replacements.get(stmt) ?? mapBlocks(stmt, replace));
  const bounded = replacements.size > 0 ? nest.withBodyAt(1, replace(loop.body)) : nest;

  const needed = [...peaks].filter(([, { peak }]) => tests.some((test) => mentions(test, new Set([peak]))));
  if (needed.length === 0) return { search: [], nest: bounded, conditions: tests };
  const fits = allOf(tests, span);
  const surelyFits = rewriteExpr(
    fits,
    (part) => needed.find(([, { peak }]) => isReferenceTo(part, peak))?.[1].worst ?? part,
  );
  const search = branch(unary("not", surelyFits), [
    ...needed.flatMap(([array, { peak, worst }]) => findPeak(array, peak, worst.span)),
    branch(unary("not", fits), [{ kind: "bail", reason: "a sum of integers may pass 2^53", span }]),
  ]);
  return { search: [search], nest: bounded, conditions: [] };
}
