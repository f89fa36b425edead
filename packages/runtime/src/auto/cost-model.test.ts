import { expect, test, vi } from "vitest";
import { CostModel } from "./cost-model.ts";

const CALL_MS = { js: 0, cpu: 0.006, webgpu: 0.03, both: 0.2 };
const COMPILE_MS = { js: 0, cpu: 5, webgpu: 80, both: 0 };
const GPU_START_MS = 350;
const FRESH_MS_PER_BYTE = 2.3e-6;

/** A machine on a clock of its own, whose speeds are not the model's priors. Each array lies on one target. */
class Machine {
  now = 0;
  gpuReadyAt: number | undefined;
  consulted = 0;
  /** What the clock adds to a call in JavaScript that is timed. */
  timingMs = 0;
  /** The CPU's memory that has been touched and is free, and what another thread is touching. */
  readyBytes = 0;
  preparing: { bytes: number; doneAt: number } | undefined;
  readonly model: CostModel;

  constructor({ hasGpu = true, threads = 8 } = {}) {
    const state = () => {
      if (this.gpuReadyAt === undefined) return "closed";
      return this.now < this.gpuReadyAt ? "starting" : hasGpu ? "ready" : "absent";
    };
    const start = (wait) => {
      this.gpuReadyAt ??= this.now + GPU_START_MS;
      if (wait) this.now = Math.max(this.now, this.gpuReadyAt);
    };
    const cpu = {
      isPreparing: () => this.preparing !== undefined,
      readyBytes: () => this.readyBytes,
      prepare: (bytes) => {
        this.now += 6 + 0.2 * bytes * FRESH_MS_PER_BYTE;
        this.preparing = { bytes, doneAt: this.now + 30 + bytes * FRESH_MS_PER_BYTE };
      },
    };
    this.model = new CostModel({ gpu: { state, start }, cpu, threads, ageMs: () => this.now });
  }

  move(array, target) {
    for (const device of array.on === target ? [] : [array.on, target].filter((end) => end !== "js")) {
      let ms = (device === "webgpu" ? 0.05 : 0.001) + array.bytes * 2e-7;
      if (device === "cpu" && !array.hasPlace) {
        ms += Math.max(0, array.bytes - this.readyBytes) * FRESH_MS_PER_BYTE;
        this.readyBytes = Math.max(0, this.readyBytes - array.bytes);
        array.hasPlace = true;
      }
      this.now += ms;
      this.model.recordTransfer(device, array.bytes, ms);
    }
    array.on = target;
  }

  call(codelet, work, arrays = [], callsAhead = 0) {
    if (this.preparing && this.now >= this.preparing.doneAt) {
      this.readyBytes = this.preparing.bytes;
      this.preparing = undefined;
    }
    const run = (target) => {
      for (const array of arrays) this.move(array, target === "both" ? "webgpu" : target);
      if (!codelet.compiled.has(target)) this.now += COMPILE_MS[target];
      codelet.compiled.add(target);
      if (codelet.shaderMs && (target === "webgpu" || target === "both")) {
        this.now += codelet.shaderMs;
        this.model.recordCompiling(codelet.shaderMs);
        codelet.shaderMs = 0;
      }
      this.now += CALL_MS[target] + (work * 1e-6) / codelet.speeds[target];
      return target;
    };
    if (this.model.historyOf(codelet).skips(work)) return run("js");
    this.consulted++;
    const staleBytes = (target) => arrays.reduce((sum, array) => sum + (array.on === target ? 0 : array.bytes), 0);
    const newBytes = () => arrays.reduce((sum, array) => sum + (array.hasPlace ? 0 : array.bytes), 0);
    const { candidates } = codelet;
    const choice = this.model.choose({ variant: codelet, work, candidates, callsAhead, staleBytes, newBytes });
    const started = this.now;
    const target = run(choice.shared ? "both" : choice.target);
    if (target === "js") this.now += this.timingMs;
    this.model.record(choice, this.now - started);
    return target;
  }
}

function codelet(speeds = {}, candidates = ["webgpu", "cpu"], axes = 1) {
  const alone = { js: 1, cpu: 10, webgpu: 300, ...speeds };
  return { stages: [{ axes }], candidates, compiled: new Set(), speeds: { both: alone.cpu + alone.webgpu, ...alone } };
}

