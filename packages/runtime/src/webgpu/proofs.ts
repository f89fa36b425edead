import type { ShaderDefinition } from "../abi/kernel.ts";
import { DeviceFault } from "../device.ts";
import { FaultInjector } from "../fault-injector.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { GpuLink } from "./link.ts";

const PROOF_WORDS = 64;
/**
 * It is not from the pool, since a verdict must not depend on how full the cap is. Bind groups are cached by pipeline and
 * buffer id, so the id can be used again only because no proof runs twice.
 */
const VERDICTS_BUFFER = 2 ** 31 - 1;
/** Which adapters run which proofs must not change the shader that an injected fault hits. */
const NO_FAULTS = new FaultInjector();

/** Runs, once each, the shaders that find out what a device's arithmetic can be trusted with. */
export class Proofs {
  readonly #link: GpuLink;
  readonly #dispatcher: Dispatcher;
  readonly #verdicts = new Map<string, Uint32Array>();

  constructor(link: GpuLink, dispatcher: Dispatcher) {
    this.#link = link;
    this.#dispatcher = dispatcher;
  }

  passes(proof: string): boolean {
    return this.#verdictsOf(proof).every((word) => word !== 0);
  }

  /** The ids of the shader's shortcuts that hold here. They are only a faster way, so none if the proof doesn't compile. */
  shortcutsOf({ shortcuts }: ShaderDefinition): number[] {
    try {
      return shortcuts?.ids.filter((id) => this.#verdictsOf(shortcuts.proof)[id]) ?? [];
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.kind !== "compile") throw error;
      return [];
    }
  }

  #verdictsOf(proof: string): Uint32Array {
    const words = this.#verdicts.get(proof) ?? this.#run(proof);
    this.#verdicts.set(proof, words);
    return words;
  }

  #run(code: string): Uint32Array {
    const pipeline = this.#dispatcher.compile({ code, writable: [true], uniformWords: 4 }, NO_FAULTS);
    const words = new Uint32Array(PROOF_WORDS);
    const refusal = this.#link.allocate(VERDICTS_BUFFER, words.byteLength);
    if (refusal) throw new DeviceFault("memory", refusal);
    this.#dispatcher.dispatch(pipeline, [VERDICTS_BUFFER], [0, 0, 0, 0], 1);
    this.#link.download(VERDICTS_BUFFER, [{ offset: 0, bytes: new Uint8Array(words.buffer) }]).finish();
    this.#link.free(VERDICTS_BUFFER);
    return words;
  }
}
