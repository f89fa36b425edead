/**
 * For a loop whose iterations each have a row, and reach into it at a label, as in `grad[b * classes + label[b]] -= 1`.
 * The rows are apart if every label lies in its row, which a pass over the labels finds out first.
 */
import { allOf, assign, binary, branch, constant, declare, reference, truth, unary } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { Expr, Variable } from "../../../ir/nodes.ts";
import { arraysWritten, mayBail, mentions, variablesDeclared } from "../../../ir/queries.ts";
import { assignedIn } from "../../../ir/walk.ts";
import { accessesIn, examineLoop, separate } from "../analysis/independence.ts";
import type { Polynomial } from "../analysis/polynomial.ts";
import { findCarried } from "../analysis/reductions.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import { uniqueBy } from "../collections.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { expressionKey } from "../syntax/keys.ts";
import { inlineConstants, speculated } from "../syntax/substitute.ts";

/** The name of the pass's outcome. */
export const LABELS_FIT = "labelsFit";

interface Labelled {
  /** Each is at least zero if the label lies in the row. */
  readonly facts: readonly Polynomial[];
  /** The same, in terms of the loop's counter alone. */
  readonly test: Expr;
}

function labelOf({ subscripts: [index, ...others], span }: TracedAccess, nest: Nest): Labelled | undefined {
  const { loop, trace, outermost } = nest;
  if (others.length > 0 || !index.whole) return undefined;
  const { quotient: stride, remainder: column } = index.divide(outermost.atom);
  const load = trace.accesses.find(({ value }) => value?.key === column.key);
  if (!load || !stride.onHost || (stride.constant ?? 2) < 2 || arraysWritten(loop.body).has(load.array))
    return undefined;
  const label = speculated(inlineConstants({ ...load.node, kind: "load", type: "f64", span }, loop.body));
  if (mayBail(label) || mentions(label, new Set([...variablesDeclared(loop.body), ...assignedIn(loop.body)])))
    return undefined;
  const test = allOf([binary("ge", label, constant(0, span)), binary("lt", label, stride.toExpr(span))], span);
  return { facts: [column, stride.minus(1).minus(column)], test };
}

/** The block is the pass. After it, the loop is independent if the conditions hold. */
export function checkLabels(nest: Nest): Rewrite | undefined {
  const { loop, trace, outermost, context } = nest;
  const { span } = loop;
  if (loop.promised || context.labelsAreChecked) return undefined;
  const [accesses, written] = [accessesIn(trace, outermost), arraysWritten(loop.body)];
  const labels = accesses.map((access) => (written.has(access.array) ? labelOf(access, nest) : undefined));
  const tests = uniqueBy(
    labels.flatMap((label) => label?.test ?? []),
    expressionKey,
  );
  if (tests.length === 0 || findCarried(loop, nest.arithmetic).recurrences.length > 0) return undefined;

  const confined = accesses.map((access, at) => ({
    ...access,
    facts: [...access.facts, ...(labels[at]?.facts ?? [])],
  }));
  const checked = separate(confined, confined, { loop: outermost, iterations: "earlier", speculate: false });
  const unchecked = examineLoop(trace, outermost);
  const stillNeeded = new Set(checked.conditions.map(expressionKey));
  // Rows that are as long as a byte's whole range, say, need no check.
  const spared = unchecked.conditions.filter((condition) => !stillNeeded.has(expressionKey(condition)));
  const mayNeedNone = unchecked.dependences.length === 0;
  if (checked.dependences.length > 0 || (mayNeedNone && spared.length === 0)) return undefined;

  const fits: Variable = { name: LABELS_FIT, type: "bool" };
  const update = assign(fits, binary("and", reference(fits, span), allOf(tests, span)));
  // With a span of its own, it isn't reported as a part of the loop.
  const pass = copyBlock([{ ...loop, body: [update], span: tests[0].span }]);
  return {
    block: [
      declare(fits, truth(true, span)),
      ...(mayNeedNone ? [branch(unary("not", allOf(spared, span)), pass)] : pass),
    ],
    conditions: [reference(fits, span), ...checked.conditions],
  };
}
