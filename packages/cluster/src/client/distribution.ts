/**
 * One launch on the cluster. A tile's task never changes the program's arrays; only taking its result does, and that
 * happens once. So a tile may run any number of times, anywhere.
 */
import { randomUUID } from "node:crypto";
import { performance } from "node:perf_hooks";
import type { ClusterLaunch, ClusterStats, RuntimeServices } from "@homp/runtime/planner/cluster-device";
import { countPoints, type Points } from "@homp/runtime/planner/lay-out";
import { operandsOf, resultLayout } from "../protocol/task.ts";
import { bytesIn, cutTiles, segmentsOf } from "./cut-tiles.ts";
import type { Link } from "./link.ts";
import type { TileNews } from "./messages.ts";
import type { Packer, Parcel } from "./packer.ts";
import { Stragglers } from "./stragglers.ts";
import type { Team } from "./team.ts";

/** A device computes one tile and fetches the next, and a third waits in the queue. */
const TILES_OUT_PER_DEVICE = 3;
/** The cluster is given up for this launch when a tile has been lost this often, or this many tiles have failed. */
const MOST_LOSSES = 5;
const MOST_FAILURES = 3;
/** A second copy may be taken by another slow worker, or refused. */
const MOST_REISSUES = 4;
const now = performance.now.bind(performance);

interface Tile extends Points {
  readonly points: number;
  /** The ids of its tasks that are out. */
  readonly copies: Set<string>;
  losses: number;
  reissues: number;
  result?: { readonly parcel: Parcel; readonly bytes: Uint8Array<ArrayBuffer> };
}

export interface Setting {
  readonly link: Link;
  readonly team: Team;
  readonly runtime: RuntimeServices;
  readonly stats: ClusterStats;
}

export class Distribution {
  /** Tiles whose results came from workers. */
  remoteTiles = 0;
  /** Why some tiles ran here against the user's wish. */
  trouble: string | undefined;
  readonly #launch: ClusterLaunch;
  readonly #packer: Packer;
  readonly #setting: Setting;
  readonly #progress: ReturnType<RuntimeServices["showProgress"]>;
  readonly #stragglers = new Stragglers();
  /** Results are folded into an array, so their order shows in its rounding. */
  readonly #isOrdered: boolean;
  /** All that are for the workers and not yet taken, in order. */
  #open: Tile[];
  readonly #unsent: Tile[];
  readonly #out = new Map<string, { readonly tile: Tile; readonly parcel: Parcel }>();
  readonly #failed: Tile[] = [];
  readonly #startMs = now();
  #donePoints = 0;
  #isGivenUp = false;

  constructor(launch: ClusterLaunch, packer: Packer, tiles: readonly Points[], setting: Setting) {
    this.#launch = launch;
    this.#packer = packer;
    this.#setting = setting;
    this.#progress = setting.runtime.showProgress(launch.tiling.stage.place);
    this.#isOrdered = Boolean(launch.tiling.stage.wasm?.scattered.length);
    this.#open = tiles.map(newTile);
    this.#unsent = [...this.#open];
  }

