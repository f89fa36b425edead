import { Buffer } from "node:buffer";
import { setFlagsFromString } from "node:v8";
import { MessageChannel } from "node:worker_threads";
import type { CpuPlatform, SharedState } from "../cpu/platform.ts";
import { startThread } from "./cpu-threads.ts";

export function cpuPlatform(threads: number): CpuPlatform {
  return { threads, compile, startThreads };
}

/**
 * V8 would start with its baseline compiler, and can't leave that code in the middle of a call, so one long launch
 * would run several times slower to its end. Its flags are changed only for the length of this synchronous compilation.
 */
function compile(code: string): WebAssembly.Module {
  setFlagsFromString("--no-liftoff --no-wasm-lazy-compilation");
  try {
    return new WebAssembly.Module(Buffer.from(code, "base64"));
  } finally {
    setFlagsFromString("--liftoff --wasm-lazy-compilation");
  }
}

function startThreads(shared: SharedState): (module: WebAssembly.Module) => void {
  const channels = Array.from({ length: shared.threads - 1 }, () => new MessageChannel());
  startThread({ shared, seats: channels.map(({ port2 }, n) => ({ thread: n + 1, port: port2 })) });
  return (module) => {
    for (const { port1 } of channels) port1.postMessage(module);
  };
}
