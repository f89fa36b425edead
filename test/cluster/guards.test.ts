// What a worker does with tasks that no homp would send.
import { randomBytes, randomUUID } from "node:crypto";
import { BlobStore } from "@homp/cluster/engine/blob-store";
import { hashOf } from "@homp/cluster/engine/hash";
import { expect, test } from "vitest";
import loadWabt from "wabt";
import { childrenOf } from "../../bench/harness/local-cluster.ts";
import { Workspace } from "../support/homp.ts";
import { startCluster, until } from "./support.ts";

const cluster = await startCluster(new Workspace("").path("cluster"));
const worker = await cluster.addWorker(["--memory", "12M", "--target", "webgpu"]);
const store = new BlobStore(cluster.store, 600);
const wabt = await loadWabt();

/** Its `run` stores the value in the first element of its one array. */
function wasmOf(value: string, extra = "") {
  const text = `(module (import "homp" "memory" (memory 1 65536 shared)) ${extra}
    (func (export "run") (param i32 i32 i32 i32) (i32.store (i32.load (local.get 0)) ${value})))`;
  return Buffer.from(wabt.parseWat("", text, { threads: true }).toBinary({}).buffer).toString("base64");
}

async function stored(bytes: Buffer) {
  const hash = hashOf(bytes);
  await store.put({ kind: "operand", name: hash, byteLength: bytes.length }, bytes);
  return { hash, byteLength: bytes.length };
}

async function taskOf({ code = wasmOf("(i32.const 7)"), shaders = [], elements = 4 } = {}) {
  const kernel = {
    place: "test",
    axes: 1,
    uniforms: ["i32"],
    arrays: [{ element: "i32", written: true }],
    accesses: [{ array: 0, free: 0, wrapping: [], read: false, written: true }],
    shaders,
    wasm: { code, workspaceBytes: 0, tiling: "whole", scattered: [] },
  };
  const box = { start: 0, dimensions: [{ count: elements, stride: 1 }] };
  return {
    version: 1,
    kernel: await stored(Buffer.from(JSON.stringify(kernel))),
    from: [0],
    to: [1],
    uniforms: "",
    workPerPoint: 1,
    tapes: [{ steps: [[0, 0]], reaches: [[0, 3]] }],
    arrays: [{ element: "i32", elements, pieces: [{ box, written: true }] }],
  };
}

/** The first element of the result, or else the worker's outcome, or its complaint. */
async function submit(task: unknown) {
  const jobId = randomUUID();
  await cluster.queue.set(`homp:wanted:${jobId}`, 1);
  const job = await cluster.tiles.add("tile", task, { jobId, removeOnComplete: false, removeOnFail: false });
  await until(async () => ["completed", "failed"].includes(await job.getState()));
  const { returnvalue, failedReason } = await cluster.tiles.getJob(jobId);
  if (returnvalue?.kind !== "done") return returnvalue ?? failedReason;
  return new Int32Array((await store.get({ kind: "result", name: returnvalue.result, byteLength: 16 })).buffer)[0];
}

test("a malformed task is refused", async () => {
  const task = await taskOf();
  expect(await submit("console.log(1)")).toMatch(/its task is malformed/);
  expect(await submit({ ...task, version: 2 })).toMatch(/malformed at version/);
  expect(await submit({ ...task, to: [0] })).toMatch(/malformed/);
  expect(await submit({ ...task, kernel: { ...task.kernel, byteLength: 2 ** 40 } })).toMatch(/malformed at kernel/);
  expect(await submit({ ...task, from: [0, 0], to: [1, 1] })).toMatch(/doesn't match its kernel/);
});

test("JavaScript has no place in a kernel", async () => {
  const shaders = [{ schedule: "", code: "", bindings: [], workgroups: "(shape) => 1" }];
  expect(await submit(await taskOf({ shaders }))).toMatch(/its kernel is malformed/);
});

test("WebAssembly may import nothing but its memory, and may have no table", async () => {
  const code = wasmOf("(i32.trunc_f64_s (call $random))", '(import "Math" "random" (func $random (result f64)))');
  expect(await submit(await taskOf({ code }))).toMatch(/imports functions of the host/);
  const table = wasmOf("(i32.const 7)", "(table 1000000 funcref)");
  expect(await submit(await taskOf({ code: table }))).toMatch(/has more than functions/);
});

test("a shader's indices are kept within its arrays", async () => {
  // `zero` is a uniform, so that the compiler can't see the index. It is clamped to the last of the four cells.
  const code = `@group(0) @binding(0) var<uniform> zero: u32;
    @group(0) @binding(1) var<storage, read_write> cells: array<i32>;
    @compute @workgroup_size(1) fn main() { var own = array(1, 2, 3, 42); cells[0] = own[zero + 4u]; }`;
  const shaders = [{ schedule: "", code, bindings: [[0]], workgroups: 1 }];
  expect(await submit(await taskOf({ shaders }))).toBe(42);
});

test("memory is bounded, for a tile's data and for its code", async () => {
  expect(await submit(await taskOf({ elements: 2 ** 28 }))).toEqual({ kind: "too-large", tileBytes: 1 << 20 });
  const refused = -1;
  expect(await submit(await taskOf({ code: wasmOf("(memory.grow (i32.const 2000))") }))).toBe(refused);
});

test("an operand that isn't what its hash says is thrown away", async () => {
  const task = await taskOf({ code: wasmOf("(i32.const 8)") });
  const key = `homp:operand:${task.kernel.hash}:0`;
  await cluster.store.setRange(key, 0, " ");
  expect(await submit(task)).toEqual({ kind: "lost" });
  expect(await cluster.store.exists(key)).toBe(0);
});

test("a large operand goes in chunks, is never read in part, and only a lost chunk is sent again", async () => {
  const bytes = randomBytes(9 << 20);
  const blob = { kind: "operand", name: (await stored(bytes)).hash, byteLength: bytes.length } as const;
  expect(await cluster.store.del(`homp:operand:${blob.name}:1`)).toBe(1);
  expect(await store.get(blob)).toBeUndefined();
  const sent = [];
  await store.put(blob, bytes, (byteLength) => sent.push(byteLength));
  expect(sent).toEqual([(4 << 20) - 64]);
  expect(hashOf(await store.get(blob))).toBe(blob.name);
});

test("after a kernel has trapped, the next tile is served", async () => {
  expect(await submit(await taskOf({ code: wasmOf("(unreachable)") }))).toMatch(/a worker refused a tile: unreachable/);
  expect(await submit(await taskOf())).toBe(7);
});

test("a kernel that never ends is killed", async () => {
  await worker.stop();
  const strict = await cluster.addWorker(["--tile-time", "1"]);
  const endless = await taskOf({ code: wasmOf("(loop $again (br $again)) (i32.const 0)") });
  expect(await submit(endless)).toMatch(/longer than the worker's --tile-time of 1 s/);
  await until(() => childrenOf(strict.pid).length === 0);
});
