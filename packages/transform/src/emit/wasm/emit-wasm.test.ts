import { openCpuDevice } from "@homp/runtime/cpu/cpu-device";
import { describe, expect, test } from "vitest";
import { ARRAY_CLASSES, interpretStage } from "../../../../../test/support/interpret.ts";
import { parseStage } from "../../../../../test/support/parse-stage.ts";
import { seededRandom } from "../../../../../test/support/random.ts";
import { runWasm } from "../../../../../test/support/run-wasm.ts";
import { writeWat } from "./emit-wasm.ts";

const device = openCpuDevice(3);

/** Small whole numbers, so that sums are exact in any order. */
function fill(stage, length) {
  const random = seededRandom(length);
  return stage.arrays.map(({ element }) =>
    ARRAY_CLASSES[element].from({ length }, () => Math.floor(random() * 19) - 6),
  );
}

/** Checks the stage against the interpreter, and returns what was written for it. */
async function check(text, extents, uniforms = [], length = 2000) {
  const stage = parseStage(text);
  const arrays = fill(stage, length);
  const results = await runWasm(device, stage, { arrays, uniforms, extents });
  interpretStage(stage, arrays, uniforms, extents);
  for (const [at, result] of results.entries()) {
    const wrong = result.findIndex((value, index) => !Object.is(value, arrays[at][index]));
    expect(wrong, `${stage.arrays[at].name}[${wrong}] is ${result[wrong]}, not ${arrays[at][wrong]}`).toBe(-1);
  }
  return writeWat(stage, "f32");
}

async function checkVectors(...args) {
  expect((await check(...args)).text).toContain("v128");
}

describe.each(Object.keys(ARRAY_CLASSES))("%s elements", (element) => {
  const value = (load) =>
    element === "u8c" ? `min(${load} * ${load} * 7 + 1, 255)` : `${load} * ${load} * ${load} * 37 - 9`;
  test.each(["i", "i + 5", "2 * i", "4 * i + 3", "400 - i", "i * n", "i32(order[i]) + 6"])("at %s", async (index) => {
    const target = index.includes("order") ? "i" : index;
    const head = `i: axis, n: i32, from: ${element}[], to: ${element}[], some: ${element}[], order: f32[]`;
    const body = `const x = from[${index}]; to[${target}] = ${value("x")}; if (order[i] > -4.0) some[${target}] = ${value(`from[${index}]`)};`;
    // The last statement makes vectors pay, however the others go through memory.
    await checkVectors(`(${head}) => { ${body} order[1000 + i] = round(100.0 * cbrt(f32(i))); }`, [107], [17]);
  });
});

describe("reductions", () => {
  const rows = (body) => `(i: axis, n: i32, a: f32[], k: i32[], out: f32[], at: i32[]) => { ${body} }`;
  const over = (body) => `parallel: for (let j = 0; j < n; j++) { ${body} }`;

  test.each([0, 3, 16, 599])("of %i terms", async (n) => {
    const x = "a[i * n + j]";
    for (const body of [
      `let s = 5.0; ${over(`s += ${x} * a[j];`)} out[i] = s;`,
      `let s = 0.0; let c = 0; ${over(`if (${x} > 2.0) { s -= ${x}; c += 1; }`)} out[i] = s; at[i] = c;`,
      `let low = 9.0; let high = -9; ${over(`low = min(low, ${x}); high = max(high, k[i * n + j]);`)} out[i] = low; at[i] = high;`,
      `let all = true; let bits = 0; ${over(`all = all && ${x} > -6.0; bits ^= k[i * n + j];`)} at[i] = bits + i32(all);`,
      `let s = f64(0.0); parallel: for (let j = n - 1; j >= 0; j += -1) s += f64(${x}); out[i] = f32(s);`,
      `let best = -9.0; let where = -1; let tag = 0;
       argmax: for (let j = 0; j < n; j++) if (${x} > best) { best = ${x}; where = j; tag = k[j]; }
       out[i] = best; at[i] = where * 100 + tag;`,
    ]) {
      await checkVectors(rows(body), [3], [n]);
    }
  });

  test.each([
    ["in lanes", "parallel: for (let j = 0; j < n; j++) s += a[j];"],
    ["in order", "for (let j = 0; j < n; j++) s += a[j];"],
    ["in a nest", "for (let r = 0; r < n; r += 10) parallel: for (let j = r; j < r + 10; j++) s += a[j];"],
    [
      "in an open loop",
      "let j = 0; sum: while (true) { if (j == n) break sum; s = a[j] > 0.0 ? s + a[j] : s; j += 1; }",
    ],
  ])("a million f32 terms added %s lose under 1e-6", async (_, loop) => {
    const a = new Float32Array(1e6).fill(0.1);
    for (const [axis, extents] of [
      ["", []],
      ["i: axis,", [9]],
    ]) {
      const stage = parseStage(
        `(${axis} n: i32, a: f32[], out: f32[]) => { let s = 0.0; ${loop} out[${axis ? "i" : 0}] = s; }`,
      );
      const [, out] = await runWasm(device, stage, { arrays: [a, new Float32Array(9)], uniforms: [a.length], extents });
      for (const sum of out.subarray(0, extents[0] ?? 1)) expect(Math.abs(sum / (1e6 * a[0]) - 1)).toBeLessThan(1e-6);
    }
  });
});

