import { forEachNode } from "@homp/transform/host/syntax";
import { ts } from "ts-morph";
import { expect, test } from "vitest";
import { callsiteComment, codeletComment, insertComments, regionComment } from "./place-comments.ts";

/** Marks every `while` loop, arrow function and call of `hot`. */
function marked(bytes: Buffer) {
  const text = bytes.toString().replace(/^\uFEFF/, "");
  const comments = [];
  forEachNode(ts.createSourceFile("a.ts", text, ts.ScriptTarget.ESNext, true), (node) => {
    if (ts.isWhileStatement(node)) comments.push(regionComment(node, ""));
    if (ts.isArrowFunction(node)) comments.push(codeletComment(node, ""));
    if (ts.isCallExpression(node) && node.expression.getText() === "hot") comments.push(callsiteComment(node));
  });
  return insertComments(bytes, text, comments);
}

// What is added stands between « and ».
test.each([
  "\uFEFF«// #pragma homp region\n»while (a);",
  "a();\r\n«\t// #pragma homp region\r\n»\twhile (a);",
  "a();\r\n«// #pragma homp region\n»while (a);\nb();\r\n",
  "a();\r«// #pragma homp region\r»while (a);\r",
  "if (größe) «/* #pragma homp region */ »while (a);",
  "'😀';\n«// #pragma homp callsite\n»ü = hot(1);",
  "«// #pragma homp region\n»outer:\ninner: while (a);",
  "// why\n«// #pragma homp callsite\n»// @ts-expect-error\n// eslint-disable-next-line x\nconst y =\n  hot(1);",
  "const text = `\n// @ts-ignore`;\n«// #pragma homp region\n»while (a);",
  "/** Docs. */\n«// #pragma homp codelet\n»export const f = (() => 1) as F;",
  "const n = 1, «/* #pragma homp codelet */ »f = () => 1;",
  "class A {\n«  // #pragma homp callsite\n»  x = hot(1);\n}",
])("%j", (text) => {
  expect(marked(Buffer.from(text.replace(/«[^»]*»/g, ""))).toString()).toBe(text.replace(/[«»]/g, ""));
});

test("bytes that are not UTF-8 stay as they are", () => {
  const latin1 = (text) => Buffer.from(text, "latin1");
  expect(marked(latin1("// größe \xe2\nwhile (a); // é"))).toEqual(
    latin1("// größe \xe2\n// #pragma homp region\nwhile (a); // é"),
  );
});