const array = (bytes) => ({ bytes, on: "js" });
const repeat = (count, call) => Array.from({ length: count }, call);
const shareOf = (targets, wanted) => targets.filter((target) => target === wanted).length / targets.length;

function callUntilMoved(call) {
  for (let made = 0; made < 1e6; made++) if (call() !== "js") return;
  expect.unreachable("the calls never left JavaScript");
}

test("small calls stay in JavaScript, and nearly all skip the model", () => {
  const [machine, small] = [new Machine(), codelet()];
  expect(new Set(repeat(100_000, () => machine.call(small, 500)))).toEqual(new Set(["js"]));
  expect(machine.consulted).toBeLessThan(200);
  expect(machine.gpuReadyAt).toBeUndefined();
});

test("a program with little work starts no device", () => {
  const [machine, medium] = [new Machine(), codelet()];
  expect(new Set(repeat(20, () => machine.call(medium, 1e6)))).toEqual(new Set(["js"]));
  expect(machine.gpuReadyAt).toBeUndefined();
});

test("one large call goes to the CPU at once, and a huge one waits for the GPU", () => {
  expect(new Machine().call(codelet(), 3e8, [array(1e6)])).toBe("cpu");
  expect(new Machine().call(codelet(), 3e11, [array(1e8)])).toBe("webgpu");
  expect(new Machine().call(codelet({}, ["cpu"]), 3e11, [array(1e8)])).toBe("cpu");
});

test("a loop of medium calls moves to the CPU, then to the GPU", () => {
  const [machine, step, grid] = [new Machine(), codelet(), array(4e6)];
  const targets = repeat(5000, () => machine.call(step, 5e6, [grid]));
  expect([...new Set(targets)]).toEqual(["js", "cpu", "webgpu"]);
  expect(shareOf(targets.slice(2000), "webgpu")).toBeGreaterThan(0.99);
});

test("a software adapter is never chosen", () => {
  const [machine, large] = [new Machine({ hasGpu: false }), codelet()];
  expect(new Set(repeat(50, () => machine.call(large, 3e11)))).toEqual(new Set(["cpu"]));
});

test("calls whose data must cross every time stay where it lies", () => {
  const [machine, scale, values] = [new Machine(), codelet(), array(4e7)];
  const targets = repeat(1000, () => {
    const target = machine.call(scale, 1e7, [values]);
    machine.move(values, "js");
    return target;
  });
  expect(shareOf(targets, "js")).toBeGreaterThan(0.95);
  expect(machine.now).toBeLessThan(1.1 * 1000 * 10);
});

test("a light call follows its data to the device of a heavy one", () => {
  const [machine, heavy, light, shared] = [new Machine(), codelet(), codelet(), array(4e6)];
  const targets = repeat(2000, () => [machine.call(heavy, 1e9, [shared]), machine.call(light, 2e5, [shared])]);
  expect(shareOf(targets.slice(1000).flat(), "webgpu")).toBeGreaterThan(0.98);
});

test("a light call that has long been skipped notices when its data has left", () => {
  const [machine, heavy, light, shared] = [new Machine({ hasGpu: false }), codelet(), codelet(), array(4e6)];
  repeat(1500, () => machine.call(light, 2e4, [shared]));
  const targets = repeat(40, () => [machine.call(heavy, 1e9, [shared]), machine.call(light, 2e4, [shared])]);
  expect(targets.at(-1)).toEqual(["cpu", "cpu"]);
});

test("one great loss doesn't keep other calls off a device that has served them", () => {
  const [machine, step, awkward] = [new Machine({ hasGpu: false }), codelet({ cpu: 0.5 }), codelet({ cpu: 0.01 })];
  expect(machine.call(awkward, 3e7)).toBe("js");
  repeat(2000, () => machine.call(step, 1e6));
  expect(machine.call(awkward, 1e9)).toBe("cpu");
  step.speeds.cpu = 10;
  const grid = array(1e6);
  expect(repeat(20_000, () => machine.call(step, 1e6, [grid])).at(-1)).toBe("cpu");
});

test("a device that proves slow is left", () => {
  const [machine, awkward] = [new Machine(), codelet({ webgpu: 0.5 })];
  expect(
    shareOf(
      repeat(3000, () => machine.call(awkward, 2e7)),
      "cpu",
    ),
  ).toBeGreaterThan(0.98);
});

