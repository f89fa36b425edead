import { DeviceFault } from "../device.ts";
import type { FaultInjector } from "../fault-injector.ts";
import { now } from "../platform/process.ts";
import type { GpuLink, PipelineSource } from "./link.ts";

const MAX_WORKGROUPS_IN_ROW = 65535;

export interface Pipeline {
  readonly id: number;
}

let compileListener: ((elapsedMs: number) => void) | undefined;

export function onCompile(listener: (elapsedMs: number) => void): void {
  compileListener = listener;
}

/** Compiles each shader once, and dispatches them. */
export class Dispatcher {
  readonly #link: GpuLink;
  readonly #faults: FaultInjector;
  /** By the source as JSON, so that stages with the same code share a pipeline. */
  readonly #compiled = new Map<string, Pipeline | DeviceFault>();

  constructor(link: GpuLink, faults: FaultInjector) {
    this.#link = link;
    this.#faults = faults;
  }

  compile(source: PipelineSource, faults = this.#faults): Pipeline {
    const text = JSON.stringify(source);
    let result = this.#compiled.get(text);
    if (!result) {
      result = this.#request(source, faults);
      this.#compiled.set(text, result);
    }
    if (result instanceof DeviceFault) throw result;
    return result;
  }

  dispatch(
    pipeline: Pipeline,
    buffers: readonly number[],
    uniforms: readonly number[],
    workgroups: number,
    heavy = false,
  ): void {
    if (!(workgroups > 0)) return;
    const rows = Math.ceil(workgroups / MAX_WORKGROUPS_IN_ROW);
    this.#link.dispatch(pipeline.id, Math.ceil(workgroups / rows), rows, heavy, buffers, uniforms);
  }

  #request(source: PipelineSource, faults: FaultInjector): Pipeline | DeviceFault {
    const code = faults.strikes("compile") ? `${source.code}\ninjected fault` : source.code;
    if (4 * source.uniformWords > this.#link.staging.uniformBytes)
      return new DeviceFault("compile", "the shader has too many inputs");
    const id = this.#compiled.size;
    const startMs = now();
    const error = this.#link.compile(id, { ...source, code });
    compileListener?.(now() - startMs);
    return error ? new DeviceFault("compile", error) : { id };
  }
}
