// Host code in which a barrier could be too early, too narrow or in the way. Each must compute what it does plainly.
import { beforeAll, expect, test } from "vitest";
import { type Outcome, runCases } from "./run-cases.ts";

const STEP = "const step = () => { @bump(a); return 3; };";
const CAUGHT = (code) => `try { ${code} } catch (error) { r += error.constructor.name; }`;

/** What to declare, and an expression whose type says that it can't throw. */
const FAILING: Record<string, [string, string]> = {
  "a missing object": ["const o: { p: { x: number } } = {} as any", "o.p.x"],
  "a missing array": ["const o: { g: Int32Array } = r ? { g: b } : ({} as any)", "o.g[1]"],
  "a missing object in a helper": ["const f = (o: { x: number }) => o.x, none: any = null", "f(none)"],
  "a missing function": ["const o: { f(): number } = r ? { f: () => 1 } : ({} as any)", "o.f()"],
  "a built-in that is given a callback": ["const none: number[] = []", "none.reduce((p, q) => p + q)"],
  "a BigInt": ["const list: number[] = [1n as any]", "list[0] + 1"],
  "an object with no conversion": ["const x: number = Object.create(null)", "x + 1"],
  "a frozen object": ["const o: { n: number } = Object.freeze({ n: 0 })", "o.n++"],
  "a getter": ["const o = { p: null as any, get x(): number { return this.p.x; } }", "o.x"],
  "an outside number": ["const x: number = new Function('return Symbol()')()", "x + 1"],
  "an outside array": ["const g: Int32Array = new Function('return [Symbol()]')()", "g[0]"],
  "endless recursion": ["const f = (): number => f()", "f()"],
};

/** What to declare, a call that changes the index without naming it, and the index. */
const MOVING: Record<string, [string, string, string]> = {
  Atomics: ["const p = new Int32Array(1)", "Atomics.add(p, 0, 7)", "p[0]"],
  "a DataView": ["const p = new Uint8Array(1), view = new DataView(p.buffer)", "view.setUint8(0, 7 * i)", "p[0]"],
  "a bound method": ["const p = [0, 0, 0, 0, 0, 0], pop = p.pop.bind(p)", "pop()", "p.length"],
  "a renamed built-in": ["const p = { at: 0 }, merge = Object.assign", "merge(p, { at: 7 * i })", "p.at"],
};

/** Objects that stand in for a `Shape`, whose `data` and `count` are getters. */
const NOT_THE_GETTER: Record<string, string> = {
  "a field of a copy": "{ ...shape, data: a, count: 10 }",
  "a field of a subclass": "new (class extends Shape { data = a; count = 10; })()",
  "an empty field of a subclass": "new (class extends Shape { count; })()",
  "defined anew": "Object.defineProperty(new Shape(), 'count', { value: 10 })",
  missing: "{ held: b, data: a }",
};

/** A function whose loop names `late`, and uses it only if it is told to. */
const SUM = "(all: boolean) => { for (let i = 0; i < 9; i++) r += all ? late[i] : 1; }";
const DECLARED_SUM = `function sum(all: boolean) ${SUM.split(" => ")[1]}`;

