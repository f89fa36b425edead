/** A worker's hold on the process that runs one device's kernels. After any failure the next tile gets a new one. */
import { type ChildProcess, fork } from "node:child_process";
import type { Duplex } from "node:stream";
import { UnrecoverableError } from "bullmq";
import { ClusterError } from "../errors.ts";
import { resultLayout, type Task } from "../protocol/task.ts";
import { RecentlyUsed } from "../recently-used.ts";
import { type Answer, DATA_PIPE, type DeviceSetup, type Effort, type Opened, type Order } from "../sandbox/messages.ts";
import { within } from "../waiting.ts";

const OPENING_SECONDS = 120;
/** Compiled code is never freed, so a process is replaced after this many kernels. */
const MOST_KERNELS = 256;
/** For JavaScript's own objects: plans, and lists of rows. */
const HEAP_MEGABYTES = 1024;

interface Running {
  readonly child: ChildProcess;
  readonly pipe: Duplex;
  readonly opened: Opened;
  readonly kernels: Set<string>;
  /** The operands that it has, which are no more than a tile's worth. */
  readonly held: RecentlyUsed<{ readonly byteLength: number }>;
}

export class Sandbox {
  #running: Running | undefined;

  constructor(
    readonly setup: DeviceSetup,
    private readonly tileSeconds: number,
  ) {}

  async open(): Promise<Opened> {
    return (await this.#start()).opened;
  }

  /** One at a time. `onDelivered` is called when the process has the operands. */
  async run(
    task: Task,
    operands: ReadonlyMap<string, Uint8Array>,
    onDelivered: () => void,
  ): Promise<Effort & { result: Uint8Array }> {
    const { child, pipe, kernels, held } = await this.#start();
    const coming = [...operands].filter(([hash]) => !held.get(hash));
    for (const [hash, { byteLength }] of operands) held.use(hash, { byteLength });
    const neededBytes = [...operands.values()].reduce((sum, { byteLength }) => sum + byteLength, 0);
    const dropped = [...held.shrinkTo(Math.max(neededBytes, this.setup.tileBytes)).keys()];
    try {
      const order: Order = { kind: "run", task, dropped, coming: coming.map(([hash, { length }]) => [hash, length]) };
      const work = Promise.all([ask<Effort>(child, order), receive(pipe, resultLayout(task).byteLength)]);
      for (const [, bytes] of coming) pipe.write(bytes);
      pipe.write("", onDelivered);
      const complaint = `a tile took longer than the worker's --tile-time of ${this.tileSeconds} s`;
      const [effort, result] = await within(this.tileSeconds, work, complaint);
      if (kernels.add(task.kernel.hash).size >= MOST_KERNELS) this.close();
      return { ...effort, result };
    } catch (error) {
      this.close();
      throw error instanceof ClusterError ? new UnrecoverableError(error.message) : error;
    }
  }

  close(): void {
    this.#running?.child.kill("SIGKILL");
    this.#running = undefined;
  }

  async #start(): Promise<Running> {
    if (this.#running) return this.#running;
    const env = Object.entries(process.env).filter(([name]) => !/^(HOMP_|NODE_OPTIONS$)/.test(name));
    const child = fork(new URL("cluster-sandbox.js", import.meta.url), {
      env: Object.fromEntries(env),
      execArgv: [`--max-old-space-size=${HEAP_MEGABYTES}`],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "inherit", "ipc", "pipe"],
    });
    // A message that can't be sent means that the process has ended, which `ask` reports.
    child.on("error", () => {});
    const pipe = (child.stdio[DATA_PIPE] as Duplex).on("error", () => {});
    child.on("exit", () => {
      if (this.#running?.child === child) this.#running = undefined;
    });
    try {
      const opening = ask<Opened>(child, { kind: "open", setup: this.setup });
      const opened = await within(OPENING_SECONDS, opening, "the device did not start");
      this.#running = { child, pipe, opened, kernels: new Set(), held: new RecentlyUsed() };
      return this.#running;
    } catch (error) {
      child.kill("SIGKILL");
      throw error;
    }
  }
}

function receive(pipe: Duplex, byteLength: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(byteLength);
  let filled = 0;
  return new Promise((resolve) => {
    const take = (data: Uint8Array): void => {
      bytes.set(data.subarray(0, byteLength - filled), filled);
      filled += data.length;
      if (filled < byteLength) return;
      pipe.off("data", take);
      resolve(bytes);
    };
    if (byteLength > 0) pipe.on("data", take);
    else resolve(bytes);
  });
}

function ask<Value extends Opened | Effort>(child: ChildProcess, order: Order): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onExit = (code: number | null, signal: string | null): void =>
      reject(new Error(`the process that runs the worker's kernels ended with ${signal ?? code}`));
    child.once("exit", onExit).once("message", (answer: Answer) => {
      child.off("exit", onExit);
      if ("value" in answer) resolve(answer.value as Value);
      else if (order.kind === "open") reject(new Error(answer.reason));
      else
        reject(
          answer.isFinal
            ? new UnrecoverableError(`a worker refused a tile: ${answer.reason}`)
            : new Error(answer.reason),
        );
    });
    child.send(order);
  });
}
