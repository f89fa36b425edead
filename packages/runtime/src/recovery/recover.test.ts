import { describe, expect, test } from "vitest";
import { blend as plainBlend } from "../../../../test/support/hand-codelet.ts";
import { loadRuntime } from "../../../../test/support/load-runtime.ts";

/** Ten dependent steps, with the host changing an input and probing the result on the way. */
async function runSteps(environment: Record<string, string>, steps = 10) {
  const runtime = await loadRuntime(environment);
  const { homp, blend, array } = runtime;
  const [state, input] = [array(5000, 1), array(5000, 2)];
  const [expected, plainInput] = [state.slice(), input.slice()];
  for (let step = 0; step < steps; step++) {
    if (step < 10) homp.write(input, step, step + 1)[step] = plainInput[step] = 100 * step;
    blend(state, input, 5000, 1, 3);
    plainBlend(expected, plainInput, 5000, 1, 3);
    if (step === 2) expect(homp.read(state, 0, 1)[0]).toBe(expected[0]);
  }
  return { ...runtime, state, expected };
}

describe("the program goes on, with one warning", () => {
  test.each([
    ["lost:6", /the GPU was lost.*a new device/],
    ["crash:6", /the GPU was lost \(the GPU thread ended\)/],
    ["lost:6-", /the GPU was lost/],
    ["invalid:6", /the GPU refused a command.*the CPU/],
  ])("after %s, with the results recomputed", async (faults, warning) => {
    const { homp, state, expected, stats, warnings } = await runSteps({ HOMP_INJECT_FAULTS: faults });
    expect(homp.read(state)).toEqual(expected);
    expect(stats().recovery.replayedLaunches).toBeGreaterThanOrEqual(5);
    expect(stats().calls.js).toBe(0);
    expect(warnings).toEqual([expect.stringMatching(warning)]);
  });

  test.each([
    ["memory:1-", /blend.ts:2 runs on the CPU, since it does not fit/],
    ["compile:1", /blend.ts:2 runs on the CPU, since its shader did not compile/],
  ])("after %s, on the CPU", async (faults, warning) => {
    const { homp, state, expected, stats, warnings } = await runSteps({ HOMP_INJECT_FAULTS: faults });
    expect(homp.read(state)).toEqual(expected);
    expect(stats().calls).toMatchObject({ cpu: 10, webgpu: 0, js: 0 });
    expect(warnings).toEqual([expect.stringMatching(warning)]);
  });
});

test("a checkpoint keeps the log short, and is counted apart", async () => {
  const { homp, state, expected, stats } = await runSteps(
    { HOMP_INJECT_FAULTS: "lost:300", HOMP_RECOVERY_MEMORY: "128K" },
    300,
  );
  expect(homp.read(state)).toEqual(expected);
  const { recovery, downloadedBytes } = stats();
  expect(recovery.checkpoints).toBeGreaterThan(1);
  expect(recovery.checkpointBytes).toBe(recovery.checkpoints * state.byteLength);
  expect(recovery.replayedLaunches).toBeLessThan(100);
  expect(downloadedBytes).toBe(4096);
});

test("launches that differ only in their uniforms take little of the log, and are replayed each with its own", async () => {
  const { homp, blend, array, stats } = await loadRuntime({
    HOMP_INJECT_FAULTS: "lost:200",
    HOMP_RECOVERY_MEMORY: "1M",
  });
  const arrays = [array(5000, 1), array(5000, 2)];
  const expected = arrays.map((values) => values.slice());
  for (let step = 0; step < 200; step++) {
    const scalars = [step % 50 === 7 ? 4000 : 5000, 1, step];
    blend(arrays[step % 2], arrays[1 - (step % 2)], ...scalars);
    plainBlend(expected[step % 2], expected[1 - (step % 2)], ...scalars);
  }
  expect(arrays.map((values) => homp.read(values))).toEqual(expected);
  expect(stats().recovery.checkpoints).toBe(0);
  expect(stats().recovery.replayedLaunches).toBeGreaterThanOrEqual(199);
});

test("what can't be recomputed throws by name, never gives an old value, and can be overwritten", async () => {
  const { homp, blend, array, state, warnings } = await runSteps({
    HOMP_INJECT_FAULTS: "lost:10",
    HOMP_RECOVERY_MEMORY: "0",
  });
  const lost = "the array blend.to was lost with the GPU";
  expect(() => homp.read(state, 7, 8)).toThrow(lost);
  expect(() => homp.touchOrigins("read", [1])).toThrow(lost);
  expect(() => blend(array(5000), state, 5000)).toThrow("was lost with the GPU");
  expect(warnings).toEqual([expect.stringContaining("could not be recomputed")]);
  blend(state, array(5000), 5000, 1, 0);
  expect(homp.read(state)[7]).toBe(1);
});
