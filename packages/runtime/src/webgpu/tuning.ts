/** Times a stage's shaders against each other while a program is profiled, and finds the winners again in later runs. */
import type { LaunchShape, ShaderDefinition, TunedSchedules } from "../abi/kernel.ts";
import { type Allocation, type Device, DeviceFault, type DeviceLaunch } from "../device.ts";
import { now } from "../platform/process.ts";
import { launchWork } from "./launch-slicer.ts";

/** A smaller launch takes no longer than its overhead, whatever the schedule. */
const LEAST_WORK = 2 ** 22;
/** Below this many points, a shader's `applies` is only a guess at its speed, unless it is prepared or only tuned. */
const MOST_POINTS = 2 ** 30;
/** Keeps the profile's size, and the time spent, apart from the length of the run. */
const MOST_SIZES = 4;
/** A rival must beat the usual choice by more than noise. */
const MARGIN = 0.93;
const BATCH_MS = 3;
const ROUNDS = 3;
/** Rivals first run this share of the launch, since some are hundreds of times slower. */
const SAMPLE_SHARE = 1 / 32;

/** Launches within about a factor of two of each other share a winner. */
function situationOf(device: Device, launch: DeviceLaunch): string {
  const sizes = [...launch.to.map((to, axis) => to - launch.from[axis]), launch.workPerPoint];
  return `${device.name}: ${sizes.map((size) => 2 ** Math.round(Math.log2(size))).join(" ")}`;
}

/** Whether an untuned launch may take the shader. */
export function isUsual(shader: ShaderDefinition, shape: LaunchShape): boolean {
  return !shader.onlyIfTuned && (shader.applies?.(shape) ?? true);
}

function mayRun(shader: ShaderDefinition, shape: LaunchShape): boolean {
  if (shader.preparation) return Boolean(shader.applies?.(shape));
  return launchWork(shape, 1) < MOST_POINTS && !(shader.onlyIfTuned && shader.applies?.(shape) === false);
}

export function tunedShader(
  device: Device,
  launch: DeviceLaunch,
  shaders: readonly ShaderDefinition[],
): ShaderDefinition | undefined {
  const schedule = launch.stage.tuned?.[situationOf(device, launch)];
  return shaders.find((shader) => shader.schedule === schedule && mayRun(shader, launch));
}

export class Tuner {
  readonly winners: TunedSchedules = {};

  /** Times the shaders unless it has for such a launch. The arrays are left as they are. */
  consider(device: Device, launch: DeviceLaunch, shaders: readonly ShaderDefinition[]): void {
    const { tuningKey } = launch.stage;
    if (!tuningKey || launchWork(launch, launch.workPerPoint) < LEAST_WORK) return;
    const situation = situationOf(device, launch);
    const known = this.winners[tuningKey] ?? {};
    const usual = shaders.find((shader) => isUsual(shader, launch));
    const rivals = shaders.filter((shader) => shader !== usual && mayRun(shader, launch));
    if (!usual || rivals.length === 0 || situation in known || Object.keys(known).length >= MOST_SIZES) return;

    const trial = new Trial(device, launch);
    let winner = usual;
    try {
      winner = trial.fastest(usual, rivals);
    } catch (error) {
      if (!(error instanceof DeviceFault) || error.kind === "lost") throw error;
    } finally {
      trial.end();
    }
    this.winners[tuningKey] = { ...known, [situation]: winner.schedule };
  }
}

/** Runs one launch again and again, on fresh copies of the arrays that it writes. */
class Trial {
  readonly #device: Device;
  readonly #launch: DeviceLaunch;
  readonly #copies = new Map<Allocation, Allocation>();

  constructor(device: Device, launch: DeviceLaunch) {
    this.#device = device;
    this.#launch = launch;
  }

  fastest(usual: ShaderDefinition, rivals: readonly ShaderDefinition[]): ShaderDefinition {
    const { allocations, stage } = this.#launch;
    for (const original of new Set(allocations.filter((_, array) => stage.arrays[array].written))) {
      this.#copies.set(original, this.#device.allocate(original.byteLength));
    }
    const first = this.#forcing(usual);
    const usualMs = this.#timeWarm(first);
    const others = rivals.map((rival) => this.#forcing(rival));
    const launches = [first, ...others.filter((other) => this.#timeWarm(sampleOf(other)) < usualMs + 1)];
    const repeats = Math.ceil(Math.min(64, BATCH_MS / usualMs));
    // Taking turns evens out a GPU that is still raising its clock.
    const timesMs = launches.map(() => Infinity);
    for (let round = 0; round < ROUNDS; round++) {
      const copyingMs = this.#time(undefined, repeats);
      for (const [position, launch] of launches.entries()) {
        const share = launch === first ? MARGIN : 1;
        timesMs[position] = Math.min(timesMs[position], share * (this.#time(launch, repeats) - copyingMs));
      }
    }
    return launches[timesMs.indexOf(Math.min(...timesMs))].stage.shaders[0];
  }

  end(): void {
    for (const copy of this.#copies.values()) this.#device.free(copy);
  }

  #forcing(shader: ShaderDefinition): DeviceLaunch {
    const { stage, allocations } = this.#launch;
    const forced = { ...shader, applies: undefined, onlyIfTuned: false };
    return {
      ...this.#launch,
      stage: { ...stage, tuningKey: undefined, tuned: undefined, shaders: [forced] },
      allocations: allocations.map((original) => this.#copies.get(original) ?? original),
    };
  }

  #timeWarm(launch: DeviceLaunch): number {
    this.#time(launch, 1);
    return this.#time(launch, 1);
  }

  #time(launch: DeviceLaunch | undefined, repeats: number): number {
    const device = this.#device;
    device.finish();
    const startMs = now();
    for (let repeat = 0; repeat < repeats; repeat++) {
      for (const [original, copy] of this.#copies) device.copy(original, 0, copy, 0, original.byteLength);
      if (launch) device.launch(launch);
    }
    device.finish();
    return now() - startMs;
  }
}

function sampleOf(launch: DeviceLaunch): DeviceLaunch {
  const { from, to } = launch;
  const extents = to.map((end, axis) => end - from[axis]);
  const longest = extents.indexOf(Math.max(...extents));
  return {
    ...launch,
    to: to.map((end, axis) => (axis === longest ? from[axis] + Math.ceil(extents[axis] * SAMPLE_SHARE) : end)),
  };
}

export let tuner: Tuner | undefined;

/** From now on launches on real GPUs are tuned. Returns the record of winners, which fills as the program runs. */
export function tuneSchedules(): TunedSchedules {
  tuner ??= new Tuner();
  return tuner.winners;
}
