import { type MessagePort, Worker } from "node:worker_threads";

/** Workers are always run from the bundle, also when a test imports this file as source. */
export const BUNDLE = new URL(import.meta.url.endsWith(".ts") ? "../../../../dist/" : "./", import.meta.url);

/** Starts one of the bundle's entry points on a thread that doesn't keep the process alive. */
export function startWorker(name: string, workerData: unknown, transferList: MessagePort[] = []): Worker {
  // The program's loader hooks and preloads are not for our threads.
  const { NODE_OPTIONS: _, ...env } = process.env;
  // Nor are its streams: a pipe into them would make `console.log` fail when a reader has left.
  const options = { workerData, transferList, execArgv: [], env, stdout: true, stderr: true };
  // Native objects live until their small wrappers are collected, so collections should be frequent.
  const resourceLimits = { maxYoungGenerationSizeMb: 3 };
  const worker = new Worker(new URL(`${name}.js`, BUNDLE), { ...options, resourceLimits });
  worker.unref();
  // A failure is reported through shared memory, since the calling thread may never see this event.
  worker.on("error", () => {});
  return worker;
}
