/** The entry point of the process that runs one device's kernels. It has no credentials, and may be killed at any time. */
import { Worker } from "node:worker_threads";
import { DeviceFault } from "@homp/runtime/device";
import { reasonOf } from "../errors.ts";
import { Executor } from "./executor.ts";
import type { Answer, Computed, Opened, Order } from "./messages.ts";

/** A kernel that never ends would outlive a worker that was killed, so another thread looks out for that. */
const WATCH_PARENT = `
  setInterval(() => {
    try { process.kill(${process.ppid}, 0); } catch { process.kill(process.pid, "SIGKILL"); }
  }, 1000);`;

const operands = new Map<string, Uint8Array>();
let executor: Executor;

function answer(action: () => Opened | Computed): void {
  let reply: Answer;
  try {
    reply = { value: action() };
  } catch (error) {
    reply = { reason: reasonOf(error), isFinal: !(error instanceof DeviceFault && error.isLoss) };
  }
  process.send?.(reply);
}

process.on("message", (order: Order) => {
  if (order.kind === "operand") operands.set(order.hash, order.bytes);
  else if (order.kind === "run") answer(() => executor.run(order.task, operands));
  else if (order.kind === "retain") {
    for (const hash of operands.keys()) if (!order.hashes.includes(hash)) operands.delete(hash);
  } else {
    answer(() => {
      executor = new Executor(order.setup);
      return executor.opened;
    });
  }
});
process.on("disconnect", () => process.exit());
// A terminal's Ctrl-C reaches this process too, but its worker first wants the tile at hand.
process.on("SIGINT", () => {});
new Worker(WATCH_PARENT, { eval: true }).unref();
