/** Opens each device when it is first needed. */
import { DeviceMemory } from "./coherence/device-memory.ts";
import { openCpuDevice } from "./cpu/cpu-device.ts";
import { settings } from "./current-settings.ts";
import { DeviceFault } from "./device.ts";
import { FaultInjector } from "./fault-injector.ts";
import { now } from "./platform/process.ts";
import type { DeviceReport } from "./report/stats.ts";
import { ExitCode, fail, warnOnce } from "./report/warnings.ts";
import { type StartingDevice, startWebGpuDevice, type WebGpuDevice } from "./webgpu/webgpu-device.ts";

/** A GPU that is lost this often is not opened again. */
const MAX_LOSSES = 3;

class Devices {
  openedGpu: DeviceMemory | undefined;
  hasGpuLeft = true;
  #webGpu: WebGpuDevice | undefined;
  #starting: StartingDevice | undefined;
  #startMs = 0;
  #losses = 0;
  #cpu: DeviceMemory | undefined;
  readonly #faults = new FaultInjector(settings.faults);
  readonly #reports: (() => DeviceReport)[] = [];

  get gpuState(): "closed" | "starting" | "ready" | "absent" {
    if (this.#starting && !this.#starting.isStarting) this.gpu();
    if (!this.hasGpuLeft) return "absent";
    if (this.openedGpu) return "ready";
    return this.#starting ? "starting" : "closed";
  }

  /** The schedule of the GPU's last launch. */
  get gpuSchedule(): string {
    return this.#webGpu?.lastSchedule ?? "";
  }

  /** Returns at once. */
  startGpu(): void {
    if (this.openedGpu || this.#starting || !this.hasGpuLeft) return;
    this.#startMs = now();
    this.#starting = startWebGpuDevice({ capBytes: settings.deviceMemoryBytes, faults: this.#faults });
  }

  /** Waits for the GPU, if there is one that the settings allow. */
  gpu(): DeviceMemory | undefined {
    this.startGpu();
    const starting = this.#starting;
    if (!starting) return this.openedGpu;
    this.#starting = undefined;
    try {
      this.#accept(starting.open());
    } catch (error) {
      if (!(error instanceof DeviceFault)) throw error;
      this.#doWithoutGpu(error.message);
    }
    return this.openedGpu;
  }

  cpu(): DeviceMemory {
    if (!this.#cpu) {
      const startMs = now();
      const device = openCpuDevice(settings.threads);
      const report = { kind: device.kind, name: device.name, startupMs: now() - startMs };
      this.#reports.push(() => report);
      this.#cpu = new DeviceMemory(device);
    }
    return this.#cpu;
  }

  /** Resolves when the GPU is idle, or lost. */
  async gpuFinished(): Promise<void> {
    await this.#webGpu?.finished().catch((error) => {
      // The next use of the device meets the loss again, and recovers.
      if (!(error instanceof DeviceFault)) throw error;
    });
  }

  retireGpu(fault: DeviceFault): void {
    this.#webGpu?.close();
    this.#webGpu = undefined;
    this.openedGpu = undefined;
    // A command that one device refused, the next would refuse too.
    this.hasGpuLeft = fault.kind === "lost" && ++this.#losses < MAX_LOSSES;
  }

  report(): DeviceReport[] {
    return this.#reports.map((report) => report());
  }

  #accept(device: WebGpuDevice): void {
    if (device.software && settings.targets.length === 0) {
      this.#doWithoutGpu(`the only WebGPU adapter, ${device.name}, is a software one`);
      return;
    }
    const startupMs = now() - this.#startMs;
    this.#reports.push(() => ({ kind: device.kind, name: device.name, startupMs, peakBytes: device.peakBytes }));
    this.#webGpu = device;
    this.openedGpu = new DeviceMemory(device);
  }

  #doWithoutGpu(reason: string): void {
    this.hasGpuLeft = false;
    if (this.#losses > 0) return;
    if (settings.targets.length > 0) {
      fail(
        `--target webgpu needs a WebGPU adapter, but ${reason}. Install a GPU driver, or use --target auto or cpu.`,
        ExitCode.noDevice,
      );
    }
    warnOnce("no GPU", `${reason}, so codelets run on the CPU`);
  }
}

export const devices = new Devices();
