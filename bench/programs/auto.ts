// A loop of light calls, timed from the first. Arguments: the length, the calls, 1 if the host reads every result, and
// 1 if the loop's head tells how often it runs.
import { SteadyClock } from "../harness/steady-clock.ts";
import { numericArguments, randomFloats } from "./support.ts";

export interface LoopTimes {
  /** How many calls had been made by when. The last is the end, with the results read. */
  readonly laps: [calls: number, turns: number][];
  /** How long the clock's turn took on average. */
  readonly turnMs: number;
  readonly checksum: number;
}

const LAP_GROWTH = 1.25;
const ELEMENTS_PER_TICK = 2e6;

// #pragma homp codelet
function blend(weight: number, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < y.length; i++) y[i] = weight * x[i] + (1 - weight) * y[i];
}

function total(values: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum;
}

function timeCalls(length: number, calls: number, readsEach: boolean, isCounted: boolean): LoopTimes {
  const x = randomFloats(length, 1, 1);
  const y = randomFloats(length, 2);
  const laps: LoopTimes["laps"] = [];
  let checksum = 0;
  const callsPerTick = Math.ceil(ELEMENTS_PER_TICK / length);
  const clock = new SteadyClock();
  if (isCounted) {
    for (let call = 0; call < calls; call++) {
      // #pragma homp callsite
      blend(0.25, x, y);
      if (readsEach) checksum += total(y);
      if (call % callsPerTick === 0) clock.tick();
    }
  } else {
    for (let made = 1, nextLap = 1; ; made++) {
      // #pragma homp callsite
      blend(0.25, x, y);
      if (readsEach) checksum += total(y);
      if (made === calls) break;
      if (made >= nextLap || made % callsPerTick === 0) clock.tick();
      if (made < nextLap) continue;
      laps.push([made, clock.turns]);
      nextLap = Math.ceil(LAP_GROWTH * made);
    }
  }
  checksum += total(y);
  clock.tick();
  laps.push([calls, clock.turns]);
  return { laps, turnMs: clock.elapsedMs / clock.turns, checksum };
}

const [length, calls, readsEach, isCounted] = numericArguments();
console.log(JSON.stringify(timeCalls(length, calls, readsEach === 1, isCounted === 1)));
