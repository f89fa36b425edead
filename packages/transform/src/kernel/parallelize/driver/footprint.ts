/** The elements that a box of a stage's points may read, may write, and surely writes. */

import { binary, constant, reference, select } from "../../../ir/build.ts";
import { countUp, directionOf, type For } from "../../../ir/loops.ts";
import type { ArrayVariable, Block } from "../../../ir/nodes.ts";
import type { AccessRegion, Box, Footprint } from "../../../ir/plan.ts";
import { variablesIn } from "../../../ir/walk.ts";
import type { Span } from "../../../source/span.ts";
import { distinctAccesses } from "../analysis/independence.ts";
import { Bounds, HostArithmetic, type Lattice } from "../analysis/intervals.ts";
import { type Atom, Polynomial } from "../analysis/polynomial.ts";
import { findSureStores, type SureStores } from "../analysis/sure-stores.ts";
import { type Scope, type Trace, type TracedAccess, type TracedLoop, traceAccesses } from "../analysis/trace.ts";
import { uniqueBy } from "../collections.ts";
import type { Axis } from "../steps.ts";
import { extentOf, flatLengthOf, numberVariable } from "../syntax/build.ts";

/** Past this, describing an array's accesses costs the driver more than moving their hull would. */
const MOST_BOXES = 24;

export function footprintOf(
  grid: readonly Axis[],
  body: Block,
  arrays: readonly ArrayVariable[],
  scope: Scope,
  span: Span,
): Footprint {
  const axes = grid.map(({ variable }) => variable);
  const ranges = axes.map(({ name }) => ({ from: numberVariable(`${name}From`), to: numberVariable(`${name}To`) }));
  const nest = axes.reduceRight<Block>(
    (inner, axis, at) => [countUp(axis, reference(ranges[at].from, span), reference(ranges[at].to, span), inner)],
    body,
  );
  const inner: Scope = {
    ...scope,
    whole: new Set([...scope.whole, ...ranges.flatMap(({ from, to }) => [from, to])]),
    assumptions: ranges.flatMap(({ from, to }, at) => [
      binary("ge", reference(from, span), constant(0, span)),
      binary("le", reference(to, span), grid[at].extent),
    ]),
  };
  let trace = traceAccesses(nest, inner);
  // Only a parallel nest stands behind a check that the values in it are finite.
  if (grid.length === 0 && trace.takenAsFinite.size > 0) {
    const doubtful = new Set([...trace.takenAsFinite].flatMap(({ host }) => (host ? [...variablesIn(host)] : [])));
    trace = traceAccesses(nest, { ...inner, doubtful });
  }
  const regions = new Regions(trace, nest, span);
  return { axes: ranges, regions: arrays.map((array) => regions.of(array)) };
}

/** Joins lattices that differ only in a start that goes up in equal steps. The union stays exactly the same. */
function coalesce(lattices: readonly Lattice[]): Lattice[] {
  const families = new Map<string, Lattice[]>();
  for (const lattice of lattices) {
    const shape = lattice.dimensions.map(({ count, stride }) => `${count.key}/${stride.key}`);
    const key = [lattice.start.direction, ...shape].join();
    families.set(key, [...(families.get(key) ?? []), lattice]);
  }
  return [...families.values()].flatMap((family) => {
    const members = uniqueBy(family, ({ start }) => start.constantTerm).sort(
      (a, b) => a.start.constantTerm - b.start.constantTerm,
    );
    const [first, second] = members;
    const gap = second && second.start.constantTerm - first.start.constantTerm;
    if (!gap || members.some(({ start }, at) => start.constantTerm !== first.start.constantTerm + at * gap))
      return members;
    return {
      start: first.start,
      dimensions: [...first.dimensions, { count: Polynomial.of(members.length), stride: Polynomial.of(gap) }],
    };
  });
}

class Regions {
  readonly #trace: Trace;
  readonly #sure: SureStores;
  readonly #arithmetic: HostArithmetic;
  readonly #span: Span;

  constructor(trace: Trace, nest: Block, span: Span) {
    this.#trace = trace;
    this.#sure = findSureStores(nest, trace);
    this.#arithmetic = new HostArithmetic(span);
    this.#span = span;
  }

  of(array: ArrayVariable): AccessRegion {
    const accesses = distinctAccesses(this.#accessesTo(array));
    const sure = this.#sure.stores
      .filter((access) => access.array === array)
      .flatMap((access) => this.#exactLattice(access) ?? []);
    const reads = accesses.filter((access) => access.kind !== "store");
    const switched = this.#switchesOfReads(array);
    return {
      mayRead: this.#cover(array, reads).map((box) => ({ ...box, dimensions: [...box.dimensions, ...switched] })),
      mayWrite: this.#cover(
        array,
        accesses.filter((access) => access.kind !== "load"),
      ),
      mustWrite: coalesce(sure)
        .slice(0, MOST_BOXES)
        .map((lattice) => this.#box(lattice)),
    };
  }

  #accessesTo(array: ArrayVariable): TracedAccess[] {
    return this.#trace.accesses.filter((access) => access.array === array && !this.#sure.rereads.has(access));
  }

  /**
   * Dimensions that empty the reads of an update such as `c[i] = beta === 0 ? x : x + beta * c[i]`. A device may load
   * what it then ignores, so only cells that are stored too, and so have memory behind them, are left out.
   */
  #switchesOfReads(array: ArrayVariable): Box["dimensions"] {
    const span = this.#span;
    const cellOf = ({ subscripts }: TracedAccess): string => subscripts.map(({ key }) => key).join();
    const stored = this.#sure.stores.filter((access) => access.array === array).map(cellOf);
    const reads = this.#accessesTo(array).filter((access) => access.kind !== "store");
    if (reads.length === 0 || !reads.every((read) => stored.includes(cellOf(read)))) return [];
    const [one, zero] = [1, 0].map((count) => constant(count, span));
    return (["true", "false"] as const).flatMap((value) =>
      reads[0].switches[value]
        .filter(({ key }) => reads.every(({ switches }) => switches[value].some((other) => other.key === key)))
        .map((test) => ({
          count: value === "true" ? select(test.toExpr(span), one, zero) : select(test.toExpr(span), zero, one),
          stride: zero,
        })),
    );
  }

