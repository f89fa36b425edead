import { expect, test } from "vitest";
import { judgeProducts } from "../../bench/harness/judge-products.ts";

test("products with an eighth of the square's arithmetic or more are held to 0.7 of its rate", () => {
  const bars = [];
  judgeProducts(
    [
      { name: "square", flops: 800, ms: 8 },
      { name: "small", flops: 99, ms: 9 },
      { name: "batch", flops: 100, ms: 2 },
    ],
    { bar: (...bar) => bars.push(bar) },
  );
  expect(bars).toEqual([["batch, as a share of the square product's rate", 0.5, "at least", 0.7]]);
});