test("devices of like speed share the work, unless that proves slower", () => {
  for (const [speeds, winner] of [
    [{ webgpu: 20 }, "both"],
    [{ webgpu: 20, both: 12 }, "webgpu"],
  ]) {
    const [machine, doubles] = [new Machine(), codelet(speeds)];
    const targets = repeat(2000, () => machine.call(doubles, 1e8));
    expect(shareOf(targets.slice(200), winner)).toBeGreaterThan(0.97);
  }
});

test.each([400, 4000])("a GPU is not judged by the %d ms that it waited for a shader", (shaderMs) => {
  const [machine, product] = [new Machine(), { ...codelet({ cpu: 100, webgpu: 10_000 }), shaderMs }];
  expect(new Set(repeat(100, () => machine.call(product, 5e10)))).toEqual(new Set(["webgpu"]));
  product.shaderMs = shaderMs;
  expect(new Set(repeat(100, () => machine.call(product, 5e9)))).toEqual(new Set(["webgpu"]));
});

test("one disturbed call doesn't lose a device its place", () => {
  const [machine, step] = [new Machine({ hasGpu: false }), codelet()];
  callUntilMoved(() => machine.call(step, 1e6));
  step.speeds.cpu = 0.1;
  machine.call(step, 1e6);
  step.speeds.cpu = 10;
  expect(new Set(repeat(100, () => machine.call(step, 1e6)))).toEqual(new Set(["cpu"]));
});

test("a device is not judged by the runtime's first, slow calls", () => {
  const [machine, short] = [new Machine({ hasGpu: false }), codelet({ cpu: 0.2 })];
  machine.timingMs = 0.015;
  callUntilMoved(() => machine.call(short, 2e4));
  repeat(10, () => machine.call(short, 2e4));
  short.speeds.cpu = 10;
  const targets = repeat(1000, () => machine.call(short, 2e4));
  expect(shareOf(targets, "cpu")).toBeGreaterThan(0.99);
});

test("a codelet with no parallel loop doesn't start the GPU", () => {
  const [machine, serial] = [new Machine(), codelet({ cpu: 1.5 }, ["webgpu", "cpu"], 0)];
  repeat(100, () => machine.call(serial, 1e9));
  expect(machine.gpuReadyAt).toBeUndefined();
});

test("calls that take far longer than their count of operations says still move", () => {
  const [machine, search] = [new Machine({ hasGpu: false }), codelet({ js: 1e-6, cpu: 1e-5 })];
  expect(repeat(10, () => machine.call(search, 100)).at(-1)).toBe("cpu");
});

test("a verdict that has gone stale is revised", () => {
  const [machine, changing] = [new Machine({ hasGpu: false }), codelet({ cpu: 0.5 })];
  expect(
    shareOf(
      repeat(2000, () => machine.call(changing, 1e6)),
      "js",
    ),
  ).toBeGreaterThan(0.95);
  changing.speeds.cpu = 10;
  expect(repeat(5000, () => machine.call(changing, 1e6)).at(-1)).toBe("cpu");
});

test("at no size or length is a loop much slower than JavaScript", () => {
  for (let work = 1; work < 1e10; work *= 3) {
    const [machine, map, values] = [new Machine(), codelet(), array(work)];
    for (let calls = 1; calls <= 3000; calls++) {
      machine.call(map, work, [values]);
      if (machine.now > calls * (1.1 * work * 1e-6 + 0.001))
        expect.unreachable(`${calls} calls of ${work} took ${machine.now}`);
    }
  }
});

test.each([
  ["is quick", { cpu: 10 }, 8, false],
  ["is quick, on one thread", { cpu: 4 }, 1, false],
  ["gains nothing", { cpu: 1, webgpu: 1 }, 8, false],
  ["loses the data after each call", { cpu: 10 }, 8, true],
])(
  "wherever a loop ends, it is within a tenth of JavaScript's time, on a device that %s",
  (_, speeds, threads, reads) => {
    for (let work = 1; work < 1e9; work *= 3) {
      const [machine, map, values] = [new Machine({ hasGpu: false, threads }), codelet(speeds), array(4 * work)];
      for (let calls = 1; calls <= 3000; calls++) {
        machine.call(map, work, [values]);
        if (reads) machine.move(values, "js");
        if (machine.now > calls * (1.1 * work * 1e-6 + 0.001))
          expect.unreachable(`${calls} calls of ${work} took ${machine.now}`);
      }
    }
  },
);

