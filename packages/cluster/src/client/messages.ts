/** What passes between the program's thread, which may not wait for the network, and the courier, which does. */
import type { MessagePort } from "node:worker_threads";
import type { Cluster } from "../cluster-file.ts";
import type { WorkerEntry } from "../engine/roster.ts";
import type { Outcome, Task } from "../protocol/task.ts";

export interface CourierSetup {
  readonly cluster: Cluster;
  readonly port: MessagePort;
  /** Counts the news, so that the program's thread can sleep on it. */
  readonly bell: Int32Array;
}

export interface Operand {
  readonly hash: string;
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** Which of the stage's arrays it comes from. Absent for the kernel. */
  readonly array?: number;
}

export type Errand =
  | { readonly kind: "send"; readonly id: string; readonly task: Task; readonly operands: readonly Operand[] }
  | { readonly kind: "cancel"; readonly id: string }
  | { readonly kind: "wake" };

export interface Roster {
  readonly workers: readonly WorkerEntry[];
  /** Those that run another release, and get no tiles. */
  readonly strangers: readonly WorkerEntry[];
  /** How much of the store one client should fill. */
  readonly storeBytes: number;
}

export type TileNews = { readonly id: string } & (
  | { readonly kind: "moved"; readonly upload?: { readonly array: number; readonly byteLength: number } }
  | { readonly kind: "started"; readonly seat: string }
  | (Extract<Outcome, { kind: "done" }> & { readonly bytes: Uint8Array<ArrayBuffer> })
  | Exclude<Outcome, { kind: "done" }>
  | { readonly kind: "failed"; readonly reason: string }
);

export type News =
  | TileNews
  | { readonly kind: "roster"; readonly roster: Roster }
  /** There will be no roster until the next errand. */
  | { readonly kind: "asleep" }
  | { readonly kind: "unreachable"; readonly reason: string };
