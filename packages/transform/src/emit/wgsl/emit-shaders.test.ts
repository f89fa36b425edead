import { openWebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import { afterAll, describe, expect, test } from "vitest";
import { ARRAY_CLASSES, interpretStage } from "../../../../../test/support/interpret.ts";
import { parseStage } from "../../../../../test/support/parse-stage.ts";
import { evaluate, runShader } from "../../../../../test/support/run-shader.ts";
import { emitShaders } from "./emit-shaders.ts";

const device = openWebGpuDevice();
afterAll(() => device.close());

/** Small whole numbers, whose sums are exact in any order, so that results can be compared bit for bit. */
function fill(stage, lengths) {
  let state = 7;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 24) % 19;
  };
  return stage.arrays.map(({ element }, at) => {
    const given = lengths[at] ?? lengths.at(-1);
    return ARRAY_CLASSES[element].from(Array.isArray(given) ? given : Array.from({ length: given }, () => next() - 9));
  });
}

/** Runs every schedule against the interpreter, and returns their names. */
function compare(source, ...runs) {
  expect(emitShaders(parseStage(source), "f32").at(-1).applies).toBeUndefined();
  return compareSome(/./, source, ...runs);
}

function compareSome(wanted, source, ...runs) {
  const stage = parseStage(source);
  const shaders = emitShaders(stage, "f32").filter(
    ({ schedule, preparation }) => !preparation && wanted.test(schedule),
  );
  for (const { extents, uniforms = [], lengths } of runs) {
    const arrays = fill(stage, lengths);
    const expected = arrays.map((array) => array.slice());
    interpretStage(stage, expected, uniforms, extents);
    for (const shader of shaders) {
      const actual = runShader(device, stage, shader, { arrays, uniforms, extents });
      expect(device.lastSchedule).toBe(shader.schedule);
      const wrong = actual.map((array, at) =>
        array.findIndex((value, i) => !Object.is(value + 0, expected[at][i] + 0)),
      );
      expect(wrong, `first wrong elements under ${shader.schedule}`).toEqual(arrays.map(() => -1));
    }
  }
  return shaders.map((shader) => shader.schedule);
}

function chosen(source, extents, uniforms) {
  const shape = { from: extents.map(() => 0), to: extents, uniforms, origins: [] };
  const shaders = emitShaders(parseStage(source), "f32");
  const usual = shaders.filter(({ preparation, onlyIfTuned }) => !preparation && !onlyIfTuned);
  return usual.find(({ applies }) => !applies || evaluate(applies)(shape)).schedule;
}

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

