import { expect, test } from "vitest";
import { defineBlend, blend as plainBlend } from "../../../../test/support/hand-codelet.ts";
import { loadRuntime } from "../../../../test/support/load-runtime.ts";

/** Under `auto`, on a clock that only the original advances. */
async function load(callMs: number, work: number) {
  const clock = { ms: 1, reads: 0 };
  const runtime = await loadRuntime({ HOMP_TARGET: "auto", HOMP_THREADS: "1" }, () => {
    clock.reads++;
    return clock.ms;
  });
  const { homp } = runtime;
  const original = (to, source, ...rest) => {
    clock.ms += callMs;
    plainBlend(homp.write(to), homp.read(source), ...rest);
  };
  return { ...runtime, clock, blend: defineBlend(homp, { original, work: () => work }) };
}

test("calls that skip the model are counted, and their arguments still checked", async () => {
  const { blend, array, stats, warnings, clock } = await load(0.001, 4);
  const [to, source] = [array(1), array(1)];
  for (let call = 0; call < 5000; call++) blend(to, source, 1);
  expect(clock.reads).toBeLessThan(50);
  blend(to, [7], 1);
  expect([to[0], stats().calls.js, stats().devices]).toEqual([5008, 5001, []]);
  expect(warnings).toEqual([expect.stringContaining("`source` is not what its type says")]);
});

test("foreseen calls leave JavaScript sooner, unless the count is no use", async () => {
  const callsInJs = [];
  for (const count of [1000, 30, Number.NaN, -1000, undefined]) {
    const { homp, blend, array, stats } = await load(1, 1e7);
    const [to, source] = [array(1), array(1)];
    homp.foresee(blend.site, count);
    for (let call = 0; call < 30; call++) blend(to, source, 1);
    expect(homp.read(to)[0]).toBe(30);
    callsInJs.push(stats().calls.js);
  }
  expect(callsInJs).toEqual([2, 30, 30, 30, 30]);
});
