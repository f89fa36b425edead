import fc from "fast-check";
import { expect, test } from "vitest";
import { DirectiveMistake, parseDirective } from "./parse-directive.ts";

test.each([
  ["codelet", { kind: "codelet", targets: [] }],
  ["mv CODELET,Target = WebGPU : cpu", { kind: "codelet", label: "mv", targets: ["webgpu", "cpu"] }],
  ["größe codelet precision=df64 wgsl='my kernel.wgsl'", { label: "größe", precision: "df64", wgsl: "my kernel.wgsl" }],
  ["codelet, args[a, b].io=in args [ c ] . IO = out", { claims: [{ io: "in" }, { parameter: "b" }, { io: "out" }] }],
  ['mv, callsite,, cond="n > 1000, // x" asynchronous,', { label: "mv", cond: "n > 1000, // x", asynchronous: true }],
  ["release release args[a;this.#b]", { kind: "release", label: "release", args: ["a", "this.#b"] }],
  ["synchronize await // wait here", { kind: "synchronize", awaits: true }],
  ['region cond="big" target=cpu', { kind: "region", cond: "big", targets: ["cpu"] }],
])("parses %s", (text, expected) => {
  expect(parseDirective(text)).toMatchObject(expected);
});

test.each([
  ["", "unknown-directive", "add one of"],
  ["mv advanceload, args[a]", "unknown-directive", "did you mean `advancedload`?"],
  ["codlet target=cpu", "unknown-directive", "did you mean `codelet`?"],
  ["codelet taget=cpu", "unknown-clause", "did you mean `target`?"],
  ["callsite async", "unknown-clause", "did you mean `asynchronous`?"],
  ['codelet cond="n"', "unknown-clause", "it belongs on `callsite`, `region`"],
  ["codelet target=webgpu,cpu", "unknown-clause", "target=webgpu:cpu"],
  ["codelet target=gpu", "bad-clause", "`cpu`"],
  ["codelet precision", "bad-clause", "`df64`"],
  ["codelet precision=f32 precision=exact", "bad-clause", "keep one"],
  ["callsite cond=n > 3", "bad-clause", 'cond="n > 1000"'],
  ["codelet args[a]", "bad-clause", ".io=in"],
  ["advancedload args[a", "bad-clause", "args[a, b]"],
  ["independent loop", "unknown-clause", "takes no clause"],
])("refuses %s with a fix", (text, code, fix) => {
  expect(parseDirective(text)).toMatchObject({ code, fix: expect.stringContaining(fix) });
});

test("any text gives a directive or a mistake", () => {
  const words = `codelet region callsite release args [ ] . io = in : , ; target cpu cond " ' wgsl await // mv é \\ # constructor __proto__`;
  const piece = fc.oneof(
    { weight: 8, arbitrary: fc.constantFrom(" ", ...words.split(" ")) },
    { weight: 1, arbitrary: fc.string({ unit: "binary" }) },
  );
  const seen = new Set();
  const property = fc.property(fc.constantFrom("", "codelet ", "a release "), fc.array(piece), (head, pieces) => {
    const result = parseDirective(head + pieces.join(""));
    seen.add(result instanceof DirectiveMistake ? result.code : "parsed");
    return result instanceof DirectiveMistake ? result.cause !== "" && result.fix !== "" : result.kind !== undefined;
  });
  fc.assert(property, { seed: 1, numRuns: 20_000 });
  expect([...seen].sort()).toEqual(["bad-clause", "parsed", "unknown-clause", "unknown-directive"]);
});
