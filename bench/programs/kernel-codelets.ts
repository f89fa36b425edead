// Common kernels, written as anyone would write them.

// #pragma homp codelet
export function gemm(m: number, n: number, k: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let i = 0; i < m; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
  }
}

// #pragma homp codelet
export function gemmTransposed(n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let sum = 0;
      for (let p = 0; p < n; p++) sum += a[i * n + p] * b[j * n + p];
      c[i * n + j] = sum;
    }
  }
}

// #pragma homp codelet
export function gemmIkj(n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) c[i * n + j] = 0;
    for (let p = 0; p < n; p++) {
      const left = a[i * n + p];
      for (let j = 0; j < n; j++) c[i * n + j] += left * b[p * n + j];
    }
  }
}

// #pragma homp codelet
export function gemmBatched(batch: number, n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let h = 0; h < batch; h++) {
    const base = h * n * n;
    for (let i = 0; i < n; i++) {
      for (let j = 0; j < n; j++) {
        let sum = 0;
        for (let p = 0; p < n; p++) sum += a[base + i * n + p] * b[base + p * n + j];
        c[base + i * n + j] = sum;
      }
    }
  }
}

// #pragma homp codelet
export function gramLower(n: number, a: Float32Array, c: Float32Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      let sum = 0;
      for (let p = 0; p < n; p++) sum += a[i * n + p] * a[j * n + p];
      c[i * n + j] = sum;
    }
  }
}

// #pragma homp codelet
export function minPlus(n: number, a: Float32Array, b: Float32Array, c: Float32Array): void {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < n; j++) {
      let best = Infinity;
      for (let p = 0; p < n; p++) best = Math.min(best, a[i * n + p] + b[p * n + j]);
      c[i * n + j] = best;
    }
  }
}

// #pragma homp codelet
export function convolve(
  channels: number,
  side: number,
  image: Float32Array,
  weights: Float32Array,
  out: Float32Array,
): void {
  const inner = side - 2;
  for (let filter = 0; filter < channels; filter++) {
    for (let y = 0; y < inner; y++) {
      for (let x = 0; x < inner; x++) {
        let sum = 0;
        for (let channel = 0; channel < channels; channel++) {
          for (let dy = 0; dy < 3; dy++) {
            for (let dx = 0; dx < 3; dx++) {
              const weight = weights[((filter * channels + channel) * 3 + dy) * 3 + dx];
              sum += weight * image[(channel * side + y + dy) * side + x + dx];
            }
          }
        }
        out[(filter * inner + y) * inner + x] = sum;
      }
    }
  }
}

// #pragma homp codelet
export function matvec(n: number, a: Float32Array, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < n; i++) {
    let sum = 0;
    for (let j = 0; j < n; j++) sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

// #pragma homp codelet
export function matvecTransposed(n: number, a: Float32Array, x: Float32Array, y: Float32Array): void {
  for (let j = 0; j < n; j++) {
    let sum = 0;
    for (let i = 0; i < n; i++) sum += a[i * n + j] * x[i];
    y[j] = sum;
  }
}

// #pragma homp codelet
export function axpy(n: number, alpha: number, x: Float32Array, y: Float32Array): void {
  for (let i = 0; i < n; i++) y[i] += alpha * x[i];
}

// #pragma homp codelet
export function dot(n: number, x: Float32Array, y: Float32Array, out: Float32Array): void {
  let sum = 0;
  for (let i = 0; i < n; i++) sum += x[i] * y[i];
  out[0] = sum;
}

// #pragma homp codelet
export function softmax(rows: number, n: number, a: Float32Array, out: Float32Array): void {
  for (let i = 0; i < rows; i++) {
    let largest = -Infinity;
    for (let j = 0; j < n; j++) largest = Math.max(largest, a[i * n + j]);
    let total = 0;
    for (let j = 0; j < n; j++) total += Math.exp(a[i * n + j] - largest);
    for (let j = 0; j < n; j++) out[i * n + j] = Math.exp(a[i * n + j] - largest) / total;
  }
}

// #pragma homp codelet
export function transpose(n: number, a: Float32Array, out: Float32Array): void {
  for (let i = 0; i < n; i++) for (let j = 0; j < n; j++) out[j * n + i] = a[i * n + j];
}

// #pragma homp codelet
export function stencil2d(n: number, a: Float32Array, out: Float32Array): void {
  for (let y = 1; y < n - 1; y++) {
    for (let x = 1; x < n - 1; x++) {
      const at = y * n + x;
      out[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
    }
  }
}

// #pragma homp codelet
export function stencil3d(n: number, a: Float32Array, out: Float32Array): void {
  for (let z = 1; z < n - 1; z++) {
    for (let y = 1; y < n - 1; y++) {
      for (let x = 1; x < n - 1; x++) {
        const at = (z * n + y) * n + x;
        out[at] = (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n]) / 7;
      }
    }
  }
}

// #pragma homp codelet
export function histogram(n: number, a: Float32Array, bins: Uint32Array): void {
  bins.fill(0);
  for (let i = 0; i < n; i++) bins[Math.floor(a[i] * 256)]++;
}

// #pragma homp codelet
export function nBody(n: number, bodies: Float32Array, out: Float32Array): void {
  for (let i = 0; i < n; i++) {
    let [ax, ay, az] = [0, 0, 0];
    for (let j = 0; j < n; j++) {
      const dx = bodies[4 * j] - bodies[4 * i];
      const dy = bodies[4 * j + 1] - bodies[4 * i + 1];
      const dz = bodies[4 * j + 2] - bodies[4 * i + 2];
      const inverse = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.01);
      const pull = bodies[4 * j + 3] * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    out[3 * i] = ax;
    out[3 * i + 1] = ay;
    out[3 * i + 2] = az;
  }
}

function normalCdf(x: number): number {
  const t = 1 / (1 + 0.2316419 * Math.abs(x));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = 0.3989422804 * Math.exp(-0.5 * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

/** For a strike of 1, a rate of 2% and a volatility of 30%. */
export function callPrice(spot: number, years: number): number {
  const spread = 0.3 * Math.sqrt(years);
  const d1 = (Math.log(spot) + 0.065 * years) / spread;
  return spot * normalCdf(d1) - Math.exp(-0.02 * years) * normalCdf(d1 - spread);
}

// #pragma homp codelet
export function blackScholes(n: number, moneyness: Float32Array, years: Float32Array, out: Float32Array): void {
  for (let i = 0; i < n; i++) out[i] = callPrice(0.5 + moneyness[i], 0.25 + years[i]);
}

// #pragma homp codelet
export function sparseMatvec(
  starts: Int32Array,
  columns: Int32Array,
  values: Float32Array,
  x: Float32Array,
  y: Float32Array,
): void {
  for (let row = 0; row < starts.length - 1; row++) {
    let sum = 0;
    for (let k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}
