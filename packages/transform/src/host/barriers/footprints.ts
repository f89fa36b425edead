/** The elements that an access touches while some loops run. */
import type { ts } from "ts-morph";
import type { LoopCount } from "./count-loops.ts";
import { readBodyCounters } from "./counters.ts";
import type { HostCode } from "./host-code.ts";
import { valueThroughout, wordedAt } from "./move-terms.ts";
import {
  add,
  asWritten,
  constant,
  isConstant,
  mentions,
  multiply,
  ONE,
  print,
  progressionOf,
  splitOffset,
  type Term,
} from "./terms.ts";

export interface Axis {
  readonly count: Term;
  readonly stride: Term;
}

/** The indices `base + t0 * stride0 + t1 * stride1 + ...`, for each `t` below its axis's count. */
export interface Footprint {
  readonly base: Term;
  readonly axes: readonly Axis[];
}

export function mapFootprint(footprint: Footprint, map: (term: Term) => Term | undefined): Footprint | undefined {
  const base = map(footprint.base);
  const axes = footprint.axes.flatMap((axis) => {
    const [count, stride] = [map(axis.count), map(axis.stride)];
    return count && stride ? [{ count, stride }] : [];
  });
  return base && axes.length === footprint.axes.length ? { base, axes } : undefined;
}

/**
 * The footprint of all of a loop's iterations, given that of `inner` in one, in terms that are valid just before the loop.
 * Without a count, it must be the same in each.
 */
export function sweep(
  code: HostCode,
  one: Footprint,
  inner: ts.Node,
  loop: ts.Node,
  count: LoopCount | undefined,
): Footprint | undefined {
  const inBody = count && readBodyCounters(code, [one.base], loop, inner);
  let all = mapFootprint(one, (term) => valueThroughout(code, term, loop, count?.counters, inBody));
  if (all && count) {
    const counters = new Map([...count.counters, ...(inBody ?? [])]);
    const isRagged = all.axes.some((axis) => mentions(axis.count, counters) || mentions(axis.stride, counters));
    const base = progressionOf(all.base, counters);
    all =
      base && !isRagged
        ? { base: base.start, axes: [{ count: count.trips, stride: base.step }, ...all.axes] }
        : undefined;
  }
  return all && mapFootprint(all, (term) => wordedAt(code, term, loop));
}

/** As the last arguments of the runtime's `walk`. */
export function printFootprint({ base, axes }: Footprint): string {
  return [print(base), ...axes.map(({ count, stride }) => `[${print(count)}, ${print(stride)}]`)].join(", ");
}

/** For people: the half-open range of a single run, or else the steps. */
export function describeFootprint(footprint: Footprint): string {
  const { base, axes } = mapFootprint(footprint, asWritten) ?? footprint;
  const moving = axes.filter(({ stride }) => !isConstant(stride, 0));
  const isRun = moving.length === 1 && isConstant(moving[0].stride, 1);
  const steps = moving.map(({ count, stride }) => `${print(count)} steps of ${print(stride)}`);
  let text = print(base);
  if (isRun) text += ` up to ${print(add(base, moving[0].count))}`;
  else if (moving.length > 0) text = `from ${text}, ${steps.join(" by ")}`;
  return text.replaceAll("?.[", "[").replaceAll("?.", ".");
}

/** The number of accesses, repeats included. */
export function sizeOf(footprint: Footprint): Term {
  return footprint.axes.map(({ count }) => count).reduce(multiply, ONE);
}

/** Joins footprints that are next to each other, such as those of `a[2 * i]` and `a[2 * i + 1]`. */
export function joinNeighbours(footprints: readonly Footprint[]): Footprint[] {
  const groups = new Map<string, { shape: Footprint; offsets: Set<number> }>();
  for (const { base, axes } of footprints) {
    const [rest, offset] = splitOffset(base);
    const shape = { base: rest, axes };
    const group = groups.get(printFootprint(shape)) ?? { shape, offsets: new Set<number>() };
    groups.set(printFootprint(shape), group);
    group.offsets.add(offset);
  }
  return [...groups.values()].flatMap(({ shape, offsets }) =>
    [...offsets]
      .filter((offset) => !offsets.has(offset - 1))
      .map((first) => {
        let length = 1;
        while (offsets.has(first + length)) length++;
        const run = length > 1 ? [{ count: constant(length), stride: ONE }] : [];
        return { base: add(shape.base, constant(first)), axes: [...shape.axes, ...run] };
      }),
  );
}
