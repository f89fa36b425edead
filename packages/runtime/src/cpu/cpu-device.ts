import type { Device } from "../device.ts";
import { nodePlatform } from "./node-platform.ts";
import { threadCount } from "./thread-count.ts";
import { WasmDevice } from "./wasm-device.ts";

/** No thread is started until a launch has work for it. */
export function openCpuDevice(threads: number = threadCount()): Device {
  return new WasmDevice(nodePlatform(threads));
}
