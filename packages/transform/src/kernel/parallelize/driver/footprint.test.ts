import { expect, test } from "vitest";
import { lowerBodies } from "../../../../../../test/support/check-plan.ts";
import { interpretKernel } from "../../../../../../test/support/interpret.ts";
import { constant, declare } from "../../../ir/build.ts";
import { parallelize } from "../parallelize.ts";

const LENGTH = 9000;
const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);
const grid = "for (let i = 0; i < n; i++) for (let j = 0; j < m; j++)";

/** With n = 6 and m = 4: the code, the points of its first launch as [from, to] for each axis, and the regions there. */
const CASES = {
  "a tile of a product": [
    `${grid} { c[i * m + j] = 0; for (let k = 0; k < m; k++) c[i * m + j] += a[i * m + k] * b[k * m + j]; }`,
    [
      [1, 3],
      [2, 4],
    ],
    {
      a: { mayRead: range(4, 12) },
      b: { mayRead: [2, 3, 6, 7, 10, 11, 14, 15] },
      c: { mayRead: [], mustWrite: [6, 7, 10, 11] },
    },
  ],
  "interleaved stores": [
    "for (let i = 0; i < n; i++) { b[2 * i] = 1; b[2 * i + 1] = 2; }",
    [[1, 4]],
    { b: { mustWrite: range(2, 8) } },
  ],
  "stores on every path, and on one": [
    "for (let i = 0; i < n; i++) { if (a[i] > 0) { b[i] = 1; c[i] = 1; continue; } b[i] = 2; }",
    [[0, 3]],
    { b: { mustWrite: [0, 1, 2] }, c: { mayWrite: [0, 1, 2], mustWrite: [] } },
  ],
  "a guard and a clamp": [
    "for (let i = 0; i < n; i++) b[i] = (i < n - 1 ? a[i + 1] : 0) + c[Math.max(0, i - 2)];",
    [[1, 6]],
    { a: { mayRead: range(2, 6) }, c: { mayRead: range(0, 4) } },
  ],
  "a row that wraps round": [
    `${grid} b[i * m + j] = a[((i + n - 1) % n) * m + j];`,
    [
      [0, 2],
      [0, 4],
    ],
    { a: { mayRead: [...range(0, 4), ...range(20, 24)] } },
  ],
  "the last chunk of a reduction": [
    "let sum = 0; for (let i = 0; i < 5000; i++) { b[i] = a[i]; sum += a[i]; } return sum;",
    [[1, 2]],
    { a: { mayRead: range(4096, 5000) }, b: { mustWrite: range(4096, 5000) } },
  ],
  "a value that is read back": [
    "for (let i = 0; i < n; i++) { if (a[i] > 0) b[i] = 1; else b[i] = 2; if (b[i] > a[i]) c[i] = 1; a[i] = c[i]; }",
    [[1, 3]],
    { b: { mayRead: [], mustWrite: [1, 2] }, c: { mayRead: [1, 2] } },
  ],
  "a store in a loop that may not run": [
    "for (let i = 0; i < n; i++) { for (let k = 0; k < m; k++) b[i] = a[k]; c[i] = b[i]; }",
    [[1, 3]],
    { b: { mayRead: [1, 2] } },
  ],
  "indices from data": [
    "for (let i = 0; i < n; i++) b[i] = a[keys[i]] + c[bytes[i]];",
    [[0, 1]],
    { a: { mayRead: range(0, LENGTH) }, c: { mayRead: range(0, 256) } },
  ],
};
const kernels = lowerBodies(Object.values(CASES).map(([code]) => code));

/** Runs the driver up to its first launch, and evaluates the expression there for some of its points. */
function evaluatorAtLaunch(kernel, points) {
  const { driver } = parallelize(kernel);
  const passing = (block) =>
    block.flatMap((stmt) => (stmt.kind === "if" && stmt.whenFalse.length > 0 ? passing(stmt.whenTrue) : stmt));
  const steps = passing(driver.body);
  const launch = steps.find((stmt) => stmt.kind === "launch");
  const box = launch.footprint.axes.flatMap(({ from, to }, axis) =>
    [from, to].map((end, at) => declare(end, constant(points[axis][at], kernel.span))),
  );
  const body = [...steps.slice(0, steps.indexOf(launch)), ...box];
  const inputs = kernel.inputs.map((input) =>
    input.array ? new Float64Array(LENGTH) : { n: 6, m: 4 }[input.variable.name],
  );
  const evaluate = (value) =>
    interpretKernel({ ...driver, body, outputs: [{ kind: "scalar", value }] }, inputs).outputs[0];
  return { launch, evaluate };
}

test.each(Object.entries(CASES))("the footprint of %s is exact", (name, [, points, expected]) => {
  const { launch, evaluate } = evaluatorAtLaunch(kernels[Object.keys(CASES).indexOf(name)], points);
  const elementsOf = ({ start, dimensions }) =>
    dimensions.reduce(
      (indices, { count, stride }) => {
        const step = evaluate(stride);
        return range(0, Math.max(0, evaluate(count))).flatMap((k) => indices.map((index) => index + k * step));
      },
      [evaluate(start)],
    );
  const regions = launch.stage.arrays.map((array, at) => {
    const sets = Object.entries(launch.footprint.regions[at]).map(([kind, boxes]) => [
      kind,
      [...new Set(boxes.flatMap(elementsOf))].sort((a, b) => a - b),
    ]);
    return [array.name, Object.fromEntries(sets)];
  });
  expect(Object.fromEntries(regions)).toMatchObject(expected);
});
