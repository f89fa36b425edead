/** The entry point of a pool thread in a browser. */
import { instantiate, JobBoard, type StageEntry } from "../../cpu/job-board.ts";
import type { ThreadData } from "./cpu.ts";
import { shelved } from "./module-shelf.ts";

declare const self: { onmessage(event: { data: ThreadData }): void; postMessage(message: unknown): void };

self.onmessage = ({ data: { shared, shelf, thread } }) => {
  const entries: StageEntry[] = [];
  const entryOf = (module: number): StageEntry => {
    entries[module] ??= instantiate(new WebAssembly.Module(shelved(shelf, module)), shared.memory);
    return entries[module];
  };
  const board = new JobBoard(shared, thread, entryOf);
  self.postMessage("started");
  board.serve();
};
