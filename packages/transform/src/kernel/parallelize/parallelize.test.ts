import { describe, expect, test } from "vitest";
import { checkPlan, lowerBodies } from "../../../../../test/support/check-plan.ts";
import { all, CASES, i, j } from "../../../../../test/support/loop-cases.ts";
import { parallelize } from "./parallelize.ts";

const USUAL = { n: 12, m: 10, p: 9, shift: 3, length: 4500 };
const UNUSUAL = [
  { n: 0, m: 0, p: 0, shift: 1, length: 0 },
  { n: 1, m: 1, p: 1, shift: 1, length: 1 },
  { n: 5, m: 0, p: 3, shift: 2, length: 90 },
  { n: 7, m: 11, p: 2, shift: 1, length: 30, jagged: true },
  { n: 6, m: 6, p: 6, shift: 2, length: 300, overlap: 0 },
  { n: 9, m: 4, p: 5, shift: 4, length: 300, overlap: 1 },
  { n: 4.5, m: 3, p: -2, shift: 1.5, length: 100 },
];
const LETTERS = { parallel: "p", reduction: "r", scan: "s", scatter: "x", sequential: "-" };

const bodies = Object.values(CASES).flatMap((group) => Object.values(group).map(([, , body]) => body));
const kernels = lowerBodies(bodies);

describe.each(Object.entries(CASES))("%s", (_, group) => {
  test.each(Object.entries(group))("%s", (_, [loops, launches, body]) => {
    const kernel = kernels[bodies.indexOf(body)];
    const plan = parallelize(kernel);
    const { launched, bailed } = checkPlan(kernel, plan, USUAL);
    for (const given of UNUSUAL) checkPlan(kernel, plan, given);

    expect(bailed).toBeUndefined();
    const shapes = launched.map((stage) => (stage.sequential ? "s" : stage.axes.length)).join("");
    expect([plan.loops.map(({ runs }) => LETTERS[runs]).join(""), launches && shapes]).toEqual([loops, launches]);
  });
});

test("a dependence is reported with both of its accesses", () => {
  const body = CASES["dependent loops"].recurrence[2];
  const [{ detail, accesses }] = parallelize(kernels[bodies.indexOf(body)]).loops;
  expect(detail).toBe("an iteration may write an element of `a` that a later one reads");
  expect(accesses.map(({ column }) => body.slice(column - 1, column + 3))).toEqual(["a[i]", "a[i "]);
});

test.each([
  ["neighbouring loops", "lengths that are equal", /^fused with its neighbours; checked .*`a.length === b.length`/],
  ["independent loops", "a constant stride", /^checked at the call: `.*m.* [<>]=? .*`$/],
])("the report on %s, %s, is in the user's terms", (group, name, expected) => {
  expect(parallelize(kernels[bodies.indexOf(CASES[group][name][2])]).loops[1].detail).toMatch(expected);
});

test.each([
  ["the same array twice", { overlap: 0 }, false],
  ["views that lie apart", { overlap: 100 }, false],
  ["views one element apart", { overlap: 1 }, true],
])("a map over %s", (_, given, sequential) => {
  const kernel = kernels[bodies.indexOf(CASES["independent loops"].map[2])];
  const { launched } = checkPlan(kernel, parallelize(kernel), { ...USUAL, length: 100, ...given });
  expect(launched).toMatchObject([{ sequential }]);
});

test.each([
  ["a loop's end", "for (let i = 0; i < a[0] + 20; i++) b[i] = -19;"],
  ["an inner loop's end", `${i} for (let e = 0; e < a[i] + 20; e++) b[i] = e - 30;`],
  ["a tested index", `${i} if (Math.floor(a[i]) < 5) { b[i] = 40; c[Math.floor(a[i])] = 9; }`],
])("%s is read again from an array that is also written under another name", (_, body) => {
  const [kernel] = lowerBodies([body]);
  expect(checkPlan(kernel, parallelize(kernel), { ...USUAL, overlap: 0 }).launched).toMatchObject([
    { sequential: true },
  ]);
});