describe("grids", () => {
  const stencil = `(z: axis, y: axis, x: axis, h: i32, w: i32, a: f32[], b: f32[]) => {
    const at = (z * h + y) * w + x;
    b[at] = (x > 0 ? a[at - 1] : 0.0) + a[(z * h + min(y + 1, h - 1)) * w + x] + f32(z);
  }`;

  const transpose = "(i: axis, j: axis, m: i32, n: i32, a: f32[], b: f32[]) => { b[j * m + i] = a[i * n + j]; }";

  test("cover boxes that fit no tile", () => {
    const run = { extents: [3, 37, 45], uniforms: [37, 45], lengths: [3 * 37 * 45] };
    const wide = { extents: [2, 19, 301], uniforms: [19, 301], lengths: [2 * 19 * 301] };
    expect(compare(stencil, run, wide)).toEqual(["grid of tiles", "grid, 4 points a thread", "grid"]);
  });

  test("keep a stencil's elements from one of a thread's rows to the next", () => {
    const source = `(y: axis, x: axis, w: i32, a: f32[], b: f32[]) => {
      const at = (y + 1) * w + x + 1;
      b[at] = a[at - w] + 3.0 * a[at] + 5.0 * a[at + w] + 7.0 * a[at + 1] + a[at + 1 + w] - a[at - 1] + a[at];
    }`;
    compareSome(/grid of tiles/, source, { extents: [19, 299], uniforms: [301], lengths: [21 * 301] });
    const { code } = emitShaders(parseStage(source), "f32").find(({ schedule }) => schedule === "grid of tiles");
    expect(code.match(/v_near\w* = v_near/g)).toHaveLength(3 * 3);
  });

  test("turn what they read across the rows in workgroup memory", () => {
    const run = { extents: [67, 131], uniforms: [67, 131], lengths: [67 * 131] };
    expect(compare(transpose, run)).toContain("transposing tiles");
    const mixed = `(i: axis, j: axis, m: i32, n: i32, a: u8[], b: i32[], c: i32[]) => {
      const across = j * m + i;
      c[i * n + j] += a[across] * b[across] + (j > 0 ? b[across - m] : 0) + b[i * n + j];
    }`;
    expect(compare(mixed, run)).toContain("transposing tiles");
  });

  test("count into bins of a workgroup's own, and past them", () => {
    const schedules = compare(
      `(i: axis, x: i32[], counts: u32[], sums: f32[], seen: i32[]) => {
        add(counts[abs(x[i]) * 500], u32(1));
        if (x[i] != 3) add(sums[x[i] + 9], f32(x[i]));
        seen[i] = i;
      }`,
      { extents: [20_001], lengths: [20_001, 4501, 19, 20_001] },
    );
    expect(schedules).toContain("private bins");
  });

  test("are tiled only where the tiles fill", () => {
    expect(chosen(stencil, [1, 2000, 2000], [2000, 2000])).toBe("grid of tiles");
    expect(chosen(stencil, [1, 20_000, 200], [20_000, 200])).toBe("grid, 4 points a thread");
    expect(chosen(stencil, [1, 20, 20], [20, 20])).toBe("grid");
    expect(chosen(stencil, [2000, 2000, 2000], [2000, 2000])).toBe("grid of tiles");
    expect(chosen(transpose, [2000, 2000], [2000, 2000])).toBe("transposing tiles");
    expect(chosen(transpose, [1e6, 3], [1e6, 3])).toBe("grid, 4 points a thread");
  });
});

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

describe("reads that all points share", () => {
  const SHARING = /sharing reads/;
  const nearest = `(i: axis, k: i32, dims: i32, points: f32[], centres: f32[], labels: i32[]) => {
    let best = -Infinity; let position = -1;
    argmax: for (let c = 0; c < k; c++) {
      let distance = 0.0;
      parallel: for (let d = 0; d < dims; d++) {
        const difference = points[i * dims + d] - centres[c * dims + d];
        distance -= difference * difference;
      }
      if (distance > best) { best = distance; position = c; }
    }
    labels[i] = position;
  }`;

  test("are staged a stretch at a time, in order, with stores before, in and after the loop", () => {
    const source = `(i: axis, n: i32, bodies: i16[], order: u8[], out: i32[]) => {
      const seen = new i32(2);
      out[i] += 1;
      let state = out[i];
      const own = bodies[i];
      for (let j = 1; j <= n; j += 3) {
        next: {
          if (j == i) break next;
          state = state * 31 + (bodies[j] - own) * bodies[j - 1] + (j > 5 ? bodies[order[j - 6]] : 0);
          seen[j & 1] += 1;
          out[i] ^= state;
        }
      }
      out[i] += seen[0] - 2 * seen[1];
    }`;
    const runs = [0, 1, 1700].map((n) => ({ extents: [151], uniforms: [n], lengths: [1701, 1701, 151] }));
    expect(compareSome(SHARING, source, ...runs)).toHaveLength(1);
  });

  test("may be rows that an inner loop walks, if one fits", () => {
    const sized = (k, dims) => ({ extents: [23], uniforms: [k, dims], lengths: [23 * dims + 1, k * dims + 1, 23] });
    expect(compareSome(SHARING, nearest, sized(301, 7), sized(3, 2048), sized(5, 0))).toHaveLength(1);
    const { applies } = emitShaders(parseStage(nearest), "f32").find(({ schedule }) => SHARING.test(schedule));
    expect([2048, 2049].map((dims) => evaluate(applies)({ uniforms: [3, dims] }))).toEqual([true, false]);
  });

  test.each([
    ["the stage writes the array", "for (let j = 0; j < n; j++) sum += a[j]; a[n + i] = sum;"],
    ["the loop's length differs between points", "for (let j = 0; j < i; j++) sum += a[j];"],
    ["a point may leave the loop", "all: for (let j = 0; j < n; j++) { if (a[j] == i) break all; sum += 1; }"],
    ["the index depends on the point", "for (let j = 0; j < n; j++) sum += a[i + j];"],
  ])("are not staged where %s", (_, code) => {
    const source = `(i: axis, n: i32, a: i32[], out: i32[]) => { let sum = 0; ${code} out[i] = sum; }`;
    expect(compareSome(SHARING, source)).toEqual([]);
  });
});

