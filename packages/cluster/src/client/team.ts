/** The workers as one program sees them: how many there are, what they take, and whether they still answer. */
import type { ClusterStats, RuntimeServices } from "@homp/runtime/planner/cluster-device";
import type { Timing } from "../cluster-file.ts";
import type { Outcome } from "../protocol/task.ts";
import { milliseconds } from "../waiting.ts";
import type { Link } from "./link.ts";

/** A client's share of the store holds at least this many of its largest tiles. */
const TILES_IN_STORE = 4;
/** A dead worker's tile is back in the queue within this many times the life of its lock. */
const LOCKS_TO_RECOVER = 3;

export class Team {
  readonly #link: Link;
  readonly #timing: Timing;
  readonly #runtime: RuntimeServices;
  readonly #stats: ClusterStats;
  /** In the link's `waitedMs`. */
  #presentAt: number;

  constructor(link: Link, timing: Timing, runtime: RuntimeServices, stats: ClusterStats) {
    this.#link = link;
    this.#timing = timing;
    this.#runtime = runtime;
    this.#stats = stats;
    this.#presentAt = link.waitedMs;
  }

  get workers(): number {
    return Math.max(1, this.#link.roster.workers.length);
  }

  get devices(): number {
    return this.#link.roster.workers.reduce((sum, { devices }) => sum + devices.length, 0) || 1;
  }

  /** The most data in a tile that any of them could take. */
  get tileBytes(): number {
    const { workers, storeBytes } = this.#link.roster;
    return Math.floor(Math.min(storeBytes / TILES_IN_STORE, ...workers.map(({ tileBytes }) => tileBytes)));
  }

  /** Waits for a worker, unless such a wait has already been in vain. Returns why there is none, if so. */
  muster(): string | undefined {
    const link = this.#link;
    for (link.receive(); ; link.receive()) {
      link.send({ kind: "wake" });
      link.busyAt = link.waitedMs;
      if (link.isRosterFresh) this.#warnOfStrangers();
      const silence = this.silence();
      if (silence || (link.isRosterFresh && link.roster.workers.length > 0)) return silence;
      if (link.isRosterFresh)
        this.#runtime.warn(
          `the cluster has no worker; waiting up to ${this.#timing.waitSeconds} s for \`homp worker\``,
        );
      link.nap();
    }
  }

  #warnOfStrangers(): void {
    for (const { name, release } of this.#link.roster.strangers)
      this.#runtime.warn(
        `the worker ${name} runs another homp, ${release}, and gets no tiles: install the same on both`,
      );
  }

  /** Why nothing more can be expected of the cluster for now, if so. */
  silence(): string | undefined {
    const { waitedMs, answeredAt, busyAt, roster, isRosterFresh } = this.#link;
    const { waitSeconds, lockSeconds } = this.#timing;
    const isPast = (sinceMs: number, seconds: number): boolean => waitedMs - sinceMs > milliseconds(seconds);
    if (roster.workers.length > 0) this.#presentAt = waitedMs;
    if (isRosterFresh && isPast(this.#presentAt, waitSeconds)) return "the cluster has no worker";
    if (isPast(answeredAt, waitSeconds)) return `the cluster's servers have not answered for ${waitSeconds} s`;
    return isPast(busyAt, waitSeconds + LOCKS_TO_RECOVER * lockSeconds) ? "the workers take no tiles" : undefined;
  }

  credit({ seat, ranOn, launches, fetchedBytes, computeMs }: Extract<Outcome, { kind: "done" }>): void {
    const stats = this.#stats;
    const known = stats.devices.find((device) => device.seat === seat);
    const device = known ?? { seat, tiles: 0, launches: { webgpu: 0, cpu: 0 }, fetchedBytes: 0, computeMs: 0 };
    if (!known) stats.devices.push(device);
    stats.tiles++;
    device.tiles++;
    device.launches[ranOn] += launches;
    device.fetchedBytes += fetchedBytes;
    device.computeMs += computeMs;
  }
}
