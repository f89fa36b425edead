// Host loops of many shapes over arrays that are also on a device. `pair-loops.ts` times them.
import { cpuMs } from "../harness/cpu-clock.ts";

const n = 2048;
const size = n * n;

// #pragma homp codelet
function stir(a: Float32Array, b: Float32Array, index: Int32Array): void {
  for (let i = 0; i < a.length; i++) {
    a[i] = (i % 13) + 1;
    b[i] = (i % 7) - 2;
    index[i] = (i * 17) % a.length;
  }
}

function get(grid: Float32Array, x: number, y: number): number {
  return grid[y * n + x];
}

function put(grid: Float32Array, x: number, y: number, value: number): void {
  grid[y * n + x] = value;
}

function clamped(grid: Float32Array, x: number, y: number): number {
  const column = Math.min(n - 1, Math.max(0, x));
  const row = Math.min(n - 1, Math.max(0, y));
  return grid[row * n + column];
}

function orZero(grid: Float32Array, x: number, y: number): number {
  if (x < 0 || y < 0 || x >= n || y >= n) return 0;
  return grid[y * n + x];
}

function windowSum(values: Float32Array, from: number, length: number): number {
  let sum = 0;
  for (let k = 0; k < length; k++) sum += values[from + k];
  return sum;
}

const windows = [windowSum];
/** Its fields could be getters that call back and launch. */
const foreign: { readonly gain: number } = new Function("return { gain: 2 }")();

class Grid {
  readonly cells: Float32Array;
  readonly width: number;

  constructor(cells: Float32Array, width: number) {
    this.cells = cells;
    this.width = width;
  }

  at(x: number, y: number): number {
    return this.cells[y * this.width + x];
  }

  sum(): number {
    let sum = 0;
    for (let y = 0; y < this.width; y++) for (let x = 0; x < this.width; x++) sum += this.at(x, y);
    return sum;
  }
}

type Loop = (a: Float32Array, b: Float32Array, index: Int32Array) => unknown;

const loops: Record<string, Loop> = {
  sum(a) {
    let sum = 0;
    for (let i = 0; i < a.length; i++) sum += a[i];
    return sum;
  },
  overwrite(a) {
    for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) a[y * n + x] = x + y;
  },
  update(a, b) {
    for (let i = 0; i < size; i++) a[i] += 2 * b[i];
  },
  stencil(a, b) {
    for (let y = 1; y < n - 1; y++) {
      for (let x = 1; x < n - 1; x++) {
        const at = y * n + x;
        b[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n];
      }
    }
  },
  transpose(a, b) {
    for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) b[x * n + y] = a[y * n + x];
  },
  triangle(a) {
    for (let y = 0; y < n; y++) for (let x = 0; x <= y; x++) a[y * n + x] *= 2;
  },
  gather(a, _, index) {
    let sum = 0;
    for (let i = 0; i < size; i++) sum += a[index[i]];
    return sum;
  },
  scatter(a, b, index) {
    for (let i = 0; i < size; i++) a[index[i]] += b[i];
  },
  "conditional store"(a, b) {
    for (let i = 0; i < size; i++) if (b[i] > 0) a[i] = 0;
  },
  "rare store"(a, b, index) {
    for (let i = 0; i < size; i++) if (index[i] === 17) a[i] = b[0];
  },
  "part of a row"(a, b) {
    let at = 5 * n;
    for (let k = 0; k < 600 * n; k++) a[at++] += b[k];
  },
  compaction(a, b) {
    let count = 0;
    for (let i = 0; i < size; i++) if (a[i] > 2) b[count++] = a[i];
    return count;
  },
  search(a) {
    for (let i = 0; i < size; i++) if (a[i] < 0) return i;
    return -1;
  },
  while(a) {
    let i = size;
    while (i-- > 0) a[i] += 1;
  },
  "short rows"(a, b) {
    for (let row = 0; row < size / 4; row++) {
      const length = 2 + (row & 1);
      for (let k = 0; k < length; k++) b[4 * row + k] = a[4 * row + k];
    }
  },
  "for-of"(a) {
    let sum = 0;
    for (const value of a) sum += value;
    return sum;
  },
  callback(a, b) {
    a.forEach((value, i) => {
      b[i] += value;
    });
  },
  helpers(a, b) {
    for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) put(b, x, y, get(a, x, y) + 1);
  },
  "clamping helper"(a, b) {
    for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) b[y * n + x] = clamped(a, x - 1, y) + clamped(a, x, y + 1);
  },
  "guarded helper"(a, b) {
    for (let y = 0; y < n; y++) for (let x = 0; x < n; x++) b[y * n + x] = orZero(a, x - 1, y) + orZero(a, x, y + 1);
  },
  "helper with a loop, passed as a value"(a, _, index) {
    let sum = 0;
    for (let i = 0; i < size / 4; i++) sum += windows[i % windows.length](a, index[i] >> 1, 8);
    return sum;
  },
  "field from outside"(a) {
    for (let i = 0; i < size; i++) a[i] *= foreign.gain;
  },
  "short sets"(a) {
    const corner = Float32Array.of(1, 2, 3, 4);
    for (let at = 0; at < size; at += 4) a.set(corner, at);
  },
  method: (a) => new Grid(a, n).sum(),
  "array of arrays"(a, b) {
    const planes = [a, b];
    let sum = 0;
    for (let i = 0; i < size; i++) for (let plane = 0; plane < 2; plane++) sum += planes[plane][i];
    return sum;
  },
  "data view"(a) {
    const view = new DataView(a.buffer);
    let sum = 0;
    for (let offset = 0; offset < 4 * size; offset += 4) sum += view.getFloat32(offset, true);
    return sum;
  },
};

const a = new Float32Array(size);
const b = new Float32Array(size);
const index = new Int32Array(size);

export const names = Object.keys(loops);

export function timeLoop(at: number): { elapsedMs: number; checksum: number } {
  // #pragma homp callsite
  stir(a, b, index);
  // Brings the arrays home, so that no download is timed. The device's copies stay valid, and writes must be marked.
  if (a.includes(-9) || b.includes(-9) || index.includes(-9)) throw new Error("not a value that stir stores");
  // A key from outside could name a built-in method, and the arrays would escape to that.
  const loop = Object.values(loops)[Math.trunc(at)];
  const startMs = cpuMs();
  const result = loop(a, b, index);
  const elapsedMs = cpuMs() - startMs;
  let checksum = Number(result ?? 0);
  for (let i = 0; i < size; i++) checksum += a[i] * (i % 5) + b[i];
  return { elapsedMs, checksum };
}
