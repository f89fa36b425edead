/** The entry point of the process that runs one device's kernels. It has no credentials, and may be killed at any time. */
import fs from "node:fs";
import { Worker } from "node:worker_threads";
import { DeviceFault } from "@homp/runtime/device";
import { reasonOf } from "../errors.ts";
import { Executor } from "./executor.ts";
import {
  type Answer,
  DATA_PIPE,
  type DeviceSetup,
  type Effort,
  type Opened,
  type Order,
  type RunOrder,
} from "./messages.ts";

/** A kernel that never ends would outlive a worker that was killed, so another thread looks out for that. */
const WATCH_PARENT = `
  setInterval(() => {
    try { process.kill(${process.ppid}, 0); } catch { process.kill(process.pid, "SIGKILL"); }
  }, 1000);`;

const operands = new Map<string, Uint8Array>();
let executor: Executor;

function answer(action: () => Opened | Effort): void {
  let reply: Answer;
  try {
    reply = { value: action() };
  } catch (error) {
    reply = { reason: reasonOf(error), isFinal: !(error instanceof DeviceFault && error.isLoss) };
  }
  process.send?.(reply);
}

function transfer(bytes: Uint8Array, move: (fd: number, rest: Uint8Array) => number): Uint8Array {
  for (let done = 0; done < bytes.length; ) {
    const moved = move(DATA_PIPE, bytes.subarray(done));
    if (moved === 0) throw new Error("the worker has gone");
    done += moved;
  }
  return bytes;
}

function run({ task, dropped, coming }: RunOrder): Effort {
  for (const hash of dropped) operands.delete(hash);
  for (const [hash, byteLength] of coming) operands.set(hash, transfer(new Uint8Array(byteLength), fs.readSync));
  const { result, ...effort } = executor.run(task, operands);
  transfer(result, fs.writeSync);
  return effort;
}

function open(setup: DeviceSetup): Opened {
  executor = new Executor(setup);
  return executor.opened;
}

process.on("message", (order: Order) => answer(() => (order.kind === "run" ? run(order) : open(order.setup))));
process.on("disconnect", () => process.exit());
// A terminal's Ctrl-C reaches this process too, but its worker first wants the tile at hand.
process.on("SIGINT", () => {});
new Worker(WATCH_PARENT, { eval: true }).unref();
