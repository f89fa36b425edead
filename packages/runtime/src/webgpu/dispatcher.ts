import { DeviceFault } from "../device.ts";
import type { FaultInjector } from "../fault-injector.ts";
import type { Connection } from "./connection.ts";
import { Op, type PipelineSource } from "./protocol.ts";
import { PIECE_BYTES } from "./ring.ts";

const MAX_WORKGROUPS_IN_ROW = 65535;
const MAX_SOURCE_BYTES = 7 * PIECE_BYTES;

export interface Pipeline {
  readonly id: number;
}

/** Compiles shaders on the worker, each once, and dispatches them. */
export class Dispatcher {
  readonly #connection: Connection;
  readonly #faults: FaultInjector;
  /** By the source as JSON, so that stages with the same code share a pipeline. */
  readonly #compiled = new Map<string, Pipeline | DeviceFault>();

  constructor(connection: Connection, faults: FaultInjector) {
    this.#connection = connection;
    this.#faults = faults;
  }

  compile(source: PipelineSource): Pipeline {
    const text = JSON.stringify(source);
    let result = this.#compiled.get(text);
    if (!result) {
      result = this.#request(source);
      this.#compiled.set(text, result);
    }
    if (result instanceof DeviceFault) throw result;
    return result;
  }

  /** A `heavy` dispatch ends its submit, so that it starts at once and no submit runs for long. */
  dispatch(
    pipeline: Pipeline,
    buffers: readonly number[],
    uniforms: readonly number[],
    workgroups: number,
    heavy = false,
  ): void {
    if (!(workgroups > 0)) return;
    const rows = Math.ceil(workgroups / MAX_WORKGROUPS_IN_ROW);
    const { commands } = this.#connection;
    const { words } = commands;
    let at = this.#connection.begin(Op.dispatch, 4 + buffers.length + uniforms.length);
    words[at++] = pipeline.id;
    words[at++] = Math.ceil(workgroups / rows);
    words[at++] = rows;
    words[at++] = Number(heavy);
    for (const buffer of buffers) words[at++] = buffer;
    for (const word of uniforms) words[at++] = word;
    commands.commit();
  }

  #request(source: PipelineSource): Pipeline | DeviceFault {
    const code = this.#faults.strikes("compile") ? `${source.code}\ninjected fault` : source.code;
    const data = new TextEncoder().encode(JSON.stringify({ ...source, code }));
    if (data.length > MAX_SOURCE_BYTES || 4 * source.uniformWords > this.#connection.staging.uniformBytes) {
      return new DeviceFault("compile", "the shader is too large");
    }
    const id = this.#compiled.size;
    this.#connection.sendData(Op.compile, [id], data);
    const error = this.#connection.receiveMessage();
    return error ? new DeviceFault("compile", error) : { id };
  }
}
