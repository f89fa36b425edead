import { describe, expect, test } from "vitest";
import { comparingSchedules } from "../../../../../test/support/compare-schedules.ts";
import { parseStage } from "../../../../../test/support/parse-stage.ts";
import { runShader } from "../../../../../test/support/run-shader.ts";
import { emitShaders } from "./emit-shaders.ts";

const { device, compare } = comparingSchedules();

describe("the printer", () => {
  test("keeps constants and names that WGSL would refuse away from it", () => {
    compare(
      `(loop: axis, target: i32, $größe: bool, filter: i32[], __ref: u32[]) => {
        const min = filter[loop] << 33;
        const thread = 1 << 31;
        const launch = new i32(2);
        if (target < 0) filter[-1] = launch[5] / 0;
        filter[loop] = min ^ thread ^ (2147483647 + 1) ^ -2147483648 ^ (target >> -1) ^ clz32(min) ^ i32($größe);
        filter[loop] += (loop - 40) % 7 + 100 * ((loop - 40) % -target) + 1000 * ((loop - 40) / target);
        __ref[loop] = (__ref[loop] >> 1) ^ (__ref[loop] >>> u32(loop)) ^ u32(-1) ^ (u32(3) - 4) ^ u32(abs(-min) % 7);
      }`,
      { extents: [70], uniforms: [5, 1], lengths: [70] },
    );
  });

  test("leaves labelled loops and blocks from any depth, and evaluates only chosen arms", () => {
    compare(
      `(i: axis, a: i32[], out: i32[]) => {
        let total = 0;
        all: {
          rows: for (let r = 9; r >= 0; r += -2) {
            next: {
              let c = 0;
              columns: while (true) {
                c += 1;
                if (c > 5) break columns;
                if (a[i] + c == r) break next;
                if (c < 3 && (i > 0 ? a[i - 1] : 0) == r + c) break rows;
                if (a[i] == 0 || 12 / a[i] == -c) { break all; total = 0; }
                total += c;
              }
              total += 100;
            }
          }
          total = -total;
        }
        out[i] = total;
      }`,
      { extents: [200], lengths: [200] },
    );
  });

  test("writes short elements without disturbing their neighbours", () => {
    compare(
      `(i: axis, a: i8[], b: u8[], c: i16[], d: u16[], e: u8c[]) => {
        const local = new i8(2);
        local[i & 1] = a[i + 1] * 50;
        a[i + 1] = b[i] * 3; b[i] = c[i] - local[0]; c[i] = d[i] + local[1]; d[i] = -i; e[i] = i & 255;
      }`,
      { extents: [1001], lengths: [1003] },
    );
  });

  test("scatters every operation into every kind of element", () => {
    compare(
      `(i: axis, x: i32[], a: i32[], b: u32[], c: f32[], d: f32[], e: i8[], f: u16[], g: i32[]) => {
        const bin = abs(x[i]);
        add(a[bin], i); max(b[bin], u32(x[i] * i)); add(c[bin], f32(x[i])); min(d[bin], f32(x[i] - i));
        add(e[bin], x[i]); bitXor(f[bin], i); min(g[bin], x[i] * i);
      }`,
      { extents: [3001], lengths: [3001, 11] },
    );
  });

  test("packs more arrays than there are bindings", () => {
    const elements = ["f32", "i32", "u8", "i16", "u32", "f32", "i8", "i32", "f32"];
    const parameters = elements.map((element, at) => `in${at}: ${element}[], out${at}: ${element}[]`);
    const copies = elements.map((_, at) => `out${at}[i] = in${at}[36 - i];`);
    compare(`(i: axis, ${parameters}, low: i32[]) => { ${copies.join("")} min(low[0], in1[i]); }`, {
      extents: [37],
      lengths: [37],
    });
  });

  test("covers more workgroups than one dimension allows", () => {
    const stage = parseStage("(i: axis, a: u8[]) => { a[i] = a[i] + 1; }");
    const length = 20_000_003;
    const run = { arrays: [new Uint8Array(length)], extents: [length] };
    const [result] = runShader(device, stage, emitShaders(stage, "f32").at(-1), run);
    expect(Buffer.compare(result, new Uint8Array(length).fill(1))).toBe(0);
  });

  test.each(["parallel:", ""])("sums a million terms accurately in a loop marked '%s'", (mark) => {
    const stage = parseStage(`(n: i32, a: f32[], out: f32[]) => {
      let sum = 0.0;
      ${mark} for (let k = 0; k < n; k++) sum += a[k];
      out[0] = sum;
    }`);
    const terms = new Float32Array(1e6).fill(0.1);
    for (const shader of emitShaders(stage, "f32")) {
      const sumOf = (a) =>
        runShader(device, stage, shader, { arrays: [a, a.slice(0, 1)], uniforms: [1e6], extents: [] });
      expect(Math.abs(sumOf(terms)[1][0] / (1e6 * terms[0]) - 1)).toBeLessThan(1e-6);
      expect(sumOf(terms.with(77, Infinity))[1][0]).toBe(Infinity);
    }
  });

  test("gives no shader where the GPU can't keep the promise", () => {
    const stage = parseStage("(a: f32[]) => { a[0] = 1.0; }");
    expect(emitShaders(stage, "f64")).toEqual([]);
    expect(emitShaders(stage, "exact")).toEqual([]);
    expect(emitShaders({ ...stage, sequential: true }, "f32")).toEqual([]);
    expect(emitShaders(parseStage("(i: axis, a: f64[], b: f64[]) => { add(a[0], b[i]); }"), "df64")).toEqual([]);
  });
});

describe("a harshened shader", () => {
  const stage = parseStage(`(i: axis, n: i32, a: i32[], out: i32[]) => {
    a[i * n] = 5;
    parallel: for (let j = 0; j < n; j++) out[i * n + j] = a[i * n];
  }`);
  const shader = emitShaders(stage, "f32").find(({ schedule }) => schedule === "teams of 256");
  const run = { arrays: [new Int32Array(256), new Int32Array(256)], uniforms: [256], extents: [1] };
  const valuesOf = (code) => runShader(device, stage, { ...shader, code }, run).map((array) => new Set(array));

  // Only a software adapter's shaders are harshened.
  test.runIf(device.software)("shows a missing barrier, and a stray load whose value is not used", () => {
    expect(valuesOf(shader.code)).toEqual([new Set([5, 0]), new Set([5])]);
    expect(valuesOf(shader.code.replaceAll("storageBarrier();", ""))[1]).toEqual(new Set([0, 5]));
    const stray = shader.code.replace("let is_real", "_ = a_out[thread + 1000000u]; let is_real");
    expect(valuesOf(stray)[0]).toContain(1234567);
  });
});