describe("contractions", () => {
  const product = (type, term, { guard = "true", start = "0", fold = (x) => `s += ${x}` } = {}) =>
    `(i: axis, j: axis, m: i32, n: i32, d: i32, a: ${type}[], b: ${type}[], c: ${type}[]) => {
      if (${guard}) { let s = c[i * n + j]; parallel: for (let k = ${start}; k < d; k++) ${fold(term)}; c[i * n + j] = s + s; }
    }`;
  const plain = "a[i * d + k] * b[k * n + j]";

  test.each([
    ["f32", product("f32", plain)],
    ["f64", product("f64", plain)],
    ["bytes", product("i8", plain)],
    ["both transposed", product("f32", "a[k * m + i] * b[j * d + k]")],
    ["min-plus", product("f32", "a[i * d + k] + b[k * n + j]", { fold: (x) => `s = min(s, ${x})`, start: "1" })],
    ["distances", product("f32", "(a[i * d + k] - b[j * d + k]) * (a[i * d + k] - b[j * d + k])")],
    ["a triangle", product("f32", "a[i * d + k] * a[j * d + k]", { guard: "j <= i" })],
    [
      "rows that the guard alone keeps in bounds",
      product("f32", "a[i * i * 99999 % 700000000 + k] * b[k * n + j]", { guard: "i == 0" }),
    ],
  ])("%s, at sizes that fit no tile", async (_, text) => {
    for (const [m, n, d] of [
      [1, 1, 1],
      [13, 21, 0],
      [7, 19, 261],
      [261, 9, 3],
      [5, 267, 4],
    ]) {
      expect((await check(text, [m, n], [m, n, d], 6000)).tiling).toEqual({ blocks: [0, 1] });
    }
  });

  test("a batch of complex products", async () => {
    const { tiling } = await check(
      `(t: axis, i: axis, j: axis, a: f32[], b: f32[], c: f32[]) => {
        let re = 0.0; let im = 0.0;
        parallel: for (let k = 0; k < 10; k += 2) {
          const p = (t * 7 + i) * 10 + k; const q = (t * 11 + j) * 10 + k;
          re += a[p] * b[q] - a[p + 1] * b[q + 1]; im += a[p] * b[q + 1] + a[p + 1] * b[q];
        }
        c[((t * 7 + i) * 11 + j) * 2] = re; c[((t * 7 + i) * 11 + j) * 2 + 1] = im;
      }`,
      [3, 7, 11],
    );
    expect(tiling).toEqual({ blocks: [1, 2] });
  });
});

test("idle lanes neither trap nor write", async () => {
  await checkVectors(
    `(i: axis, zero: i32, k: i32[], out: i32[]) => {
      const wild = k[i] > 0 ? k[i] : 500000000;
      if (k[i] > 0) out[i] = k[wild] * 3 + 100 / k[i] + (i < 9 ? k[i * 200] : 0);
      if (k[i] > 99) out[i] = k[500000000] + 7 / zero;
    }`,
    [301],
    [0],
  );
});

test("a point's own array starts as zeros", async () => {
  await check(
    `(i: axis, k: i32[], out: i32[]) => {
      const few = new i16(19); const many = new f64(40);
      for (let j = 0; j < 5; j++) { few[k[i + j] + 6] += j; many[k[i + j] + 20] += 1; }
      out[i] = few[7] * 10 + i32(many[21]);
    }`,
    [500],
  );
});

test.each([
  ["add", "i32"],
  ["add", "f32"],
  ["add", "u8"],
  ["min", "f64"],
  ["max", "i16"],
  ["min", "u32"],
  ["bitAnd", "u16"],
  ["bitXor", "i32"],
])("threads scatter by %s into %s without losing any", async (op, element) => {
  const text = `(i: axis, k: i32[], v: ${element}[], bins: ${element}[]) => { ${op}(bins[k[i % 50] + 6], v[i % 47]); }`;
  const stage = parseStage(text);
  const arrays = fill(stage, 50);
  const results = await runWasm(device, stage, { arrays, extents: [20_000], workPerPoint: 1e4 });
  interpretStage(stage, arrays, [], [20_000]);
  expect(results).toEqual(arrays);
  expect(writeWat(stage, "f32")).toMatchObject({ tiling: "slabs", scattered: [{ array: 2, op }] });
});

test("an array that is scattered into in two ways stays on one thread", async () => {
  const text = "(i: axis, bins: i32[]) => { add(bins[i & 3], 1); max(bins[4 + (i & 3)], i); }";
  expect((await check(text, [999])).tiling).toBe("whole");
});

const listOf = (count, item, separator) => Array.from({ length: count }, (_, n) => item(n)).join(separator);

