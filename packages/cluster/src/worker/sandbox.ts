/** A worker's hold on the process that runs one device's kernels. After any failure the next tile gets a new one. */
import { type ChildProcess, fork } from "node:child_process";
import { UnrecoverableError } from "bullmq";
import { ClusterError } from "../errors.ts";
import type { Task } from "../protocol/task.ts";
import type { Answer, Computed, DeviceSetup, Opened, Order } from "../sandbox/messages.ts";
import { within } from "../waiting.ts";

const OPENING_SECONDS = 120;
/** Compiled code is never freed, so a process is replaced after this many kernels. */
const MOST_KERNELS = 256;
/** For JavaScript's own objects: plans, and lists of rows. */
const HEAP_MEGABYTES = 1024;

interface Running {
  readonly child: ChildProcess;
  readonly opened: Opened;
  readonly kernels: Set<string>;
  operands: ReadonlySet<string>;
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

  /** One at a time. */
  async run(task: Task, operands: ReadonlyMap<string, Uint8Array>): Promise<Computed> {
    const running = await this.#start();
    const { child, kernels } = running;
    tell(child, { kind: "retain", hashes: [...operands.keys()] });
    for (const [hash, bytes] of operands)
      if (!running.operands.has(hash)) tell(child, { kind: "operand", hash, bytes });
    running.operands = new Set(operands.keys());
    try {
      const complaint = `a tile took longer than the worker's --tile-time of ${this.tileSeconds} s`;
      const computed = await within(this.tileSeconds, ask<Computed>(child, { kind: "run", task }), complaint);
      if (kernels.add(task.kernel.hash).size >= MOST_KERNELS) this.close();
      return computed;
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
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    // A message that can't be sent means that the process has ended, which `ask` reports.
    child.on("error", () => {});
    child.on("exit", () => {
      if (this.#running?.child === child) this.#running = undefined;
    });
    try {
      const opening = ask<Opened>(child, { kind: "open", setup: this.setup });
      const opened = await within(OPENING_SECONDS, opening, "the device did not start");
      this.#running = { child, opened, kernels: new Set(), operands: new Set() };
      return this.#running;
    } catch (error) {
      child.kill("SIGKILL");
      throw error;
    }
  }
}

function tell(child: ChildProcess, order: Order): void {
  child.send(order);
}

function ask<Value extends Opened | Computed>(child: ChildProcess, order: Order): Promise<Value> {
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
    tell(child, order);
  });
}
