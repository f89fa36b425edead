import { expect, test } from "vitest";
import { assign, binary, constant, convert, declare, math, reference } from "./build.ts";
import { verifyStage } from "./verify.ts";

const span = { file: "app.ts", line: 3, column: 5, start: 0, end: 0 };
const [i, x] = [
  { name: "i", type: "i32" },
  { name: "x", type: "f32" },
];
const array = { name: "a", element: "f32" };
const [index, one, zero] = [reference(i, span), constant(1, span, "f32"), constant(0, span, "i32")];
const label = { name: "outer" };

const store = (value, changes = {}) => ({
  kind: "store",
  array,
  index,
  value,
  outside: "impossible",
  span,
  ...changes,
});
const parallelLoop = (body, reductions = []) => {
  const head = {
    counter: { name: "k", type: "i32" },
    start: zero,
    test: "lt",
    end: index,
    step: constant(1, span, "i32"),
  };
  return { kind: "for", label: { name: "inner" }, ...head, body, parallel: { reductions }, span };
};
const verify = (body) => () =>
  verifyStage({ span, axes: [i], uniforms: [], arrays: [array], body, sequential: false }, "narrowed");

test("accepts a narrowed reduction", () => {
  const sum = assign(x, binary("add", reference(x, span), convert(index, "f32")));
  const loop = parallelLoop([sum], [{ kind: "fold", op: "add", accumulator: x }]);
  expect(verify([declare(x, one), loop, store(reference(x, span))])).not.toThrow();
});

test.each([
  ["`x` is in scope", [store(reference(x, span))]],
  ["`i` is not assigned here", [assign(i, zero)]],
  ["`add` can't take (f32, i32)", [store(binary("add", one, index))]],
  ["`bitOr` can't take (f32, f32)", [store(binary("bitOr", one, one))]],
  ["`sqrt` can't take (i32)", [store(one, { index: math("sqrt", index) })]],
  ["`const` can't take", [store(constant(0.1, span, "f32"))]],
  ["flat and in bounds", [store(one, { outside: "ignore" })]],
  ["has no `bail`", [{ kind: "bail", reason: "", span }]],
  ["`x` is not assigned here", [declare(x, one), parallelLoop([assign(x, one)])]],
  ["leaves no parallel loop", [{ kind: "block", label, body: [parallelLoop([{ kind: "break", label, span }])], span }]],
])("names the place and the rule: %s", (rule, body) => {
  expect(verify(body)).toThrow("app.ts:3:5");
  expect(verify(body)).toThrow(rule);
});