test.each([0, 12])("a variable that steps by a NaN %i times has its start until the first", (n) => {
  const [kernel] = lowerBodies([`const step = keys[4500]; let at = 5; ${i} { b[at] = 7; at += step; } return at;`]);
  expect(checkPlan(kernel, parallelize(kernel), { ...USUAL, n }).bailed).toBe("a variable's step is not a number");
});

test("under a promise, a point that leaves its element alone doesn't store it back, as it may be another's", () => {
  const [kernel] = lowerBodies([
    `// #pragma homp independent\n${i} for (let e = 0; e < (i === 5 ? m : 0); e++) b[i >> 4] *= 1 + (e & 1);`,
  ]);
  const [stage] = checkPlan(kernel, parallelize(kernel), USUAL).launched;
  expect(stage.axes).toHaveLength(1);
  expect(stage.body.at(-1)).toMatchObject({ kind: "if", whenTrue: [{ kind: "store" }] });
});

test("a loop with local arrays is reported as a whole, or with the array that holds it back", () => {
  const detailOf = (name) => parallelize(kernels[bodies.indexOf(CASES["local arrays"][name][2])]).loops[0].detail;
  expect(detailOf("windows that overlap")).not.toContain("in order");
  expect(detailOf("sized by the data")).toContain("makes an array");
});

test.each([
  ["keys", 10, false],
  ["keys", 4, true],
  ["bytes", 256, false],
  ["bytes", 10, true],
])(
  "with labels from %s and rows of %i, a loop keeps its order only if a label leaves its row",
  (labels, m, sequential) => {
    const [kernel] = lowerBodies([`${i} b[i * m + ${labels}[i]] = b[i * m + ${labels}[i]] * 2 + i;`]);
    const { launched, bailed } = checkPlan(kernel, parallelize(kernel), { ...USUAL, m });
    expect([bailed, launched.at(-1).sequential]).toEqual([undefined, sequential]);
  },
);

test("a fraction for a size bails before any launch", () => {
  const kernel = kernels[bodies.indexOf(CASES["independent loops"].stencil[2])];
  expect(checkPlan(kernel, parallelize(kernel), { ...USUAL, m: 2.5 })).toEqual({
    launched: [],
    bailed: "the size `m` is not a whole number",
  });
});

test.each([
  ["by its lengths", `let s = keys[n]; ${all} s += (i * n) * (i * 99999989); return s;`, { sequential: true }],
  ["by its start", `let s = shift * 2 ** 52; ${all} s += bytes[i] * 3; return s;`, { sequential: true }],
  ["by an argument", `let s = 0; ${all} s += bytes[i] * shift * 99999999977; return s;`, { sequential: true }],
  ["by its elements", `let s = keys[n]; ${all} s += keys[i] * 999999999989 * n; return s;`, { bailed: true }],
  [
    "in an inner loop",
    `${i} { let s = keys[n]; ${all.replaceAll("i", "j")} s += keys[j] * 999999999989 * n; b[i] = s; }`,
    { bailed: true },
  ],
])("a sum of integers that may pass 2^53 %s keeps its order", (_, body, expected) => {
  const [kernel] = lowerBodies([body]);
  const { launched, bailed } = checkPlan(kernel, parallelize(kernel), USUAL);
  expect({ sequential: launched.at(-1).sequential, bailed: bailed !== undefined }).toMatchObject(expected);
});

test("with exact precision, sums of integers are regrouped and sums of floats are not", () => {
  const [integers, floats] = lowerBodies(
    ["keys", "a"].map((name) => `let sum = 0; ${i} ${j} sum += ${name}[i * m + j]; return sum;`),
  ).map((kernel) => {
    const plan = parallelize({ ...kernel, precision: "exact" });
    checkPlan(kernel, plan, USUAL);
    return plan.loops[0].runs;
  });
  expect([integers, floats]).toEqual(["reduction", "sequential"]);
});
