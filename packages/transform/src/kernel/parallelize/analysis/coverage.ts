/** Which elements of an array an iteration has surely written by the time it reaches some access. */
import type { Stmt } from "../../../ir/nodes.ts";
import { blocksOf } from "../../../ir/walk.ts";
import { isCounted } from "./independence.ts";
import type { Polynomial } from "./polynomial.ts";
import type { TracedAccess, TracedLoop } from "./trace.ts";

/** The elements from `low` to `high`, inclusive. */
export interface Stretch {
  readonly low: Polynomial;
  readonly high: Polynomial;
}

/** The stretch that `inner` sweeps out while the loop runs `trips` times, if that leaves no gaps. */
function sweep(inner: Stretch, loop: TracedLoop, trips: Polynomial): Stretch | undefined {
  const { atom, range } = loop;
  if (!atom.start || !range || !isCounted(loop)) return undefined;
  const width = inner.high.minus(inner.low).plus(1);
  const { quotient, remainder } = inner.low.divide(atom);
  const first = remainder.plus(quotient.times(atom.start));
  if (Math.max(first.depth, width.depth) >= loop.depth) return undefined;
  const stride = quotient.times(range.step);
  if (stride.key === width.key) return { low: first, high: first.plus(width.times(trips)).minus(1) };
  const last = first.plus(width).minus(1);
  return stride.plus(width).constant === 0 ? { low: last.minus(width.times(trips)).plus(1), high: last } : undefined;
}

/** What the store has written once the statement at this position of its path is done. */
export function stretchAfter(store: TracedAccess, position: number): Stretch | undefined {
  const around = store.path.slice(position, -1);
  const [index] = store.subscripts;
  if (around.some((stmt) => stmt.kind !== "for") || !index.whole || !index.finite) return undefined;
  let stretch: Stretch | undefined = { low: index, high: index };
  for (const loop of store.loops.filter(({ stmt }) => around.includes(stmt)).reverse()) {
    stretch = stretch && loop.range && sweep(stretch, loop, loop.range.distance);
  }
  return stretch;
}

function areSiblings(first: Stmt, second: Stmt, parent: Stmt): boolean {
  return blocksOf(parent).some((block) => block.includes(first) && block.indexOf(first) < block.indexOf(second));
}

/** What the store has written in the current iteration of `loop` when control is at `access`. */
function stretchesBefore(store: TracedAccess, access: TracedAccess, loop: TracedLoop): Stretch[] {
  const fork = store.path.findIndex((stmt, at) => stmt !== access.path[at]);
  const isBefore = fork > 0 && areSiblings(store.path[fork], access.path[fork], store.path[fork - 1]);
  const earlierIterations = store.loops
    .filter((shared) => shared.depth > loop.depth && access.loops.includes(shared))
    .map((shared) => {
      const once = stretchAfter(store, store.path.indexOf(shared.stmt) + 1);
      return once && sweep(once, shared, shared.iteration);
    });
  return [isBefore ? stretchAfter(store, fork) : undefined, ...earlierIterations].filter(
    (stretch) => stretch !== undefined,
  );
}

/** Joins each stretch to one that begins just after its end. */
export function joinStretches(stretches: readonly Stretch[]): Stretch[] {
  for (const first of stretches) {
    const next = stretches.find((other) => other !== first && other.low.minus(first.high).constant === 1);
    if (!next) continue;
    return joinStretches([
      { low: first.low, high: next.high },
      ...stretches.filter((other) => other !== first && other !== next),
    ]);
  }
  return [...stretches];
}

export function writtenBefore(access: TracedAccess, stores: readonly TracedAccess[], loop: TracedLoop): Stretch[] {
  const stretches = stores.flatMap((store) => stretchesBefore(store, access, loop));
  return [...stretches, ...joinStretches(stretches)];
}
