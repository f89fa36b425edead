import { onTestFinished, vi } from "vitest";
import { defineBlend } from "./hand-codelet.ts";

/** A runtime of the test's own, with these settings. Its warnings are collected, and a fatal error is thrown. */
export async function loadRuntime(environment: Record<string, string> = {}, clock?: () => number) {
  vi.resetModules();
  const warnings: string[] = [];
  const exitActions: (() => void)[] = [];
  vi.doMock("@homp/runtime/platform/process", async (importOriginal) => ({
    ...(await importOriginal<object>()),
    ...(clock && { now: clock }),
    environment: { HOMP_TARGET: "webgpu", ...environment },
    writeError: (text: string) => warnings.push(text.trim()),
    atVeryEnd: (action: () => void) => exitActions.unshift(action),
    abort: (message: string, code: number) => {
      throw new Error(`exit ${code}: ${message}`);
    },
  }));
  onTestFinished(() => {
    for (const action of exitActions) action();
  });
  const homp = await import("@homp/runtime");
  const { statsReport } = await import("@homp/runtime/report/stats");
  const { devices } = await import("@homp/runtime/devices");
  const { residents } = await import("@homp/runtime/coherence/tracked-buffer");
  return {
    homp,
    warnings,
    residents,
    blend: defineBlend(homp),
    stats: () => statsReport(devices.report()),
    /** A private array of the numbers from `first` up, or of zeros. */
    array: (length: number, first?: number, origin = 1) =>
      homp.fresh(
        first === undefined ? new Int32Array(length) : Int32Array.from({ length }, (_, i) => first + i),
        origin,
      ),
  };
}
