// Whole programs with no data directive, and how many bytes they may move.
import { beforeAll, expect, test } from "vitest";
import { Workspace } from "../support/homp.ts";
import { withBump } from "./prelude.ts";

const GRID_BYTES = 4 * 512 * 512;
const PAGE_BYTES = 4096;
const STEPS = 20;

const IMPORTS = `import assert from "node:assert"; import { EventEmitter, once } from "node:events"; import fs from "node:fs";`;
const SOURCE =
  IMPORTS +
  withBump(`
  const n = 512, steps = ${STEPS};
  const grid = () => new Int32Array(n * n).fill(1);

  class Solver {
    readonly #x = grid();
    readonly #r = grid();
    get solution(): Int32Array { return this.#x; }
    iterate(): number {
      let sum = 0;
      // #pragma homp region
      for (let i = 0; i < n * n; i++) { this.#x[i] += this.#r[i]; this.#r[i] = this.#x[i] & 3; sum += this.#r[i]; }
      return sum;
    }
  }

  const scenes: Record<string, () => void> = {
    row() {
      const a = grid();
      for (let t = 0; t < steps; t++) {
        const row = (t * 37) % n;
        for (let j = 0; j < n; j++) a[row * n + j] = t + j;
        @bump(a);
        console.log(a[((t * 74) % n) * n + 5]);
      }
    },
    edges() {
      const a = grid();
      for (let t = 0; t < steps; t++) {
        for (let k = 0; k < n; k++) { a[k] = 1; a[(n - 1) * n + k] = 2; a[k * n] = 3; a[k * n + n - 1] = 4; }
        @bump(a);
      }
      console.log(a[n + 1]);
    },
    sources() {
      const a = grid();
      const points = [{ x: 5, y: 7 }, { x: 300, y: 200 }, { x: 9, y: 400 }];
      for (let t = 0; t < steps; t++) {
        for (const { x, y } of points) a[y * n + x] += t;
        @bump(a);
      }
      console.log(a[7 * n + 5]);
    },
    column() {
      const a = grid();
      for (let t = 0; t < steps; t++) {
        for (let y = 0; y < 2048; y++) a[y * 128] = a[y * 128 + 1];
        @bump(a);
      }
      console.log(a[128]);
    },
    sensors() {
      const a = grid();
      const sensors = Array.from({ length: 24 }, (_, k) => k * 10_000);
      for (let t = 0; t < steps; t++) {
        @bump(a);
        console.log(sensors.map((at) => a[at]).join());
      }
    },
    sibling() {
      const [a, held, iterated] = [grid(), grid(), grid()];
      const peek = new Function("box", "return box.held[5]");
      const values = iterated.values();
      for (let t = 0; t < steps; t++) {
        @bump(t === 1 ? held : t === 2 ? iterated : a);
        console.log(peek({ held }), values.next().value);
      }
    },
    async events() {
      const solver = Object.assign(new EventEmitter(), { a: grid() });
      for (let t = 0; t < steps; t++) {
        const stepped = once(solver, "step");
        assert(solver.a);
        @bump(solver.a);
        solver.emit("step", solver.a);
        console.log((await stepped)[0][t]);
      }
    },
    copies() {
      const [current, previous] = [grid(), new Int32Array(n * n)];
      for (let t = 0; t < steps; t += 2) {
        current[5] = t;
        previous.set(current);
        @bump(previous);
        const next = previous.slice();
        @bump(t === 2 ? current : next);
        current.set(next);
        console.log(next[5], current[6]);
      }
    },
    offsets() {
      const [current, next] = [grid(), grid()];
      for (let t = 0; t < steps; t += 2) {
        @bump(next);
        current.set(next.subarray(t, n * n - n), n - t);
        @bump(current);
      }
      console.log(current[n + 5], current[3]);
    },
    scattered() {
      const a = grid();
      const reset = (at: number) => a.fill(at, at, at + 2);
      const addToColumn = (x: number) => { for (let y = 0; y < n; y++) a[y * n + x] += y; };
      for (let t = 0; t < steps; t++) {
        @bump(a);
        if (t === 3) for (let k = 0; k < 3000; k++) reset((k * 7919) % (n * n - 2));
        if (t === 7) for (const x of new Set(Array.from({ length: 40 }, (_, k) => 3 * k))) addToColumn(x);
      }
      show("scattered", a);
    },
    small() {
      const make = (length: number) => new Int32Array(length);
      const made = Array.from({ length: 5000 }, () => make(4));
      @bump(made[4999]);
      made.push(make(4));
      for (let t = 1; t < steps; t++) { @bump(made[5000]); console.log(t); }
      console.log(made[4999].join(), made[5000].join());
    },
    instances() {
      const [shown, kept] = [0, 1].map(() => ({ cells: grid() }));
      const peek = new Function("layer", "return layer.cells[5]");
      for (let t = 0; t < steps; t++) {
        @bump((t === 0 ? shown : kept).cells);
        console.log(peek(shown));
      }
    },
    late() {
      class Base { extra = grid(); }
      class Scene extends Base {
        constructor(readonly cells = grid()) { super(); }
        step(t: number) { this.cells.fill(t, 0, 4); @bump(t % 2 ? this.cells : this.extra); }
      }
      const scene = new Scene();
      for (let t = 0; t < steps; t++) {
        scene.step(t);
        console.log(t);
      }
      console.log(new Function("scene", "return scene.cells[5] + scene.extra[5]")(scene));
    },
    bound() {
      class Ticker { cells = grid(); tick() { @bump(this.cells); } }
      const ticker = new Ticker();
      new Function("tick", "steps", "while (steps--) tick()")(ticker.tick.bind(ticker), steps);
      console.log(ticker.cells[5]);
    },
    target() {
      class World extends EventTarget { cells = grid(); }
      const world = new World();
      world.addEventListener("step", (event) => console.log(event.detail[5], event.target.cells[6]));
      for (let t = 0; t < steps; t++) {
        @bump(world.cells);
        world.dispatchEvent(new CustomEvent("step", { detail: world.cells }));
      }
    },
    async snapshots() {
      const a = grid();
      await fs.promises.mkdir("frames", { recursive: true });
      const save = async () => { await fs.promises.writeFile("frames/last", a); };
      for (let t = 0; t < steps - 1; t++) {
        @bump(a);
        if (t === 3 || t === 9) await save();
      }
      show("saved", fs.readFileSync("frames/last"));
      // The write starts only once the file is open, and so sees this call's results.
      const saving = save();
      @bump(a);
      await saving;
      show("saved", fs.readFileSync("frames/last"));
    },
    bytes() {
      const a = grid(), bytes = Buffer.from(a.buffer);
      for (let t = 0; t < steps; t++) {
        @bump(a);
        bytes.writeFloatLE(bytes.readInt32LE(400), 404);
      }
      console.log(a[101]);
    },
    refill() {
      const a = grid();
      for (let t = 0; t < steps; t++) {
        for (let i = 0; i < a.length; i++) a[i] = i + t;
        @bump(a);
      }
      console.log(a[9]);
    },
    fields() {
      const solver = new Solver();
      for (let t = 0; t < steps; t++) console.log("iteration", solver.iterate());
      show("solution", solver.solution);
    },
    temporaries() {
      const kept: Int32Array[] = [];
      for (let t = 0; t < steps; t++) {
        const a = new Int32Array(n * n);
        @bump(a);
        if (t === 3) kept.push(a);
      }
      show("kept", kept[0]);
    },
  };
  scenes[process.argv[2]]();
`);