  #flatIndex({ array, subscripts: [first, column] }: TracedAccess): Polynomial {
    return column ? first.times(this.#trace.outerValue(extentOf(array, "longestRow", this.#span))).plus(column) : first;
  }

  #box({ start, dimensions }: Lattice): Box {
    const span = this.#span;
    return {
      start: start.toExpr(span),
      dimensions: dimensions
        .filter(({ count }) => count.constant !== 1)
        .map(({ count, stride }) => ({ count: count.toExpr(span), stride: stride.toExpr(span) })),
    };
  }

  #cover(array: ArrayVariable, accesses: readonly TracedAccess[]): Box[] {
    const covers = accesses.map((access) =>
      new Bounds(access.facts, this.#arithmetic).latticesOf(this.#flatIndex(access)),
    );
    const boxes = covers.every((cover) => cover !== undefined) && coalesce(covers.flat());
    if (boxes && boxes.length <= MOST_BOXES) return boxes.map((lattice) => this.#box(lattice));
    const span = this.#span;
    const count = flatLengthOf(array, span);
    return [{ start: constant(0, span), dimensions: [{ count, stride: constant(1, span) }] }];
  }

  /** The values of the loop's atom, if they are the same for every iteration of the loops around it. */
  #valuesOf({ stmt, atom, range }: TracedLoop): { first: Polynomial; count: Polynomial } | undefined {
    if (!range?.step.constant || !range.distance.onHost || !(range.start.onHost || !atom.start)) return undefined;
    const pace = Math.abs(range.step.constant);
    const count = this.#arithmetic.floorOfQuotient(range.distance.plus(pace - 1), Polynomial.of(pace));
    if (!atom.start) return { first: Polynomial.of(0), count };
    return { first: directionOf(stmt as For) > 0 ? atom.start : atom.start.minus(count).plus(1), count };
  }

  /** The same for `inner`, if it walks one tile of a range for each iteration of `outer`. */
  #tiledValues(outer: TracedLoop, inner: TracedLoop | undefined): { first: Polynomial; count: Polynomial } | undefined {
    const tiles = this.#valuesOf(outer);
    if (!tiles || !inner?.range || inner.range.step.constant !== 1) return undefined;
    const { start, distance } = inner.range;
    const { quotient: size, remainder: origin } = start.divide(outer.atom);
    const end = start.plus(distance).soleAtom;
    const limit = end?.oneOf?.find((choice) => choice.onHost);
    const tileEnd = start.plus(size);
    const endsAtTile = end?.facts.some((fact) => fact.plus(end).key === tileEnd.key);
    if (!limit || !endsAtTile || !size.onHost || !origin.onHost) return undefined;
    const first = origin.plus(tiles.first.times(size));
    const last = this.#arithmetic.extreme("min", [first.plus(tiles.count.times(size)), limit], []);
    return { first, count: last.minus(first) };
  }

  /** Exactly the values that `index` takes in the access's loops. */
  #valuesTaken(index: Polynomial, access: TracedAccess): Lattice | undefined {
    let start = index;
    const dimensions = [];
    const loops = [...access.loops];
    for (let loop = loops.shift(); loop; loop = loops.shift()) {
      const tiled = start.atoms.includes(loop.atom) ? undefined : this.#tiledValues(loop, loops[0]);
      const atom: Atom = tiled ? loops.splice(0, 1)[0].atom : loop.atom;
      const values = tiled ?? this.#valuesOf(loop);
      const { quotient: stride, remainder } = start.divide(atom);
      if (!values || !stride.onHost) return undefined;
      start = remainder.plus(stride.times(values.first));
      dimensions.push(stride.constant === 0 ? this.#onlyIfPositive(values.count) : { count: values.count, stride });
    }
    return start.onHost && start.whole ? { start, dimensions } : undefined;
  }

  /** A dimension that adds no elements, but empties the box unless `count` is positive. */
  #onlyIfPositive(count: Polynomial): Lattice["dimensions"][number] {
    return { count: this.#arithmetic.extreme("min", [count, Polynomial.of(1)], []), stride: Polynomial.of(0) };
  }

  #exactLattice(access: TracedAccess): Lattice | undefined {
    const lattice = this.#valuesTaken(this.#flatIndex(access), access);
    const [, column] = access.subscripts;
    if (!lattice || !column) return lattice;
    // A store past the end of a row is dropped, where the flat index would be in the next.
    // The store may stand for an equal one in another branch, so its own branch's facts don't count.
    const { low, high } = new Bounds(access.loops.at(-1)?.facts ?? [], this.#arithmetic).of(column);
    const shortest = this.#trace.outerValue(extentOf(access.array, "shortestRow", this.#span));
    const margins = low && high && [low.plus(1), shortest.minus(high)].map((margin) => this.#onlyIfPositive(margin));
    return margins && { ...lattice, dimensions: [...lattice.dimensions, ...margins] };
  }
}
