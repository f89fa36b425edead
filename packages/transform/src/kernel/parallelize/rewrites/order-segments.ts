/**
 * For a loop over the segments of an array, as in `for (k = starts[row]; k < starts[row + 1]; k++) values[k] *= ...`.
 * The segments are apart if none runs backwards, which each iteration checks for its own.
 */
import { binary, branch, unary } from "../../../ir/build.ts";
import { arraysWritten, mentions, variablesDeclared } from "../../../ir/queries.ts";
import { accessesIn, examineLoop } from "../analysis/independence.ts";
import { entails } from "../analysis/inequalities.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { inlineConstants, speculated } from "../syntax/substitute.ts";

/** The pairs of loads `starts[i]` and `starts[i + 1]`, where `i` goes up by one with each iteration. */
function boundaries({ loop, trace, outermost }: Nest): [start: TracedAccess, end: TracedAccess][] {
  const written = arraysWritten(loop.body);
  const loads = trace.accesses.filter(
    ({ array, subscripts }) =>
      !written.has(array) && subscripts.length === 1 && subscripts[0].minus(outermost.atom).onHost,
  );
  return loads.flatMap((start) =>
    loads.flatMap((end): [TracedAccess, TracedAccess][] =>
      end.array === start.array && end.subscripts[0].minus(start.subscripts[0]).constant === 1 ? [[start, end]] : [],
    ),
  );
}

export function orderSegments(nest: Nest): Rewrite | undefined {
  const { loop, trace, outermost } = nest;
  const { conditions, dependences } = examineLoop(trace, outermost);
  const contested = accessesIn(trace, outermost).filter(({ array }) =>
    dependences.some(({ earlier }) => earlier.array === array),
  );
  if (loop.promised || contested.length === 0) return undefined;

  for (const pair of boundaries(nest)) {
    const [start, end] = pair.map(({ value }) => value);
    const isInside = ({ subscripts: [index], facts }: TracedAccess): boolean =>
      start !== undefined &&
      end !== undefined &&
      index.whole &&
      entails(facts, index.minus(start)) &&
      entails(facts, end.minus(1).minus(index));
    const [first, last] = pair.map(({ node, span }) =>
      speculated(inlineConstants({ ...node, kind: "load", type: "f64", span }, loop.body)),
    );
    if (!contested.every(isInside) || mentions(binary("le", first, last), variablesDeclared(loop.body))) continue;
    const check = branch(unary("not", binary("le", first, last)), [
      { kind: "bail", reason: "a segment ends before it starts", span: loop.span },
    ]);
    return { block: [{ ...loop, body: [check, ...loop.body], promised: true }], conditions };
  }
  return undefined;
}
