import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { blend as plainBlend } from "../../../../test/support/hand-codelet.ts";
import { loadRuntime } from "../../../../test/support/load-runtime.ts";

const N = 65536;
const BYTES = 4 * N;
const PAGE = 4096;

describe.each(["webgpu", "cpu"])("on %s", (target) => {
  const load = (more = {}) => loadRuntime({ HOMP_TARGET: target, ...more });

  test("a private array stays on the device until the host reads it", async () => {
    const { homp, blend, array, stats } = await load();
    const [to, source] = [array(N, 1), array(N, 5)];
    for (let step = 0; step < 10; step++) blend(to, source, N);
    expect(stats()).toMatchObject({ calls: { [target]: 10, js: 0 }, uploadedBytes: 2 * BYTES, downloadedBytes: 0 });
    expect(homp.read(to)[3]).toBe(4 + 10 * 9);
    homp.read(to);
    homp.read(source);
    expect(stats().downloadedBytes).toBe(BYTES);
  });

  test("a hint to download all that the host only probes is obeyed at most once", async () => {
    const { homp, blend, array, stats } = await load();
    const [to, source] = [array(N, 1), array(N, 5)];
    for (let step = 0; step < 10; step++) {
      blend(to, source, N);
      homp.prefetch(to);
      expect(homp.read(to, 3, 4)[3]).toBe(13 + 9 * step);
    }
    expect(stats().downloadedBytes).toBeLessThanOrEqual(BYTES + 9 * PAGE);
  });

  test("a call that repeats its inputs sees the stores that a watched loop has only noted", async () => {
    const { homp, blend, array } = await load();
    const [to, source] = [array(N, 1), array(N, 5)];
    const [plainTo, plainSource] = [to.slice(), source.slice()];
    for (let step = 0; step < 4; step++) {
      blend(to, source, N);
      plainBlend(plainTo, plainSource, N, 1, 1);
      source[homp.watch("rare stores", "write", source, 0).at(7)] = plainSource[7] = 100 * step;
    }
    expect(homp.read(to)[7]).toBe(plainTo[7]);
  });

  test("zeros, and what is surely overwritten, are not uploaded", async () => {
    const { homp, blend, array, stats } = await load();
    const [to, zeros] = [array(N, 1), array(N)];
    blend(to, zeros, N, 1, 0);
    expect(new Set(homp.read(to))).toEqual(new Set([1]));
    expect(stats().uploadedBytes).toBe(0);
  });

  test("an exposed array comes home after each call, except within a hold", async () => {
    const { homp, blend, array, stats, residents } = await load();
    const [to, source] = [new Int32Array(N).fill(1), homp.expose(array(N, 1))];
    blend(to, source, N);
    source[0] = 100;
    blend(to, source, N);
    expect([to[0], residents.count]).toEqual([104, 0]);
    homp.hold();
    for (let step = 0; step < 5; step++) blend(to, source, N);
    homp.settle();
    expect([to[0], residents.count]).toEqual([609, 0]);
    expect(stats()).toMatchObject({ uploadedBytes: 6 * BYTES, downloadedBytes: 3 * BYTES });
  });
});

