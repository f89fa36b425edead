// Runs each computation once on seeded random inputs, at sizes that fit no tile, and prints what it wrote.
import {
  atax,
  bicg,
  doitgen,
  gemm,
  gemver,
  gesummv,
  mvt,
  symm,
  syr2k,
  syrk,
  threeMm,
  trmm,
  twoMm,
} from "./linear-algebra.ts";
import { correlation, covariance, deriche, floydWarshall, nussinov } from "./medley.ts";
import { cholesky, durbin, gramschmidt, lu, ludcmp, trisolv } from "./solvers.ts";
import { adi, fdtd2d, heat3d, jacobi1d, jacobi2d, seidel2d } from "./stencils.ts";

let state = 2024;
function next(): number {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return (state >>> 8) / 2 ** 24;
}

function random(length: number): Float32Array {
  return Float32Array.from({ length }, () => 2 * next() - 1);
}

/** Symmetric, with a diagonal that outweighs the rest: it factors stably without pivoting. */
function dominant(n: number): Float32Array {
  const matrix = random(n * n);
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < i; j++) matrix[j * n + i] = matrix[i * n + j];
    matrix[i * n + i] = n;
  }
  return matrix;
}

function show(name: string, ...arrays: (Float32Array | Int32Array)[]): void {
  for (const values of arrays) {
    console.log(
      name,
      Array.from(values, (value) => (values instanceof Int32Array ? value : value.toExponential(8))).join(" "),
    );
  }
}

const [n, m, p, q, r] = [21, 17, 13, 11, 10];
const [alpha, beta] = [1.5, 1.2];
const steps = 3;

{
  const c = random(n * m);
  // #pragma homp callsite
  gemm(n, m, p, alpha, beta, random(n * p), random(p * m), c);
  show("gemm", c);
}
{
  const a = random(n * n);
  const [u1, v1, u2, v2, w, x, y, z] = Array.from({ length: 8 }, () => random(n));
  // #pragma homp callsite
  gemver(n, alpha, beta, a, { u1, v1, u2, v2, w, x, y, z });
  show("gemver", a, x, w);
}
{
  const y = random(n);
  // #pragma homp callsite
  gesummv(n, alpha, beta, random(n * n), random(n * n), random(n), random(n), y);
  show("gesummv", y);
}
{
  const c = random(m * n);
  // #pragma homp callsite
  symm(m, n, alpha, beta, random(m * m), random(m * n), c);
  show("symm", c);
}
{
  const c = random(n * n);
  // #pragma homp callsite
  syrk(n, m, alpha, beta, random(n * m), c);
  show("syrk", c);
}
{
  const c = random(n * n);
  // #pragma homp callsite
  syr2k(n, m, alpha, beta, random(n * m), random(n * m), c);
  show("syr2k", c);
}
{
  const b = random(m * n);
  // #pragma homp callsite
  trmm(m, n, alpha, random(m * m), b);
  show("trmm", b);
}
{
  const d = random(n * q);
  // #pragma homp callsite
  twoMm([n, m, p, q], alpha, beta, random(n * p), random(p * m), random(m * q), d);
  show("twoMm", d);
}
{
  const g = random(n * q);
  // #pragma homp callsite
  threeMm([n, m, p, q, r], random(n * p), random(p * m), random(m * r), random(r * q), g);
  show("threeMm", g);
}
{
  const y = random(n);
  // #pragma homp callsite
  atax(m, n, random(m * n), random(n), random(m), y);
  show("atax", y);
}
{
  const [s, ap] = [random(m), random(n)];
  // #pragma homp callsite
  bicg(n, m, random(n * m), random(m), random(n), s, ap);
  show("bicg", s, ap);
}
{
  const [a, sum] = [random(r * q * p), random(p)];
  // #pragma homp callsite
  doitgen(r, q, p, a, random(p * p), sum);
  show("doitgen", a, sum);
}
{
  const [x1, x2] = [random(n), random(n)];
  // #pragma homp callsite
  mvt(n, random(n * n), random(n), random(n), x1, x2);
  show("mvt", x1, x2);
}
{
  const a = dominant(n);
  // #pragma homp callsite
  cholesky(n, a);
  show("cholesky", a);
}
{
  const y = random(n);
  // #pragma homp callsite
  durbin(
    n,
    random(n).map((value) => value / n),
    y,
  );
  show("durbin", y);
}
{
  const [orthogonal, upper] = [random(n * r), random(r * r)];
  // #pragma homp callsite
  gramschmidt(n, r, random(n * r), orthogonal, upper);
  show("gramschmidt", orthogonal, upper);
}
{
  const a = dominant(n);
  // #pragma homp callsite
  lu(n, a);
  show("lu", a);
}
{
  const x = random(n);
  // #pragma homp callsite
  ludcmp(n, dominant(n), random(n), x, random(n));
  show("ludcmp", x);
}
{
  const x = random(n);
  // #pragma homp callsite
  trisolv(n, dominant(n), random(n), x);
  show("trisolv", x);
}
{
  const result = random(m * m);
  // #pragma homp callsite
  covariance(n, m, random(n * m), random(m), result);
  show("covariance", result);
}
{
  const result = random(m * m);
  // #pragma homp callsite
  correlation(n, m, random(n * m), random(m), random(m), result);
  show("correlation", result);
}
{
  const out = random(n * m);
  // #pragma homp callsite
  deriche(n, m, 0.75, random(n * m), out);
  show("deriche", out);
}
{
  const path = Int32Array.from({ length: n * n }, () => 1 + 99 * next());
  // #pragma homp callsite
  floydWarshall(n, path);
  show("floydWarshall", path);
}
{
  const table = new Int32Array(n * n);
  // #pragma homp callsite
  nussinov(
    n,
    Int32Array.from({ length: n }, () => 4 * next()),
    table,
  );
  show("nussinov", table);
}
{
  const u = random(n * n);
  // #pragma homp callsite
  adi(steps, n, 0.4, u, random(n * n), random(n * n), random(n * n));
  show("adi", u);
}
{
  const [ex, ey, hz] = [random(n * m), random(n * m), random(n * m)];
  // #pragma homp callsite
  fdtd2d(steps, n, m, random(steps), ex, ey, hz);
  show("fdtd2d", ex, ey, hz);
}
{
  const a = random(q ** 3);
  // #pragma homp callsite
  heat3d(steps, q, a, random(q ** 3));
  show("heat3d", a);
}
{
  const a = random(n * n);
  // #pragma homp callsite
  jacobi1d(steps, n * n, a, random(n * n));
  show("jacobi1d", a);
}
{
  const a = random(n * n);
  // #pragma homp callsite
  jacobi2d(steps, n, a, random(n * n));
  show("jacobi2d", a);
}
{
  const a = random(n * n);
  // #pragma homp callsite
  seidel2d(steps, n, a);
  show("seidel2d", a);
}
