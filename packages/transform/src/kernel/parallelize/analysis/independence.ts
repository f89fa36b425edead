/** Whether the iterations of one loop touch different elements, and if not, which two accesses stand in the way. */
import type { ArrayVariable, Expr } from "../../../ir/nodes.ts";
import { arraysAllocated, exitsOf, uniqueBy } from "../syntax.ts";
import { keepApart, type Question } from "./dependence.ts";
import type { Trace, TracedAccess, TracedLoop } from "./trace.ts";

/** `earlier` may touch an element that `later` touches in a later iteration, and one of them writes it. */
export interface Dependence {
  readonly earlier: TracedAccess;
  readonly later: TracedAccess;
}

export interface Independence {
  /** For the pairs of accesses that can be kept apart. */
  readonly conditions: readonly Expr[];
  /** At most one for each array. */
  readonly dependences: readonly Dependence[];
}

/** The loop counts in whole steps to a fixed end, and nothing leaves it early. */
export function isCounted({ stmt, range }: TracedLoop): boolean {
  return range !== undefined && exitsOf(stmt.body).length === 0;
}

/** Leaves out the arrays that each iteration allocates for itself. */
export function accessesIn(trace: Trace, loop: TracedLoop): TracedAccess[] {
  const own = arraysAllocated(loop.stmt.body);
  return trace.accesses.filter((access) => access.loops.includes(loop) && !own.has(access.array));
}

function scatterOp({ node }: TracedAccess): unknown {
  return "op" in node ? node.op : undefined;
}

export function conflicts(first: TracedAccess, second: TracedAccess): boolean {
  if (first.array !== second.array) return false;
  if (first.kind === "scatter" && second.kind === "scatter") return scatterOp(first) !== scatterOp(second);
  return first.kind !== "load" || second.kind !== "load";
}

/** Drops accesses that would get the same answers as another. */
export function distinctAccesses(accesses: readonly TracedAccess[]): TracedAccess[] {
  const arrays = uniqueBy(accesses, (access) => access.array).map((access) => access.array);
  return uniqueBy(accesses, (access) => {
    const keys = [...access.subscripts, ...access.facts].map((polynomial) => polynomial.key);
    return [arrays.indexOf(access.array), access.kind, scatterOp(access), ...keys].join();
  });
}

/** Keeps each of `earlier` apart from each of `later` that it conflicts with. */
export function separate(
  earlier: readonly TracedAccess[],
  later: readonly TracedAccess[],
  question: Question,
): Independence {
  const conditions: Expr[] = [];
  const dependences = new Map<ArrayVariable, Dependence>();
  const seconds = distinctAccesses(later);
  // Writes go first, so that the dependence that is reported is a value's flow if there is one.
  for (const first of distinctAccesses(earlier).sort((a, b) => Number(a.kind === "load") - Number(b.kind === "load"))) {
    for (const second of seconds) {
      if (!conflicts(first, second) || dependences.has(first.array)) continue;
      const needed = keepApart(first, second, question);
      if (needed) conditions.push(...needed);
      else dependences.set(first.array, { earlier: first, later: second });
    }
  }
  return { conditions, dependences: [...dependences.values()] };
}

/** What the analysis finds, whatever the user promised. */
export function examineLoop(trace: Trace, loop: TracedLoop, speculate = false): Independence {
  const accesses = accessesIn(trace, loop);
  return separate(accesses, accesses, { loop, iterations: "earlier", speculate });
}

/** The conditions under which a counted loop's iterations may touch arrays in any order, if there are any. */
export function independenceOf(trace: Trace, loop: TracedLoop, speculate = false): readonly Expr[] | undefined {
  if (!isCounted(loop)) return undefined;
  if (loop.stmt.kind === "for" && loop.stmt.promised) return [];
  const { conditions, dependences } = examineLoop(trace, loop, speculate);
  return dependences.length === 0 ? conditions : undefined;
}
