/**
 * BullMQ's queue of tiles, one for each release of homp. BullMQ's keys would last for good, so ours expire unless
 * somebody renews them. A tile also has a lease, which its client renews for as long as it wants the result.
 */
import { createNodeRedisClient, Queue, QueueKeys } from "bullmq";
import type { Timing } from "../cluster-file.ts";
import type { Task } from "../protocol/task.ts";
import { milliseconds } from "../waiting.ts";
import type { Connection } from "./connect.ts";
import { RELEASE } from "./release.ts";

export const QUEUE_NAME = `tiles-${RELEASE}`;
const PREFIX = "homp";
/** For a worker's own faults, such as a lost GPU. A worker's death is counted apart, as a stall. */
const ATTEMPTS = 3;

const keys = new QueueKeys(PREFIX);
const SHARED_KEYS = ["wait", "active", "stalled", "marker", "id", "meta", "events"].map((key) =>
  keys.toKey(QUEUE_NAME, key),
);

function leaseOf(id: string): string {
  return `${PREFIX}:wanted:${id}`;
}

export class TileQueue {
  /** For BullMQ's other classes. */
  readonly options: { connection: ReturnType<typeof createNodeRedisClient>; prefix: string };
  readonly #connection: Connection;
  readonly #queue: Queue<Task>;
  readonly #leaseMs: number;
  readonly #keepMs: number;

  constructor(connection: Connection, { lockSeconds, waitSeconds, keepSeconds }: Timing) {
    this.#connection = connection;
    this.#leaseMs = milliseconds(lockSeconds + waitSeconds);
    this.#keepMs = this.#leaseMs + milliseconds(keepSeconds);
    this.options = { connection: createNodeRedisClient(connection), prefix: PREFIX };
    this.options.connection.setMaxListeners(0);
    this.#queue = new Queue<Task>(QUEUE_NAME, { ...this.options, skipMetasUpdate: true }).on("error", () => {});
  }

  async add(id: string, task: Task): Promise<void> {
    await this.#connection.set(leaseOf(id), 1, { expiration: { type: "PX", value: this.#leaseMs } });
    await this.#queue.add("tile", task, { jobId: id, attempts: ATTEMPTS });
    await this.renew([id]);
  }

  /** A worker that holds the tile drops it when it can. */
  async cancel(id: string): Promise<void> {
    await Promise.all([this.#connection.unlink(leaseOf(id)), this.#queue.remove(id)]);
  }

  async isWanted(id: string): Promise<boolean> {
    return (await this.#connection.exists(leaseOf(id))) > 0;
  }

  /** Keeps the queue and these tiles. Returns those that the server has forgotten. */
  async renew(ids: readonly string[]): Promise<string[]> {
    const kept = [...SHARED_KEYS, ...ids.map((id) => keys.toKey(QUEUE_NAME, id))];
    const [leases] = await Promise.all([
      Promise.all(ids.map((id) => this.#connection.pExpire(leaseOf(id), this.#leaseMs))),
      ...kept.map((key) => this.#connection.pExpire(key, this.#keepMs)),
    ]);
    return ids.filter((_, at) => !leases[at]);
  }

  async counts(): Promise<{ queued: number; active: number }> {
    const { wait, active } = await this.#queue.getJobCounts("wait", "active");
    return { queued: wait, active };
  }
}
