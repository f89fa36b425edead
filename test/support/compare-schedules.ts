/** Runs a stage's GPU schedules against the interpreter, and tells which one a launch would choose. */
import { afterAll, expect } from "vitest";
import { openWebGpuDevice } from "../../packages/runtime/src/webgpu/webgpu-device.ts";
import { emitShaders } from "../../packages/transform/src/emit/wgsl/emit-shaders.ts";
import { ARRAY_CLASSES, interpretStage } from "./interpret.ts";
import { parseStage } from "./parse-stage.ts";
import { evaluate, runShader } from "./run-shader.ts";

/** Small whole numbers, whose sums are exact in any order, so that results can be compared bit for bit. */
export function fill(stage, lengths) {
  let state = 7;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 24) % 19;
  };
  return stage.arrays.map(({ element }, at) => {
    const given = lengths[at] ?? lengths.at(-1);
    return ARRAY_CLASSES[element].from(Array.isArray(given) ? given : Array.from({ length: given }, () => next() - 9));
  });
}

/** Opens a device for one test file. */
export function comparingSchedules() {
  const device = openWebGpuDevice();
  afterAll(() => device.close());

  /** Runs every schedule against the interpreter, and returns their names. */
  function compare(source, ...runs) {
    expect(emitShaders(parseStage(source), "f32").at(-1).applies).toBeUndefined();
    return compareSome(/./, source, ...runs);
  }

  function compareSome(wanted, source, ...runs) {
    const stage = parseStage(source);
    const shaders = emitShaders(stage, "f32").filter(
      ({ schedule, preparation }) => !preparation && wanted.test(schedule),
    );
    for (const { extents, uniforms = [], lengths } of runs) {
      const arrays = fill(stage, lengths);
      const expected = arrays.map((array) => array.slice());
      interpretStage(stage, expected, uniforms, extents);
      for (const shader of shaders) {
        const actual = runShader(device, stage, shader, { arrays, uniforms, extents });
        expect(device.lastSchedule).toBe(shader.schedule);
        const wrong = actual.map((array, at) =>
          array.findIndex((value, i) => !Object.is(value + 0, expected[at][i] + 0)),
        );
        expect(wrong, `first wrong elements under ${shader.schedule}`).toEqual(arrays.map(() => -1));
      }
    }
    return shaders.map((shader) => shader.schedule);
  }

  return { device, compare, compareSome };
}

export function chosen(source, extents, uniforms) {
  const shape = { from: extents.map(() => 0), to: extents, uniforms, origins: [] };
  const shaders = emitShaders(parseStage(source), "f32");
  const usual = shaders.filter(({ preparation, onlyIfTuned }) => !preparation && !onlyIfTuned);
  return usual.find(({ applies }) => !applies || evaluate(applies)(shape)).schedule;
}
