import { describe, expect, test } from "vitest";
import {
  BLEND,
  defineBlend,
  type HandOptions,
  launchBlend,
  blend as plainBlend,
} from "../../../../test/support/hand-codelet.ts";
import { loadRuntime } from "../../../../test/support/load-runtime.ts";

const ints = (...values: number[]) => Int32Array.from(values);

describe("the original runs", () => {
  test("for an argument that isn't what its type says, with one warning", async () => {
    const { blend, stats, warnings } = await loadRuntime();
    class Counts extends Int32Array {}
    const detached = ints(1);
    structuredClone(detached, { transfer: [detached.buffer] });
    for (const source of [Float32Array.of(1), new Proxy(ints(1), {}), Counts.of(1), [1]]) {
      const to = ints(5);
      blend(to, source, 1);
      expect(to[0]).toBe(7);
    }
    blend(ints(5), detached, 0);
    expect(stats().calls).toMatchObject({ js: 5, webgpu: 0 });
    expect(warnings).toEqual([
      "homp: warning: main.ts:9 runs as plain JavaScript, since `source` is not what its type says",
    ]);
  });

  test("for another callee, or a false condition, and its errors pass through", async () => {
    const { homp, blend, stats, warnings } = await loadRuntime();
    const error = new RangeError("mine");
    const method = function (this: unknown, value: number) {
      return [this, value];
    };
    expect(homp.call(blend.site, true, method, "self", 1)).toEqual(["self", 1]);
    expect(homp.call(blend.site, false, method, "self", 2)).toEqual(["self", 2]);
    const thrower = () => {
      throw error;
    };
    expect(() => homp.call(blend.site, true, thrower, undefined)).toThrow(error);
    expect([stats().calls.js, stats().devices, warnings]).toEqual([3, [], []]);
  });

  test.each(["webgpu", "cpu"])("after a late bail on %s, from the values before the call", async (target) => {
    const { homp, blend, array, stats } = await loadRuntime({ HOMP_TARGET: target });
    const bailing = defineBlend(homp, {
      bailsLate: true,
      run(call, to, source, count, stride, keep) {
        launchBlend(call, to, source, 2, stride, keep);
        launchBlend(call, to, source, count, stride, keep);
        return call.read(to as never, 0) > 0 ? "it would throw" : [];
      },
    });
    const [resident, exposed, source] = [array(4), ints(1, 1, 1, 1), array(4, 1)];
    blend(resident, source, 4);
    bailing(resident, source, 4);
    bailing(exposed, source, 4, 1, 0);
    expect([...homp.read(resident), ...exposed]).toEqual([4, 6, 8, 10, 2, 3, 4, 5]);
    expect(stats()).toMatchObject({ calls: { [target]: 1, js: 2 }, fallbacks: { "main.ts:9: it would throw": 2 } });
  });

  test("with held arrays at home, if it may reach outside code", async () => {
    const { homp, blend } = await loadRuntime();
    const held = ints(1);
    homp.hold();
    blend(held, ints(1), 1);
    const to = ints(0);
    blend(to, new Proxy({}, { get: () => held[0] }), 1);
    homp.settle();
    expect(to[0]).toBe(4);
  });
});

describe("a launch", () => {
  const withStage = (stage: Partial<typeof BLEND>): HandOptions => ({
    stages: [BLEND, { ...BLEND, ...stage }],
    run(call, ...args) {
      launchBlend(call, ...args);
      const relay = {
        launch: (_: unknown, ...rest: never[]) => Reflect.apply(call.launch, call, [{ ...BLEND, ...stage }, ...rest]),
      };
      launchBlend(relay as never, ...args);
      return [];
    },
  });

  test("with no shader goes to the CPU, in a call that also uses the GPU", async () => {
    const { homp, array, stats } = await loadRuntime();
    const to = array(2, 1);
    defineBlend(homp, withStage({ shaders: [] }))(to, array(2, 1), 2);
    expect([...homp.read(to)]).toEqual([5, 8]);
    expect(stats()).toMatchObject({ calls: { webgpu: 1, cpu: 1 }, launchesBySchedule: { grid: 1, wasm: 1 } });
  });

  test("that is sequential sees its arrays overlap", async () => {
    const { homp, array } = await loadRuntime();
    const [values, expected] = [array(6, 1), ints(1, 2, 3, 4, 5, 6)];
    const sequential = { ...BLEND, sequential: true };
    const run: HandOptions["run"] = (call, ...args) => {
      launchBlend(
        { launch: (_: unknown, ...rest: never[]) => Reflect.apply(call.launch, call, [sequential, ...rest]) } as never,
        ...args,
      );
      return [];
    };
    defineBlend(homp, { run })(values.subarray(1), values, 5);
    plainBlend(expected.subarray(1), expected, 5, 1, 1);
    expect(homp.read(values)).toEqual(expected);
  });

  test("that no device can run undoes the call", async () => {
    const { homp, array, stats } = await loadRuntime();
    const to = array(2, 1);
    defineBlend(homp, withStage({ shaders: [], wasm: undefined }))(to, array(2, 1), 2);
    expect([...homp.read(to), stats().calls.js]).toEqual([3, 5, 1]);
  });
});

