import fc from "fast-check";
import { afterAll, describe, expect, test, vi } from "vitest";
import type { ShaderDefinition, StageDefinition } from "../abi/kernel.ts";
import type { Allocation, Device } from "../device.ts";
import { FaultInjector, type FaultKind } from "../fault-injector.ts";
import { openWebGpuDevice } from "./webgpu-device.ts";
import { Connection } from "./worker/connection.ts";
import { Op } from "./worker/protocol.ts";

const device = openWebGpuDevice();
afterAll(() => device.close());

const bytesOf = (view: ArrayBufferView) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

function put(on: Device, values: ArrayBufferView) {
  const allocation = on.allocate(values.byteLength);
  on.upload(allocation, 0, bytesOf(values));
  return allocation;
}

function get(on: Device, allocation: Allocation, length: number) {
  const values = new Uint32Array(length);
  on.download(allocation, 0, bytesOf(values));
  return values;
}

/** `out[i] += input[i] * factor`, with the two arrays in one binding or two. */
function addScaled(overrides: Partial<ShaderDefinition> = {}): ShaderDefinition {
  const packed = overrides.bindings !== undefined;
  return {
    schedule: "plain",
    bindings: [[0], [1]],
    workgroups: ({ from, to }) => Math.ceil((to[0] - from[0]) / 64),
    code: `
      struct Numbers { first: i32, end: i32, input: i32, out: i32, factor: u32 }
      @group(0) @binding(0) var<uniform> n: Numbers;
      ${packed ? "" : "@group(0) @binding(1) var<storage, read> input: array<u32>;"}
      @group(0) @binding(${packed ? 1 : 2}) var<storage, read_write> out: array<u32>;
      @compute @workgroup_size(64)
      fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
        let i = n.first + i32(id.y * groups.x * 64u + id.x);
        if (i < n.end) { out[n.out + i] += ${packed ? "out" : "input"}[n.input + i] * n.factor; }
      }`,
    ...overrides,
  };
}

function stageOf(...shaders: ShaderDefinition[]): StageDefinition {
  const arrays = [false, true].map((written) => ({ element: "u32" as const, written }));
  return { place: "test.ts:1", axes: 1, uniforms: ["u32"], arrays, sequential: false, shaders };
}

function launch(
  on: Device,
  stage: StageDefinition,
  allocations: Allocation[],
  length: number,
  factor: number,
  workPerPoint = 1,
) {
  on.launch({ stage, allocations, from: [0], to: [length], origins: [0, 0], uniforms: [factor], workPerPoint });
}

function run(on: Device, stage: StageDefinition) {
  const allocations = [put(on, Uint32Array.of(1, 2, 3)), put(on, Uint32Array.of(10, 20, 30))];
  launch(on, stage, allocations, 3, 2);
  return [...get(on, allocations[1], 3)];
}

