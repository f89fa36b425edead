/** One device's place at the queue. It holds two tiles, so that the next arrives while this one is computed. */
import { randomUUID } from "node:crypto";
import { countPoints } from "@homp/runtime/planner/lay-out";
import { type Job, UnrecoverableError, Worker } from "bullmq";
import * as v from "valibot";
import type { BlobStore } from "../engine/blob-store.ts";
import { ANSWER_SECONDS } from "../engine/connect.ts";
import type { WorkerEntry } from "../engine/roster.ts";
import { QUEUE_NAME, type TileQueue } from "../engine/tile-queue.ts";
import { reasonOf } from "../errors.ts";
import { MOST_KERNEL_BYTES } from "../protocol/kernel.ts";
import { type Outcome, operandsOf, type Task, TaskSchema, taskBytes } from "../protocol/task.ts";
import { Line, milliseconds, within } from "../waiting.ts";
import type { OperandCache } from "./operand-cache.ts";
import type { Sandbox } from "./sandbox.ts";

const TILES_HELD = 2;
/** A tile that has seen this many workers die may be the cause. */
const MOST_STALLS = 3;
const STALL_CHECKS_PER_LOCK = 5;
const RETRY_MS = 500;

/** What the seats of one worker share. */
export interface Workshop {
  readonly queue: TileQueue;
  readonly store: BlobStore;
  readonly cache: OperandCache;
  readonly lockSeconds: number;
  readonly tileSeconds: number;
  log(message: string): void;
}

export class Seat {
  readonly #worker: Worker<unknown, Outcome>;
  /** A fetch would slow the last tile's way to the device, which is idle meanwhile, so it waits for that. */
  readonly #intake = new Line();
  readonly #device = new Line();
  #heldTiles = 0;
  #finishedTiles = 0;
  #operations = 0;
  #computeMs = 0;

  constructor(
    private readonly name: string,
    private readonly deviceName: string,
    private readonly sandbox: Sandbox,
    private readonly workshop: Workshop,
  ) {
    const lockDuration = milliseconds(workshop.lockSeconds);
    this.#worker = new Worker(QUEUE_NAME, (job) => this.#hold(job), {
      ...workshop.queue.options,
      concurrency: TILES_HELD,
      lockDuration,
      stalledInterval: Math.ceil(lockDuration / STALL_CHECKS_PER_LOCK),
      maxStalledCount: MOST_STALLS,
      runRetryDelay: RETRY_MS,
      // Not left to a tile's own options, which expire with it while its id may still be queued.
      removeOnComplete: { count: 0 },
      removeOnFail: { count: 0 },
    });
    // These are broken connections, which the worker reports once, and locks that ran out, which cost only time.
    this.#worker.on("error", () => {});
    this.#worker.on("failed", (_, error) => workshop.log(reasonOf(error)));
  }

  describe(): WorkerEntry["devices"][number] {
    return {
      seat: this.name,
      kind: this.sandbox.setup.kind,
      name: this.deviceName,
      heldTiles: this.#heldTiles,
      finishedTiles: this.#finishedTiles,
      operationsPerSecond: this.#computeMs && Math.round((1000 * this.#operations) / this.#computeMs),
    };
  }

  /** Resolves when the tiles that it holds are done. */
  close(): Promise<void> {
    return this.#worker.close();
  }

  async #hold(job: Job<unknown, Outcome>): Promise<Outcome> {
    this.#heldTiles++;
    try {
      return await this.#serve(job);
    } catch (error) {
      throw /\bOOM\b/.test(reasonOf(error)) ? new UnrecoverableError("the store is full") : error;
    } finally {
      this.#heldTiles--;
    }
  }

  async #serve(job: Job<unknown, Outcome>): Promise<Outcome> {
    const { queue, store } = this.workshop;
    const { tileBytes } = this.sandbox.setup;
    const isWanted = (): Promise<boolean> => queue.isWanted(job.id ?? "");
    const [wanted] = await Promise.all([isWanted(), job.updateProgress({ seat: this.name })]);
    if (!wanted) return { kind: "lost" };
    const task = checked(job.data);
    if (!(taskBytes(task) <= tileBytes)) return { kind: "too-large", tileBytes };
    const leaveIntake = await this.#intake.enter();
    const computed = await this.#compute(task, isWanted, leaveIntake).finally(leaveIntake);
    if (!computed || !(await isWanted())) return { kind: "lost" };

    const { result: bytes, ...effort } = computed;
    const result = randomUUID();
    await this.#inTime(store.put({ kind: "result", name: result, byteLength: bytes.length }, bytes));
    return { kind: "done", result, seat: this.name, ...effort };
  }

  async #compute(task: Task, isWanted: () => Promise<boolean>, onDelivered: () => void) {
    const fetched = await this.#inTime(this.workshop.cache.fetch(operandsOf(task)));
    if (!fetched) return undefined;
    return this.#device.join(async () => {
      if (!(await isWanted())) return undefined;
      const startMs = performance.now();
      const computed = await this.sandbox.run(task, fetched.operands, onDelivered);
      const computeMs = performance.now() - startMs;
      this.#finishedTiles++;
      this.#operations += countPoints(task) * task.workPerPoint;
      this.#computeMs += computeMs;
      return { ...computed, computeMs, fetchedBytes: fetched.fetchedBytes };
    });
  }

  #inTime<T>(transfer: Promise<T>): Promise<T> {
    return within(this.workshop.tileSeconds + ANSWER_SECONDS, transfer, "a worker can't reach the store");
  }
}

function checked(data: unknown): Task {
  const parsed = v.safeParse(TaskSchema, data, { abortEarly: true });
  if (parsed.success && parsed.output.kernel.byteLength <= MOST_KERNEL_BYTES) return parsed.output;
  const field = parsed.success ? "kernel" : v.getDotPath(parsed.issues[0]);
  throw new UnrecoverableError(`a worker refused a tile: its task is malformed${field ? ` at ${field}` : ""}`);
}
