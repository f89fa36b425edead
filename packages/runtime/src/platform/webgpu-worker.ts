/**
 * The entry point of the thread that owns a GPU. However it ends, the status block says so.
 * Vulkan's loader and drivers may crash or deadlock if two threads open or close them at once, so these threads take turns.
 */
import { workerData } from "node:worker_threads";
import { Phase, Status, StatusBlock, type WorkerSetup } from "../webgpu/worker/protocol.ts";
import { SLEEP_MS } from "../webgpu/worker/ring.ts";
import { Server } from "../webgpu/worker/server.ts";
import { openDawn } from "./open-dawn.ts";

const setup = workerData as WorkerSetup;
const status = new StatusBlock(setup.status);

/** It shows no sign of life meanwhile, so the program gives up on both threads if the other never gets through. */
function waitForTurn(previous: StatusBlock): void {
  while (Atomics.wait(previous.words, Status.phase, Phase.starting, SLEEP_MS) === "timed-out") {
    if (Atomics.load(status.words, Status.closing)) throw new Error("the GPU was closed");
  }
}

const server = new Server(setup, status, () => process.exit(1));
process.on("exit", () => server.stop(Phase.lost, "the GPU thread ended"));
await server.run(() => {
  if (setup.previous) waitForTurn(new StatusBlock(setup.previous));
  return openDawn(setup.adapter, setup.distrustsShaders);
});
// A thread's end closes its driver. When the program exits, Node ends those that are left one at a time.
Atomics.wait(status.words, Status.exiting, 1);
