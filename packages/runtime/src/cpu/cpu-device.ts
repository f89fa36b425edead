import type { Device } from "../device.ts";
import { nodePlatform } from "./node-platform.ts";
import { WasmDevice } from "./wasm-device.ts";

/** `threads` counts the calling one. No other is started until a launch has work for it. */
export function openCpuDevice(threads: number): Device {
  return new WasmDevice(nodePlatform(threads));
}