describe("only the bytes that must move", () => {
  test("a changed range and a probed cell", async () => {
    const { homp, blend, array, stats } = await loadRuntime();
    const [to, source] = [array(N), array(N, 1)];
    blend(to, source, N);
    homp.write(source, 100, 110).fill(7, 100, 110);
    blend(to, source, N);
    expect(homp.read(to, 105, 106)[105]).toBe(107 + 8);
    expect(stats()).toMatchObject({ uploadedBytes: BYTES + 40, downloadedBytes: PAGE });
  });

  test("a walk through an array, an element at a time, takes few round trips and moves each byte once", async () => {
    const { homp, blend, array, stats } = await loadRuntime();
    const [to, source] = [array(N), array(N)];
    blend(to, source, N);
    for (let i = 0; i < N; i++) homp.write(to, i, i + 1)[i] += i;
    blend(source, to, N);
    expect(stats()).toMatchObject({ uploadedBytes: BYTES, downloadedBytes: BYTES });
    expect(stats().downloads).toBeLessThan(12);
    expect(homp.read(source).every((value, i) => value === i + 2)).toBe(true);
  });

  test("a column", async () => {
    const { homp, blend, array, stats } = await loadRuntime();
    const to = array(N, 1);
    blend(to, array(64, 1), 64, 1024);
    expect([homp.read(to)[1024], to[1025]]).toEqual([1025 + 3, 1026]);
    expect(stats()).toMatchObject({ uploadedBytes: 512, downloadedBytes: 256, downloads: 1 });
  });

  test("what the host overwrites is not fetched", async () => {
    const { homp, blend, array, stats } = await loadRuntime();
    const to = array(N);
    blend(to, array(N), N);
    homp.overwrite(to, 1).fill(9, 1);
    expect([...homp.read(to).subarray(0, 2), stats().downloadedBytes]).toEqual([1, 9, 4]);
  });

  test.each([
    ["auto", "ASAP", N / 2, true],
    ["auto", "ASAP", 10, false],
    ["auto", "LATE", N / 2, false],
    ["asap", "LATE", 10, true],
    ["late", "ASAP", N / 2, false],
  ] as const)(
    "under --transfers %s, an %s hint after %d changes uploads: %s",
    async (transfers, policy, changes, uploads) => {
      const { homp, blend, array, stats } = await loadRuntime({ HOMP_TRANSFERS: transfers });
      const source = array(N, 1);
      blend(array(N), source, N);
      homp.write(source, 0, changes).fill(3, 0, changes);
      homp.upload(source, policy);
      expect(stats().uploadedBytes).toBe(BYTES + (uploads ? 4 * changes : 0));
    },
  );

  test("--transfers naive copies in and out at every call", async () => {
    const { blend, array, stats } = await loadRuntime({ HOMP_TRANSFERS: "naive" });
    const [to, source] = [array(N), array(N)];
    for (let step = 0; step < 3; step++) blend(to, source, N);
    expect(stats()).toMatchObject({ uploadedBytes: 6 * BYTES, downloadedBytes: 3 * BYTES });
  });
});

describe("barriers", () => {
  test("take any value and any range, and run none of the program's code", async () => {
    const { homp, blend, array } = await loadRuntime();
    const to = array(8);
    blend(to, array(8), 8);
    const trap = () => expect.unreachable();
    class Sly extends Int32Array {}
    Object.defineProperty(Sly.prototype, "buffer", { get: trap });
    const proxy = new Proxy(to, { get: trap, getPrototypeOf: trap });
    for (const value of [undefined, null, 1, "a", {}, proxy, new Sly(4), new SharedArrayBuffer(4)]) {
      for (const barrier of [homp.read, homp.write, homp.overwrite, homp.expose])
        expect(barrier(value) === value).toBe(true);
    }
    homp.overwrite(to, 0.5, Number.NaN);
    expect([...to]).toEqual(new Array(8).fill(1));
  });

  test("reach buffers by their origin, and exposure only those made so far", async () => {
    const { homp, blend, array, residents } = await loadRuntime();
    const [launched, idle, other] = [array(8, undefined, 5), array(8, undefined, 5), array(8, undefined, 6)];
    blend(launched, other, 8);
    blend(other, launched, 8);
    homp.touchOrigins("read", [5]);
    expect([launched[0], other[0]]).toEqual([1, 0]);
    homp.touchOrigins("expose", [5]);
    const later = array(8, undefined, 5);
    blend(idle, other, 8);
    blend(later, other, 8);
    expect([idle[0], later[0], residents.count]).toEqual([3, 0, 2]);
  });
});

