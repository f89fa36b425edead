/** For the coefficients of series. */
export function factorial(n: number): number {
  return n < 2 ? 1 : n * factorial(n - 1);
}