/** Each runs that loop while `late` can't be read. */
const DEAD_ZONES: Record<string, string> = {
  "a later parameter": `function f(sum = ${SUM}, early = sum(false), late = a) { sum(true); } f();`,
  "a parameter's pattern": `function f({ sum = ${SUM}, early = sum(false), late }: any) { sum(true); } f({ late: a });`,
  "a pattern's own value": `let sum: any; const { late } = ((sum = ${SUM}), sum(false), { late: a }); sum(true);`,
  "a caught pattern": `try { throw { late: a }; } catch ({ sum = ${SUM}, early = sum(false), late }: any) { sum(true); }`,
  "a loop's variable": `const run = (f: any) => (f(false), [a]); for (const late of run((all: boolean) => { for (let i = 0; i < 9; i++) r += all ? a[i + late.length % 7] : 1; })) r += late[1];`,
  "another case": `for (const k of [1, 0]) switch (k) { case 0: const late = a; case 1: const sum = ${SUM}; sum(k === 0); }`,
  "a pattern in another case":
    "for (const k of [1, 0]) switch (k) { case 0: const { late } = { late: a }; case 1: for (let i = 0; i < 9; i++) r += k ? 1 : late[i]; }",
  "a class in another case":
    "for (const k of [1, 0]) switch (k) { case 0: class Late { static cells = a; } case 1: for (let i = 0; i < 9; i++) r += k ? 1 : Late.cells[i]; }",
  "a constant, for a function that a helper calls": `function f() { run(sum); const late = a; sum(true); ${DECLARED_SUM} } function run(g: any) { g(false); } f();`,
  "a constant, for a function that outside code calls": `new Function("g", "g(false)")(sum); const late = a; sum(true); ${DECLARED_SUM}`,
  "a constant, for a function in an object": `function f() { const api = { sum }, all = { api }; run(all); const late = a; sum(true); ${DECLARED_SUM} } function run(o: any) { o.api.sum(false); } f();`,
  "a constant, for a function that a setter gets": `function f() { const api = { set sum(g: any) { run(g); } }; api.sum = sum; const late = a; sum(true); ${DECLARED_SUM} } function run(g: any) { g(false); } f();`,
  "a constant that is never reached": `function f(k: number) { if (k) return sum; const late = a; return sum; ${DECLARED_SUM} } f(1)(false); f(0)(true);`,
  "a local enum":
    "const sum = (all: boolean) => { for (let i = 0; i < 9; i++) r += all ? a[i + Late.at] : 1; }; sum(false); enum Late { at = 3 } sum(true);",
  "a global that is only declared":
    "declare const absent: number; for (let i = 0; i < 9; i++) r += r < 0 ? a[i + absent] : 1;",
};

/** A loop that overwrites four elements and then evaluates the expression. */
const FILL = (value: string) => `for (let i = 0; i < 9; i++) a[i] = i < 4 ? i : ${value};`;

/** In each, that loop throws for `late`. */
const ENDING_EARLY: Record<string, string> = {
  "a literal constant": `function fill() { ${FILL("late")} } fill(); const late = 1;`,
  "a variable that is assigned": `function fill() { ${FILL("(late = 2)")} } fill(); let late = 1;`,
  "a helper's variable": `function get() { return late; } function fill() { ${FILL("get()")} } fill(); const late = 1;`,
  "a variable of another call": `function f(other?: any) { if (!other) return get; const late = 1; ${FILL("other()")} function get() { return late; } } f(f());`,
  "a variable of the loop's body": `for (let i = 0; i < 9; i++) { const get = () => late; a[i] = i < 4 ? i : get(); const late = 1; }`,
  "a class that is being set up": `function get() { return (Late, 1); } class Late { static { ${FILL("get()")} } }`,
};

/** Ways to take the getters away from `shape`, a `Square`. */
const REMOVALS: Record<string, string> = {
  deleted: "delete Square.prototype.count; delete Square.prototype.data",
  "deleted by a computed name": "for (const key of ['count', 'data']) delete Square.prototype[key]",
  "deleted by Reflect": "for (const key of ['count', 'data']) Reflect.deleteProperty(Square.prototype, key)",
};

