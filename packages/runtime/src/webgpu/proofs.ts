import type { ShaderDefinition } from "../abi/kernel.ts";
import { type Device, DeviceFault } from "../device.ts";
import { bufferId } from "./buffer-pool.ts";
import type { Dispatcher } from "./dispatcher.ts";

const PROOF_WORDS = 64;

/** Runs, once each, the shaders that find out what a device's arithmetic can be trusted with. */
export class Proofs {
  readonly #device: Device;
  readonly #dispatcher: Dispatcher;
  readonly #verdicts = new Map<string, Uint32Array>();

  constructor(device: Device, dispatcher: Dispatcher) {
    this.#device = device;
    this.#dispatcher = dispatcher;
  }

  passes(proof: string): boolean {
    return this.#verdictsOf(proof).every((word) => word !== 0);
  }

  /** The ids of the shader's shortcuts that hold here. They are only a faster way, so a failure means none. */
  shortcutsOf({ shortcuts }: ShaderDefinition): number[] {
    try {
      return shortcuts?.ids.filter((id) => this.#verdictsOf(shortcuts.proof)[id]) ?? [];
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.kind === "lost") throw error;
      return [];
    }
  }

  #verdictsOf(proof: string): Uint32Array {
    let words = this.#verdicts.get(proof);
    if (!words) {
      const pipeline = this.#dispatcher.compile({ code: proof, writable: [true], uniformWords: 4 });
      words = new Uint32Array(PROOF_WORDS);
      const allocation = this.#device.allocate(words.byteLength);
      this.#device.clear(allocation, 0, words.byteLength);
      this.#dispatcher.dispatch(pipeline, [bufferId(allocation)], [0, 0, 0, 0], 1);
      this.#device.download(allocation, 0, new Uint8Array(words.buffer));
      this.#device.free(allocation);
      this.#verdicts.set(proof, words);
    }
    return words;
  }
}
