/** The program's end of the line to its courier. It never needs the event loop. */
import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import type { RuntimeServices } from "@homp/runtime/planner/cluster-device";
import type { Cluster } from "../cluster-file.ts";
import { ClusterError } from "../errors.ts";
import type { CourierSetup, Errand, News, Roster, TileNews } from "./messages.ts";

const NAP_MS = 10;
/** Longer than the courier's own limits, so it ends only a wait for a thread that has died. */
const OPENING_MS = 120_000;

export class Link {
  roster: Roster = { workers: [], strangers: [], storeBytes: 0 };
  /** Time spent waiting. Unlike the clock, it stands still while the program is suspended or busy. */
  waitedMs = 0;
  /** In `waitedMs`: when the servers last answered, and when they last showed a worker with a tile. */
  answeredAt = 0;
  busyAt = 0;
  /** False from when the courier falls asleep until its next roster. */
  isRosterFresh = false;
  readonly #port: MessagePort;
  readonly #bell = new Int32Array(new SharedArrayBuffer(4));
  #rung = 0;

  /** Waits until the servers have answered. */
  constructor(cluster: Cluster, startThread: RuntimeServices["startThread"]) {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    startThread("cluster-courier", { cluster, port: port2, bell: this.#bell } satisfies CourierSetup, [port2]);
    for (this.receive(); !this.isRosterFresh; this.receive()) {
      if (this.waitedMs > OPENING_MS) throw new ClusterError("the cluster's servers don't answer");
      this.nap();
    }
  }

  send(errand: Errand): void {
    this.#port.postMessage(errand, errand.kind === "send" ? errand.operands.map(({ bytes }) => bytes.buffer) : []);
  }

  /** The news so far. */
  receive(): TileNews[] {
    this.#rung = Atomics.load(this.#bell, 0);
    const all: TileNews[] = [];
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port)) {
      const news: News = next.message;
      if (news.kind === "unreachable") throw new ClusterError(news.reason);
      this.isRosterFresh = news.kind === "roster" || (this.isRosterFresh && news.kind !== "asleep");
      if (news.kind === "asleep") continue;
      this.answeredAt = this.waitedMs;
      if (news.kind === "roster") this.roster = news.roster;
      else all.push(news);
      const isBusy = this.roster.workers.some(({ devices }) => devices.some(({ heldTiles }) => heldTiles > 0));
      if (isBusy || news.kind !== "roster") this.busyAt = this.waitedMs;
    }
    return all;
  }

  /** Returns as soon as there is news that `receive` hasn't given. */
  nap(): void {
    if (Atomics.wait(this.#bell, 0, this.#rung, NAP_MS) === "timed-out") this.waitedMs += NAP_MS;
  }
}
