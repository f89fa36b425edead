import { expect, test } from "vitest";
import { loadRuntime } from "../../../../test/support/load-runtime.ts";

test.each([3, 700, 1500])("a watch sees each of many rows of %d elements", async (rowLength) => {
  const { homp, blend, array } = await loadRuntime({ HOMP_TARGET: "cpu" });
  const length = 200 * (rowLength + 4) + 5000;
  const [values, zeros] = [array(length, 0), array(length)];
  blend(values, zeros, length);
  const expected = Int32Array.from({ length }, (_, at) => at + 2);
  const watch = homp.watch("rows", "write", values, 0);
  expect(watch.idle).toBe(false);
  for (let from = 5; from + rowLength <= length; from += rowLength + 4) {
    watch.walk("write", from, [rowLength, 1]);
    for (let at = from; at < from + rowLength; at++) {
      values[at] *= 2;
      expected[at] += at + 1;
    }
  }
  blend(values, zeros, length);
  expect(homp.read(values).findIndex((value, at) => value !== expected[at])).toBe(-1);
});