test.each([
  ["a long sum", `out[i] = ${listOf(600, (n) => `k[i + ${n}]`, " + ")};`],
  ["a long index", `out[i] = k[(k[i] + ${listOf(400, () => "i", " + ")}) & 63];`],
  ["a long chain of cases", listOf(300, (n) => `if (k[i] + i == ${n}) out[i] = ${n} + i;`, " else ")],
  ["a long chain of choices", `out[i] = ${listOf(300, (n) => `i == ${n} ? k[${n}] :`, " ")} 0;`],
  ["many early exits", `all: { ${listOf(300, (n) => `if (i == ${n}) break all; out[i] += 1;`, " ")} }`],
])("%s is within the limits of the assembler", async (_, body) => {
  await check(`(i: axis, k: i32[], out: i32[]) => { ${body} }`, [70]);
});

test("loops may nest 20 deep, and far more are refused", async () => {
  const nest = (depth) =>
    `(n: i32, out: i32[]) => { ${listOf(depth, (d) => `for (let v${d} = 0; v${d} < n; v${d}++)`, " ")} out[0] += 1; }`;
  await check(nest(20), [], [1]);
  await expect(check(nest(200), [], [1])).rejects.toMatchObject({ diagnostics: [{ code: "codelet-too-large" }] });
});

/** Nested branches, loops and breaks over integers, where lanes part ways in every manner. */
function randomStage(seed) {
  const random = seededRandom(seed);
  const pick = (options) => options[Math.floor(random() * options.length)];
  let names = 0;
  const number = (scope, depth = 2) => {
    const sub = () => number(scope, depth - 1);
    if (depth === 0) return pick([...scope.readable, ...scope.writable, "n", "2", "5"]);
    return pick([
      sub,
      () => `(${sub()} ${pick(["+", "-", "*", "^", "&", ">>", "<<", ">>>"])} ${sub()})`,
      () => `(${sub()} ${pick(["/ 4", "% 8", "% 7", "/ -3", "* 3", "+ i"])})`,
      () => `a[${pick([`${sub()} & 63`, "i + 1", "n"])}]`,
      () => `(${condition(scope, depth - 1)} ? ${sub()} : ${sub()})`,
      () => `i32(f64(${sub()}) * 0.75)`,
      () => `${pick(["min", "max"])}(${sub()}, ${sub()})`,
    ])();
  };
  const condition = (scope, depth = 1) => {
    const type = pick(["", "", "u32", "f64"]);
    const simple = () => `${type}(${number(scope, depth)} ${type === "u32" ? "" : "& 7"}) ${pick(["<", ">=", "!="])} 4`;
    return pick([simple, simple, () => `(${simple()} ${pick(["&&", "||", "=="])} (${simple()}))`])();
  };
  const block = (outer, depth) => {
    const scope = { ...outer };
    const statement = () => {
      const name = `v${names++}`;
      const inside = (more) => block({ ...scope, labels: [...scope.labels, `L${name}`], ...more }, depth - 1);
      const declare = (kind) => {
        const text = `let ${name} = ${number(scope)};`;
        scope[kind] = [...scope[kind], name];
        return text;
      };
      const simple = [
        () => declare(pick(["readable", "writable"])),
        () => `${pick(scope.writable)} ${pick(["=", "+=", "^="])} ${number(scope)};`,
        () => `r = r * 3 + ${number(scope)};`,
        () => `trace[i] = trace[i] * 5 + ${number(scope)};`,
        () => `if (${condition(scope)}) break ${pick(scope.labels)};`,
      ];
      const bound = () => pick([() => "3", () => "n", () => `(${number({ ...scope, writable: [] }, 1)} & 3)`])();
      const [start, end] = pick([() => ["0", bound()], () => [bound(), "4"], () => ["i - 1", "i + 2"]])();
      const nested = [
        () => `if (${condition(scope)}) ${block(scope, depth - 1)} else ${block(scope, depth - 1)}`,
        () => `L${name}: ${inside({})}`,
        () =>
          `L${name}: for (let ${name} = ${start}; ${name} < ${end}; ${name}++) ${inside({ readable: [...scope.readable, name] })}`,
        () =>
          `let ${name} = ${bound()}; L${name}: while (true) { if (${name} > 4) break L${name}; ${name} += 1; if (true) ${inside({})} }`,
      ];
      return pick(depth > 0 && random() < 0.5 ? nested : simple)();
    };
    return `{ ${Array.from({ length: 3 }, statement).join(" ")} }`;
  };
  const body = block({ readable: ["i"], writable: ["r", "u"], labels: ["all"] }, 3);
  return `(i: axis, n: i32, a: i32[], out: i32[], trace: i32[]) => { let r = i; let u = n; all: ${body} out[i] = r + u; }`;
}

test("random control flow matches the interpreter", async () => {
  const count = Number(process.env.HOMP_FUZZ_CASES ?? 150);
  let inVectors = 0;
  for (let seed = 0; seed < count; seed++) {
    const text = randomStage(seed);
    const written = await check(text, [45], [3], 64).catch((cause) => {
      throw new Error(`seed ${seed}: ${text}`, { cause });
    });
    if (written.text.includes("v128")) inVectors++;
  }
  expect(inVectors).toBeGreaterThan(count * 0.8);
});