let workspace: Workspace;
beforeAll(() => {
  workspace = new Workspace(SOURCE).build();
});

test.each([
  ["row", GRID_BYTES + STEPS * 4 * 512, STEPS * PAGE_BYTES],
  ["edges", GRID_BYTES + STEPS * 4 * 4 * 512, PAGE_BYTES],
  ["sources", GRID_BYTES + STEPS * 3 * PAGE_BYTES, STEPS * 3 * PAGE_BYTES],
  ["column", GRID_BYTES + STEPS * 4 * 2048, STEPS * 4 * 2048 + PAGE_BYTES],
  ["sensors", GRID_BYTES, STEPS * 24 * PAGE_BYTES],
  ["sibling", 3 * GRID_BYTES, 2 * GRID_BYTES],
  ["events", GRID_BYTES, STEPS * PAGE_BYTES],
  ["copies", GRID_BYTES + STEPS * PAGE_BYTES, 2 * STEPS * PAGE_BYTES],
  ["offsets", 2 * GRID_BYTES, 2 * PAGE_BYTES],
  ["scattered", 3 * GRID_BYTES, 3 * GRID_BYTES],
  ["small", 0, 2 * 16],
  ["instances", 2 * GRID_BYTES, GRID_BYTES],
  ["late", 2 * GRID_BYTES + STEPS * PAGE_BYTES, 2 * GRID_BYTES + STEPS * PAGE_BYTES],
  ["bound", GRID_BYTES, PAGE_BYTES],
  ["target", GRID_BYTES, STEPS * PAGE_BYTES],
  ["snapshots", GRID_BYTES, 4 * GRID_BYTES],
  ["bytes", GRID_BYTES + STEPS * PAGE_BYTES, STEPS * PAGE_BYTES],
  ["refill", STEPS * GRID_BYTES, PAGE_BYTES],
  ["fields", 2 * GRID_BYTES, GRID_BYTES],
])("%s", (scene, uploadedBytes, downloadedBytes) => {
  const stats = workspace.check("cpu", { args: [scene] });
  expect(stats.calls).toMatchObject({ cpu: STEPS, js: 0 });
  expect(stats.uploadedBytes).toBeLessThanOrEqual(uploadedBytes);
  expect(stats.downloadedBytes).toBeLessThanOrEqual(downloadedBytes);
});

