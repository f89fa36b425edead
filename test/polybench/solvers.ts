// Factorisations and triangular systems. Matrices are flat, row after row.
type Values = Float32Array;

/** Overwrites the lower triangle of A with L, where L L' = A. */
// #pragma homp codelet
export function cholesky(n: number, a: Values) {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < i; j++) {
      for (let k = 0; k < j; k++) a[i * n + j] -= a[i * n + k] * a[j * n + k];
      a[i * n + j] /= a[j * n + j];
    }
    for (let k = 0; k < i; k++) a[i * n + i] -= a[i * n + k] * a[i * n + k];
    a[i * n + i] = Math.sqrt(a[i * n + i]);
  }
}

/** Solves the Yule-Walker equations for the autocorrelations r, by the Levinson-Durbin recursion. */
// #pragma homp codelet
export function durbin(n: number, r: Values, y: Values) {
  const z = new Float32Array(n);
  let reflection = -r[0];
  let error = 1;
  y[0] = reflection;
  for (let k = 1; k < n; k++) {
    error *= 1 - reflection * reflection;
    let sum = 0;
    for (let i = 0; i < k; i++) sum += r[k - i - 1] * y[i];
    reflection = -(r[k] + sum) / error;
    for (let i = 0; i < k; i++) z[i] = y[i] + reflection * y[k - i - 1];
    for (let i = 0; i < k; i++) y[i] = z[i];
    y[k] = reflection;
  }
}

/** A = Q R by the modified Gram-Schmidt process, which uses A up. */
// #pragma homp codelet
export function gramschmidt(m: number, n: number, a: Values, q: Values, r: Values) {
  for (let k = 0; k < n; k++) {
    let squares = 0;
    for (let i = 0; i < m; i++) squares += a[i * n + k] * a[i * n + k];
    r[k * n + k] = Math.sqrt(squares);
    for (let i = 0; i < m; i++) q[i * n + k] = a[i * n + k] / r[k * n + k];
    for (let j = k + 1; j < n; j++) {
      r[k * n + j] = 0;
      for (let i = 0; i < m; i++) r[k * n + j] += q[i * n + k] * a[i * n + j];
      for (let i = 0; i < m; i++) a[i * n + j] -= q[i * n + k] * r[k * n + j];
    }
  }
}

/** Overwrites A with L and U, a row at a time, without pivoting. */
// #pragma homp codelet
export function lu(n: number, a: Values) {
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < i; j++) {
      for (let k = 0; k < j; k++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
      a[i * n + j] /= a[j * n + j];
    }
    for (let j = i; j < n; j++) {
      for (let k = 0; k < i; k++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
  }
}

/** Solves A x = b by factoring A, then substituting forwards and backwards. */
// #pragma homp codelet
export function ludcmp(n: number, a: Values, b: Values, x: Values, y: Values) {
  let w: number;
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < i; j++) {
      w = a[i * n + j];
      for (let k = 0; k < j; k++) w -= a[i * n + k] * a[k * n + j];
      a[i * n + j] = w / a[j * n + j];
    }
    for (let j = i; j < n; j++) {
      w = a[i * n + j];
      for (let k = 0; k < i; k++) w -= a[i * n + k] * a[k * n + j];
      a[i * n + j] = w;
    }
  }
  for (let i = 0; i < n; i++) {
    w = b[i];
    for (let j = 0; j < i; j++) w -= a[i * n + j] * y[j];
    y[i] = w;
  }
  for (let i = n - 1; i >= 0; i--) {
    w = y[i];
    for (let j = i + 1; j < n; j++) w -= a[i * n + j] * x[j];
    x[i] = w / a[i * n + i];
  }
}

/** Solves L x = b. */
// #pragma homp codelet
export function trisolv(n: number, l: Values, b: Values, x: Values) {
  for (let i = 0; i < n; i++) {
    x[i] = b[i];
    for (let j = 0; j < i; j++) x[i] -= l[i * n + j] * x[j];
    x[i] /= l[i * n + i];
  }
}
