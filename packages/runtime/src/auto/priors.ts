/** What the cost model believes until it has measured better. Times are in milliseconds. */
import type { DeviceKind } from "../abi/kernel.ts";
import { IN_BROWSER } from "../platform/process.ts";

/** `both` shares each launch between the CPU and the GPU. */
export type Target = DeviceKind | "js" | "both";

/** Those that need the GPU come last, so that it is started only for what it gains over the best of the others. */
export const TARGETS: readonly Target[] = ["js", "cpu", "webgpu", "both"];

/** On the fast side, so that a doubtful call stays in JavaScript, where it is then measured. */
export const JS_MS_PER_OPERATION = 4e-7;
/** What a simple loop may come down to, once V8 has optimized it. */
export const LEAST_JS_MS_PER_OPERATION = 1.5e-7;

/** What a call costs however little it does. */
export const CALL_MS: Readonly<Record<Target, number>> = { js: 0, cpu: 0.008, webgpu: 0.04, both: 0.15 };

/** What timing a call in JavaScript may add to it, since the code around it runs too seldom to be optimized or cached. */
export const TIMING_MS = 0.015;

/** What so many first calls on a device cost more, until V8 has optimized the runtime's own code. */
export const COLD_CALL_MS = 0.025;
export const COLD_CALLS = 3000;

/** Opening the device, and starting its threads. */
export const START_MS: Readonly<Record<DeviceKind, number>> = { cpu: 12, webgpu: 400 };

/** The first touch of the CPU's memory. On a virtual machine, a page may have to be found by its host too. */
export const FRESH_MS_PER_BYTE = { usual: 5e-7, worst: 2e-6 } as const;

/** What a codelet's first call spends on compiling it, or in JavaScript, before V8 has. */
export const COMPILE_MS: Readonly<Record<Target, number>> = { js: 2, cpu: 3, webgpu: 60, both: 3 };

/** A browser's GPU is in another process, and is read by way of a canvas. */
export const TRANSFER_LATENCY_MS: Readonly<Record<DeviceKind, number>> = { cpu: 0.001, webgpu: IN_BROWSER ? 1 : 0.04 };
export const TRANSFER_MS_PER_BYTE: Readonly<Record<DeviceKind, number>> = { cpu: 2.5e-7, webgpu: 3e-7 };

/** How many times faster than JavaScript the target gets through operations. */
export function speedOf(target: DeviceKind | "js", isParallel: boolean, threads: number): number {
  if (target === "js") return 1;
  if (target === "cpu") return isParallel ? 3 * threads ** 0.8 : 1.2;
  return isParallel ? 400 : 0.02;
}
