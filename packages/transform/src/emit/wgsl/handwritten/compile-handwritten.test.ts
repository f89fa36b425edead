import fs from "node:fs";
import { openWebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import { afterAll, expect, test } from "vitest";
import { interpretKernel } from "../../../../../../test/support/interpret.ts";
import { lowerKernels } from "../../../../../../test/support/lower.ts";
import { runShader } from "../../../../../../test/support/run-shader.ts";
import { printDriver } from "../../js/driver.ts";
import { compileHandwritten } from "./compile-handwritten.ts";

const device = openWebGpuDevice();
afterAll(() => device.close());

const manual = fs.readFileSync(new URL("../../../../../../docs/handwritten-kernels.md", import.meta.url), "utf8");
const [, typeScript, rowSumsSource] = /```ts\n.*\n([^`]*)```\s*```wgsl.*\n([^`]*)```/.exec(manual);
const { rowSums, count, total } = lowerKernels(`${typeScript}
  function count(scale: number, x: Float32Array, bins: Uint32Array, marks: Uint8ClampedArray) {
    for (let i = 0; i < x.length; i++) { bins[Math.floor(x[i] * scale)]++; marks[i] = 100 * i; }
  }
  function total(x: Float32Array) { return x[0] + x[1]; }`);

function compile(kernel, source) {
  const diagnostics = [];
  const names = kernel.inputs.map((input) => (input.variable ?? input.array).name);
  const codelet = { handwritten: { path: "kernel.wgsl", source }, span: kernel.span };
  return { ...compileHandwritten(kernel, names, codelet, (diagnostic) => diagnostics.push(diagnostic)), diagnostics };
}

/** Runs the printed driver, with launches on the device. Returns what the driver returns. */
function call({ plan, stage, shader }, ...inputs) {
  const { run } = new Function(`return { ${printDriver(plan, () => "0").join("\n")} }`)();
  const runtime = {
    distance: (from, to) => (from.buffer === to.buffer ? to.byteOffset - from.byteOffset : Infinity),
    launch(_, arrays, uniforms, extents) {
      for (const [at, result] of runShader(device, stage, shader, { arrays, uniforms, extents }).entries()) {
        arrays[at].set(result);
      }
    },
  };
  return run(runtime, ...inputs);
}

test("the manual's kernel computes what its codelet does", () => {
  const a = Float32Array.from({ length: 9 * 70 }, (_, i) => i % 11);
  const [actual, expected] = [new Float32Array(9), new Float32Array(9)];
  expect(call(compile(rowSums, rowSumsSource), 70, a, actual)).toEqual([]);
  interpretKernel(rowSums, [70, a, expected]);
  expect(actual).toEqual(expected);
});

test("accessors add atomically, clamp, and ignore indices outside the array", () => {
  const source = `// threads: 32
    // workgroups: ceil(x_length / 32)
    fn kernel(scale: f32, thread: u32, workgroup: i32, x_length: i32) {
      let i = workgroup * 32 + i32(thread);
      store_marks(i, 100 * i + i32(load_x(-1 - i)));
      if (i < x_length) { add_bins(i32(floor(load_x(i) * scale)), 1u); }
    }`;
  const [bins, marks] = [new Uint32Array(3), new Uint8ClampedArray(5)];
  call(compile(count, source), 0.5, Float32Array.of(1, 5, 4, 900, -3), bins, marks);
  expect([...bins, ...marks]).toEqual([1, 0, 2, 0, 100, 200, 255, 255]);
});

test("the original runs for a fraction or an overlap", () => {
  const compiled = compile(rowSums, rowSumsSource);
  const memory = new Float32Array(12);
  expect(call(compiled, 2.5, memory, new Float32Array(2))).toBe("`columns` doesn't fit an i32");
  expect(call(compiled, 2, memory.subarray(3), memory.subarray(0, 4))).toBe("`a` and `sums` overlap");
  expect(call(compiled, 2, memory.subarray(4), memory.subarray(0, 4))).toEqual([]);
});

test.each([
  ["fn kernel", "fn main", "no function `kernel`"],
  ["// threads: 64", "// threads: 1024", "a workgroup's size"],
  ["// workgroups: sums_length", "", "how many workgroups"],
  ["sums_length", "sums.length", "not a number of workgroups"],
  ["sums_length", "sums_length +", "not a number of workgroups"],
  ["columns: i32", "rows: i32", "`rows` is not an input"],
  ["columns: i32", "columns: bool", "another type"],
  ["columns: i32", "columns: vec2f", "not a scalar parameter"],
  ["store_sums", "store_a", "only reads"],
])("reports %j changed to %j", (from, to, cause) => {
  const { plan, diagnostics } = compile(rowSums, rowSumsSource.replace(from, to));
  expect(plan).toBeUndefined();
  expect(diagnostics).toMatchObject([{ code: "bad-wgsl-kernel", cause: expect.stringContaining(cause) }]);
});

test("reports a codelet that returns a value", () => {
  expect(compile(total, rowSumsSource).diagnostics[0].fix).toBe("store the result in an array parameter");
});
