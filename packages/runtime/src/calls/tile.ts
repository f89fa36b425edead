import type { FootprintFunction, Region, StageDefinition } from "../abi/kernel.ts";
import { atLeast, atMost, hullOf } from "../coherence/boxes.ts";
import { hullOfBoth, intersect, NO_RANGES, type Ranges, range, subtract, union } from "../coherence/ranges.ts";
import type { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import type { BoundArray } from "./bound-array.ts";

/** A launch as the driver asked for it. */
export interface Launch {
  readonly stage: StageDefinition;
  readonly arrays: readonly BoundArray[];
  readonly uniforms: readonly number[];
  readonly extents: readonly number[];
  readonly workPerPoint: number;
  readonly footprint: FootprintFunction;
}

/** A box of a launch's points, which may be all of them. */
export interface Tile {
  readonly launch: Launch;
  readonly from: readonly number[];
  readonly to: readonly number[];
  /** One for each of the stage's arrays. */
  readonly accesses: readonly Access[];
}

export function tileOf(launch: Launch, from: readonly number[], to: readonly number[]): Tile {
  const regions = launch.footprint(from, to);
  const accesses = launch.arrays.map((array, at) => new Access(array, regions[at], launch.stage.arrays[at].written));
  return { launch, from, to, accesses };
}

/** What a tile does to one array. The hulls are cheap, and in a steady loop they settle everything. */
export class Access {
  readonly tracked: TrackedBuffer;
  readonly view: Ranges;
  readonly touched: Ranges;
  readonly writeHull: Ranges;
  readonly #region: Region;
  #writes: Ranges | undefined;
  #needs: Ranges | undefined;

  constructor(
    readonly array: BoundArray,
    region: Region,
    readonly written: boolean,
  ) {
    this.tracked = array.tracked;
    this.view = range(array.byteOffset, array.byteEnd);
    this.writeHull = hullOf(region[1], array);
    this.touched = hullOfBoth(hullOf(region[0], array), this.writeHull);
    this.#region = region;
  }

  get writes(): Ranges {
    this.#writes ??= atLeast(this.#region[1], this.array);
    return this.#writes;
  }

  /** What may be read, and what may or may not be written, since it will count as the device's either way. */
  get needs(): Ranges {
    this.#needs ??= union(
      atLeast(this.#region[0], this.array),
      subtract(this.writes, atMost(this.#region[2], this.array)),
    );
    return this.#needs;
  }

  /** The bytes that both may write. */
  clashWith(other: Access): Ranges {
    const hulls = this.tracked === other.tracked ? intersect(this.writeHull, other.writeHull) : NO_RANGES;
    return hulls.length > 0 ? intersect(this.writes, other.writes) : hulls;
  }
}

/** Whether the later tile of a launch writes lower addresses, as in a loop that counts down. */
export function runsDownward(earlier: Tile, later: Tile): boolean {
  const at = earlier.accesses.findIndex(({ writeHull }) => writeHull.length > 0);
  return at >= 0 && later.accesses[at].writeHull[0] < earlier.accesses[at].writeHull[0];
}

/** A GPU gives each written array its own copy, which won't do if the stage relies on overlap, or two are merged. */
export function needsSharedMemory({ launch, accesses }: Tile): boolean {
  for (const access of accesses) {
    if (!access.written) continue;
    for (const other of accesses) {
      if (other === access || other.tracked !== access.tracked) continue;
      const shared = launch.stage.sequential ? intersect(access.writes, other.touched) : access.clashWith(other);
      if (shared.length > 0) return true;
    }
  }
  return false;
}
