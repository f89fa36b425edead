/** The entry point of a pool thread under Node. */
import { receiveMessageOnPort, workerData } from "node:worker_threads";
import { instantiate, JobBoard, type StageEntry } from "../cpu/job-board.ts";
import { startThread, type ThreadData } from "./cpu-threads.ts";

const { shared, seats } = workerData as ThreadData;
const [own, ...others] = seats;
const half = Math.ceil(others.length / 2);
for (const part of [others.slice(0, half), others.slice(half)]) {
  startThread({ shared, seats: part });
}

const modules: WebAssembly.Module[] = [];
const entries: StageEntry[] = [];

function entryOf(module: number): StageEntry {
  while (modules.length <= module) modules.push(receiveMessageOnPort(own.port)?.message);
  entries[module] ??= instantiate(modules[module], shared.memory);
  return entries[module];
}

new JobBoard(shared, own.thread, entryOf).serve();