  run(): void {
    try {
      this.#distribute();
      for (const tile of this.#open) if (tile.result) this.#take(tile, tile.result);
      for (const tile of [...this.#failed, ...this.#open]) this.#runLocally(tile);
    } finally {
      this.#progress.end();
    }
  }

  #distribute(): void {
    const { link, team } = this.#setting;
    const reserved = this.#unsent.splice(Math.max(1, this.#unsent.length - this.#launch.localDevices));
    try {
      while (this.#open.length > 0 && !this.#isGivenUp) {
        const news = link.receive();
        for (const item of news) this.#hear(item);
        this.#showProgress();
        const silence = team.silence();
        if (silence) this.#giveUp(silence);
        else if (this.#sendNext()) continue;
        const own = this.#launch.localDevices > 0 && !this.#isGivenUp && (reserved.pop() ?? this.#unsent.pop());
        if (own) {
          this.#close(own);
          this.#runLocally(own);
        } else if (news.length === 0) link.nap();
      }
    } finally {
      for (const id of this.#out.keys()) this.#cancel(id);
    }
  }

  #sendNext(): boolean {
    if (this.#isGivenUp) return false;
    const tiles = new Set([...this.#out.values()].map(({ tile }) => tile));
    const [next] = this.#unsent;
    if (next && (tiles.size === 0 || this.#hasRoom())) {
      this.#unsent.shift();
      this.#send(next);
      return true;
    }
    const straggler = this.#stragglers.choose(
      [...tiles].filter(({ reissues }) => reissues < MOST_REISSUES),
      now(),
    );
    if (!straggler) return false;
    straggler.reissues++;
    this.#setting.stats.reissuedTiles++;
    this.#send(straggler);
    return true;
  }

  #hasRoom(): boolean {
    const { team, link } = this.#setting;
    if (this.#out.size >= TILES_OUT_PER_DEVICE * team.devices) return false;
    const tasks = [...this.#out.values()].map(({ parcel }) => parcel.task);
    const operands = new Map(tasks.flatMap((task) => [...operandsOf(task)]));
    const waiting = this.#isOrdered ? this.#open.map(({ result }) => result?.bytes.length ?? 0) : [];
    const sizes = [...operands.values(), ...tasks.map((task) => resultLayout(task).byteLength), ...waiting];
    return sizes.reduce((sum, size) => sum + size, team.tileBytes) <= link.roster.storeBytes;
  }

  #send(tile: Tile): void {
    const segments = segmentsOf(this.#launch, tile);
    const { tileBytes } = this.#setting.team;
    if (tile.copies.size === 0 && bytesIn(segments) > tileBytes) {
      this.#cutSmaller(tile, tileBytes);
      return;
    }
    const { parcel, operands } = this.#packer.pack(tile, segments);
    const id = randomUUID();
    tile.copies.add(id);
    this.#out.set(id, { tile, parcel });
    this.#setting.link.send({ kind: "send", id, task: parcel.task, operands });
  }

  #cutSmaller(tile: Tile, tileBytes: number): void {
    const parts = cutTiles(this.#launch, tile, { tiles: 2, tileBytes, workers: 1 })?.map(newTile) ?? [];
    if (parts.length < 2) {
      this.#fail(tile, `a tile can't be cut to the ${tileBytes} bytes that a worker takes`);
      return;
    }
    this.#open = this.#open.flatMap((other) => (other === tile ? parts : [other]));
    this.#unsent.unshift(...parts);
  }

  #hear(news: TileNews): void {
    const { runtime, stats, team } = this.#setting;
    const sent = this.#out.get(news.id);
    if (!sent) return;
    const { tile, parcel } = sent;
    if (news.kind === "moved") {
      if (news.upload) runtime.countTransfer("upload", this.#launch.arrays[news.upload.array], news.upload.byteLength);
    } else if (news.kind === "started") {
      this.#stragglers.started(news.seat, news.id, tile.points, now());
    } else if (news.kind === "done") {
      this.#stragglers.finished(news.seat, news.computeMs / tile.points, now());
      team.credit(news);
      for (const id of tile.copies) this.#cancel(id);
      tile.result = { parcel, bytes: news.bytes };
      if (this.#isOrdered) this.#takeInOrder();
      else this.#take(tile, tile.result);
    } else {
      this.#cancel(news.id);
      if (news.kind !== "too-large") this.#packer.forgetSent();
      if (tile.copies.size > 0) return;
      if (news.kind === "too-large") this.#cutSmaller(tile, news.tileBytes);
      else if (news.kind === "failed") this.#fail(tile, news.reason);
      else if (++tile.losses === MOST_LOSSES) this.#giveUp("the store keeps losing its data, and may be too small");
      else {
        stats.resentTiles++;
        this.#unsent.unshift(tile);
      }
    }
  }

  #cancel(id: string): void {
    this.#out.get(id)?.tile.copies.delete(id);
    this.#out.delete(id);
    this.#stragglers.dropped(id);
    this.#setting.link.send({ kind: "cancel", id });
  }

  #takeInOrder(): void {
    for (let [first] = this.#open; first?.result; [first] = this.#open) this.#take(first, first.result);
  }

  #take(tile: Tile, { parcel, bytes }: NonNullable<Tile["result"]>): void {
    this.#packer.unpack(parcel, bytes);
    this.#open = this.#open.filter((other) => other !== tile);
    this.remoteTiles++;
    this.#donePoints += tile.points;
  }

  /** The workers are no longer waited for on its account. */
  #close(tile: Tile): void {
    this.#open = this.#open.filter((other) => other !== tile);
    if (this.#isOrdered) this.#takeInOrder();
  }

  #fail(tile: Tile, reason: string): void {
    this.#close(tile);
    this.trouble ??= reason;
    if (this.#failed.push(tile) >= MOST_FAILURES) this.#giveUp(reason);
  }

  #giveUp(reason: string): void {
    this.trouble = reason;
    this.#isGivenUp = true;
  }

  #runLocally(tile: Tile): void {
    this.#launch.runLocally(tile);
    this.#setting.stats.localTiles++;
    this.#donePoints += tile.points;
    this.#showProgress();
  }

  #showProgress(): void {
    const share = this.#donePoints / this.#launch.extents.reduce((points, extent) => points * extent);
    this.#progress.show(share, share > 0 ? ((now() - this.#startMs) * (1 - share)) / share : undefined);
  }
}

function newTile({ from, to }: Points): Tile {
  return { from, to, points: countPoints({ from, to }), copies: new Set(), losses: 0, reissues: 0 };
}
