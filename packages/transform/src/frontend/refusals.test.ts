import fs from "node:fs";
import { expect, test } from "vitest";
import { lowerFiles } from "../../../../test/support/lower.ts";
import { REFUSALS } from "./core/refusals.ts";

// A line that ends in `// code word` must draw that diagnostic, with the word in its cause, and no other line any.
const SOURCE = `
import { readFileSync } from "node:fs";
import { hidden, noisy } from "./helpers.ts";
let calls = 0;
let chosen = (x: number) => x;
chosen = (x) => -x;
const cache = new Map<number, number>();
class Point { constructor(public x: number) {} }
class Pixel extends Point {}
class Tagged { @chosen static kept() {} }
@chosen class Marked { static kept() {} }
class Odd { #x = 1; twice() {} twice() {} }
class Nosy { #x = 2; static peek(other) { return other.#x; } } // unreachable-variable #x
class Chain { next = new Chain(); }
class Tree { left?: Tree; constructor(depth: number) { if (depth > 0) this.left = new Tree(depth - 1); } } // recursion Tree

function depth(n: number): number {
  return n > 0 ? 1 + depth(n - 1) : 0; // recursion depth
}

// #pragma homp codelet
function impure(a: Float32Array, state: { total: number }) {
  for (let i = 0; i < a.length; i++) {
    console.log("element", a[i]); // impure-call console.log
    calls++; // impure-assignment calls
    state.total += a[i]; // impure-assignment state.total
    a[i] = Math.random(); // impure-random Math.random
    a[i] = Date.now(); // impure-call Date.now
    cache.set(i, a[i]); // impure-call cache.set
    readFileSync("data"); // impure-call readFileSync
    a[i] = noisy(a[i]) + noisy(1) + hidden.read();
  }
}

// #pragma homp codelet
function outside(a: Float32Array, f: (x: number) => number, name: string, big: BigInt64Array, points: Point[]) {
  a[0] = depth(a[0]);
  a[1] = f(1); // unknown-callee f
  a[2] = chosen(2); // unknown-callee chosen
  a[3] = name; // unsupported-value string
  a[4] = big[a[0]]; // unsupported-value BigInt64Array
  for (const point of points) point.x = a[5]; // read-only-objects point.x
  points[a[5]] = points[0]; // read-only-objects points
  points.filter((point) => point.x); // unsupported-value points.filter
  a.sort(); // unsupported-method a.sort
  a[6] = new Pixel(1).x; // unsupported-syntax extends
  new Chain(); // unsupported-syntax more
  new Tree(a[0]);
  Tagged.kept(); // unknown-callee decorator
  Marked.kept(); // unknown-callee class's
  new Odd().twice(); // unknown-callee twice
  Nosy.peek(new Odd());
  new Point(1).y; // unreachable-variable declare
  ({ ...new Point(1) }); // unsupported-syntax spreading
  try { a[7] = 1; } catch {} // unsupported-syntax try
  for (const key in a) a[8]++; // unsupported-syntax keys
  a[9] = early; // unreachable-variable early
  const early = 1;
}

// #pragma homp codelet
function chained(a: Float32Array, options: object) { // unsupported-result options
  a.fill(0);
  return options;
}

// #pragma homp codelet
function made(a: Float32Array) { // unsupported-result Point
  return new Point(a[0]);
}

// #pragma homp codelet
function history(a: Float32Array) {
  let [latest, previous] = [a, a];
  for (let i = 0; i < a[0]; i++) [latest, previous] = [latest.map((x) => x + 1), latest];
  if ({ x: 1 }.valueOf) a[0] = 1; // unsupported-method valueOf
  if (Int32Array.name) a[0] = 1; // unsupported-method Int32Array.name
  let last = () => 0;
  for (let i = 0; i < 3; i++, a[0] += last()) last = () => i; // value-outlives-block last
  return previous; // value-outlives-block previous
}

// #pragma homp codelet
function linked(a: Float32Array) { // codelet-too-large linked
  let list = null;
  for (const value of a) list = { value, list };
}

// #pragma homp codelet
function collect(a: Float32Array, out: number[]) {
  for (const value of a) out.push(value); // runs-as-original out.push
}

/* #pragma homp codelet, args[a].io=in, args[b].io=out */ // io-claim io=in
function writesInput(a: Float32Array, b: Float32Array) {
  for (let i = 1; i < a.length; i++) a[i] = b[i] = b[i - 1];
}

/* #pragma homp codelet, args[b].io=out */ // io-claim io=out
function readsOutput(b: Float32Array) {
  for (let i = 0; i < b.length; i++) b[i] += 1;
}

// #pragma homp codelet
async function later(a: Float32Array) {} // suspends-codelet async

async function* host(a: Float32Array) {
  for (let turn = 0; turn < 3; turn++) {
    // #pragma homp region
    {
      if (a[0]) return; // jump-out-of-region return
      if (a[1]) continue; // jump-out-of-region continue
      await a; // suspends-codelet await
      yield 1; // suspends-codelet yield
    }
  }
}
`;

const HELPERS = `
export function noisy(x: number): number {
  return x + performance.now(); // impure-call performance.now
}
class Secret {
  #value = 1;
  read(): number {
    return this.#value; // unreachable-variable #value
  }
}
export { Secret };
export const hidden = new Secret();
`;

const FILES = { "main.ts": SOURCE, "helpers.ts": HELPERS };
const { codelets, diagnostics } = lowerFiles(FILES);

const expected = Object.entries(FILES).flatMap(([file, text]) =>
  text.split("\n").flatMap((line, index) => {
    const [, code, word] = line.match(/\/\/ ([a-z-]+) (\S+)$/) ?? [];
    return code ? [{ place: `${file}:${index + 1}`, code, word }] : [];
  }),
);
const placeOf = ({ span }) => `${span.file.split("/").at(-1)}:${span.line}`;

test.each(expected)("$place is reported once, as $code, naming $word", ({ place, code, word }) => {
  const found = diagnostics.filter((diagnostic) => placeOf(diagnostic) === place);
  expect(found).toMatchObject([{ code, cause: expect.stringContaining(word), fix: expect.stringMatching(/\w/) }]);
});

test("nothing else is reported, and only a warning lets a codelet through", () => {
  expect(diagnostics.map(placeOf).sort()).toEqual(expected.map(({ place }) => place).sort());
  expect([...codelets.keys()]).toEqual(["collect"]);
});

test("a mistake in a helper names the codelet, and its call that leads there", () => {
  const { notes } = diagnostics.find(({ cause }) => cause.includes("performance.now"));
  const line = SOURCE.split("\n").findIndex((text) => text.includes("noisy(a[i])")) + 1;
  expect(notes).toMatchObject([{ text: expect.stringContaining("`impure`"), span: { line } }]);
});

test.each(Object.keys(REFUSALS))("%s is tested and documented", (code) => {
  expect(expected.map((mistake) => mistake.code)).toContain(code);
  expect(fs.readFileSync(new URL("../../../../docs/diagnostics.md", import.meta.url), "utf8")).toContain(`\`${code}\``);
});
