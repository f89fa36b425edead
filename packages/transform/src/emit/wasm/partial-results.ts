/** The reductions of a vector loop: each lane has a partial result of its own, and they are merged after the loop. */
import { reference } from "../../ir/build.ts";
import type { FoldOp, Reduction, StmtOf, Variable } from "../../ir/nodes.ts";
import { carriedVariables, combinePartials } from "../../ir/reductions.ts";
import type { Span } from "../../source/span.ts";
import type { Binding } from "./expression-writer.ts";
import { partialStart } from "./loops.ts";
import { applyFoldOp } from "./operations.ts";
import type { StatementWriter } from "./statement-writer.ts";
import { range, Value } from "./value.ts";

export function withPartials(statements: StatementWriter, loop: StmtOf<"for">, lanes: number, body: () => void): void {
  const { expressions, workspace } = statements;
  const { span } = loop;
  const reductions = loop.parallel?.reductions ?? [];
  const totals = new Map<Variable, Binding>();
  const partials = new Map<Variable, Value>();
  for (const reduction of reductions) {
    for (const variable of carriedVariables(reduction)) {
      const total = expressions.binding(variable);
      const first = reduction.kind === "fold" ? partialStart(reduction.op, variable, span) : reference(variable, span);
      const partial = workspace.placeFor(variable, total.local.type, lanes);
      partial.set(expressions.value(first));
      totals.set(variable, total);
      partials.set(variable, statements.bind(variable, partial));
    }
  }
  body();
  for (const [variable, total] of totals) expressions.variables.set(variable, total);
  for (const reduction of reductions) {
    if (reduction.kind === "fold") {
      const { op, accumulator } = reduction;
      const { local } = expressions.binding(accumulator);
      local.set(applyFoldOp(op, local, foldLanes(op, partials.get(accumulator) as Value)));
    } else {
      for (const lane of range(lanes))
        mergeLane(statements, reduction, (of) => (partials.get(of) as Value).lane(lane), span);
    }
  }
}

function mergeLane(
  statements: StatementWriter,
  reduction: Reduction,
  partialOf: (variable: Variable) => Value,
  span: Span,
): void {
  const copies = new Map(carriedVariables(reduction).map((variable) => [variable, { ...variable }]));
  for (const [variable, copy] of copies) statements.bind(copy, partialOf(variable).copy(copy.name));
  statements.block(combinePartials(reduction, (variable) => reference(copies.get(variable) as Variable, span), span));
}

/** Folds the halves of a vector together until one lane is left. */
function foldLanes(op: FoldOp, vector: Value): Value {
  const { writer, type, lanes, parts } = vector;
  if (parts.length > 1) {
    const middle = parts.length / 2;
    const [low, high] = [parts.slice(0, middle), parts.slice(middle)].map(
      (half) => new Value(writer, type, lanes / 2, half),
    );
    return foldLanes(op, applyFoldOp(op, low, high).keep());
  }
  const pair = (first: number): Value => applyFoldOp(op, vector.lane(first), vector.lane(first + 1));
  return lanes === 2 ? pair(0) : applyFoldOp(op, pair(0), pair(2));
}