describe("halos", () => {
  const HALO = /halo/;

  test("hold a stencil's neighbours, up to the array's ends, and leave other planes where they are", () => {
    const source = `(z: axis, y: axis, x: axis, h: i32, w: i32, a: f32[], b: f32[]) => {
      const at = (z * h + y) * w + x;
      const above = y > 1 ? a[at - 2 * w] : 0.0;
      const corner = y < h - 1 && x < w - 1 ? a[(z * h + y + 1) * w + x + 1] : 0.0;
      b[at] = above + 3.0 * a[at] + 5.0 * corner + (x > 0 ? a[at - 1] : 0.0) + (z > 0 ? 7.0 * a[at - h * w] : 0.0);
    }`;
    const run = { extents: [2, 37, 45], uniforms: [37, 45], lengths: [2 * 37 * 45] };
    expect(compareSome(HALO, source, run)).toHaveLength(1);
    const { code } = emitShaders(parseStage(source), "f32").find(({ schedule }) => HALO.test(schedule));
    expect(code).toContain(`array<f32, ${(32 + 3) * (32 + 2)}>`);
    expect(code.match(/ a_a\[/g)).toHaveLength(2);
  });

  test("hold a window that loops walk, in an image of constant width with channels", () => {
    const source = `(y: axis, x: axis, image: u8[], out: i32[]) => {
      let sum = 0;
      for (let dy = -2; dy <= 2; dy++) {
        for (let dx = 1; dx > -2; dx += -1) sum = sum * 3 + image[3 * ((y + 2 + dy) * 43 + x + 1 - dx) + 1];
      }
      out[y * 41 + x] = sum;
    }`;
    expect(compareSome(HALO, source, { extents: [19, 41], lengths: [3 * 23 * 43, 19 * 41] })).toHaveLength(1);
  });

  test.each([
    ["lie in one row", "a[at] + a[at + 1] + a[at + 2]"],
    ["lie far apart", "a[at] + a[at + 20 * w + 1] + a[at + 40 * w]"],
    ["are of the array that is written", "b[at] + b[at + w + 1]"],
  ])("are not made for loads that %s", (_, value) => {
    const source = `(y: axis, x: axis, w: i32, a: f32[], b: f32[]) => { const at = y * w + x; b[at] = ${value}; }`;
    expect(compareSome(HALO, source)).toEqual([]);
  });
});

describe("tiles", () => {
  const product = (body) => `(i: axis, j: axis, m: i32, n: i32, k: i32, a: f32[], b: f32[], c: f32[]) => { ${body} }`;
  const sized = (m, n, k) => ({ extents: [m, n], uniforms: [m, n, k], lengths: [m * k + 1, k * n + 1, m * n] });
  const gemm = product(`let sum = 0.0;
    parallel: for (let p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = 2.0 * sum + 3.0 * c[i * n + j];`);

  test("multiply at sizes that fit no tile", () => {
    const schedules = compare(gemm, sized(131, 135, 19), sized(1, 3, 2100), sized(5, 2, 0));
    expect(schedules.slice(0, 2)).toEqual(["tiles of 128 x 128", "tiles of 64 x 64"]);
  });

  test("are chosen by size", () => {
    const at = (m, n, k) => chosen(gemm, [m, n], [m, n, k]);
    expect(at(4096, 4096, 4096)).toBe("tiles of 128 x 128");
    expect(at(1024, 1024, 1024)).toBe("tiles of 64 x 64");
    expect(at(512, 512, 512)).toBe("tiles of 32 x 32");
    expect(at(8, 8, 1e6)).toMatch(/^teams/);
  });

  test("take transposed operands, another fold, a batch and a guard", () => {
    const schedules = compare(
      `(h: axis, j: axis, i: axis, n: i32, k: i32, a: i16[], b: i32[], c: i32[]) => {
        const base = h * n * k;
        if (j <= i) {
          let best = c[(h * n + i) * n + j];
          parallel: for (let p = k - 1; p >= 1; p += -2) best = min(best, a[base + p * n + i] + b[j * k + p]);
          c[(h * n + i) * n + j] = best;
        }
      }`,
      { extents: [2, 70, 70], uniforms: [70, 41], lengths: [2 * 70 * 41, 70 * 41, 2 * 70 * 70] },
    );
    expect(schedules).toContain("tiles of 64 x 64");
  });

  test("take several operands and folds, and conditions in the loop", () => {
    const source = product(`let distance = 0.0; let count = 0;
      parallel: for (let p = 0; p < k; p++) {
        const difference = a[i * k + p] - b[p * n + j];
        if (p != j) distance += difference * difference;
        count += i32(difference > 0.0);
      }
      c[i * n + j] = distance + f32(count);`);
    expect(compare(source, sized(33, 67, 21))).toContain("tiles of 64 x 64");
  });

  test("take a padded convolution's nest as one loop", () => {
    const schedules = compare(
      `(f: axis, y: axis, x: axis, channels: i32, reach: i32, w: i32, image: f32[], weights: f32[], out: f32[]) => {
        let sum = 0.0;
        parallel: for (let c = 0; c < channels; c++) {
          const first = (f * channels + c) * 15;
          for (let dy = -1; dy <= 1; dy++) {
            row: {
              if (y + dy < 0 || y + dy >= 4) break row;
              for (let dx = -reach; dx < reach + 1; dx++) {
                const at = x + dx;
                if (at >= 0 && at < w) sum += weights[first + (dy + 1) * 5 + dx + 2] * image[(c * 4 + y + dy) * w + at];
              }
            }
          }
        }
        out[(f * 4 + y) * w + x] = sum;
      }`,
      ...[2, -1].map((reach) => ({ extents: [5, 4, 37], uniforms: [3, reach, 37], lengths: [444, 225, 740] })),
    );
    expect(schedules).toContain("tiles of 64 x 64");
  });

  test.each([
    ["a load depends on both axes", "", "a[i * k + p] * b[p * n + j] * c[i + j]"],
    ["the point changes an operand first", "a[i * k] = 1.0;", "a[i * k + p] * b[p * n + j]"],
    ["an operand uses a changing variable", "let at = i; at += 1;", "a[at * k + p] * b[p * n + j]"],
  ])("are not used where %s", (_, before, term) => {
    const source = product(
      `${before} let sum = 0.0; parallel: for (let p = 0; p < k; p++) sum += ${term}; c[0] = sum;`,
    );
    expect(chosen(source, [4096, 4096], [4096, 4096, 4096])).not.toMatch(/^tiles/);
  });
});

test("minima and maxima keep NaN of either sign, infinities and signed zeros, in teams and in tiles", () => {
  const stage = parseStage(`(i: axis, j: axis, n: i32, a: f32[], b: f32[], out: f32[]) => {
    let least = Infinity; let most = -Infinity;
    parallel: for (let p = 0; p < n; p++) { least = min(least, a[i * n + p]); most = max(b[j * n + p], most); }
    out[2 * (i * 64 + j)] = least; out[2 * (i * 64 + j) + 1] = most;
  }`);
  const bits = [0, 0x80000000, 0x3f800000, 0xbf800000, 0x7f800000, 0xff800000, 0x7fc00001, 0xffc00001];
  const pairs = new Float32Array(Uint32Array.from(bits.flatMap((x) => bits.flatMap((y) => [x, y]))).buffer);
  const run = { arrays: [pairs, pairs, new Float32Array(2 * 64 * 64)], uniforms: [2], extents: [64, 64] };
  const expected = run.arrays.map((array) => array.slice());
  interpretStage(stage, expected, run.uniforms, run.extents);
  const shaders = emitShaders(stage, "f32").filter(({ schedule }) => /^(tiles of 32 x 32|teams of 8)$/.test(schedule));
  expect(shaders.map(({ code }) => code.includes("f32_min_rank"))).toEqual([true, true]);
  for (const shader of shaders) expect([...runShader(device, stage, shader, run)[2]]).toEqual([...expected[2]]);
});
