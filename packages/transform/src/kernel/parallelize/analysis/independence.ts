/** Whether the iterations of one loop touch different elements, and if not, which two accesses stand in the way. */

import type { For } from "../../../ir/loops.ts";
import type { ArrayVariable, Expr } from "../../../ir/nodes.ts";
import { arraysAllocated, exitsOf, isWrite, loadsIn, mentions } from "../../../ir/queries.ts";
import { allStatements } from "../../../ir/walk.ts";
import { growUntilStable, uniqueBy } from "../collections.ts";
import { expressionKey, identityOf } from "../syntax/keys.ts";
import { type Conditions, keepApart, type Question } from "./dependence.ts";
import type { Trace, TracedAccess, TracedLoop } from "./trace.ts";
import { definitionsIn } from "./wholeness.ts";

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

/** Equal for writes that may happen in either order: scatters of one operation, or stores of one constant. */
function commutingKey(access: TracedAccess): string | undefined {
  const write = access.path.at(-1);
  if (access.kind === "load" || !write || !isWrite(write)) return undefined;
  if (write.kind === "scatter") return write.op;
  return write.value.kind === "const" ? expressionKey(write.value) : undefined;
}

function conflicts(first: TracedAccess, second: TracedAccess): boolean {
  if (first.array !== second.array || (first.kind === "load" && second.kind === "load")) return false;
  return commutingKey(first) === undefined || commutingKey(first) !== commutingKey(second);
}

/** Equal for accesses that differ at most in their array, their kind, and constants added to their subscripts. */
function shapeOf({ subscripts, facts, nonZero, loops }: TracedAccess): string {
  const keys = [
    subscripts.map((subscript) => subscript.direction),
    ...[facts, nonZero].map((list) => list.map(({ key }) => key)),
  ];
  return [loops.at(-1)?.atom.id, ...keys].join("|");
}

/** Drops accesses that would get the same answers as another. */
export function distinctAccesses(accesses: readonly TracedAccess[]): TracedAccess[] {
  return uniqueBy(accesses, (access) => {
    const constants = access.subscripts.map((subscript) => subscript.constantTerm);
    return [identityOf(access.array), access.kind, commutingKey(access), shapeOf(access), constants].join(";");
  });
}

/** Keeps each of `earlier` apart from each of `later` that it conflicts with. */
export function separate(
  earlier: readonly TracedAccess[],
  later: readonly TracedAccess[],
  question: Question,
): Independence {
  const conditions = new Set<Expr>();
  const dependences = new Map<ArrayVariable, Dependence>();
  const answers = new Map<string, Conditions | undefined>();
  const seconds = distinctAccesses(later);
  // Writes go first, so that the dependence that is reported is a value's flow if there is one.
  for (const first of distinctAccesses(earlier).sort((a, b) => Number(a.kind === "load") - Number(b.kind === "load"))) {
    for (const second of seconds) {
      if (!conflicts(first, second) || dependences.has(first.array)) continue;
      // The many accesses of an unrolled body differ by a few distances, and only the distance matters.
      const distances = first.subscripts.map(
        (subscript, at) => subscript.constantTerm - second.subscripts[at].constantTerm,
      );
      const key = [shapeOf(first), shapeOf(second), distances].join(";");
      if (!answers.has(key)) answers.set(key, keepApart(first, second, question));
      const needed = answers.get(key);
      for (const condition of needed ?? []) conditions.add(condition);
      if (!needed) dependences.set(first.array, { earlier: first, later: second });
    }
  }
  return { conditions: [...conditions], dependences: [...dependences.values()] };
}

/** Each rewrite that is tried on a nest asks for this. */
const examined = new WeakMap<TracedLoop, Independence>();

/** What the analysis finds, whatever the user promised. */
export function examineLoop(trace: Trace, loop: TracedLoop, speculate = false): Independence {
  const accesses = accessesIn(trace, loop);
  if (speculate) return separate(accesses, accesses, { loop, iterations: "earlier", speculate });
  const found = examined.get(loop) ?? separate(accesses, accesses, { loop, iterations: "earlier", speculate });
  examined.set(loop, found);
  return found;
}

/** The conditions under which a counted loop's iterations may touch arrays in any order, if there are any. */
export function independenceOf(trace: Trace, loop: TracedLoop, speculate = false): readonly Expr[] | undefined {
  if (!isCounted(loop)) return undefined;
  const { conditions, dependences } = examineLoop(trace, loop, speculate);
  if (loop.stmt.kind !== "for" || !loop.stmt.promised) return dependences.length === 0 ? conditions : undefined;
  const shared = sharedByAll(loop.stmt);
  return dependences.some(({ earlier }) => shared.has(earlier.array)) ? undefined : [];
}

/** The arrays that are stored to at places which don't follow from the counter. No promise makes that safe. */
export function sharedByAll({ counter, body }: For): Set<ArrayVariable> {
  const following = new Set([counter]);
  const own = arraysAllocated(body);
  const follows = (expr: Expr | undefined): boolean =>
    expr !== undefined && (mentions(expr, following) || loadsIn(expr).some((load) => own.has(load.array)));
  const definitions = definitionsIn(body);
  growUntilStable(following, () => definitions.flatMap(({ variable, value }) => (follows(value) ? [variable] : [])));
  const stores = allStatements(body).filter((stmt) => stmt.kind === "store");
  return new Set(stores.flatMap(({ array, row, index }) => (follows(index) || follows(row) ? [] : [array])));
}
