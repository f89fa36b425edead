import { describe, expect, test } from "vitest";
import { chosen, comparingSchedules } from "../../../../../../test/support/compare-schedules.ts";
import { interpretStage } from "../../../../../../test/support/interpret.ts";
import { parseStage } from "../../../../../../test/support/parse-stage.ts";
import { runShader } from "../../../../../../test/support/run-shader.ts";
import { emitShaders } from "../emit-shaders.ts";

const { device, compare, compareSome } = comparingSchedules();

describe("teams", () => {
  const matvec = (index) => `(i: axis, m: i32, n: i32, a: f32[], x: f32[], y: f32[]) => {
    let sum = y[i];
    parallel: for (let j = 0; j < n; j++) sum += a[${index}] * x[j];
    y[i] = sum;
  }`;
  const sizes = [37, 301];
  const matvecRun = { extents: [37], uniforms: sizes, lengths: [37 * 301, 301, 37] };

  test("multiply a matrix and a vector either way", () => {
    const empty = { ...matvecRun, uniforms: [37, 0] };
    expect(compare(matvec("i * n + j"), matvecRun, empty)).toEqual(
      expect.arrayContaining(["teams of 8", "teams of 8, by subgroups", "teams of 256, by subgroups"]),
    );
    expect(compare(matvec("j * m + i"), matvecRun)).toEqual(
      expect.arrayContaining(["teams of 32, interleaved", "teams of 32, interleaved, by subgroups"]),
    );
  });

  test("are chosen by sizes and strides", () => {
    expect(chosen(matvec("i * n + j"), [4096], [4096, 4096])).toMatch(/^teams of (64|128|256)$/);
    const chunks = `(chunk: axis, size: i32, a: f32[], sums: f32[]) => {
      let sum = 0.0;
      parallel: for (let i = chunk * size; i < chunk * size + size; i++) sum += a[i];
      sums[chunk] = sum;
    }`;
    expect(chosen(chunks, [4096], [8192])).toBe("teams of 256");
    expect(chosen(matvec("i * n + j"), [1e6], [1e6, 3])).toBe("grid");
    expect(chosen(matvec("j * m + i"), [8192], [8192, 4096])).toBe("teams of 16, interleaved");
    expect(chosen(matvec("j * m + i"), [4096], [4096, 4096])).toBe("teams of 32, interleaved");
    expect(chosen(matvec("j * m + i"), [1e6], [1e6, 100])).toBe("grid");
  });

  test("run several loops in a row, each seeing what the last one stored", () => {
    compare(
      `(i: axis, n: i32, a: f32[], out: f32[]) => {
        let top = -Infinity;
        parallel: for (let j = 0; j < n; j++) top = max(top, a[i * n + j]);
        a[i * n] = top + a[i * n + n - 1];
        let total = 1.0;
        let all = true;
        parallel: for (let j = n - 1; j >= 0; j += -3) {
          a[i * n + j] = a[i * n + j] - top;
          total -= a[i * n + j];
          all = all && a[i * n + j] > -18.0;
        }
        parallel: for (let j = 1; j <= n - 1; j++) a[i * n + j] = a[i * n + j] * total + a[i * n];
        out[i] = all ? a[i * n + 5] : total;
      }`,
      { extents: [19], uniforms: [277], lengths: [19 * 277, 19] },
    );
  });

  const HOLDING = /holding/;
  const rowsOf = (n) => ({ extents: [3], uniforms: [n], lengths: [3 * n] });
  const passes = (between, second, head = "let j = 0; j < n; j++") => `(i: axis, n: i32, a: f32[], out: f32[]) => {
    let top = -Infinity;
    parallel: for (let j = 0; j < n; j++) top = max(top, a[i * n + j]);
    let total = 0.0;
    parallel: for (let j = 0; j < n; j++) { const gap = a[i * n + j] - top; total += abs(gap); }
    ${between}
    parallel: for (${head}) out[i * n + j] = ${second} + total;
  }`;

  test("hold what several loops load or compute, in rows of any length", () => {
    const source = passes("", "abs(a[i * n + j] - top) * a[i * n + j]");
    const schedules = compareSome(HOLDING, source, ...[5, 700, 1024, 3001, 4500].map(rowsOf));
    expect(schedules).toEqual(["teams of 256, holding values", "teams of 64, holding values"]);
    expect(chosen(source, [4096], [4096])).toBe(schedules[0]);
    expect(emitShaders(parseStage(source), "f32")[0].code.match(/var held/g)).toHaveLength(2);
  });

  test.each([
    ["a variable has changed", passes("top = top + 1.0;", "abs(a[i * n + j] - top)")],
    ["the loop has other bounds", passes("", "abs(a[i * n + j] - top)", "let j = 1; j < n; j++")],
  ])("compute a value again if %s", (_, source) => {
    expect(compareSome(/64, holding/, source, rowsOf(700))).toHaveLength(1);
  });

  test.each([
    ["is stored to", passes("a[i * n] = top;", "a[i * n + j]")],
    [
      "is read only under a condition",
      `(i: axis, n: i32, a: f32[], out: f32[]) => {
        let total = 0.0;
        parallel: for (let j = 0; j < n; j++) total += j > 0 ? a[i * n + j - 1] : 0.0;
        parallel: for (let j = 0; j < n; j++) if (j > 0) out[i * n + j] = a[i * n + j - 1] + total;
      }`,
    ],
  ])("hold nothing of an array that %s", (_, source) => {
    expect(compareSome(HOLDING, source)).toEqual([]);
  });

  test("keep the NaN of infinities that cancel, in a loop's own variables too", () => {
    const source = `(i: axis, n: i32, a: f32[], out: f32[], sums: f32[]) => {
      let top = 3.0;
      parallel: for (let j = 0; j < n; j++) top = min(top, a[i * n + j]);
      parallel: for (let j = 0; j < n; j++) { const x = a[i * n + j]; const y = x + top; out[i * n + j] = y - x; }
      let sum = 0.0;
      parallel: for (let j = 0; j < n; j++) { const x = a[i * n + j]; const y = x + top; sum += y - x; }
      sums[i] = sum;
    }`;
    const run = { extents: [2], uniforms: [256], lengths: [Array(512).fill(Infinity), 512, 2] };
    expect(compareSome(/^(teams of 64(, holding values)?|grid)$/, source, run)).toHaveLength(3);
  });

  test("pick the first of equal keys", () => {
    compare(
      `(n: i32, a: f32[], out: i32[]) => {
        let best = -Infinity; let position = -1; let where = 5;
        argmax: for (let j = 0; j < n; j++) if (a[j] > best) { best = a[j]; position = j; where = 2 * j; }
        out[0] = where;
      }`,
      ...[0, 3, 2999].map((n) => ({ extents: [], uniforms: [n], lengths: [2999, 1] })),
    );
  });

  test("stay in step through branches and loops that depend on data", () => {
    const schedules = compare(
      `(i: axis, n: i32, a: i32[], out: i32[]) => {
        point: {
          if (a[i * n] < -5) break point;
          let grand = 0;
          rounds: for (let round = 0; round < 4 + (a[i * n] & 1); round++) {
            let sum = 0;
            parallel: for (let j = round; j < n; j++) sum += a[i * n + j];
            for (let k = 0; k < 3; k++) if (sum % 7 == k) break rounds;
            grand += sum;
            out[i] += grand;
          }
        }
      }`,
      { extents: [23], uniforms: [131], lengths: [23 * 131, 23] },
    );
    expect(schedules).toContain("teams of 64");
  });

  test("past the last point neither load nor loop, since their sums are not real", () => {
    const source = `(i: axis, n: i32, a: i32[], out: i32[]) => {
      let sum = 0;
      parallel: for (let j = 0; j < n; j++) sum += abs(a[i * n + j]) + 1;
      let scale = 1;
      grow: while (true) { if (sum * scale >= 9999) break grow; scale *= 2; }
      const picked = a[(sum - 1) % n];
      parallel: for (let k = 0; k < n; k++) out[i * n + k] = a[i * n + k] * scale + picked;
    }`;
    expect(compare(source, { extents: [21], uniforms: [70], lengths: [21 * 70] })).toContain("teams of 8");
    // A software adapter cuts endless loops short, and seldom notices a stray load.
    const { code } = emitShaders(parseStage(source), "f32").find(({ schedule }) => schedule === "teams of 8");
    expect(code).toMatch(/if \(is_real\) \{\s*while \(true\)/);
    expect(code).toMatch(/if \(is_real\) \{\s*\w+ = \w+\[[^\n]*sum - 1/);
  });

  test("take rows whose lengths are in the data", () => {
    const starts = [0, 0, 1, 9, 40, 41, 400];
    compare(
      `(row: axis, starts: i32[], values: f32[], y: f32[]) => {
        let sum = 0.0;
        parallel: for (let k = starts[row]; k < starts[row + 1]; k++) sum += values[k];
        y[row] = sum;
      }`,
      { extents: [6], lengths: [starts, 400, 6] },
    );
  });
});

describe("subgroups", () => {
  const stage = parseStage(`(i: axis, n: i32, a: f32[], out: f32[], where: i32[]) => {
    let sum = 0.0; let low = Infinity; let high = -Infinity; let wrapped = 0;
    parallel: for (let j = 0; j < n; j++) {
      const x = a[i * n + j];
      sum += x; low = min(low, x); high = max(high, x); wrapped += j * 123456789;
    }
    let best = -Infinity; let position = -1;
    argmax: for (let j = 0; j < n; j++) if (a[i * n + j] > best) { best = a[i * n + j]; position = j; }
    out[3 * i] = sum; out[3 * i + 1] = low; out[3 * i + 2] = high; where[2 * i] = position; where[2 * i + 1] = wrapped;
  }`);
  const n = 301;
  const rows = [
    (j) => Math.sin(j) * 1.01 ** j,
    (j) => (j === 299 ? NaN : j % 7),
    (j) => (j === 77 ? -0 : 0),
    (j) => (j === 130 ? 0 : -0),
    (j) => (j === 5 ? Infinity : j === 260 ? -Infinity : 1),
    () => NaN,
  ];
  const a = Float32Array.from({ length: rows.length * n }, (_, at) => rows[Math.floor(at / n)](at % n));
  const arrays = [a, new Float32Array(3 * rows.length), new Int32Array(2 * rows.length)];
  const shader = emitShaders(stage, "f32").find(({ schedule }) => schedule === "teams of 64, by subgroups");
  const resultsOf = (code) =>
    runShader(device, stage, { ...shader, code }, { arrays, uniforms: [n], extents: [rows.length] })
      .slice(1)
      .map((array) => [...array]);

  test("keep NaN, signed zeros, ties and integers", () => {
    const expected = arrays.map((array) => array.slice());
    interpretStage(stage, expected, [n], [rows.length]);
    const [[sum, ...exact], where] = resultsOf(shader.code);
    expect([exact, where]).toEqual([[...expected[1]].slice(1), [...expected[2]]]);
    const terms = [...a.subarray(0, n)];
    const total = (values) => values.reduce((all, value) => all + value);
    expect(Math.abs(sum - total(terms))).toBeLessThan(1e-7 * total(terms.map(Math.abs)));
  });

  test("give the same bits however threads are dealt to them", () => {
    const scattered = shader.code.replace(
      / thread: u32(, @builtin.*\{)/,
      " dealt: u32$1 let thread = dealt * 5u % 64u;",
    );
    expect(scattered).not.toBe(shader.code);
    expect(resultsOf(scattered)).toEqual(resultsOf(shader.code));
  });

  test("shuffle where threads are dealt in order", () => {
    const broken = shader.code.replaceAll(", gap)", ", 0u)");
    expect(resultsOf(broken)).not.toEqual(resultsOf(shader.code));
  });
});
