/** Carries one program's tiles to the queue and their results back. It decides nothing. */
import { setTimeout as sleep } from "node:timers/promises";
import { QueueEvents } from "bullmq";
import * as v from "valibot";
import type { Cluster, Role } from "../cluster-file.ts";
import { type Blob, BlobStore } from "../engine/blob-store.ts";
import { type Connection, connectBoth, serverTime } from "../engine/connect.ts";
import { RELEASE } from "../engine/release.ts";
import { readRoster } from "../engine/roster.ts";
import { QUEUE_NAME, TileQueue } from "../engine/tile-queue.ts";
import { printable, reasonOf } from "../errors.ts";
import { OutcomeSchema, operandsOf, resultLayout, StartSchema } from "../protocol/task.ts";
import { RecentlyUsed } from "../recently-used.ts";
import { Line } from "../waiting.ts";
import type { Errand, News, Operand, TileNews } from "./messages.ts";

const BEAT_MS = 250;
/** A program that is busy with other things reads no news, which would pile up. */
const BEATS_BEFORE_SLEEP = 8;
/** The rest is for other clients, and for replies on their way out. */
const STORE_SHARE = 0.5;
const UNLIMITED_STORE_BYTES = 4 * 2 ** 30;

interface Carried {
  readonly resultBytes: number;
  isQueued: boolean;
}

export class Courier {
  readonly #connection: Connection;
  readonly #queue: TileQueue;
  readonly #store: BlobStore;
  readonly #tell: (news: News) => void;
  readonly #carried = new Map<string, Carried>();
  readonly #uploads = new Line();
  /** What this client has put in the store. */
  readonly #operands = new RecentlyUsed<Blob>();
  #storeBytes = 0;
  #idleBeats = 0;
  #wake = (): void => {};

  static async open(cluster: Cluster, tell: (news: News) => void): Promise<Courier> {
    const courier = new Courier(cluster, await connectBoth(cluster), tell);
    const since = await serverTime(courier.#connection);
    await courier.#beat();
    void courier.#listen(`${since - 1}-0`);
    void courier.#keepBeating();
    return courier;
  }

  private constructor(cluster: Cluster, { queue, store }: Record<Role, Connection>, tell: (news: News) => void) {
    this.#connection = queue;
    this.#queue = new TileQueue(queue, cluster);
    this.#store = new BlobStore(store, cluster.keepSeconds);
    this.#tell = tell;
  }

  take(errand: Errand): void {
    this.#idleBeats = 0;
    this.#wake();
    if (errand.kind === "wake") return;
    const { id } = errand;
    if (errand.kind === "cancel") {
      this.#drop(id);
      return;
    }
    const carried = { resultBytes: resultLayout(errand.task).byteLength, isQueued: false };
    this.#carried.set(id, carried);
    const send = async (): Promise<void> => {
      // What an earlier tile brought for this one must not be the first to make room.
      for (const hash of operandsOf(errand.task).keys()) this.#operands.touch(hash);
      // Later tiles count on these operands, even if this one is no longer wanted.
      for (const operand of errand.operands) await this.#upload(id, operand);
      if (this.#carried.has(id)) await this.#queue.add(id, errand.task);
      carried.isQueued = true;
    };
    this.#uploads.join(send).catch((error) => this.#stumble(id, error));
  }

  async #upload(id: string, { hash, bytes, array }: Operand): Promise<void> {
    const blob: Blob = { kind: "operand", name: hash, byteLength: bytes.length };
    this.#operands.use(hash, blob);
    // A server of the user's own may evict nothing, so old operands make room for new ones.
    for (const old of this.#operands.shrinkTo(this.#storeBytes).values()) await this.#store.remove(old);
    await this.#store.put(blob, bytes, (byteLength) =>
      this.#tell({ kind: "moved", id, upload: array === undefined ? undefined : { array, byteLength } }),
    );
  }

  async #listen(lastEventId: string): Promise<void> {
    const events = new QueueEvents(QUEUE_NAME, { ...this.#queue.options, lastEventId, autorun: false });
    events.on("error", () => {});
    events.on("progress", ({ jobId: id, data }) => {
      if (this.#carried.has(id) && v.is(StartSchema, data)) this.#tell({ kind: "started", id, seat: data.seat });
    });
    events.on("completed", ({ jobId, returnvalue }) => {
      this.#collect(jobId, returnvalue).catch((error) => this.#stumble(jobId, error));
    });
    events.on("failed", ({ jobId: id, failedReason }) =>
      this.#end({ kind: "failed", id, reason: printable(failedReason) }),
    );
    for (;;) {
      // It ends when its connection breaks.
      await events.run().catch(() => {});
      await sleep(BEAT_MS);
    }
  }

  async #collect(id: string, returned: unknown): Promise<void> {
    const carried = this.#carried.get(id);
    if (!carried) return;
    const outcome = v.parse(OutcomeSchema, returned);
    if (outcome.kind !== "done") return this.#end({ ...outcome, id });
    const result: Blob = { kind: "result", name: outcome.result, byteLength: carried.resultBytes };
    const bytes = await this.#store.get(result, () => this.#tell({ kind: "moved", id }));
    await this.#store.remove(result);
    this.#end(bytes ? { ...outcome, id, bytes } : { kind: "lost", id });
  }

  async #keepBeating(): Promise<void> {
    for (;;) {
      await sleep(BEAT_MS);
      if (this.#carried.size === 0 && ++this.#idleBeats > BEATS_BEFORE_SLEEP) {
        this.#tell({ kind: "asleep" });
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
      // The program's thread notices if no beat gets through.
      await this.#beat().catch(() => {});
    }
  }

  async #beat(): Promise<void> {
    const queued = [...this.#carried].flatMap(([id, { isQueued }]) => (isQueued ? [id] : []));
    const [roster, { limitBytes }, forgotten] = await Promise.all([
      readRoster(this.#connection),
      this.#store.usage(),
      this.#queue.renew(queued),
    ]);
    for (const id of forgotten) this.#end({ kind: "lost", id });
    this.#storeBytes = STORE_SHARE * (limitBytes || UNLIMITED_STORE_BYTES);
    const [workers, strangers] = [true, false].map((isOurs) =>
      roster.filter((one) => (one.release === RELEASE) === isOurs),
    );
    this.#tell({ kind: "roster", roster: { workers, strangers, storeBytes: this.#storeBytes } });
  }

  /** Anything but a full server is taken for a broken connection, which mends itself. */
  #stumble(id: string, error: unknown): void {
    const isFull = /\bOOM\b/.test(reasonOf(error));
    this.#end(isFull ? { kind: "failed", id, reason: "the store is full" } : { kind: "lost", id });
  }

  #end(news: TileNews): void {
    if (this.#drop(news.id)) this.#tell(news);
  }

  #drop(id: string): boolean {
    const wasCarried = this.#carried.delete(id);
    // What can't be cancelled expires.
    if (wasCarried) this.#queue.cancel(id).catch(() => {});
    return wasCarried;
  }
}
