import { cpuPlatform } from "../platform/cpu.ts";
import { Heap } from "./heap.ts";
import { WasmDevice } from "./wasm-device.ts";

/** `threads` counts the calling one. No other is started until a launch has work for it. */
export function openCpuDevice(threads: number, mostBytes = Infinity): WasmDevice {
  return new WasmDevice(cpuPlatform(threads), Heap.upTo(mostBytes));
}
