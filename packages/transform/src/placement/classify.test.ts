import { expect, test } from "vitest";
import { chooseAction } from "./classify.ts";

test.each([
  [1, 1, "ASAP", false],
  [1, 2, "ASAP", false],
  [1, 3, "ASAP", false],
  [2, 1, "none", false],
  [2, 2, "none", false],
  [2, 3, "none", false],
  [3, 1, "ASAP", true],
  [3, 2, "LATE", true],
  [3, 3, "LATE", true],
])("static %i and dynamic %i give %s, checked: %s", (known, seen, action, checked) => {
  expect(chooseAction(known, seen)).toMatchObject({ action, checked });
});
