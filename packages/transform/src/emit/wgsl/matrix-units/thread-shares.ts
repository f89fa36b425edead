/**
 * Which elements of a tile's rows, or of its columns, each thread loads and splits. A turn's even iterations go to one
 * step and its odd ones to another: these are the turn's two pieces. A slot is an iteration's place in its piece, and a
 * thread has the same lines and slots in both.
 *
 * Neighbouring threads load neighbouring memory. Two values in a row become one word of halves.
 */
import { upTo } from "../text.ts";
import { lineInSlot, type ProductTiles } from "./product-tiles.ts";

export interface Offset {
  readonly line: number;
  readonly slot: number;
}

export interface ThreadShare {
  /** The thread's first line and slot. */
  readonly line: string;
  readonly slot: string;
  /** From those, to each of its values in a piece. */
  readonly offsets: readonly Offset[];
  /** How many threads have the same lines, and which of them this is. */
  readonly members: number;
  readonly member: string;
  /** Whether a word of halves holds two slots of one line, rather than one slot of two lines. */
  readonly byLines: boolean;
}

/** `lines` is the tile's number of them. `isAlongLoop` says that a line's iterations are neighbours in memory. */
export function threadShare(tiles: ProductTiles, lines: number, isAlongLoop: boolean, width: 1 | 4): ThreadShare {
  const { threads } = tiles;
  const slots = tiles.product.units.side;
  const values = upTo((lines * slots) / threads);

  if (isAlongLoop && width === 4) {
    const members = slots / 2;
    const member = `thread % ${members}u`;
    const offsets = values.map((at) => ({ line: Math.floor(at / 2) * (threads / members), slot: at % 2 }));
    const line = lineInSlot(`thread / ${members}u`);
    return { line, slot: `${member} * 2u`, offsets, members, member, byLines: true };
  }
  if (width === 4) {
    const groups = lines / 4;
    const [members, member] = [threads / groups, `thread / ${groups}u`];
    const offsets = values.map((at) => ({ line: at % 4, slot: Math.floor(at / 4) * members }));
    return { line: `thread % ${groups}u * 4u`, slot: member, offsets, members, member, byLines: false };
  }
  // Single elements are paired across the way that they lie, so that a subgroup's access is as compact as with quads.
  if (isAlongLoop) {
    const member = `thread % ${slots}u`;
    const offsets = values.map((line) => ({ line, slot: 0 }));
    const line = `thread / ${slots}u * ${values.length}u`;
    return { line, slot: member, offsets, members: slots, member, byLines: false };
  }
  const member = `thread / ${lines}u`;
  const offsets = values.map((slot) => ({ line: 0, slot }));
  const slot = `${member} * ${values.length}u`;
  return { line: `thread % ${lines}u`, slot, offsets, members: threads / lines, member, byLines: true };
}
