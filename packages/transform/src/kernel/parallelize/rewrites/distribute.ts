/**
 * Loop distribution: cuts a loop's body into pieces, each in a loop of its own. The pieces keep their order, so a cut
 * is legal where nothing depends on what a later piece did in an earlier iteration.
 */
import { declare, reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { For } from "../../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import {
  arraysAllocated,
  arraysTouched,
  arraysWritten,
  loadsIn,
  mentions,
  outerAssigned,
  variablesRead,
} from "../../../ir/queries.ts";
import { assignedIn } from "../../../ir/walk.ts";
import { accessesIn, type Independence, isCounted, separate } from "../analysis/independence.ts";
import { removeDeadCode } from "../analysis/liveness.ts";
import { findCarried } from "../analysis/reductions.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { allocate, atLeast, restored, save, temporaryFor } from "../syntax/build.ts";
import { hasLongLoop } from "../syntax/short-loops.ts";

/**
 * `axis`: the loop is known to be independent, and the cuts set its long inner loops apart.
 * `outer`: it is the outermost, and the cuts part what is parallel from what isn't.
 * `inner`: every legal cut is made.
 */
type Purpose = "axis" | "outer" | "inner";

/** Dependences are tested for each pair of statements. */
const MOST_STATEMENTS = 40;

/** The declarations that any piece can repeat for itself. */
function repeatableDeclarations(loop: For): Stmt[] {
  const changing = new Set([...arraysWritten(loop.body), ...arraysAllocated(loop.body)]);
  const tied = assignedIn(loop.body);
  return loop.body.filter((stmt) => {
    if (stmt.kind !== "declare") return false;
    const isRepeatable = !mentions(stmt.value, tied) && loadsIn(stmt.value).every((load) => !changing.has(load.array));
    if (!isRepeatable) tied.add(stmt.variable);
    return isRepeatable;
  });
}

function namesIn(block: Block): Set<Variable | ArrayVariable> {
  const declared = block.flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : []));
  return new Set([
    ...declared,
    ...variablesRead(block),
    ...assignedIn(block),
    ...arraysTouched(block),
    ...arraysAllocated(block),
  ]);
}

class Distribution {
  readonly #nest: Nest;
  readonly #loop: For;
  readonly #purpose: Purpose;
  readonly #repeated: Block;
  readonly #statements: Block;
  /** The iteration's variables whose values can't be had by repeating a declaration. */
  readonly #computed: readonly Variable[];

  constructor(nest: Nest, loop: For, purpose: Purpose) {
    this.#nest = nest;
    this.#loop = loop;
    this.#purpose = purpose;
    this.#repeated = repeatableDeclarations(loop);
    this.#statements = loop.body.filter((stmt) => !this.#repeated.includes(stmt));
    const assigned = assignedIn(loop.body);
    this.#computed = loop.body.flatMap((stmt) =>
      stmt.kind === "declare" && (assigned.has(stmt.variable) || !this.#repeated.includes(stmt)) ? [stmt.variable] : [],
    );
  }

