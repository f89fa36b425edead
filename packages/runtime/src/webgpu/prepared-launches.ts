import type { ShaderDefinition, ShaderPass, ShaderPreparation } from "../abi/kernel.ts";
import { type Allocation, type Device, DeviceFault, type DeviceLaunch } from "../device.ts";
import { bufferId } from "./buffer-pool.ts";
import type { Dispatcher, Pipeline } from "./dispatcher.ts";
import { uniformWords } from "./uniform-words.ts";

/** Launches shaders that have a `preparation`. Each is only a faster way, so any failure leaves the work to the next. */
export class PreparedLaunches {
  readonly #device: Device;
  readonly #dispatcher: Dispatcher;
  /** For each pass and then the shader itself; none if the driver refused one. */
  readonly #pipelines = new WeakMap<ShaderDefinition, Pipeline[]>();

  constructor(device: Device, dispatcher: Dispatcher) {
    this.#device = device;
    this.#dispatcher = dispatcher;
  }

  /** Returns false, having launched nothing, if it can't. */
  run(shader: ShaderDefinition, preparation: ShaderPreparation, launch: DeviceLaunch, arrays: number[]): boolean {
    const passes: ShaderPass[] = [...preparation.passes, { ...shader, writesScratch: false }];
    const sizes = preparation.scratchBytes(launch);
    const words = uniformWords(launch.stage, launch);
    const scratch: Allocation[] = [];
    try {
      for (const size of sizes) scratch.push(this.#device.allocate(size));
      const pipelines = this.#compile(shader, passes, launch, sizes.length, words.length);
      if (pipelines.length === 0) return false;
      this.#device.clear(scratch[0], 0, sizes[0]);
      const buffers = [...arrays, ...scratch.map(bufferId)];
      for (const [position, pass] of passes.entries()) {
        const isLast = position === passes.length - 1;
        this.#dispatcher.dispatch(pipelines[position], buffers, words, pass.workgroups(launch), isLast);
      }
      return true;
    } catch (error) {
      if (error instanceof DeviceFault && error.kind !== "lost") return false;
      throw error;
    } finally {
      for (const allocation of scratch.reverse()) this.#device.free(allocation);
    }
  }

  #compile(
    shader: ShaderDefinition,
    passes: readonly ShaderPass[],
    { stage }: DeviceLaunch,
    scratchCount: number,
    uniformWords: number,
  ): Pipeline[] {
    const known = this.#pipelines.get(shader);
    if (known) return known;
    this.#pipelines.set(shader, []);
    const written = shader.bindings.map(([array]) => stage.arrays[array].written);
    const pipelines = passes.map(({ code, writesScratch }) => {
      const writable = [...written, ...new Array<boolean>(scratchCount).fill(writesScratch)];
      return this.#dispatcher.compile({ code, writable, uniformWords });
    });
    this.#pipelines.set(shader, pipelines);
    return pipelines;
  }
}