test("dead arrays leave the device without being downloaded", () => {
  const stats = workspace.check("webgpu", { args: ["temporaries"], env: { HOMP_DEVICE_MEMORY: "8M" } });
  expect(stats).toMatchObject({
    calls: { webgpu: STEPS },
    uploadedBytes: 0,
    downloadedBytes: GRID_BYTES,
    evictions: 0,
  });
});

test("an error in either version of a loop names the user's line", () => {
  const source = withBump(`
    const a = new Int32Array(9);
    for (const launches of [false, true]) {
      if (launches) { @bump(a); }
      try {
        for (let i = 0; i < a.length; i++) {
          if (i > 3 && a[i] >= 0)
            throw new Error("here");
        }
      } catch (error) { console.log(error.stack.split("\\n")[1].match(/app.ts:(\\d+)/)[1]); }
    }
  `);
  const line = source.split("\n").findIndex((text) => text.includes('"here"')) + 1;
  expect(new Workspace(source).build().run("cpu").stdout).toBe(`${line}\n${line}\n`);
});

test.each(["cpu", "webgpu"])("results that died inside objects don't come home from the %s to make room", (target) => {
  const stats = tensors().check(target, { env: { HOMP_DEVICE_MEMORY: "32M" } });
  expect(stats.calls).toMatchObject({ [target]: 1300, js: 0 });
  expect(stats.evictions).toBeGreaterThan(0);
  // The 13 that are kept, and what the log borrows, against 1300.
  expect(stats.downloadedBytes).toBeLessThanOrEqual(20 * 65536);
});

let built: Workspace;
function tensors() {
  built ??= new Workspace(`
    class Tensor {
      constructor(readonly data: Int32Array) {}
      next(): Tensor {
        const out = new Int32Array(this.data.length);
        // #pragma homp region
        for (let i = 0; i < out.length; i++) out[i] = (this.data[i] * 3 + i) & 0xffff;
        return new Tensor(out);
      }
    }
    let tensor = new Tensor(new Int32Array(16384));
    const kept: Int32Array[] = [];
    for (let step = 0; step < 1300; step++) {
      tensor = tensor.next();
      if (step % 100 === 0) kept.push(tensor.data.subarray(9000));
    }
    console.log(kept.map((view) => view[7]).join(), tensor.data[5], typeof globalThis.gc);`).build();
  return built;
}