/** Operations that convert `v`, whose `valueOf` or `toString` launches on `a`. */
const CONVERSIONS = [
  "new DataView(a.buffer).setInt32(8, v, true)",
  "new DataView(a.buffer).getInt32(v)",
  "Buffer.from(a.buffer).writeInt32LE(v, 8)",
  "a[2] = v",
  "a[2] += v",
  "[a[2]] = [v]",
  "a[v]",
  "a[v]++",
  "[a].pop()?.[v]",
  "a.fill(v, 2, 5)",
  "a.fill(...[7, v, 9])",
  "a.fill.call(a, v, 2, 5)",
  "a.fill.bind(a, v, 2, 5)()",
  "a.set([1, v, 3], 5)",
  "a.set([1, 2], v)",
  "a.copyWithin(0, v, 9)",
  "a.slice(v, 9)",
  "a.at(v)",
  "a.with(1, v)",
  "a.join(v)",
  "Atomics.add(a, 2, v)",
  "v + a",
];
/** Loops that use `v` from outside. */
const SHELTERED = [
  "for (let i = 0; i < 9; i++) a[i] = v",
  "for (let i = 0; i < 9; i++) a[i] *= v",
  "for (let i = 0; i < v % 5; i++) r += a[i]",
  "for (let i = 0; i < 9; i++) a[i] += v.gain",
  "for (let i = 0; i < 9; i++) if (i % 2) a[i] = v.gain + a[i - 1]",
  "for (let i = 0; i < 9; i++) a[(v.gain + b[i]) % size]++",
  "for (let i = 0; i < 9; i++) [a, b][i % 2][i] += v.gain",
  "rows: for (let y = 0; y < 3; y++) for (let x = 0; x < 3; x++) { if (x > y) continue rows; a[y * 9 + x] += v; }",
  "try { for (let i = 0; i < 9; i++) a[i] = i < 4 ? v.gain : v.none.gain; } catch {}",
];
const CONVERTED: Record<string, string> = {
  "a valueOf": "{ valueOf: step, toString: step }",
  "an outside valueOf": 'new Function("f", "return { valueOf: f, toString: f }")(step)',
};

