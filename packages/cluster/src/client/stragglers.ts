/** Watches the workers' pace, to tell when an idle device would finish a tile sooner than the one that holds it. */

/** A second copy wastes a device for a while, so it must promise to win by this much. */
const LEAD = 1.25;
const TRIP_MS = 20;

interface Seat {
  /** The points of each copy that it holds, in the order of its work, and when it took them. */
  readonly held: Map<string, { readonly points: number; readonly sinceMs: number }>;
  msPerPoint: number | undefined;
  finishedAtMs: number;
}

export class Stragglers {
  readonly #seats = new Map<string, Seat>();

  started(name: string, id: string, points: number, nowMs: number): void {
    this.dropped(id);
    const seat: Seat = this.#seats.get(name) ?? { held: new Map(), msPerPoint: undefined, finishedAtMs: 0 };
    this.#seats.set(name, seat);
    seat.held.set(id, { points, sinceMs: nowMs });
  }

  finished(name: string, msPerPoint: number, nowMs: number): void {
    const seat = this.#seats.get(name);
    if (seat) Object.assign(seat, { msPerPoint, finishedAtMs: nowMs });
  }

  dropped(id: string): void {
    for (const { held } of this.#seats.values()) held.delete(id);
  }

  /** The tile that most needs another copy, if any does. None does while a copy still waits in the queue. */
  choose<Tile extends { readonly points: number; readonly copies: ReadonlySet<string> }>(
    tiles: Iterable<Tile>,
    nowMs: number,
  ): Tile | undefined {
    const idle = [...this.#seats.values()].filter(({ held }) => held.size === 0);
    const idleMsPerPoint = Math.min(...idle.map(({ msPerPoint }) => msPerPoint ?? Infinity));
    if (idleMsPerPoint === Infinity) return undefined;
    const remaining = this.#remainingMs(nowMs);
    let chosen: Tile | undefined;
    let mostGainMs = 0;
    for (const tile of tiles) {
      const times = [...tile.copies].map((id) => remaining.get(id) ?? Number.NaN);
      if (times.some(Number.isNaN)) return undefined;
      const gainMs = Math.min(...times) - LEAD * tile.points * idleMsPerPoint - TRIP_MS;
      if (gainMs > mostGainMs) [chosen, mostGainMs] = [tile, gainMs];
    }
    return chosen;
  }

  /** What is overdue, or held by a device of unknown pace, is expected to take as long again. */
  #remainingMs(nowMs: number): Map<string, number> {
    const remaining = new Map<string, number>();
    for (const { held, msPerPoint = 0, finishedAtMs } of this.#seats.values()) {
      let aheadMs: number | undefined;
      for (const [id, { points, sinceMs }] of held) {
        const ownMs = points * msPerPoint;
        aheadMs = aheadMs === undefined ? Math.abs(Math.max(sinceMs, finishedAtMs) + ownMs - nowMs) : aheadMs + ownMs;
        remaining.set(id, aheadMs);
      }
    }
    return remaining;
  }
}
