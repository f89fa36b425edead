/** Checks a task against its kernel, and runs it on the sandbox's device, or on the CPU what a GPU can't take. */
import type { StageDefinition } from "@homp/runtime/abi/kernel";
import type { TilingDefinition } from "@homp/runtime/abi/tiling";
import { BoundArray } from "@homp/runtime/calls/bound-array";
import { openCpuDevice } from "@homp/runtime/cpu/cpu-device";
import { DeviceFault } from "@homp/runtime/device";
import { NoRoom } from "@homp/runtime/planner/choose-plan";
import { openWebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import * as v from "valibot";
import { objectionToWasm } from "../protocol/check-wasm.ts";
import { evaluate } from "../protocol/formula.ts";
import { KernelSchema } from "../protocol/kernel.ts";
import { replayTapes } from "../protocol/tape.ts";
import { decodeUniforms, type Task } from "../protocol/task.ts";
import type { DeviceSetup, Effort, Opened } from "./messages.ts";
import { holdArrays } from "./partial-array.ts";
import { type HeldTask, Stepper } from "./stepper.ts";

/** Beside a tile's data, the CPU's memory holds each thread's workspace and private copies. */
const HEAP_PER_TILE = 2;
const HEAP_PER_THREAD = 8 << 20;
const HEAP_SPARE = 32 << 20;
/** Pieces are padded when they are laid out again. */
const ROOM_PER_TILE = 1.25;

type Computed = Effort & { readonly result: Uint8Array };
type LoadedKernel = Pick<TilingDefinition, "stage" | "accesses">;

export class Executor {
  readonly opened: Opened;
  readonly #setup: DeviceSetup;
  readonly #kernels = new Map<string, LoadedKernel>();
  readonly #gpu: Stepper | undefined;
  #cpu: Stepper | undefined;

  constructor(setup: DeviceSetup) {
    this.#setup = setup;
    const { kind, adapter, capBytes } = setup;
    const gpu = kind === "webgpu" ? openWebGpuDevice({ adapter, capBytes, distrustsShaders: true }) : undefined;
    this.#gpu = gpu && new Stepper(gpu, Infinity);
    this.opened = { name: (gpu ?? this.#openCpu().device).name, isSoftware: gpu?.software ?? false };
  }

  run(task: Task, operands: ReadonlyMap<string, Uint8Array>): Computed {
    const { hash } = task.kernel;
    const kernel = this.#kernels.get(hash) ?? loadKernel(operands.get(hash));
    this.#kernels.set(hash, kernel);
    const job = jobOf(task, kernel);
    const runOn = (stepper: Stepper): Computed => {
      const { arrays, result } = holdArrays(task, kernel.stage, operands);
      return { result, ranOn: stepper.device.kind, launches: stepper.run(job, arrays) };
    };
    try {
      if (this.#gpu?.device.prepare(kernel.stage)) return runOn(this.#gpu);
    } catch (error) {
      if (!(error instanceof NoRoom || (error instanceof DeviceFault && !error.isLoss))) throw error;
    }
    try {
      return runOn(this.#openCpu());
    } catch (error) {
      throw error instanceof NoRoom ? new Error("no part of it fits in the worker's --device-memory") : error;
    }
  }

  #openCpu(): Stepper {
    const { kind, threads, tileBytes, capBytes } = this.#setup;
    const heapBytes = HEAP_PER_TILE * tileBytes + HEAP_PER_THREAD * threads + HEAP_SPARE;
    const roomBytes = Math.min(ROOM_PER_TILE * tileBytes, kind === "cpu" ? capBytes : Infinity);
    this.#cpu ??= new Stepper(openCpuDevice(threads, heapBytes), roomBytes);
    return this.#cpu;
  }
}

function loadKernel(bytes: Uint8Array | undefined): LoadedKernel {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), KernelSchema), new TextDecoder().decode(bytes));
  if (!parsed.success) throw new Error("its kernel is malformed");
  const { accesses, shaders, ...kernel } = parsed.output;
  const objection = objectionToWasm(kernel.wasm.code);
  if (objection) throw new Error(objection);
  const stage: StageDefinition = {
    ...kernel,
    sequential: false,
    shaders: shaders.map(({ applies = 1, workgroups, ...shader }) => ({
      ...shader,
      applies: (shape) => Boolean(evaluate(applies, shape)),
      workgroups: (shape) => evaluate(workgroups, shape),
    })),
  };
  return { stage, accesses };
}

function jobOf(task: Task, { stage, accesses }: LoadedKernel): HeldTask {
  const { from, to, reduction, workPerPoint } = task;
  const fits = ({ element, pieces }: Task["arrays"][number], at: number): boolean =>
    element === stage.arrays[at]?.element && (stage.arrays[at].written || !pieces.some(({ written }) => written));
  if (from.length !== stage.axes || !task.arrays.every(fits) || task.tapes.length !== (reduction ? 4 : 1))
    throw new Error("it doesn't match its kernel");
  const uniforms = decodeUniforms(task.uniforms);
  const tiling: TilingDefinition = { stage, accesses, trace: replayTapes(task.tapes, uniforms.length) };
  if (reduction) {
    const [start, end] = reduction;
    tiling.reduction = () => [
      [start, start],
      [end, end],
    ];
  }
  // These give the planner the arrays' sizes, and never get any memory.
  const arrays = task.arrays.map(({ element, elements }) => BoundArray.zeroed(element, elements));
  return { tiling, arrays, uniforms, tile: { from, to }, workPerPoint };
}
