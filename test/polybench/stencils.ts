// Time steps on grids. Grids are flat, row after row.
type Values = Float32Array;

/** The heat equation by alternating directions: implicit along the columns, then along the rows. */
// #pragma homp codelet
export function adi(steps: number, n: number, rate: number, u: Values, v: Values, p: Values, q: Values) {
  const [side, centre, explicit] = [-rate, 1 + 2 * rate, 1 - 2 * rate];
  for (let t = 0; t < steps; t++) {
    for (let i = 1; i < n - 1; i++) {
      v[i] = 1;
      p[i * n] = 0;
      q[i * n] = v[i];
      for (let j = 1; j < n - 1; j++) {
        const pivot = side * p[i * n + j - 1] + centre;
        const source = rate * (u[j * n + i - 1] + u[j * n + i + 1]) + explicit * u[j * n + i];
        p[i * n + j] = -side / pivot;
        q[i * n + j] = (source - side * q[i * n + j - 1]) / pivot;
      }
      v[(n - 1) * n + i] = 1;
      for (let j = n - 2; j >= 1; j--) v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
    }
    for (let i = 1; i < n - 1; i++) {
      u[i * n] = 1;
      p[i * n] = 0;
      q[i * n] = u[i * n];
      for (let j = 1; j < n - 1; j++) {
        const pivot = side * p[i * n + j - 1] + centre;
        const source = rate * (v[(i - 1) * n + j] + v[(i + 1) * n + j]) + explicit * v[i * n + j];
        p[i * n + j] = -side / pivot;
        q[i * n + j] = (source - side * q[i * n + j - 1]) / pivot;
      }
      u[i * n + n - 1] = 1;
      for (let j = n - 2; j >= 1; j--) u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
    }
  }
}

/** Maxwell's equations on a staggered grid, driven along its first row. */
// #pragma homp codelet
export function fdtd2d(steps: number, nx: number, ny: number, source: Values, ex: Values, ey: Values, hz: Values) {
  for (let t = 0; t < steps; t++) {
    for (let j = 0; j < ny; j++) ey[j] = source[t];
    for (let i = 1; i < nx; i++)
      for (let j = 0; j < ny; j++) ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
    for (let i = 0; i < nx; i++)
      for (let j = 1; j < ny; j++) ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]);
    for (let i = 0; i < nx - 1; i++) {
      for (let j = 0; j < ny - 1; j++) {
        hz[i * ny + j] -= 0.7 * (ex[i * ny + j + 1] - ex[i * ny + j] + ey[(i + 1) * ny + j] - ey[i * ny + j]);
      }
    }
  }
}

function diffuse(n: number, from: Values, to: Values) {
  for (let i = 1; i < n - 1; i++) {
    for (let j = 1; j < n - 1; j++) {
      for (let k = 1; k < n - 1; k++) {
        const at = (i * n + j) * n + k;
        const around = from[at - n * n] + from[at + n * n] + from[at - n] + from[at + n] + from[at - 1] + from[at + 1];
        to[at] = from[at] + 0.125 * (around - 6 * from[at]);
      }
    }
  }
}

/** The heat equation in a cube. */
// #pragma homp codelet
export function heat3d(steps: number, n: number, a: Values, b: Values) {
  for (let t = 0; t < steps; t++) {
    diffuse(n, a, b);
    diffuse(n, b, a);
  }
}

/** Three-point averages. */
// #pragma homp codelet
export function jacobi1d(steps: number, n: number, a: Values, b: Values) {
  for (let t = 0; t < steps; t++) {
    for (let i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
    for (let i = 1; i < n - 1; i++) a[i] = (b[i - 1] + b[i] + b[i + 1]) / 3;
  }
}

function average(n: number, from: Values, to: Values) {
  for (let i = 1; i < n - 1; i++) {
    for (let j = 1; j < n - 1; j++) {
      const at = i * n + j;
      to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - n] + from[at + n]);
    }
  }
}

/** Five-point averages. */
// #pragma homp codelet
export function jacobi2d(steps: number, n: number, a: Values, b: Values) {
  for (let t = 0; t < steps; t++) {
    average(n, a, b);
    average(n, b, a);
  }
}

/** Nine-point averages in place, so that each uses its newest neighbours. */
// #pragma homp codelet
export function seidel2d(steps: number, n: number, a: Values) {
  for (let t = 0; t < steps; t++) {
    for (let i = 1; i < n - 1; i++) {
      for (let j = 1; j < n - 1; j++) {
        let sum = 0;
        for (let di = -1; di <= 1; di++) for (let dj = -1; dj <= 1; dj++) sum += a[(i + di) * n + j + dj];
        a[i * n + j] = sum / 9;
      }
    }
  }
}
