import type { ShaderDefinition, ShaderPass, ShaderPreparation } from "../abi/kernel.ts";
import { type Allocation, type Device, DeviceFault, type DeviceLaunch } from "../device.ts";
import { bufferId } from "./buffer-pool.ts";
import type { Dispatcher, Pipeline } from "./dispatcher.ts";
import { launchWork } from "./launch-slicer.ts";
import type { SubmitMeter } from "./submit-meter.ts";
import { uniformWords } from "./uniform-words.ts";

/** Such shaders are for fast GPUs alone, and take this much in one dispatch. */
const SAFE_WORK = 2 ** 41;

/** The last pass is the shader itself. */
type Pass = ShaderPass | ShaderDefinition;

/** Launches shaders that have a `preparation`. Each is only a faster way, so any failure leaves the work to the next. */
export class PreparedLaunches {
  readonly #device: Device;
  readonly #dispatcher: Dispatcher;
  readonly #submits: SubmitMeter;
  /** A pass is compiled when a launch first has work for it. */
  readonly #pipelines = new WeakMap<Pass, Pipeline>();
  readonly #refused = new WeakSet<ShaderDefinition>();

  constructor(device: Device, dispatcher: Dispatcher, submits: SubmitMeter) {
    this.#device = device;
    this.#dispatcher = dispatcher;
    this.#submits = submits;
  }

  /** Returns false, having launched nothing, if it can't. */
  run(shader: ShaderDefinition, preparation: ShaderPreparation, launch: DeviceLaunch, arrays: number[]): boolean {
    if (this.#refused.has(shader)) return false;
    const passes = [...preparation.passes, shader].filter((pass) => pass.workgroups(launch) > 0);
    const sizes = preparation.scratchBytes(launch);
    const words = uniformWords(launch.stage, launch);
    const scratch: Allocation[] = [];
    try {
      for (const size of sizes) scratch.push(this.#device.allocate(size));
      const pipelines = passes.map((pass) => this.#compile(shader, pass, launch, sizes.length, words.length));
      if (!preparation.overwritesScratch?.(launch)) this.#device.clear(scratch[0], 0, sizes[0]);
      const work = launchWork(launch, launch.workPerPoint);
      const buffers = [...arrays, ...scratch.map(bufferId)];
      for (const [position, pass] of passes.entries()) {
        const endsSubmit = position === passes.length - 1 && this.#submits.endsWith(work / SAFE_WORK);
        this.#dispatcher.dispatch(pipelines[position], buffers, words, pass.workgroups(launch), endsSubmit);
      }
      return true;
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.kind === "lost") throw error;
      // If its first launch has no room, only a few smaller ones will, which are not worth seconds of compiling.
      const hasRun = [shader, ...preparation.passes].some((pass) => this.#pipelines.has(pass));
      if (error.kind === "compile" || !hasRun) this.#refused.add(shader);
      return false;
    } finally {
      for (const allocation of scratch.reverse()) this.#device.free(allocation);
    }
  }

  #compile(
    shader: ShaderDefinition,
    pass: Pass,
    { stage }: DeviceLaunch,
    scratchCount: number,
    uniformWords: number,
  ): Pipeline {
    let pipeline = this.#pipelines.get(pass);
    if (!pipeline) {
      const writable = [
        ...shader.bindings.map(([array]) => stage.arrays[array].written),
        ...new Array<boolean>(scratchCount).fill("writesScratch" in pass && pass.writesScratch),
      ];
      pipeline = this.#dispatcher.compile({ code: pass.code, writable, uniformWords });
      this.#pipelines.set(pass, pipeline);
    }
    return pipeline;
  }
}