const cases: Record<string, string> = {
  "a launch in the value of a store": `${STEP} a[1] = step(); a[2] += step(); a[3] ||= step();`,
  "a launch in an index": `${STEP} r = a[step()]; a[step()]++;`,
  "effects in subject and index":
    "let i = 0; const pick = () => (i++ % 2 ? a : b); pick()[i++] += i; a[i++] += a[i++]; r = i;",
  "an index that changes the subject": "let c = a; r = c[((c = b), 4)]; c[((c = a), 5)] = 9;",
  "targets of patterns": `${STEP} [a[0], a[1] = step(), a[2]] = [7, undefined, a[9]]; ({ x: a[5], y: b[6] } = { x: 1, y: a[5] });`,
  "the target of a loop": `${STEP} for (a[4] of [1, 2]) step();`,
  "an index from an element of an array that a call launches on":
    "const made = () => { @bump(a); return a; }, counts = [0, 0, 0, 0]; for (let i = 0; i < 9; i++) counts[made()[i] & 3]++; r = counts.join() + b[made()[1]];",
  "an index from an element of an array that a getter launches on":
    "const o = { get made() { @bump(a); return a; } }; b[o.made[0]] += 7; r = b[o.made[0]];",
  "a row of a list that may be an array, which a call launches on":
    "const made = (k: number): any => { @bump(a); return k ? a : [b]; }; made(0)[0].fill(3, 1, 5); r = made(0)[0].join() + made(1)[2];",
  "optional chains":
    "const o: any = { a, f: () => b }, none: any = undefined; r = [o?.a[3], none?.a[3], o?.f()[2], none?.f()[2], o.a?.[1], o?.a.at(5), none?.a.fill(0)];",
  "defaults and fields":
    "class C { x = a[3]; static y = b[4]; m(z = a[5]) { return this.x + C.y + z; } } r = new C().m();",
  ...Object.fromEntries(
    Object.entries(NOT_THE_GETTER).map(([name, make]) => [
      `a getter's name that is ${name}`,
      `class Shape { held = b; get data() { return this.held; } get count() { return this.held.length; } }
      const shape = new Shape(), other: any = ${make};
      const sum = (s: Shape) => { for (let i = 0; i < 50; i++) r += s.data[i]; };
      const clear = (s: Shape) => { for (let i = 0; i < s.count; i++) a[i] = 0; };
      sum(shape); sum(other); @bump(a); clear(other); r += a[70]; clear(shape);`,
    ]),
  ),
  "a getter behind an optional chain":
    "class Fixed { get count() { return 80; } } const clear = (s?: Fixed) => { for (let i = 0; i < s?.count; i++) a[i] = 0; }; clear(); r = a[7]; clear(new Fixed());",
  "a method that is bound to another object":
    "class Grid { constructor(public cells: Int32Array) {} get(i: number) { return this.cells[i]; } } const grid = new Grid(a), view = new Grid(b); view.get = grid.get.bind(grid); for (let i = 0; i < 50; i++) r += view.get(i);",
  "a function that is given bound arguments":
    "let at = (i: number, j?: number) => a[i]; at = at.bind(null, 90); for (let i = 0; i < 50; i++) r += at(i);",
  "a private field that is not there yet":
    "class Base { constructor() { this.add(false); } add(all: boolean) {} } class Sum extends Base { #cells = a; add(all: boolean) { for (let i = 0; i < 9; i++) if (all) r += this.#cells[i]; } } new Sum().add(true);",
  "a private field of what is not an instance":
    "class Sum { #cells = a; add(all: boolean) { for (let i = 0; i < 9; i++) r += all ? this.#cells[i] : 1; } } new Proxy(new Sum(), {}).add(false); new Sum().add(true);",
  "a loop that throws for a private field that is not there yet":
    "class Base { constructor() { try { this.reset(); } catch {} } reset() {} } class Filler extends Base { #value = 5; reset() { for (let i = 0; i < 50; i++) a[i] = this.#value; } } new Filler();",
  "a loop that runs before `super` has returned":
    "class Base { constructor(public add: (all: boolean) => void) { add(false); } } class Sum extends Base { cells = a; constructor() { super((all) => { for (let i = 0; i < 9; i++) r += all ? this.cells[i] : 1; }); } } new Sum().add(true);",
  ...Object.fromEntries(Object.entries(DEAD_ZONES).map(([name, code]) => [`the dead zone of ${name}`, code])),
  "an overwriting loop that ends at a parameter's dead zone": `function f(early = (() => { for (let i = 0; i < 9; i++) a[i] = i < 4 ? i : (late, 1); })(), late = 1) {} ${CAUGHT("f();")}`,
  ...Object.fromEntries(
    Object.entries(ENDING_EARLY).map(([name, code]) => [`an overwrite in the dead zone of ${name}`, CAUGHT(code)]),
  ),
  "a detached method": `
    class Sum { cells = a; #hidden = b; add(all: boolean) { for (let i = 0; i < 9; i++) r += all ? this.cells[i] + this.#hidden[i] : 1; } }
    const sum = new Sum(), { add } = sum;
    add(false); add.call(5, false); sum.add(true);`,
  ...Object.fromEntries(
    Object.entries(REMOVALS).map(([name, remove]) => [
      `a getter that is ${name}`,
      `class Shape { get data() { return a; } get count() { return 10; } }
      class Square extends Shape { get data() { return b; } get count() { return 80; } }
      const shape = new Square();
      ${remove};
      for (let i = 0; i < 50; i++) r += shape.data[i];
      @bump(a); for (let i = 0; i < shape.count; i++) a[i] = 0;`,
    ]),
  ),
  "an object's own getter that is deleted":
    "const o = { get count() { return 80; } }; delete o.count; for (let i = 0; i < o.count; i++) a[i] = 0;",
  "a getter whose prototype is taken away":
    "class Shape { get count() { return 80; } } const o = new Shape(); Object.setPrototypeOf(o, null); for (let i = 0; i < o.count; i++) a[i] = 0;",
  "a field and a method that are deleted":
    "const o = { __proto__: { data: a, at: (i: number) => b[i + 20] }, data: [0], at: (i: number) => i }; delete o.data; delete o.at; r = o.data[0] + o.at(1);",
  "an inherited getter that is read by a computed name":
    "class Shape { get first() { return a[0]; } } class Square extends Shape { get side() { return 1; } } for (const key of ['first', 'side']) r += new Square()[key];",
  ...Object.fromEntries(
    Object.entries(CONVERTED).flatMap(([name, make]) =>
      CONVERSIONS.map((use) => [
        `${name} that launches in ${use}`,
        `${STEP} const v: any = ${make}; r = String(${use});`,
      ]),
    ),
  ),
  ...Object.fromEntries(
    SHELTERED.map((loop) => [
      `outside code that launches in ${loop}`,
      `${STEP} const v: any = new Function("f", "return { valueOf: f, get gain() { return f(); } }")(step); ${loop}`,
    ]),
  ),
  "an element as the last operand of a built-in that may launch": `${STEP} const v: any = { valueOf: step }, pick = () => (r++ < 0 ? [v] : b); a.fill(v, 1, pick()[0]); r += a.with(v, pick()[2]).join();`,
  "a getter that launches in the source of `set`": `${STEP} a.set({ length: 2, 0: 1, get 1() { return step(); } }, 4); a.set({ get length() { return step(); } });`,
  "a valueOf that launches in a hold": `${STEP} new Function("a", "")(a); const v: any = { valueOf: step }; for (let t = 0; t < 3; t++) { @bump(a); a.fill(v, 0, 2); } for (let t = 0; t < 3; t++) { @bump(a); a[5] = v; }`,
  "ranged calls in loops":
    "for (let t = 0; t < 5; t++) { @bump(a); if (t % 2) r += a.join().length; for (let i = 0; i < 90; i += 3) { a.set([i, t], i); r += a.at(-i); a.copyWithin(i, i + 4, i + 5); [a, b][i % 2].fill(t, i + 2, i + 3); } }",
  "sets whose source or offset changes in the loop": `r = a.join().length;
    const list = [1]; for (let i = 0; i < 4; i++) { a.set(list, 10 * i); list.push(i); } @total(a);
    let at = 50; for (let i = 0; i < 4; i++) a.set([(at += 3), 7], at); @total(a);
    for (let i = 0; i < 4; i++) a.set(list, 70 + 1.5 * i); @total(a);
    for (let i = 0; i < 2; i++) a.set("123" as any, 90 + 4 * i);`,
  "a set whose source hides its length":
    "class Short extends Int32Array { get length() { return ++r; } } const from = new Short(5); a.join(); for (let i = 0; i < 4; i++) a.set(from, 5 * i);",
  "a Proxy as the source of `set`": "a.set(new Proxy([1, 2], { get: (list, key) => (r++, list[key]) }), 4);",
  "a ranged call that throws in a loop": CAUGHT("for (let i = 90; ; i += 4) a.set([1, 2, 3, 4], i);"),
  "no semicolons":
    "const f = (i: number) => a[i]\nlet q = 1\nfor (let i = 0; i < 3; i++) q += f(i)\nf(5)\nb[q % 9] = 2\nif (q) for (const i of [1]) a[i]++\nelse q = 0\nr = q",
  labels:
    "outer: for (let y = 0; y < 5; y++) inner: for (let x = 0; x < 5; x++) { if (x === 3) continue outer; if (y === 4) break outer; if (x) continue inner; a[y * 5 + x] = 0; }",
  "a key that is a string": "const k: any = '7'; a[k] = 1; r = b[k]; for (let i = 0; i < 3; i++) r += a[k + i];",
  ...Object.fromEntries(
    Object.entries(MOVING).map(([name, [declare, move, index]]) => [
      `an index that is changed by ${name}`,
      `${declare}; for (let i = 0; i < 5; i++) { ${move}; r += a[${index}]; }`,
    ]),
  ),
  "an index in a generator that is resumed":
    "function* walk() { let at = 0; yield () => { for (let i = 0; i < 5; i++) { it.next(); r += a[at]; } }; for (;;) yield (at += 7); } const it: any = walk(); it.next().value();",
  "an offset that the value changes":
    "let k = 0; const bytes = Buffer.from(a.buffer); for (let i = 0; i < 8; i++) bytes.writeUInt8(k++, k);",
  "a counter that steps before a default that stands ahead of it":
    "let k = 0; for (let i = 0; i < 8; i++) { const { x = a[k] } = { y: k++ } as any; r += x; }",
  "a BigInt for a bound": "const end = 9n; for (let i = 1; i < end; i++) r += a[i];",
  "a launch in a later argument": `${STEP} a.fill(1, step(), 9); r = [].concat(a.join(String(step())), a.indexOf(a[5], step()));`,
  "a launch during iteration": `${STEP} for (const v of a.subarray(0, 4)) r += v + step();`,
  "a launch in a callback": `${STEP} a.subarray(0, 4).forEach((v) => { r += v + step(); });`,
  "a kept iterator": `${STEP} const it = a.values(); r = it.next().value; step(); r += it.next().value;`,
  "nested patterns":
    "const rows = [a, b]; const [[x], [, y]] = rows; for (const [p, q] of rows) r += p + q; r += x + y + rows.map(([z]) => z).join();",
  "a pattern in a loop that launches": `${STEP} for (const [p] of [a, a]) r += p + step();`,
  "a deep read after a launch": `${STEP} r = JSON.stringify({ v: a.subarray(0, 2), s: step() });`,
  "a throw in an overwriting loop": CAUGHT("for (let i = 0; i < 9; i++) { if (i === 4) throw new Error(); a[i] = 0; }"),
  "a throw in a helper": `const f = (i: number) => { if (i > 3) throw new Error(); return i; }; ${CAUGHT("for (let i = 0; i < 9; i++) a[i] = f(i);")}`,
  "a missing row": `const rows = [[1], [2]]; ${CAUGHT("for (let i = 0; i < 9; i++) a[i] = rows[i][0];")}`,
  ...Object.fromEntries(
    Object.entries(FAILING).map(([name, [setUp, value]]) => [
      `an overwriting loop that ends at ${name}`,
      `${setUp}; ${CAUGHT(`for (let i = 0; i < 9; i++) a[i] = i < 4 ? i : ${value};`)} ${CAUGHT(`b[3] = ${value};`)}`,
    ]),
  ),
  "an overwriting loop that ends at a variable before its declaration": `${CAUGHT("for (let i = 0; i < 9; i++) a[i] = i < 4 ? i : late;")} const late = 1;`,
  "a number stored among BigInts": `const c: any = new BigInt64Array(a.buffer); ${CAUGHT("for (let i = 0; i < 9; i++) c[i] = i;")} ${CAUGHT("c[20] = 1;")}`,
  "a missing link in an optional chain": [
    "o?.g.fill(0)",
    "o?.g.fill(1, 0, 2).at(1)",
    "o?.g[1]",
    "o?.p?.g.at(2)",
    "o?.p.f?.().join()",
    "o.p.f?.()[3]",
    "delete o?.g[500]",
    "f?.().at(1)",
    "o?.[none?.g.at(1) ?? 'g'].at(4)",
  ]
    .map(
      (chain) => `for (const g of [a, undefined]) for (const isThere of [true, false]) {
        const p = isThere ? { g, f() { return this.g; } } : {}, o: any = isThere ? { g, p } : undefined, f = p.f?.bind(p);
        const none: any = r === 0.5 ? o : undefined;
        try { r += " " + ${chain}; } catch (error) { r += error.message; }
      }`,
    )
    .join("\n"),
  "an outside valueOf that swaps the array": `
    let c = a;
    const o = { g: a }, spy = new Function("f", "return { valueOf: () => (f(), 1) }");
    const k: number = spy(() => { c = b; }), m: number[] = [spy(() => { o.g = b; })];
    for (let i = 0; i < 9; i++) c[i] = i * k;
    @bump(a); @bump(b);
    for (let i = 0; i < 9; i++) r += o.g[i + 20] * m[i & 0];`,
  "a bound that a resize raises":
    "const s = new Uint8Array(new ArrayBuffer(4, { maxByteLength: 9 })); for (let i = 0; i < s.length; i++) { s.buffer.resize(9); r += a[i]; }",
  "a read of what is being overwritten":
    "const c = a.subarray(1); for (let i = 0; i < 9; i++) a[i] = c[i]; for (let i = 0; i < 9; i++) b[i] = i % 2 ? b[(i * 5) % 9] : 0;",
  "a read in a helper of what is being overwritten":
    "const f = () => a.indexOf(a[8]) + a[7]; for (let i = 0; i < 9; i++) a[i] = f();",
  "a counter that the body changes": "for (let i = 0; i < 9; i++) { i += 2; a[i] = 0; }",
  "a counter that a closure changes": "let i = 0; const skip = () => i++; for (; i < 9; i++) { skip(); a[i] = 0; }",
  "a bound that grows":
    "const queue = [0]; for (let i = 0; i < queue.length; i++) { if (i < 5) queue.push(0); a[i] = 0; }",
  "a field that a method changes":
    "const o = { g: a, flip() { this.g = this.g === a ? b : a; } }; for (let i = 0; i < 9; i++) { o.g[i] = 0; o.flip(); }",
  "a field that a built-in changes":
    "const o = { g: a }; for (let i = 0; i < 9; i++) { o.g[i] = 0; Object.assign(o, { g: b }); }",
  "a field that changes by a computed name":
    "const o = { g: a }, k: string = 'g'; for (let i = 0; i < 9; i++) { o.g[i] = 0; o[k] = b; }",
  "a row that is replaced": "const rows = [a, b]; for (let i = 0; i < 9; i++) { rows[0][i] = 0; rows.reverse(); }",
  "a variable that a generator changes":
    "let c = a; function* g() { for (;;) { c = b; yield; } } const it = g(); for (let i = 0; i < 9; i++) { c[i] = 0; it.next(); }",
  "a getter with an effect": "const o = { get g() { r++; return a; } }; for (let i = 0; i < 9; i++) o.g[i] = 0;",
  "an offset in the array itself": "for (let i = 0; i < 9; i++) { a[0] = i * 9; b[a[0] + 1] = 0; }",
  "an object that is missing":
    "const f = (o: any, n: number) => { for (let i = 0; i < n; i++) o.g[i] = 0; }; f(null, 0); f({ g: a }, 5);",
  "a variable before its declaration":
    "function f(n: number) { for (let i = 0; i < n; i++) late[i] = 0; } f(0); const late = a; f(5);",
  "a shadowed name at the caller":
    "const w = 8; const get = (y: number) => a[y * w]; for (let y = 0; y < 4; y++) { const w = 1; r += get(y) + w; }",
  "closures over different instances":
    "const make = (g: Int32Array) => ({ get(i: number) { return g[i]; }, sum(o: any) { let s = 0; for (let i = 0; i < 5; i++) s += o.get(i); return s; } }); r = make(a).sum(make(b));",
  "a parameter that the helper changes":
    "const get = (i: number) => { i *= 3; return a[i]; }; for (let i = 0; i < 5; i++) r += get(i);",
  "a list with holes": "[1, , 3].forEach((v, i) => { a[i] = v; });",
  "a fractional step":
    "for (let t = 0; t < 1; t += 0.1) a[Math.round(t * 10)] = 0; for (let t = 0; t <= 4; t += 0.5) b[t * 2] = 0;",
  "an access in the test of a loop":
    "let i = 0; for (; a[i] < 9 && i < 20; i++); r = i; for (let k = 0; k < b[2] % 7; k++) r += a[k];",
  "an await in a loop": `${STEP} const late = async () => { await 0; step(); }; const p = late(); for (let i = 0; i < 5; i++) { a[i] += 1; await 0; } await p;`,
  "an exception that ends a hold": `const peek = new Function("a", "return a[1]"); peek(a); ${CAUGHT("for (let t = 0; t < 3; t++) { @bump(a); a[2]++; if (t) throw new Error(); }")} r += peek(a);`,
  "bounds that only claim to be numbers": `
    const f = (from: number, to: number) => { for (let i = from; i < to; i++) a[i]++; };
    const g = (to: number) => { for (let i = 1; i < to + 1; i++) b[i + (to & 3)]++; };
    f({ valueOf: () => ++r % 2 } as any, 9);
    const counted = new Function("return { calls: 0, valueOf() { this.calls++; return 6; } }")();
    g(counted);
    r += counted.calls;`,
  "a new array that a closure fills after a launch":
    "const c = new Int32Array(4); function put(i: number) { c[i] += 2; } const later = [(i: number) => c[i]++]; put(0); @bump(c); put(1); later[0](2); @bump(c); r = c.join();",
  "counters in the body that don't step evenly": `
    let k = 0;
    for (let i = 0; i < 5; i++) { const before = k; k += 3; a[before] = 0; }
    for (let i = 0; i < 5; i++) { try { if (i % 2) throw new Error(); k += 2; } catch {} r += a[k]; }
    for (let i = 0; i < 5; i++) [b[k]] = [(k += 4)];`,
  "an outside value that proves not to be plain":
    "const spy = new Function('a', 'return { valueOf: () => a[1]++ % 2 + 3 }')(a); for (let t = 0; t < 4; t++) { @bump(a); if (t > 1) r += spy * t; }",
  "an array that outlives its variable":
    "const kept = []; for (let t = 0; t < 3; t++) { const c = new Int32Array(4); @bump(c); if (t === 1) kept.push(c); } r = kept.join();",
  "a view that outlives its array's variable":
    "const f = () => { const c = new Int32Array(4); @bump(c); const v = c.subarray(1); return v; }; r = f().join();",
};