describe("any sequence of launches, hints and guarded accesses gives what plain code does", () => {
  const LENGTH = 6000;
  const index = fc.nat(LENGTH);
  const kinds = [
    "launch",
    "launch",
    "launch",
    "read",
    "write",
    "overwrite",
    "prefetch",
    "upload",
    "release",
    "hold",
    "settle",
  ] as const;
  const step = fc.tuple(
    fc.constantFrom(...kinds),
    fc.nat(3),
    fc.nat(3),
    index,
    index,
    index,
    fc.constantFrom(1, 1, 2, 100, 700),
    fc.nat(2),
  );

  test.each<Record<string, string>>([
    { HOMP_TRANSFERS: "asap" },
    { HOMP_TARGET: "cpu" },
    { HOMP_TARGET: "auto" },
    { HOMP_TARGET: "webgpu,cpu,webgpu", HOMP_DEVICE_MEMORY: "32K" },
    { HOMP_TARGET: "webgpu,webgpu,cpu", HOMP_INJECT_FAULTS: "lost:20,memory:9-12,lost:61" },
    { HOMP_DEVICE_MEMORY: "64K" },
    { HOMP_DEVICE_MEMORY: "32K" },
    { HOMP_INJECT_FAULTS: "lost:9,crash:25,memory:3-5,invalid:40" },
    { HOMP_INJECT_FAULTS: "lost:17,lost:30,lost:50", HOMP_DEVICE_MEMORY: "64K" },
  ])("%o", async (environment) => {
    const { homp, blend, stats } = await loadRuntime(environment);
    const property = fc.property(fc.array(step, { minLength: 30, maxLength: 60 }), (steps) => {
      const models = [0, 1, 2, 3].map((n) => Int32Array.from({ length: LENGTH }, (_, i) => (n === 0 ? 0 : i * n)));
      const arrays = models.map((model, n) => (n === 3 ? model.slice() : homp.fresh(model.slice(), n)));
      let holds = 0;
      for (const [kind, a, b, first, second, length, stride, keep] of steps) {
        const end = Math.min(LENGTH, first + length);
        if (kind === "launch") {
          const count = Math.min(Math.ceil((end - first) / stride), LENGTH - second);
          const overlaps = a === b && second < end && first < second + count && (first !== second || stride > 1);
          if (overlaps) continue;
          plainBlend(models[a].subarray(first, end), models[b].subarray(second), count, stride, keep);
          blend(arrays[a].subarray(first, end), arrays[b].subarray(second), count, stride, keep);
        } else if (kind === "read") {
          expect(homp.read(arrays[a], first, end).subarray(first, end).join()).toBe(
            models[a].subarray(first, end).join(),
          );
        } else if (kind === "write") {
          models[a][first]++;
          homp.write(arrays[a], first, first + 1)[first]++;
        } else if (kind === "overwrite") {
          models[a].fill(second, first, end);
          homp.overwrite(arrays[a], first, end).fill(second, first, end);
        } else if (kind === "prefetch") homp.prefetch(arrays[a], first, end);
        else if (kind === "upload") homp.upload(arrays[a], "ASAP");
        else if (kind === "release")
          homp.directive(keep === 0 ? "release" : "advancedload", blend.site, [["to", arrays[a]]]);
        else {
          homp[kind]();
          holds += kind === "hold" ? 1 : -Math.min(1, holds);
        }
      }
      for (; holds > 0; holds--) homp.settle();
      for (const [n, array] of arrays.entries())
        expect((n === 3 ? array : homp.read(array)).join()).toBe(models[n].join());
    });
    fc.assert(property, { seed: 7, numRuns: 15, endOnFailure: true });
    if (environment.HOMP_TARGET !== "auto") expect(stats().calls.js).toBe(0);
    if (environment.HOMP_INJECT_FAULTS) expect(stats().recovery.replayedLaunches).toBeGreaterThan(0);
    if (environment.HOMP_DEVICE_MEMORY) expect(stats().evictions).toBeGreaterThan(0);
  });
});
