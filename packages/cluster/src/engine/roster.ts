/** Who is working. Workers of every version write it, so its fields may be added to and never changed. */
import * as v from "valibot";
import { printable } from "../errors.ts";
import { milliseconds } from "../waiting.ts";
import { type Connection, serverTime } from "./connect.ts";

const KEY = "homp:workers";

const text = v.pipe(v.string(), v.transform(printable));
const amount = v.pipe(v.number(), v.minValue(0));

const WorkerSchema = v.object({
  name: text,
  release: text,
  /** The most data that it takes in one tile. */
  tileBytes: amount,
  cachedBytes: amount,
  fetchedBytes: amount,
  devices: v.array(
    v.object({
      seat: v.string(),
      kind: text,
      name: text,
      heldTiles: amount,
      finishedTiles: amount,
      operationsPerSecond: amount,
    }),
  ),
});

const EntrySchema = v.pipe(v.string(), v.parseJson(), v.object({ until: v.number(), worker: WorkerSchema }));

export type WorkerEntry = v.InferOutput<typeof WorkerSchema>;

export async function announce(queue: Connection, id: string, worker: WorkerEntry, seconds: number): Promise<void> {
  const leaseMs = milliseconds(seconds);
  const entry = JSON.stringify({ until: (await serverTime(queue)) + leaseMs, worker });
  await queue.multi().hSet(KEY, id, entry).pExpire(KEY, leaseMs, "NX").pExpire(KEY, leaseMs, "GT").exec();
}

export async function withdraw(queue: Connection, id: string): Promise<void> {
  await queue.hDel(KEY, id);
}

/** Also strikes out those that have gone silent. */
export async function readRoster(queue: Connection): Promise<WorkerEntry[]> {
  const [time, entries] = await Promise.all([serverTime(queue), queue.hGetAll(KEY)]);
  const workers: WorkerEntry[] = [];
  for (const [id, json] of Object.entries(entries)) {
    const entry = v.safeParse(EntrySchema, json);
    if (entry.success && entry.output.until >= time) workers.push(entry.output.worker);
    else await withdraw(queue, id);
  }
  return workers.sort((a, b) => a.name.localeCompare(b.name));
}