/** The code, and how many arrays it is known to be done with. */
const deaths: Record<string, [string, number]> = {
  "in each iteration": ["for (let t = 0; t < 5; t++) { const c = new Int32Array(4); @bump(c); r += c[1]; }", 5],
  "unless kept": [
    "const kept = []; for (let t = 0; t < 5; t++) { const c = a.slice(0, 4); @bump(c); if (t === 2) kept.push(c); } r = kept.join();",
    4,
  ],
  "at a return": [
    "const make = () => { const c = new Int32Array(4); return c; }; const f = () => { const c = make(); @bump(c); return c[2]; }; r = f() + f();",
    2,
  ],
  "when replaced": [
    "const next = (p: Int32Array) => { const c = p.slice(); @bump(c); return c; }; let s = new Int32Array(4); for (let t = 0; t < 5; t++) s = next(s); r = s.join();",
    5,
  ],
  "at the end of a block that holds a shared one": [
    "const s = new Int32Array(new SharedArrayBuffer(16)); const f = () => { const c = new Int32Array(4); @bump(s); @bump(s); @bump(c); r = c[1]; }; f();",
    1,
  ],
  "after being exchanged": [
    "let p = new Int32Array(4), q = new Int32Array(4); for (let t = 0; t < 3; t++) { @bump(p); [p, q] = [q, p]; } r = p[1] + q[2];",
    2,
  ],
};

let outcomes: Record<string, Outcome>;
let baseline: number;
beforeAll(async () => {
  const all = { ...cases, ...Object.fromEntries(Object.entries(deaths).map(([name, [code]]) => [name, code])) };
  const [empty, ...rest] = await runCases(["", ...Object.values(all)], 100);
  baseline = empty.discards;
  outcomes = Object.fromEntries(Object.keys(all).map((name, at) => [name, rest[at]]));
});

test.for(Object.keys(cases))("%s", (name) => {
  expect(outcomes[name].printed).toBe(outcomes[name].expected);
});

test.for(Object.keys(deaths))("an array is freed %s", (name) => {
  expect(outcomes[name]).toMatchObject({ printed: outcomes[name].expected, discards: baseline + deaths[name][1] });
});

test.for(["profile", "report"] as const)("the probes of `homp %s` change no result", async (probes) => {
  const probed = await runCases(Object.values(cases), 100, probes);
  const wrong = Object.keys(cases).filter((_, at) => probed[at].printed !== probed[at].expected);
  expect(wrong).toEqual([]);
});
