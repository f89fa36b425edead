/** Where a call should run: where the settings say, or else where the cost model expects it to be quickest. */
import { elementBytes } from "../abi/elements.ts";
import type { Site } from "../abi/host.ts";
import type { ArrayShape, CodeletDefinition, DeviceKind, KernelVariant } from "../abi/kernel.ts";
import { type Choice, CostModel, type CpuAccess, type GpuAccess } from "../auto/cost-model.ts";
import { intersect, range, sizeOf } from "../coherence/ranges.ts";
import { trackedView } from "../coherence/registry.ts";
import { settings } from "../current-settings.ts";
import { devices } from "../devices.ts";
import { now } from "../platform/process.ts";
import { onTransfer } from "../report/stats.ts";
import type { Target } from "../settings.ts";
import { onCompile } from "../webgpu/dispatcher.ts";
import type { Shape } from "./fit-inputs.ts";
import { paceOf } from "./pace.ts";

const FIXED: Record<Target, Choice> = {
  js: { target: "js", timed: false },
  cpu: { target: "cpu", timed: false },
  webgpu: { target: "webgpu", timed: false },
};

export const isAuto = settings.targets.length === 0;

const gpu: GpuAccess = { state: () => devices.gpuState, start: (wait) => (wait ? devices.gpu() : devices.startGpus()) };
const cpu: CpuAccess = {
  readyBytes: () => devices.openedCpu?.readyBytes ?? 0,
  prepare: (byteLength) => devices.tryCpu()?.makeReady(byteLength),
  isPreparing: () => devices.openedCpu?.isMakingReady === true,
};
const model = new CostModel({ gpu, cpu, threads: settings.threads, ageMs: now });
if (isAuto) {
  onTransfer((device, byteLength, elapsedMs) => model.recordTransfer(device.kind, byteLength, elapsedMs));
  onCompile((elapsedMs) => model.recordCompiling(elapsedMs));
}

/** Whether the cost model made this choice, and so wants to hear how long the call took. */
export function isModelled(choice: Choice): boolean {
  return choice !== FIXED[choice.target];
}

export function recordTime(choice: Choice, elapsedMs: number): void {
  if (isModelled(choice)) model.record(choice, elapsedMs);
}

export function chooseTarget(
  site: Site,
  variant: KernelVariant,
  candidates: readonly DeviceKind[],
  inputs: readonly unknown[],
  shapes: readonly Shape[],
): Choice {
  if (!candidates.includes("cpu")) return FIXED.webgpu;
  if (!isAuto) return FIXED[forcedDevice(candidates)];
  const work = variant.work(...shapes);
  const history = model.historyOf(variant);
  const pace = paceOf(site);
  if (history.skips(work)) return FIXED.js;
  const sumOverArrays = (bytesOf: (value: unknown, size: number) => number): number => {
    let total = 0;
    for (const [at, input] of variant.inputs.entries()) {
      if (!("element" in input)) continue;
      const { length, longestRow = 1 } = shapes[at] as ArrayShape;
      total += bytesOf(inputs[at], length * longestRow * elementBytes(input.element));
    }
    return total;
  };
  const choice = model.choose({
    variant,
    work,
    candidates,
    callsAhead: pace.callsAhead,
    staleBytes: (holder) => sumOverArrays((value, size) => missingBytes(holder, value, size)),
    newBytes: () => sumOverArrays((value, size) => (hasPlaceOnCpu(value) ? 0 : size)),
  });
  // A hand-written kernel comes first, and may fit the next call.
  pace.last = choice.target === "js" && !hasHandWritten(site.codelet) ? { variant, history } : undefined;
  return choice;
}

/** For a kernel that was written for the GPU, and so runs there whenever it may. */
export function wouldUseGpu(candidates: readonly DeviceKind[]): boolean {
  return isAuto ? candidates.includes("webgpu") && devices.gpu() !== undefined : forcedDevice(candidates) === "webgpu";
}

/** The first device of `--target` on which the call is legal. */
export function forcedDevice(candidates: readonly DeviceKind[]): DeviceKind {
  for (const target of settings.targets) {
    if (target === "cpu" || (target === "webgpu" && candidates.includes(target) && devices.gpu())) return target;
  }
  return "cpu";
}

function hasHandWritten({ variants }: CodeletDefinition): boolean {
  return variants.some(({ stages }) => stages.some(({ wasm }) => !wasm));
}

function hasPlaceOnCpu(value: unknown): boolean {
  return trackedView(value)?.tracked.replicas.some(({ memory }) => memory.device.kind === "cpu") === true;
}

function missingBytes(holder: Target, value: unknown, size: number): number {
  const view = trackedView(value);
  if (!view) return holder === "js" ? 0 : size;
  const bytes = range(view.byteOffset, view.byteOffset + size);
  if (holder === "js") return sizeOf(intersect(bytes, view.tracked.stale));
  const held = view.tracked.replicas.map(({ memory, valid }) =>
    memory.device.kind === holder ? sizeOf(intersect(bytes, valid)) : 0,
  );
  return size - Math.max(0, ...held);
}
