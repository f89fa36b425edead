import { expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";
import { CODELETS, planOf } from "./run-cases.ts";

const CALL = "/* #pragma homp bump callsite */ bump(a);";
const CASES: [body: string, count?: string][] = [
  [`for (let i = 0; i < n; i++) { ${CALL} }`, "n"],
  [`for (let i = 0; i < n; i++) for (let k = 2; k < m; k++) { ${CALL} }`, "n * (m - 2)"],
  [`for (let i = 0; i < n; i++) for (let k = 0; k < i; k++) { ${CALL} }`, "i"],
  [`while (a[0] < 9) for (let k = 0; k < m; k++) { ${CALL} }`, "m"],
  ["for (let i = 0; i < n; i++) { /* #pragma homp region */ for (let k = 0; k < m; k++) a[k] += i; }", "n"],
  [`for (let i = 0; i < n; i++) { ${CALL} if (a[0] > 9) break; }`],
  [`for (let i = 0; i < n && a[0] < 9; i++) { ${CALL} }`],
  [`for (let i = 0; i < n; i++) if (i > m) { ${CALL} }`],
  [`for (let i = 0; i < n; i++) { ${CALL} n--; }`],
  [`for (let i = 0; i < n; i++) { /* #pragma homp bump callsite, cond="i > m" */ bump(a); }`],
  [`function* steps() { for (let i = 0; i < n; i++) { ${CALL} yield; } } steps().next();`],
];

test("a site's calls are foreseen only as far as its loops are sure to make them", () => {
  const functions = CASES.map(
    ([body], at) =>
      `function case${at}(a: Int32Array, n: number, m: number) { ${body} } case${at}(new Int32Array(9), 3, 4);`,
  );
  const source = functions.join("\n") + CODELETS;
  const counts = CASES.map((): string | undefined => undefined);
  for (const { loop, count } of planOf(source).plan.repetitions)
    counts[source.slice(0, loop.getStart()).split("\n").length - 1] = count;
  expect(counts).toEqual(CASES.map(([, count]) => count));
});

test("foreseeing calls runs none of the program's code, and never throws", () => {
  const twice = (outer: string, inner: string) =>
    `for (let i = 0; i < ${outer}; i++) for (let k = 0; k < ${inner}; k++) { ${CALL} }`;
  const workspace = new Workspace(`${CODELETS}
    const a = new Int32Array(9);
    const none = process.argv.length - 2;
    let looks = 0;
    const counted = { get limit() { return ++looks && 2; } };
    const converted: any = { valueOf: () => ++looks && 2 };
    const outside = new Function("look", "return [{ valueOf: look }, new Proxy([], { get: look }), 2" + "n]");
    const [foreign, proxy, large]: any[] = outside(() => ++looks && 2);
    const missing: { limit: number } = JSON.parse("null");
    ${["counted.limit", "converted", "foreign", "proxy.length", "large"].map((limit) => twice("2", limit)).join("\n")}
    ${["missing.limit", "later", "a[0]"].map((limit) => twice("none", limit)).join("\n")}
    const later = 2;
    if (none === 0) again: for (const _ of [1, 2]) { ${CALL} continue again; }
    console.log(looks, a.join());`).build();
  expect(workspace.read("out/app.js")).toContain("foresee");
  expect(workspace.check("cpu").calls).toMatchObject({ cpu: 22, js: 0 });
});
