/** Mathematical constants to more bits than a double has, from their series, as fixed-point integers. */

/** Enough to reduce the largest double by a multiple of pi / 2. */
const FRACTION_BITS = 1344;
const ONE = 1n << BigInt(FRACTION_BITS);

/** atan(1 / n), or atanh(1 / n) if the terms keep their sign. */
function inverseTangent(n: bigint, alternation: 1n | -1n): bigint {
  let sum = 0n;
  for (let power = ONE / n, odd = 1n; power !== 0n; power = (alternation * power) / (n * n), odd += 2n) {
    sum += power / odd;
  }
  return sum;
}

/** Doubles that add up to the constant. Each takes the number of bits given for it. */
function pieces(constant: bigint, widths: readonly number[]): number[] {
  let rest = constant;
  return widths.map((width) => {
    const dropped = rest.toString(2).length - width;
    const leading = rest >> BigInt(dropped);
    rest -= leading << BigInt(dropped);
    return Number(leading) * 2 ** (dropped - FRACTION_BITS);
  });
}

const HALF_PI = 8n * inverseTangent(5n, -1n) - 2n * inverseTangent(239n, -1n);
const LN2 = 2n * inverseTangent(3n, 1n);
const LN10 = 3n * LN2 + 2n * inverseTangent(9n, 1n);

export const halfPiPieces = (...widths: number[]): number[] => pieces(HALF_PI, widths);
export const ln2Pieces = (...widths: number[]): number[] => pieces(LN2, widths);
export const log10ePieces = (...widths: number[]): number[] => pieces((ONE * ONE) / LN10, widths);

/** The first digits of 2 / pi after the point, in base 2^`bits`. */
export function twoOverPiDigits(bits: number, count: number): number[] {
  const constant = (ONE * ONE) / HALF_PI;
  return Array.from({ length: count }, (_, digit) =>
    Number(BigInt.asUintN(bits, constant >> BigInt(FRACTION_BITS - bits * (digit + 1)))),
  );
}
