import type { MessagePort } from "node:worker_threads";
import type { SharedState } from "../cpu/platform.ts";
import { startWorker } from "./threads.ts";

/** A thread's number, and the port on which its modules arrive. */
export interface Seat {
  readonly thread: number;
  readonly port: MessagePort;
}

export interface ThreadData {
  readonly shared: SharedState;
  /** Its own seat, then those of the threads that it must start. */
  readonly seats: readonly Seat[];
}

/** Starts a thread that starts the rest, since each start costs its parent a few milliseconds. */
export function startThread(data: ThreadData): void {
  if (data.seats.length === 0) return;
  try {
    const ports = data.seats.map(({ port }) => port);
    startWorker("cpu-worker", data, ports);
  } catch {
    // A thread that fails to start takes no tiles, and the others do its share.
  }
}