describe("transfers", () => {
  test("an upload in pieces gets through when its command makes the ring start over", async () => {
    const values = new Uint32Array(1 << 16);
    const allocation = put(device, values);
    for (let round = 1; round <= 4; round++) {
      device.finish();
      device.upload(allocation, 0, bytesOf(values.subarray(0, 1 << 14)));
      // Lets the worker empty the ring.
      await new Promise((resolve) => setTimeout(resolve, 20));
      device.upload(allocation, 0, bytesOf(values.fill(round)));
      expect(get(device, allocation, values.length).at(-1)).toBe(round);
    }
  });

  test("any mix of byte ranges acts as it does on plain memory", () => {
    const size = 64;
    const place = fc.nat(size - 1);
    const step = fc.tuple(
      fc.constantFrom("upload", "clear", "copy"),
      fc.nat(1),
      place,
      place,
      fc.uint8Array({ maxLength: size }),
    );
    const allocations = [device.allocate(size), device.allocate(size)];
    const models = [new Uint8Array(size), new Uint8Array(size)];
    for (const allocation of allocations) device.clear(allocation, 0, size);
    const property = fc.property(fc.array(step), place, (steps, readFrom) => {
      for (const [kind, side, offset, otherOffset, data] of steps) {
        const length = Math.min(data.length, size - offset, size - otherOffset);
        const other = models[1 - side].subarray(otherOffset, otherOffset + length);
        if (kind === "upload") device.upload(allocations[side], offset, data.subarray(0, length));
        if (kind === "clear") device.clear(allocations[side], offset, length);
        if (kind === "copy") device.copy(allocations[1 - side], otherOffset, allocations[side], offset, length);
        models[side].set(
          { upload: data.subarray(0, length), clear: new Uint8Array(length), copy: other }[kind],
          offset,
        );
      }
      for (const [side, model] of models.entries()) {
        const bytes = new Uint8Array(size - readFrom);
        device.download(allocations[side], readFrom, bytes);
        expect(bytes).toEqual(model.subarray(readFrom));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test.each([Infinity, 40 << 20, 24 << 20])(
    "data larger than the ring and the staging survives, under a cap of %d",
    (capBytes) => {
      const capped = openWebGpuDevice({ capBytes });
      const data = Buffer.from(
        Uint32Array.from({ length: 5_000_001 }, (_, i) => Math.imul(i, 2654435761)).buffer,
      ).subarray(1);
      const allocation = capped.allocate(data.length + 3);
      capped.upload(allocation, 3, data);
      const back = Buffer.alloc(data.length);
      const cuts = [0, 5, 300_001, 9_000_002, data.length];
      const pieces = cuts.slice(1).map((end, i) => ({ offset: 3 + cuts[i], bytes: back.subarray(cuts[i], end) }));
      capped.startDownload(allocation, pieces).finish();
      expect(back.equals(data)).toBe(true);
      expect(capped.peakBytes).toBeGreaterThan(data.length);
      expect(capped.peakBytes).toBeLessThanOrEqual(capBytes);
      capped.close();
    },
  );

  test.each([
    ["through the ring", 50_000, 101],
    ["by their addresses", 20_000, 1001],
  ])("rows that are packed together arrive whole %s, across the staging's chunks", (_, count, length) => {
    const stride = length + 3;
    const data = Buffer.from(
      Uint32Array.from({ length: (count * length) / 4 }, (_, i) => Math.imul(i, 2654435761)).buffer,
    );
    const rowsOf = (bytes) =>
      Array.from({ length: count }, (_, row) => ({
        offset: 2 + row * stride,
        bytes: bytes.subarray(row * length, (row + 1) * length),
      }));
    const allocation = device.allocate(count * stride);
    device.uploadRows(allocation, rowsOf(data));
    const back = Buffer.alloc(data.length);
    device.startDownload(allocation, rowsOf(back)).finish();
    expect(back.equals(data)).toBe(true);
  });

  test("cancelled downloads give their slots back and change nothing", () => {
    const allocation = put(device, Uint32Array.of(7));
    const bytes = new Uint8Array(4);
    for (let round = 0; round < 100; round++) device.startDownload(allocation, [{ offset: 0, bytes }]).cancel();
    expect([...bytes, ...get(device, allocation, 1)]).toEqual([0, 0, 0, 0, 7]);
  });
});

describe("launches", () => {
  test("keep their order with uploads, over many batches", () => {
    const stage = stageOf(addScaled());
    const allocations = [put(device, Uint32Array.of(1)), put(device, Uint32Array.of(0))];
    let expected = 0;
    for (let step = 0; step < 2000; step++) {
      const input = step - (step % 100);
      if (step === input) device.upload(allocations[0], 0, bytesOf(Uint32Array.of(input)));
      launch(device, stage, allocations, 1, step);
      expected += input * step;
    }
    expect(get(device, allocations[1], 1)[0]).toBe(expected >>> 0);
  });

  test("are right whether or not they repeat what came between earlier downloads", () => {
    const stage = stageOf(addScaled());
    const [input, ...outputs] = [1, 0, 0].map((value) => put(device, Uint32Array.of(value)));
    const expected = [0, 0];
    for (let round = 0; round < 200; round++) {
      const side = round % 50 < 25 ? 0 : round % 2;
      for (let extra = 0; extra <= Number(round % 17 === 0); extra++) {
        launch(device, stage, [input, outputs[side]], 1, round);
        expected[side] += round;
      }
      expect(get(device, outputs[side], 1)[0]).toBe(expected[side]);
    }
  });

  test("are right when a placed download that goes with them changes, stays away, or comes after a write", () => {
    const allocations = [put(device, Uint32Array.of(1, 2)), put(device, new Uint32Array(2))];
    const [, out] = allocations;
    const shape = { from: [0], to: [2], origins: [0, 0], uniforms: [1], workPerPoint: 1 };
    const repeated = { ...shape, stage: stageOf(addScaled()), allocations };
    const sums = new Uint32Array(2);
    const placed = (at: number) => {
      const value = new Uint32Array(1);
      device.startDownload(out, [{ offset: 4 * at, bytes: bytesOf(value) }], true).finish();
      expect(value[0]).toBe(sums[at]);
    };
    const surprises = [
      () => placed(1),
      () => {},
      () => expect(get(device, out, 2)).toEqual(sums),
      () => {
        device.upload(out, 0, bytesOf(sums.fill(100)));
        placed(0);
      },
    ];
    const send = vi.spyOn(Connection.prototype, "send");
    for (const surprise of surprises) {
      for (let step = 0; step < 8; step++) {
        send.mockClear();
        device.launch(repeated);
        sums.set([sums[0] + 1, sums[1] + 2]);
        if (step < 7) placed(0);
        else surprise();
        if (step === 6) expect(send.mock.calls.map(([op]) => op)).toEqual([Op.collect]);
      }
    }
    const unbound = put(device, Uint32Array.of(9));
    for (let step = 0; step < 8; step++) {
      send.mockClear();
      device.launch(repeated);
      device.startDownload(unbound, [{ offset: 0, bytes: new Uint8Array(4) }], true).finish();
    }
    expect(send.mock.calls.map(([op]) => op)).toEqual([Op.openSlot, Op.fetch, Op.collect]);
    send.mockRestore();
  });

  test("may need more workgroups than one row has", () => {
    const length = 65536 * 64 + 5;
    const allocations = [put(device, new Uint32Array(length).fill(3)), put(device, new Uint32Array(length))];
    launch(device, stageOf(addScaled()), allocations, length, 2);
    expect(get(device, allocations[1], length).every((value) => value === 6)).toBe(true);
  });

  test("are cut into slices when they are long, and run each point once", () => {
    const slices: number[] = [];
    const workgroups: ShaderDefinition["workgroups"] = (shape) => {
      slices.push(shape.from[0]);
      return addScaled().workgroups(shape);
    };
    const allocations = [put(device, new Uint32Array(1000).fill(1)), put(device, new Uint32Array(1000))];
    launch(device, stageOf(addScaled({ workgroups })), allocations, 1000, 5, 2 ** 40);
    expect(slices.slice(0, 2)).toEqual([0, 256]);
    expect(new Set(get(device, allocations[1], 1000))).toEqual(new Set([5]));
  });

  test("pack the arrays of a shared binding", () => {
    expect(run(device, stageOf(addScaled({ bindings: [[0, 1]] })))).toEqual([12, 24, 36]);
  });

  test("use the first shader that applies, is supported and is proved", () => {
    const proof = (value: string) => `
      @group(0) @binding(1) var<storage, read_write> results: array<u32>;
      @compute @workgroup_size(1)
      fn main() { for (var i = 0u; i < arrayLength(&results); i++) { results[i] = ${value}; } }`;
    const refused: Partial<ShaderDefinition>[] = [
      { applies: () => false },
      { features: ["no-such-feature"] },
      { workgroupBytes: 2 ** 30 },
      { proof: proof("i") },
    ];
    const shaders = refused.map((reason) => addScaled({ ...reason, code: "never compiled" }));
    expect(run(device, stageOf(...shaders, addScaled({ schedule: "proved", proof: proof("1u") })))).toEqual([
      12, 24, 36,
    ]);
    expect(device.lastSchedule).toBe("proved");
    expect(device.prepare(stageOf(...shaders.slice(1)))).toBe(false);
  });

  test("take the shortcuts that are proved, and none if the proof can't run", () => {
    const overrides = "@id(0) override first = false; @id(1) override second = false;";
    const code = overrides + addScaled().code.replace("n.factor;", "n.factor + u32(first) + 2u * u32(second);");
    const proof = `@group(0) @binding(1) var<storage, read_write> results: array<u32>;
      @compute @workgroup_size(1) fn main() { results[1] = 1u; }`;
    const withProof = (text: string) => stageOf(addScaled({ code, shortcuts: { ids: [0, 1], proof: text } }));
    const trying = openWebGpuDevice({ triesShortcuts: true });
    expect(run(trying, withProof(proof))).toEqual([14, 26, 38]);
    expect(run(trying, withProof("fn main( {"))).toEqual([12, 24, 36]);
    expect(run(device, withProof(proof))).toEqual(device.software ? [12, 24, 36] : [14, 26, 38]);
    trying.close();

    // The proof takes nothing from the pool, and no fault that is meant for the program's shaders.
    const plan = [
      { kind: "memory", first: 3, last: 3 },
      { kind: "compile", first: 2, last: 2 },
    ] as const;
    const faulty = openWebGpuDevice({ triesShortcuts: true, faults: new FaultInjector([...plan]) });
    expect(run(faulty, withProof(proof))).toEqual([14, 26, 38]);
    faulty.close();
  });
});

describe("faults", () => {
  const failing = (kind: FaultKind) => openWebGpuDevice({ faults: new FaultInjector([{ kind, first: 1, last: 1 }]) });

  test("a shader that doesn't compile is reported, and the device goes on", () => {
    expect(() => run(device, stageOf(addScaled({ code: "fn main( {" })))).toThrow(
      expect.objectContaining({ kind: "compile" }),
    );
    expect(run(device, stageOf(addScaled()))).toEqual([12, 24, 36]);
  });

  test("a refused allocation is reported, and the device goes on", () => {
    const flaky = failing("memory");
    expect(() => flaky.allocate(16)).toThrow(expect.objectContaining({ kind: "memory" }));
    expect(run(flaky, stageOf(addScaled()))).toEqual([12, 24, 36]);
    flaky.close();
  });

  test("a probe asks for no more than is wanted, and after refusals settles for what there is", () => {
    const M = 1 << 20;
    const tight = openWebGpuDevice({
      capBytes: 16 * M,
      faults: new FaultInjector([
        { kind: "memory", first: 2, last: 2 },
        { kind: "memory", first: 4, last: Infinity },
      ]),
    });
    expect([tight.probe(M), tight.probe(M / 2)]).toEqual([M, M / 2]);
    expect(tight.peakBytes).toBeLessThan(1.1 * M);
    expect(tight.probe(8 * M) / M).toBeCloseTo(0.9 * 4);
    expect(() => tight.allocate(4 * M)).toThrow("cap");
    tight.close();
  });

  test("memory that was refused is asked for again after a while", async () => {
    const M = 1 << 20;
    const crowded = openWebGpuDevice({
      capBytes: 16 * M,
      faults: new FaultInjector([{ kind: "memory", first: 1, last: 13 }]),
    });
    expect(crowded.probe(M)).toBe(0);
    await vi.waitFor(() => expect(crowded.probe(M)).toBe(M), { timeout: 20_000, interval: 100 });
    expect(crowded.allocate(8 * M).byteLength).toBe(8 * M);
    crowded.close();
  });

  test.each([
    ["lost", "lost"],
    ["crash", "lost"],
    ["invalid", "invalid"],
  ] as const)("after %s, a read throws rather than give old data", (fault, kind) => {
    expect(() => run(failing(fault), stageOf(addScaled()))).toThrow(expect.objectContaining({ kind }));
  });
});
