import { expect, test } from "vitest";
import { lowerFiles } from "../../../../test/support/lower.ts";
import { printBlock } from "../ir/print.ts";
import { allStatements } from "../ir/walk.ts";

/** Ways to write `for (let i = 0; i < n; i++) a[i] *= 2`. */
const SPELLINGS = {
  counted: "for (let i = 0; i < n; i++) a[i] *= 2;",
  whileLoop: "let i = 0; while (n > i) { a[i] = a[i] * 2; i += 1; }",
  stepInIndex: "let i = 0; while (i < n) a[i] = a[i++] * 2;",
  minified: "for (var i = 0, e = n; i < e; ++i) a[i] *= 2, void 0;",
  declaredAtTop: "let i, unused; for (i = 0; i < n; i = i + 1) a[i] *= FACTOR;",
  endless: "for (let i = 0; ; i++) { if (!(i < n)) break; a[i] *= 2; }",
  helper: "for (let i = 0; i < n; i++) scale({ values: a }, i);",
  switchedOff: "for (let i = 0; i < n; i++) { if (DEBUG) console.log(i); a[i] *= 2; }",
};

const { codelets, diagnostics } = lowerFiles({
  "main.ts": `
    enum Factor { Double = 2 }
    const FACTOR = Factor.Double * Math.cos(0), DEBUG = false;
    const TAPS = [1, 2, 1], WEIGHTS = [0.25, 0.5];
    function scale({ values }: { values: Float32Array }, at: number, by = 2) { values[at] *= by; }
    ${Object.entries(SPELLINGS)
      .map(([name, body]) => `// #pragma homp codelet\nfunction ${name}(a: Float32Array, n: number) { ${body} }`)
      .join("\n")}

    // #pragma homp codelet
    function earlyExits(a: Float32Array) {
      if (a.length < 2) return;
      for (let i = 0; i < a.length; i++) { if (a[i] < 0) continue; switch (i & 1) { case 0: a[i] = 1; break; default: a[i] = 2; } }
    }
    // #pragma homp codelet
    function rotating(a: Float32Array, b: Float32Array, c: Float32Array, turns: number) {
      for (let turn = 0; turn < turns; turn++) { for (let i = 1; i < 9; i++) c[i] = a[i - 1] + b[i]; [a, b, c] = [b, c, a]; }
    }
    // #pragma homp codelet
    function rowViews(a: Float32Array, n: number) {
      // #pragma homp independent
      for (let i = 0; i < n; i++) { const row = a.subarray(i * n, (i + 1) * n); for (let j = 0; j < n; j++) row[j] += 1; }
    }
    // #pragma homp codelet
    function range(a: Float32Array) { return a.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [9, -9]); }
    // #pragma homp codelet
    function integerTable(a: Float32Array, unused: Float64Array) { for (let i = 0; i < 3; i++) a[i] = TAPS[i]; }
    // #pragma homp codelet
    function floatTable(a: Float32Array) { for (let i = 0; i < 2; i++) a[i] = WEIGHTS[i]; }
    // #pragma homp codelet
    function localList(a: Float32Array) { const sums = [0, 0]; for (let i = 0; i < 9; i++) sums[i & 1] += a[i]; a.set(sums); }
    // #pragma homp codelet
    function returnedList(a: Float32Array) { const sums = [0, 0]; for (let i = 0; i < 9; i++) sums[i & 1] += a[i]; return sums; }
    // #pragma homp codelet, precision=df64
    function asked(a: Float64Array) { a.fill(1); }
    // #pragma homp codelet
    function generic<T extends Float32Array | Float64Array | Int32Array>(a: T, b: T) { a.set(b); }
    // #pragma homp callsite
    generic(new Float64Array(1), new Float64Array(1));
    // #pragma homp callsite
    generic(new Int32Array(1), new Int32Array(1));

    // #pragma homp codelet
    function invert(from: ImageData, { data }: ImageData) { for (let i = 0; i < data.length; i++) data[i] = 255 - from.data[i]; }

    const data = new Float32Array(4);
    let i, kept, total = 0;
    // #pragma homp liveness region
    for (i = 0; i < 4; i++) { kept = data[i]; total += kept; }
    for (i = 0; i < 4; i++) console.log(i, total);
  `,
});

const kernelOf = (name) => codelets.get(name).variants[0];
const kindsIn = (block) => allStatements(block).map(({ kind }) => kind);

test("nothing is refused", () => {
  expect(diagnostics).toEqual([]);
});

test.each(Object.keys(SPELLINGS))("the loop written as %s is the plain counted loop", (name) => {
  expect(kindsIn(kernelOf(name).body)).toEqual(["for", "store"]);
  expect(printBlock(kernelOf(name).body)).toEqual(printBlock(kernelOf("counted").body));
});

test("`return`, `continue` and `switch` become branches", () => {
  expect(new Set(kindsIn(kernelOf("earlyExits").body))).toEqual(new Set(["if", "for", "declare", "store"]));
});

test("three arrays that rotate give three loops, each over fixed arrays", () => {
  const stores = allStatements(kernelOf("rotating").body).filter(({ kind }) => kind === "store");
  const arrays = stores.map(({ array, value }) => [array, value.left.array, value.right.array].map(({ name }) => name));
  expect(arrays.map((names) => names.join("")).sort()).toEqual(["abc", "bca", "cab"]);
});

test("a row view's checks leave the loops, and a promise stays on its own loop", () => {
  const loop = kernelOf("rowViews").body.at(-1);
  expect(kindsIn([loop])).toEqual(["for", "declare", "for", "store"]);
  expect([loop.promised, loop.body.at(-1).promised]).toEqual([true, false]);
});

test("each part of a tuple that is reduced is updated in one statement", () => {
  const { body } = kernelOf("range").body.find(({ kind }) => kind === "for");
  const updates = body.filter(({ kind }) => kind === "assign");
  expect(updates.map(({ variable, value }) => [value.name, value.args[0].variable === variable])).toEqual([
    ["min", true],
    ["max", true],
  ]);
});

test("precision is the clause's, else f64 only if the code touches doubles", () => {
  const precisions = ["integerTable", "floatTable", "localList", "returnedList", "asked"].map(
    (name) => kernelOf(name).precision,
  );
  expect(precisions).toEqual(["f32", "f64", "f32", "f64", "df64"]);
  expect(codelets.get("integerTable").inputs.map(({ name }) => name)).toEqual(["a", "TAPS"]);
});

test("a generic codelet is compiled for the classes that its callsites pass", () => {
  const classesOf = ({ inputs }) => inputs.flatMap(({ array }) => array?.element ?? []).join();
  expect(codelets.get("generic").variants.map(classesOf)).toEqual(["f64,f64", "i32,i32"]);
});

test("an ImageData's pixels are compiled for their one class", () => {
  const classesOf = ({ inputs }) => inputs.flatMap(({ array }) => array?.element ?? []).join();
  expect(codelets.get("invert").variants.map(classesOf)).toEqual(["u8c,u8c"]);
});

test("a region takes and gives back only the variables that are live", () => {
  const { inputs, assigns } = codelets.get("liveness");
  expect(inputs.map(({ name }) => name)).toEqual(["data", "total"]);
  expect(assigns).toEqual(["total"]);
});
