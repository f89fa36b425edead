// The frame rate of each mode, and what homp did for it. Only this display imports anything from homp.
import { type Stats, stats } from "homp/browser";

export type Mode = "plain" | "homp";

/** The frames since the figures were last shown. */
interface Period {
  readonly mode: Mode;
  readonly startMs: number;
  readonly before: Stats;
  frames: number;
  workMs: number;
}

const PERIOD_MS = 500;

const workMs = new Map<Mode, number>();
let recent = startPeriod("homp");

function startPeriod(mode: Mode): Period {
  return { mode, startMs: performance.now(), frames: 0, workMs: 0, before: stats() };
}

function show(selector: string, text: string): void {
  (document.querySelector(selector) as HTMLElement).textContent = text;
}

function figure(value: number): string {
  return value.toFixed(value < 10 ? 1 : 0);
}

export function showNothingYet(): void {
  workMs.clear();
  recent = startPeriod(recent.mode);
  for (const mode of ["plain", "homp"]) {
    show(`#${mode} .rate`, "–");
    show(`#${mode} .work`, "not measured yet");
  }
  showGain();
}

/** `elapsedMs` is the time that the frame's work took, which the screen's refresh rate doesn't limit. */
export function showFrame(mode: Mode, elapsedMs: number): void {
  if (mode !== recent.mode) {
    // This frame may have paid for moving the dish.
    recent = startPeriod(mode);
    return;
  }
  recent.frames++;
  recent.workMs += elapsedMs;
  const periodMs = performance.now() - recent.startMs;
  if (periodMs < PERIOD_MS) return;
  workMs.set(mode, recent.workMs / recent.frames);
  show(`#${mode} .rate`, figure((1000 * recent.frames) / periodMs));
  show(`#${mode} .work`, `${figure(recent.workMs / recent.frames)} ms of work a frame`);
  showGain();
  showDevice();
  recent = startPeriod(mode);
}

function showGain(): void {
  const [plain, homp] = [workMs.get("plain"), workMs.get("homp")];
  if (!plain || !homp) show("#gain", "Try both to compare them.");
  else if (homp <= plain) show("#gain", `homp does the work ${figure(plain / homp)} times as fast.`);
  else show("#gain", `homp takes ${figure(homp / plain)} times as long on this device.`);
}

function showDevice(): void {
  const { before, frames } = recent;
  const after = stats();
  const used = after.devices.filter(({ kind }) => after.calls[kind] > before.calls[kind]);
  const names = used.map(({ kind, name }) => (kind === "webgpu" ? `WebGPU (${name})` : name));
  show("#device", [...new Set(names)].join(" and ") || "JavaScript");
  for (const key of ["uploadedBytes", "downloadedBytes"] as const) {
    const bytes = (after[key] - before[key]) / frames;
    show(`#${key}`, bytes === 0 ? "nothing" : `${figure(bytes / 1024)} KiB a frame`);
  }
}