  #between(earlier: Block, later: Block): Independence {
    if (this.#purpose === "axis") return { conditions: [], dependences: [] };
    const loop = this.#nest.traced(this.#loop);
    const accesses = accessesIn(this.#nest.trace, loop);
    const within = (piece: Block): typeof accesses =>
      accesses.filter(({ path }) => piece.some((stmt) => path.includes(stmt)));
    return separate(within(earlier), within(later), { loop, iterations: "earlier", speculate: false });
  }

  #isParallel(piece: Block): boolean {
    const carried = findCarried({ ...this.#loop, body: [...this.#repeated, ...piece] }, this.#nest.arithmetic);
    return (
      this.#between(piece, piece).dependences.length === 0 &&
      carried.recurrences.every((variable) => this.#computed.includes(variable))
    );
  }

  #crossing(before: Block, after: Block): (Variable | ArrayVariable)[] {
    const [early, late] = [namesIn(before), namesIn(after)];
    const local = [...this.#computed, ...outerAssigned(this.#loop.body), ...arraysAllocated(this.#loop.body)];
    return local.filter((name) => early.has(name) && late.has(name));
  }

  /** An array for a variable's value in each iteration pays only where it frees a long loop. */
  #mayCut(before: Block, after: Block): boolean {
    const expands = this.#purpose === "outer" && hasLongLoop(before) && hasLongLoop(after.slice(0, 1));
    const canCross = (name: Variable | ArrayVariable): boolean => expands && this.#computed.includes(name as Variable);
    return this.#crossing(before, after).every(canCross) && this.#between(after, before).dependences.length === 0;
  }

  #belongTogether(first: Block, second: Block): boolean {
    if (this.#purpose === "inner" || hasLongLoop([...first, ...second])) return false;
    return this.#isParallel([...first, ...second]) || !(this.#isParallel(first) || this.#isParallel(second));
  }

  #pieces(): Block[] {
    const statements = this.#statements;
    const cuts = [...statements.keys()].filter(
      (at) => at === 0 || this.#mayCut(statements.slice(0, at), statements.slice(at)),
    );
    const pieces: Block[] = [];
    for (const piece of cuts.map((from, at) => statements.slice(from, cuts[at + 1]))) {
      const previous = pieces.at(-1);
      if (previous && this.#belongTogether(previous, piece)) pieces.splice(-1, 1, [...previous, ...piece]);
      else pieces.push(piece);
    }
    return pieces;
  }

  rewrite(): Rewrite | undefined {
    const loop = this.#loop;
    if (this.#statements.length > MOST_STATEMENTS || !isCounted(this.#nest.traced(loop))) return undefined;
    const pieces = this.#pieces();
    if (pieces.length < 2) return undefined;

    const iteration = reference(loop.counter, loop.span);
    const block: Stmt[] = [];
    const conditions: Expr[] = [];
    let arriving = new Map<Variable, ArrayVariable>();
    for (const [at, piece] of pieces.entries()) {
      const [done, rest] = [pieces.slice(0, at + 1).flat(), pieces.slice(at + 1).flat()];
      conditions.push(...this.#between(rest, done).conditions);
      const crossing = this.#crossing(done, rest) as Variable[];
      const leaving = new Map(crossing.map((variable) => [variable, temporaryFor(variable)]));
      const body = [
        ...this.#repeated.filter((stmt) => stmt.kind === "declare" && !arriving.has(stmt.variable)),
        ...[...arriving].map(([variable, values]) => declare(variable, restored(variable, values, iteration))),
        ...piece,
        ...[...leaving].map(([variable, values]) => save(variable, values, iteration)),
      ];
      block.push(...[...leaving.values()].map((values) => allocate(values, atLeast(loop.end, 0))));
      block.push(...copyBlock([{ ...loop, body: removeDeadCode(body, outerAssigned(body)) }]));
      arriving = leaving;
    }
    return { block, conditions };
  }
}

/** Distributes the last of the nest's axes, and with it those before. */
export function distributeAxes(nest: Nest, axes: number): For[] | undefined {
  const pieces = new Distribution(nest, nest.chain(axes)[axes - 1], "axis").rewrite()?.block;
  return pieces?.map((piece) => copyBlock([nest.withBodyAt(axes - 1, [piece]).loop])[0] as For);
}

/** Distributes the outermost loop; if it can't be, then after distributing the loops directly inside it. */
export function distributeOutermost(nest: Nest): Rewrite | undefined {
  const direct = new Distribution(nest, nest.loop, "outer").rewrite();
  if (direct) return direct;
  const inner = nest.loop.body.map(
    (stmt): Rewrite =>
      (stmt.kind === "for" && new Distribution(nest, stmt, "inner").rewrite()) || { block: [stmt], conditions: [] },
  );
  if (inner.every(({ block }) => block.length === 1)) return undefined;
  const split = nest.withBodyAt(
    1,
    inner.flatMap(({ block }) => block),
  );
  const outer = new Distribution(split, split.loop, "outer").rewrite();
  return outer && { block: outer.block, conditions: [outer, ...inner].flatMap(({ conditions }) => conditions) };
}
