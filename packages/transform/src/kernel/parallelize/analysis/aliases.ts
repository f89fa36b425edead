/** The conditions under which a nest may treat its input arrays as separate. */
import { elementBytes } from "@homp/runtime/abi/elements";
import { allOf, binary, constant } from "../../../ir/build.ts";
import type { ArrayVariable, Block, Expr } from "../../../ir/nodes.ts";
import { arraysTouched, arraysWritten } from "../../../ir/queries.ts";
import type { Span } from "../../../source/span.ts";
import { anyOf, flatLengthOf, times } from "../syntax/build.ts";
import { simplifyConditions } from "../syntax/keys.ts";
import { keepApart } from "./dependence.ts";
import type { Trace } from "./trace.ts";

function distance(from: ArrayVariable, to: ArrayVariable, span: Span): Expr {
  return { kind: "distance", from, to, type: "f64", span };
}

/**
 * The conditions under which `source` may be the very array `target`, as in `add(a, a, b)`: every read of it then still
 * sees what was there before the nest, whatever the order of the iterations.
 */
function inPlaceConditions(trace: Trace, source: ArrayVariable, target: ArrayVariable): Expr[] | undefined {
  const { accesses } = trace;
  const writes = accesses.filter((access) => access.array === target && access.kind !== "load");
  const conditions: Expr[] = [];
  for (const read of accesses.filter((access) => access.array === source)) {
    // A loop's head is traced once, but evaluated again after each iteration.
    const reader = read.path.at(-1);
    if (reader?.kind === "for" && writes.some(({ path }) => path.includes(reader))) return undefined;
    for (const write of writes) {
      const shared = read.loops.filter((loop) => write.loops.includes(loop));
      const answers = shared.flatMap((loop) => {
        const question = { loop, iterations: "earlier", speculate: false } as const;
        return [keepApart(read, write, question), keepApart(write, read, question)];
      });
      if (accesses.indexOf(write) < accesses.indexOf(read)) {
        const loop = shared.at(-1);
        answers.push(loop && keepApart(write, read, { loop, iterations: "same", speculate: false }));
      }
      for (const answer of answers) {
        if (!answer) return undefined;
        conditions.push(...answer);
      }
    }
  }
  return conditions;
}

/** One condition for each pair of inputs of which the block writes one. With its trace, some may be the same array. */
export function aliasConditions(block: Block, inputs: readonly ArrayVariable[], trace?: Trace): Expr[] {
  const [written, touched] = [arraysWritten(block), arraysTouched(block)];
  const arrays = inputs.filter((array) => touched.has(array));
  return arrays.flatMap((first, position) =>
    arrays.slice(position + 1).flatMap((second) => {
      if (!written.has(first) && !written.has(second)) return [];
      const { span } = block[0];
      const follows = (from: ArrayVariable, to: ArrayVariable): Expr =>
        binary("ge", distance(from, to, span), times(flatLengthOf(from, span), elementBytes(from.element)));
      const apart = [follows(first, second), follows(second, first)];

      const [target, source] = written.has(first) ? [first, second] : [second, first];
      const alike = source.element === target.element && !source.rowLengths === !target.rowLengths;
      const inPlace = trace && alike && !written.has(source) && inPlaceConditions(trace, source, target);
      if (!inPlace) return anyOf(apart);
      const same = binary("eq", distance(first, second, span), constant(0, span));
      return anyOf([...apart, allOf([same, ...simplifyConditions(inPlace)], span)]);
    }),
  );
}
