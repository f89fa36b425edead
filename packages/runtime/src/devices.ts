/** Opens each device when it is first needed. The GPUs of a target list start, and are given up, together. */
import { DeviceMemory } from "./coherence/device-memory.ts";
import { openCpuDevice } from "./cpu/cpu-device.ts";
import type { WasmDevice } from "./cpu/wasm-device.ts";
import { settings } from "./current-settings.ts";
import { DeviceFault } from "./device.ts";
import { FaultInjector } from "./fault-injector.ts";
import { IN_BROWSER, now } from "./platform/process.ts";
import type { DeviceReport } from "./report/stats.ts";
import { ExitCode, fail, warnOnce } from "./report/warnings.ts";
import { type StartingDevice, startWebGpuDevice, type WebGpuDevice } from "./webgpu/webgpu-device.ts";

/** After this many losses no GPU is opened again. */
const MAX_LOSSES = 3;

class Devices {
  openedGpus: readonly DeviceMemory[] = [];
  hasGpuLeft = true;
  #webGpus: WebGpuDevice[] = [];
  #starting: StartingDevice[] = [];
  #startMs = 0;
  #losses = 0;
  #cpu: DeviceMemory | undefined;
  #wasm: WasmDevice | undefined;
  /** Why the CPU did not open. V8 collects garbage for half a second before it gives up, so it isn't asked twice. */
  #cpuFault: unknown;
  readonly #faults = new FaultInjector(settings.faults);
  readonly #reports: (() => DeviceReport)[] = [];

  get gpuState(): "closed" | "starting" | "ready" | "absent" {
    if (this.#starting.some(({ isStarting }) => isStarting)) return "starting";
    if (this.#starting.length > 0) this.#waitForGpus();
    if (!this.hasGpuLeft) return "absent";
    return this.openedGpus.length > 0 ? "ready" : "closed";
  }

  /** Returns at once. */
  startGpus(): void {
    if (this.openedGpus.length > 0 || this.#starting.length > 0 || !this.hasGpuLeft) return;
    this.#startMs = now();
    const length = Math.max(1, settings.targets.filter((target) => target === "webgpu").length);
    this.#starting = Array.from({ length }, (_, adapter) =>
      startWebGpuDevice({
        adapter,
        capBytes: settings.deviceMemoryBytes,
        matrixUnits: settings.matrixUnits,
        faults: this.#faults,
      }),
    );
  }

  /** Waits for the GPUs that the settings allow. There may be none, or in a browser, none yet. */
  gpus(): readonly DeviceMemory[] {
    this.startGpus();
    if (IN_BROWSER && this.gpuState === "starting") {
      const fix = "To wait for it, put `// #pragma homp synchronize, await` before the first call";
      warnOnce("GPU starting", `codelets run on the CPU until the GPU has started. ${fix}`);
    } else if (this.#starting.length > 0) this.#waitForGpus();
    return this.openedGpus;
  }

  gpu(): DeviceMemory | undefined {
    return this.gpus().at(0);
  }

  cpu(): DeviceMemory {
    if (this.#cpu) return this.#cpu;
    if (this.#cpuFault) throw this.#cpuFault;
    const startMs = now();
    try {
      this.#wasm = openCpuDevice(settings.threads);
    } catch (error) {
      this.#cpuFault = error;
      throw error;
    }
    const device = this.#wasm;
    const report = { kind: "cpu", name: device.name, startupMs: now() - startMs };
    this.#reports.push(() => ({ ...report, tilesOnOtherThreads: device.tilesOnOtherThreads }));
    this.#cpu = new DeviceMemory(device);
    return this.#cpu;
  }

  get openedCpu(): WasmDevice | undefined {
    return this.#wasm;
  }

  tryCpu(): WasmDevice | undefined {
    try {
      this.cpu();
    } catch (error) {
      // The first call that needs the CPU will say so.
      if (!(error instanceof DeviceFault)) throw error;
    }
    return this.#wasm;
  }

  /** Starts the devices that the settings allow, in a browser, where a call can't wait for them. */
  async started(): Promise<void> {
    const { targets, threads } = settings;
    if (!IN_BROWSER || targets[0] === "js") return;
    if (targets.length === 0 || targets.includes("webgpu")) this.startGpus();
    if (threads > 1) this.tryCpu();
    await Promise.all([this.#wasm?.startThreads(), ...this.#starting.map(({ started }) => started)]);
  }

  /** Resolves when each GPU is idle, or lost; its next use then meets the loss again, and recovers. */
  async gpusFinished(): Promise<void> {
    await Promise.allSettled(this.#webGpus.map((device) => device.finished()));
  }

  retireGpus(fault: DeviceFault): void {
    for (const device of this.#webGpus) device.close();
    this.#webGpus = [];
    this.openedGpus = [];
    // A command that one device refused, the next would refuse too.
    this.hasGpuLeft = ++this.#losses < MAX_LOSSES && fault.kind === "lost";
  }

  report(): DeviceReport[] {
    return this.#reports.map((report) => report());
  }

  #waitForGpus(): void {
    let reason = "";
    for (const starting of this.#starting.splice(0)) {
      try {
        const device = starting.open();
        if (!device.software || settings.targets.length > 0) this.#accept(device);
        else reason = `the only WebGPU adapter, ${device.name}, is a software one`;
      } catch (error) {
        if (!(error instanceof DeviceFault)) throw error;
        reason = error.message;
      }
    }
    if (this.openedGpus.length === 0) this.#doWithoutGpu(reason);
    else if (reason) warnOnce("fewer GPUs", `one of the GPUs of --target did not start (${reason})`);
  }

  #accept(device: WebGpuDevice): void {
    const startupMs = now() - this.#startMs;
    this.#reports.push(() => ({ kind: device.kind, name: device.name, startupMs, peakBytes: device.peakBytes }));
    this.#webGpus.push(device);
    this.openedGpus = [...this.openedGpus, new DeviceMemory(device)];
  }

  #doWithoutGpu(reason: string): void {
    this.hasGpuLeft = false;
    if (this.#losses > 0) return;
    if (settings.targets.length > 0) {
      const fix = IN_BROWSER ? "Use the target auto or cpu." : "Install a GPU driver, or use --target auto or cpu.";
      fail(`--target webgpu needs a GPU, but ${reason}. ${fix}`, ExitCode.noDevice);
    }
    warnOnce("no GPU", `${reason}, so codelets run on the CPU`);
  }
}

export const devices = new Devices();
