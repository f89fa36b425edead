import { expect, test } from "vitest";
import { ShaderTexts } from "./shader-texts.ts";

function print(shaders) {
  const texts = new ShaderTexts();
  return [`return [${shaders.map((shader) => texts.add(shader))}];`, ...texts.declarations()].join("\n");
}

test("gives back each text, whatever it holds", () => {
  const shaders = ["a\nb\nc\n", "b\nc\na\na", "", "// ` \\ \\` $ $" + "{x} \r\n\r \u2028 \u0000\nc"];
  expect(new Function(print(shaders))()).toEqual(shaders.map((shader) => `\n${shader}`));
});

test("prints a line once, however many shaders have it", () => {
  expect(print(["first\nshared", "shared\nsecond\nshared"]).match(/shared/g)).toHaveLength(1);
});
