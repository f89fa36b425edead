import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { planStaging } from "../webgpu/link.ts";
import { Phase, Status, StatusBlock } from "../webgpu/worker/protocol.ts";
import { Ring } from "../webgpu/worker/ring.ts";
import { startWorker } from "./threads.ts";

const staging = planStaging(Infinity);

function start(previous) {
  const status = new StatusBlock();
  const [commands, replies] = [Ring.createMemory(), Ring.createMemory()];
  const setup = { status: status.memory, previous: previous?.memory, commands, replies, staging, adapter: 0 };
  const worker = startWorker("webgpu-worker", setup);
  const close = () => Atomics.store(status.words, Status.closing, 1);
  const hasStopped = () => vi.waitUntil(() => status.phase > Phase.ready, 60_000);
  onTestFinished(async () => {
    close();
    await hasStopped();
    await worker.terminate();
  });
  return {
    status,
    worker,
    close,
    hasStopped,
    hasStarted: () => vi.waitUntil(() => status.phase !== Phase.starting, 60_000),
  };
}

test("opens its driver only once the thread before it has", async () => {
  const previous = new StatusBlock();
  const waiting = start(previous);
  await start().hasStarted();
  await pause(500);
  expect(waiting.status.phase).toBe(Phase.starting);
  previous.enter(Phase.absent);
  await waiting.hasStarted();
  expect(waiting.status.phase).toBe(Phase.ready);
});

test("can be closed while it waits for its turn", async () => {
  const { status, close, hasStopped } = start(new StatusBlock());
  close();
  await hasStopped();
  expect(status.message).toBe("the GPU was closed");
});

test("ends when it is closed, but leaves that to Node if the program is exiting", async () => {
  const exiting = start();
  const other = start(exiting.status);
  await other.hasStarted();
  Atomics.store(exiting.status.words, Status.exiting, 1);
  exiting.close();
  await exiting.hasStopped();
  other.close();
  await once(other.worker, "exit");
  expect([exiting.status.phase, exiting.worker.threadId > 0]).toEqual([Phase.closed, true]);
});