describe("packed arrays", () => {
  test("a number[] is written back, also when it is passed twice", async () => {
    const { homp, stats } = await loadRuntime();
    const blend = defineBlend(homp, { layout: "plain" });
    const values = [1, 2, 3];
    blend(values, [10, 20, 30], 2);
    blend(values, values, 3);
    expect([values, stats().calls.webgpu]).toEqual([[25, 47, 7], 2]);
  });

  test("holes, other values and frozen arrays go to the original", async () => {
    const { homp, stats } = await loadRuntime();
    const blend = defineBlend(homp, { layout: "plain" });
    for (const source of [new Array(1), ["1"], [0.5], [-0]]) blend([1], source, 1);
    expect(() => blend(Object.freeze([1]), [1], 1)).toThrow(TypeError);
    expect(stats().calls).toMatchObject({ js: 5, webgpu: 0 });
  });

  test("rows may be uneven and on a device, but not aliased", async () => {
    const { homp, blend, array, stats } = await loadRuntime();
    const onRows = defineBlend(homp, { layout: "typedRows", original: () => "original" });
    const [short, long] = [array(1, 1), array(2, 1)];
    blend(long, ints(1, 1), 2);
    onRows([long, short], [ints(1, 2), ints(3, 4)], 3);
    blend(long, ints(1, 1), 2);
    expect([...homp.read(long), ...homp.read(short), stats().calls.js]).toEqual([7, 9, 5, 0]);
    expect(onRows([long, long], [short], 1)).toBe("original");
    expect(onRows([long], [long.subarray(1)], 1)).toBe("original");
    expect(onRows([long], [short, short], 1)).toBeUndefined();
  });
});

describe("buffers that may change behind our back", () => {
  test("a shared one gets back exactly the bytes that were written", async () => {
    const { homp, stats } = await loadRuntime();
    const shared = new Int32Array(new SharedArrayBuffer(16));
    const run: HandOptions["run"] = (...args) => {
      launchBlend(...args);
      shared[1] = 77;
      return [];
    };
    defineBlend(homp, { run })(homp.fresh(shared, 1), ints(1, 2), 2, 2);
    expect([...shared, stats().calls.webgpu]).toEqual([2, 77, 3, 0, 1]);
  });

  test("two handles to one shared memory go to the original", async () => {
    const { blend, stats } = await loadRuntime();
    const memory = new SharedArrayBuffer(16);
    blend(new Int32Array(memory, 4), new Int32Array(structuredClone(memory)), 3);
    expect([...new Int32Array(memory), stats().calls.js]).toEqual([0, 1, 2, 3, 1]);
  });

  test("a resizable one", async () => {
    const { homp, blend } = await loadRuntime();
    const buffer = new ArrayBuffer(8, { maxByteLength: 16 });
    const values = homp.fresh(new Int32Array(buffer), 1);
    for (const bytes of [4, 12, 16]) {
      blend(values, values, values.length);
      buffer.resize(bytes);
    }
    expect([...values]).toEqual([7, 1, 1, 0]);
  });
});

