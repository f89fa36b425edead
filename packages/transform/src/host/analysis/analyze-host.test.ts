import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ts } from "ts-morph";
import { describe, expect, test } from "vitest";
import { findAnnotations } from "../../directives/find-annotations.ts";
import { loadProject } from "../../source/project.ts";
import { analyzeHost } from "./analyze-host.ts";

const KERNELS = `
// #pragma homp codelet
export function bump(a: Int32Array): void {
  for (let i = 0; i < a.length; i++) a[i]++;
}
export function launch(a: any): void {
  // #pragma homp callsite
  bump(a);
}
export const make = (n: number) => new Int32Array(n);
`;

const IMPORTS = `import * as pkg from "pkg"; import { bump, launch, make } from "./kernels.ts";`;

/** Analyses the files, of which the first is the entry. */
function analyze(files: Record<string, string>) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "homp-analysis-")));
  try {
    for (const [name, text] of Object.entries({ ...files, "kernels.ts": KERNELS })) {
      fs.writeFileSync(path.join(folder, name), text);
    }
    const project = loadProject(path.join(folder, Object.keys(files)[0]));
    const annotations = findAnnotations(project, (diagnostic) => expect.fail(diagnostic.cause));
    const facts = analyzeHost(project, annotations, new Map());
    const fileOf = (name) => project.files.find(({ fileName }) => path.basename(fileName) === name);
    const within = (name, items) => items.filter(({ node }) => node.getSourceFile() === fileOf(name));
    /** The first node of the file whose text starts so. */
    const find = (name, text) => {
      const visit = (node) => (node.parent && node.getText().startsWith(text) ? node : ts.forEachChild(node, visit));
      return visit(fileOf(name));
    };
    return { facts, annotations, within, find };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** Each case is a module in which `a` is an array that has been launched on, and `b` one that has not. */
function analyzeCases(sources: string[]) {
  const names = sources.map((_, position) => `case${position}.ts`);
  const start = `${IMPORTS} const a = new Int32Array(8), b = new Int32Array(8); launch(a);\n`;
  const modules = sources.map((source, position) => [names[position], start + source]);
  const main = names.map((name) => `import "./${name}";`).join("\n");
  const { facts, within, find } = analyze({ "main.ts": main, ...Object.fromEntries(modules) });
  return names.map((name) => ({
    facts,
    find: (text) => find(name, text),
    isTracked: within(name, facts.creations)[0].tracked,
    touches: within(name, facts.touches)
      .filter(({ target }) => target.buffers.size > 0)
      .map(({ subject, mode, lasting }) => `${mode} ${subject?.getText() ?? "reachable"}${lasting ? " lasting" : ""}`),
    escapes: within(name, facts.escapes).map(({ operand, subject }) =>
      subject ? subject.getText() : `from ${operand?.getText() ?? "nowhere"}`,
    ),
  }));
}

describe("touches", () => {
  const cases: [source: string, touches: string[]][] = [
    ["a[0] = b[1]; a[2]++; b[a[3]] = a.length;", ["write a", "update a", "read a"]],
    ["const v = a.subarray(1); new DataView(v.buffer).getInt8(0);", ["read new DataView(v.buffer)"]],
    ["a.set(b); b.set(a); a.sort();", ["write a", "read a", "update a"]],
    ["for (const x of a) {} for (const [i, x] of a.entries()) {}", ["read a lasting", "read a lasting"]],
    ["console.log({ deep: [a] }); console.log({ b }, a.length);", ["read reachable"]],
    ["const text = '' + a, same = a === b, missing = a == null;", ["read a"]],
    ["const o = { p: a, q: b }; o.q[0] = 1; o.p[0] = 1;", ["write o.p"]],
    ["const [n, x, y] = [1, a, b]; y[n] = x[n];", ["read x"]],
    ["const id = (x) => x; id(b)[0] = id(a)[0];", ["read id(a)"]],
    ["const p = make(1), q = make(2); launch(p); q[0] = p[0];", ["read p"]],
    [
      "class M { d = make(1); static of() { return new M(); } } const p = M.of(), q = M.of(); launch(p.d); q.d[0] = p.d[0];",
      ["read p.d"],
    ],
    ["class P { get() { return a; } } class Q extends P { get() { return b; } } new Q().get()[0] = 1;", []],
    ["const m = new Map([[b, a]]); for (const [k, v] of m) k[0] = v[0];", ["read v"]],
    ["async function f() { return { a }; } (await f()).a[0] = 1;", ["write (await f()).a"]],
    ["namespace N { export let x = b; } namespace N { x[0] = 1; } N.x = a;", ["write x"]],
    ["enum K { One } const list = [a]; list[K.One][0] = 1;", ["write list[K.One]"]],
    ["{ using r = { [Symbol.dispose]() { a[0] = 1; } }; }", ["write a"]],
    ["'a,b'.split(',').forEach(() => a[0]); JSON.parse('[]').rows.map(() => a[1]);", ["read a", "read a"]],
    [
      "import E from 'node:events'; class S extends E { x = a; } new S().on('x', (x) => x[0]).emit('x', a);",
      ["read x"],
    ],
    ["(await import('./kernels.ts')).make(1); setTimeout((x) => x[0], 1, a);", ["read x"]],
  ];
  const results = analyzeCases(cases.map(([source]) => source));

  test.each(cases.map((entry, position) => [...entry, results[position]]))("%s", (_, touches, result) => {
    expect(result).toMatchObject({ touches, escapes: [], isTracked: true });
  });
});

describe("escapes", () => {
  const cases: [source: string, escapes: string[], isTracked?: boolean][] = [
    ["pkg.f(a, b, a.length);", ["a"]],
    ["pkg.f({ deep: new Map([[1, a]]) });", ["from { deep: new Map([[1, a]]) }"]],
    ["const o: any = {}; pkg.f(o); o.x = a;", ["from o", "a"]],
    ["pkg.f(() => a[0]); pkg.f(() => a.subarray(1));", ["a.subarray(1)"]],
    ["class C { #a = a; sum() { return this.#a[0]; } } pkg.f(new C());", []],
    ["class C extends pkg.Base { x = a; } new C();", ["a"]],
    ["globalThis.kept = a;", ["a"]],
    ["throw [a];", ["from [a]"]],
    ["(a as any).unheardOf = pkg.f; (a as any).unheardOf();", ["(a as any)"]],
    ["@pkg.decorate class C { #x = a; } new C();", ["a"]],
    ["// #pragma homp resident\nconst r = a; pkg.f(r, { r });", []],
    ["pkg.f(...[a]);", ["from nowhere"], false],
    ["Promise.resolve(a).then(console.log);", ["from nowhere"], false],
    ["const it = a.values(); for (const x of it) launch(a);", ["from nowhere"], false],
  ];
  const results = analyzeCases(cases.map(([source]) => source));

  test.each(
    cases.map(([source, escapes, isTracked = true], position) => [source, escapes, isTracked, results[position]]),
  )("%s", (_, escapes, isTracked, result) => {
    expect(result).toMatchObject({ escapes, isTracked });
  });

  test("a direct eval reaches every variable in scope", () => {
    expect(analyzeCases(["eval('a');"])[0].isTracked).toBe(false);
  });

  test("a built-in that the program patches is outside code", () => {
    expect(analyzeCases(["console.log = pkg.f; console.log(a);"])[0].escapes).toEqual(["a"]);
  });
});

describe("effects", () => {
  const cases: [source: string, launches: boolean, leaves: boolean, suspects?: string[]][] = [
    ["{ console.log(performance.now(), Math.sin(a[0])); }", false, false],
    ["{ [a].forEach(launch); }", true, false],
    ["const o = { get x() { return launch(a); } }; { o.x; }", true, false],
    ["function* g() { launch(a); } const it = g(); { it.next(); }", true, false],
    ["{ setTimeout(() => launch(a)); }", false, false],
    ["{ await 0; }", true, true],
    ["{ pkg.f(); }", false, true],
    ["const o = pkg.f(); { o.field; }", false, true],
    ["const o = { n: 1 }; pkg.f(o); { o.n; }", false, true],
    ["const x = pkg.f(); { launch(x); }", true, false],
    ["const x = pkg.f(), n = pkg.f(); { for (const v of x) x[0] += v * x[1] * n; }", false, true, ["x", "n"]],
    ["const x = pkg.f(), first = (y) => y[0] + 1; { first(x); }", false, true, ["y"]],
  ];
  const results = analyzeCases(cases.map(([source]) => source.replace(/(^|; )\{ (?!.*; \{ )/, "$1here: { ")));

  test.each(cases.map(([source, ...wanted], position) => [source, wanted, results[position]]))(
    "%s",
    (_, [launches, leaves, suspects], { facts, find }) => {
      const effects = facts.effectsOf(find("here:"));
      const names = effects.suspects && [...new Set(effects.suspects.map((node) => node.getText()))];
      expect([effects.launches !== undefined, effects.leaves, names]).toEqual([launches, leaves, suspects]);
    },
  );
});

describe("whole projects", () => {
  test("follows re-exports and CommonJS, and lets plain code use the entry's exports", () => {
    const { facts, within, find } = analyze({
      "main.ts": `${IMPORTS} import { inner } from "./middle.ts"; import old from "./old.cjs";
        launch(inner.data); launch(old.table);
        export function get() { return inner.data; }
        export function run(x) { launch(x); x[0] = 1; }`,
      "middle.ts": `export * from "./deep.ts"; export * as inner from "./deep.ts";`,
      "deep.ts": "export const data = new Int32Array(1), unused = new Int32Array(1);",
      "old.cjs": "exports.table = new Int32Array(1); module.exports.table[0] = 1;",
    });
    expect(within("deep.ts", facts.creations).map(({ tracked }) => tracked)).toEqual([true, false]);
    expect(within("old.cjs", facts.touches)).toMatchObject([{ mode: "write" }]);
    expect(facts.escapes.map(({ subject }) => subject.getText())).toEqual(["inner.data"]);
    expect(within("main.ts", facts.touches)).toMatchObject([{ mode: "write", target: { outside: true } }]);
    expect(facts.callersOf(find("main.ts", "export function get"))).toEqual({ nodes: [], unknown: true });
  });

  test("tells new buffers from what may be old ones", () => {
    const { facts, within } = analyze({
      "main.ts": `${IMPORTS}
        launch(new Int32Array(pkg.length));
        launch((pkg.flag ? Buffer.alloc(1) : new Uint8Array(1)).slice());
        launch(Buffer.from("pooled"));
        // #pragma homp resident
        const claimed = pkg.load();
        launch(claimed);`,
    });
    const described = within("main.ts", facts.creations).map(({ node, tracked, mayView }) => [
      node.getText().slice(-11),
      tracked,
      mayView?.getText(),
    ]);
    expect(described).toEqual([
      ["pkg.length)", true, "pkg.length"],
      ["1)).slice()", false, undefined],
      ["er.alloc(1)", true, undefined],
      ["nt8Array(1)", false, undefined],
      ['m("pooled")', false, undefined],
      ["pkg.load()", true, undefined],
    ]);
  });

  test("takes a resident array from outside as the program's own, under all its names", () => {
    const { facts, within, find } = analyze({
      "main.ts": `${IMPORTS}
        class Image {
          // #pragma homp resident
          pixels: Uint8Array;
          constructor() { this.pixels = pkg.load(); }
          darken() { here: for (let i = 0; i < 8; i++) this.pixels[i] *= 0.5; }
        }
        const image = new Image();
        launch(image.pixels);
        image.darken();
        pkg.view(image.pixels).getInt8(pkg.offset * 2);
        // #pragma homp resident
        const { data } = pkg.load();`,
    });
    expect(facts.creations.map(({ node, tracked }) => [node.getText(), tracked])).toContainEqual(["pkg.load()", true]);
    expect(facts.escapes).toEqual([]);
    expect(facts.effectsOf(find("main.ts", "here:")).leaves).toBe(false);
    const guarded = within("main.ts", facts.touches).filter(({ target }) => target.buffers.size > 0);
    expect(guarded.map(({ subject }) => subject.getText())).toEqual(["this.pixels", "pkg.view(image.pixels)"]);
    expect(facts.diagnostics).toMatchObject([{ code: "resident-ignored", span: { line: 13 } }]);
  });

  test.each([
    ["nesting", `let x = 1${" + 1".repeat(600)};`, /nested more than 500 levels/],
    ["a patched protocol", "Array.prototype[Symbol.iterator] = pkg.f;", /calls unseen/],
  ])("gives up safely on %s", (_, source, cause) => {
    const { facts, annotations } = analyze({ "main.ts": `${IMPORTS} launch(make(1));\n${source}` });
    expect(facts.diagnostics).toMatchObject([{ severity: "warning", code: "host-not-analyzed", span: { line: 2 } }]);
    expect(facts.diagnostics[0].cause).toMatch(cause);
    expect(facts.creations).toEqual([]);
    expect(facts.effectsOf(annotations.sites[0].node).leaves).toBe(true);
  });

  test("follows an array down a long chain of calls", () => {
    const chain = Array.from({ length: 3000 }, (_, n) => `function f${n}(x) { return f${n + 1}(x); }`).join("\n");
    const { facts, within } = analyze({
      "main.ts": `${IMPORTS}\n${chain}\nfunction f3000(x) { launch(x); return x; } f0(new Int32Array(1))[0] = 1;`,
    });
    expect(within("main.ts", facts.touches)).toMatchObject([{ mode: "write" }]);
  });

  test("lets crowded objects escape, and keeps the arrays that they do not hold", () => {
    const lines = Array.from({ length: 1200 }, (_, n) => `all.push({ n: ${n} }); for (const o of all) o.f${n % 9};`);
    const { facts, within } = analyze({
      "main.ts": `${IMPORTS} const apart = new Int32Array(1), held = new Int32Array(2), all = [];
        launch(apart); launch(held);\n${lines.join("\n")}
        all.push({ held }); all[0].held[0] = 1;`,
    });
    expect(facts.diagnostics).toEqual([]);
    expect(within("main.ts", facts.creations).map(({ tracked }) => tracked)).toEqual([true, false]);
  });
});