test("a loop that is sure to be long moves at once, and one that is sure to be short stays", () => {
  const run = (count, speeds) => {
    const [machine, step, grid] = [new Machine({ hasGpu: false }), codelet(speeds), array(8e6)];
    return { targets: repeat(count, (_, made) => machine.call(step, 5e6, [grid], count - made - 1)), machine };
  };
  expect(run(1000).targets.indexOf("cpu")).toBeLessThanOrEqual(3);
  expect(new Set(run(20).targets)).toEqual(new Set(["js"]));
  for (let count = 1; count < 2000; count = Math.ceil(1.2 * count))
    expect(run(count, { cpu: 1 }).machine.now).toBeLessThan(1.1 * count * 5);
});

test("light calls on large arrays move sooner where another thread can touch their memory first", () => {
  const [alone, helped] = [1, 2].map((threads) => {
    const [machine, map, values] = [new Machine({ hasGpu: false, threads }), codelet(), array(8e7)];
    return repeat(400, () => machine.call(map, 2e7, [values])).indexOf("cpu");
  });
  expect(helped).toBeGreaterThan(0);
  expect(helped).toBeLessThan(0.6 * alone);
});

test("the time before the first call pays for touching memory, and for nothing else", () => {
  const afterSetUp = (work, bytes) => {
    const [machine, map, values] = [new Machine({ hasGpu: false }), codelet(), array(bytes)];
    machine.now = 60_000;
    const targets = repeat(12, () => machine.call(map, work, [values]));
    return { moved: targets.includes("cpu"), prepared: machine.readyBytes > 0 || machine.preparing !== undefined };
  };
  expect(afterSetUp(2e7, 8e7)).toEqual({ moved: false, prepared: true });
  expect(afterSetUp(4e6, 1e3)).toEqual({ moved: false, prepared: false });
});

test("what a heavy call has saved pays for a light one's move", () => {
  const [machine, heavy, light] = [new Machine({ hasGpu: false }), codelet(), codelet()];
  machine.call(heavy, 1e9);
  expect(repeat(30, () => machine.call(light, 1e6)).at(-1)).toBe("cpu");
});

test.each([0, 1, 3, 200])("foreseen small calls don't move for a slow start, or a stall in call %d", (stalled) => {
  const [machine, small] = [new Machine({ hasGpu: false }), codelet()];
  const targets = repeat(100_000, (_, made) => {
    small.speeds.js = made === stalled ? 1e-4 : made < 100 ? 0.1 : 6;
    return machine.call(small, 9000, [], 99_999 - made);
  });
  expect(new Set(targets)).toEqual(new Set(["js"]));
});

test.each([10, 2000, 6000])("foreseen calls of %d operations don't move for the cost of timing them", (work) => {
  const [machine, small] = [new Machine({ hasGpu: false }), codelet()];
  machine.timingMs = 0.015;
  expect(new Set(repeat(100_000, (_, made) => machine.call(small, work, [], 1e7 - made)))).toEqual(new Set(["js"]));
});

test.each([Number.NaN, -5, 0, Infinity])("a count of %d operations is survived", (work) => {
  const { model } = new Machine({ hasGpu: false });
  const choice = model.choose({
    variant: codelet(),
    work,
    candidates: ["cpu"],
    callsAhead: 0,
    staleBytes: () => 0,
    newBytes: () => 0,
  });
  expect(choice.target).toBe(work === Infinity ? "cpu" : "js");
});

test("short calls that have settled on a device are seldom weighed, and still leave it once it is slow", () => {
  const [machine, step] = [new Machine(), codelet({}, ["cpu"])];
  callUntilMoved(() => machine.call(step, 1e6));
  repeat(200, () => machine.call(step, 1e6));
  const weighing = vi.spyOn(machine.model, "bestTarget");
  expect(
    shareOf(
      repeat(80, () => machine.call(step, 1e6)),
      "cpu",
    ),
  ).toBeGreaterThan(0.9);
  expect(weighing.mock.calls.length).toBeLessThan(20);
  step.speeds.cpu = 0.5;
  expect(
    shareOf(
      repeat(200, () => machine.call(step, 1e6)),
      "js",
    ),
  ).toBeGreaterThan(0.7);
});