test("a returned array stays on the device if its origin is known, and temporaries aren't counted", async () => {
  const { homp, array, stats, residents } = await loadRuntime();
  const returning: HandOptions = {
    outputs: ["typed"],
    run(call, _to, source, count) {
      const [temporary, result] = [call.allocate("i32", Number(count)), call.allocate("i32", Number(count))];
      launchBlend(call, temporary, source, count, 1, 1);
      launchBlend(call, result, temporary, count, 1, call.read(temporary, 0));
      return [result];
    },
  };
  const source = array(2, 1);
  const kept = defineBlend(homp, { ...returning, resultOrigins: [9] })(source, source, 2);
  expect([stats().downloadedBytes, stats().temporaryBytes, residents.count]).toEqual([0, 8, 2]);
  expect(homp.read(kept)).toEqual(ints(3, 4));
  expect(defineBlend(homp, returning)(source, source, 2)).toEqual(ints(3, 4));
  expect(stats().arrays["blend.(returned)"].downloadedBytes).toBe(16);
});

test("a call that repeats its inputs still sees host writes, evictions and exposure", async () => {
  const { homp, blend, array, stats } = await loadRuntime();
  const [to, source] = [array(4), array(4, 1)];
  const changes = [
    () => homp.write(source, 0, 1)[0]++,
    () => homp.directive("release", blend.site, [["to"]]),
    () => homp.expose(source)[0]++,
    () => source[0]++,
  ];
  const seen = changes.flatMap((change) => {
    change();
    return [1, 2, 3, 4].map(() => {
      blend(to, source, 4, 1, 0);
      return homp.read(to)[0];
    });
  });
  expect(seen.join("")).toBe("3333333344445555");
  expect(stats()).toMatchObject({ calls: { webgpu: 16 }, launches: 16, downloadedBytes: 16 * 16 });
});

test("data directives move bytes early and change no result", async () => {
  const { homp, blend, array, stats, residents } = await loadRuntime();
  const [to, source] = [array(4, 1), array(4, 1)];
  homp.directive("allocate", blend.site, [["to", to]]);
  homp.directive("advancedload", blend.site, [
    ["source", source],
    ["count", 4],
  ]);
  expect([stats().uploadedBytes, residents.count]).toEqual([16, 2]);
  homp.write(source, 0, 1)[0] = 10;
  blend(to, source, 4);
  await homp.synchronized();
  homp.directive("delegatedstore", blend.site, [["to"]]);
  expect(to[0]).toBe(12);
  blend(to, source, 4);
  homp.directive("release", blend.site, [["to"], ["source"]]);
  expect([to[0], residents.count]).toEqual([23, 0]);
});

test("--verify passes a faithful kernel, and names the first element that differs", async () => {
  const { homp, blend, array, stats } = await loadRuntime({ HOMP_VERIFY: "1" });
  const to = array(3, 1);
  blend(to, to, 3);
  expect([...to, stats().calls.webgpu, stats().calls.js]).toEqual([3, 5, 7, 1, 0]);
  const unfaithful = defineBlend(homp, { original: (to, source) => plainBlend(to, source, 1, 1, 1) });
  expect(() => unfaithful(to, to, 3)).toThrow(
    /exit 3: .*main.ts:9, to\[1\] is 11 on webgpu, but the original gives 5\b(?!\.)/,
  );
  const { verify } = await import("./verify.ts");
  const floats = { name: "out", value: Float32Array.of(1.5), result: Float32Array.of(1.501) };
  expect(() => verify({ place: "main.ts:9" }, "cpu", [], [floats])).toThrow(/only rounding, raise --tolerance/);
});

test("observers hear of every call, and where it ran", async () => {
  const { homp, blend } = await loadRuntime({ HOMP_TARGET: "cpu" });
  const heard: unknown[] = [];
  homp.observeCalls({ called: (site, inputs, ranOn) => heard.push([site.place, inputs[2], ranOn]) });
  blend(ints(1), ints(1), 1);
  blend([1, 2], [1, 2], 2);
  expect(heard).toEqual([
    ["main.ts:9", 1, "cpu"],
    ["main.ts:9", 2, undefined],
  ]);
});

test("field reads data, and refuses to run code", async () => {
  const { homp, blend } = await loadRuntime();
  expect([homp.field(Object.create({ a: 1 }), "a"), homp.field({}, "a"), homp.field(ints(1, 2), "length")]).toEqual([
    1,
    undefined,
    2,
  ]);
  const getter = Object.defineProperty({}, "a", { get: () => 1 });
  for (const object of [null, getter, Object.create(new Proxy({}, {}))])
    expect(() => homp.field(object, "a")).toThrow(TypeError);
  expect(() => homp.region({ ...blend.site, codelet: { ...blend.site.codelet, abi: 0 } }, [])).toThrow(
    "Build the program again",
  );
});
