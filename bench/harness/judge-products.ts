import type { Report } from "./suite.ts";

export interface TimedProduct {
  readonly name: string;
  readonly flops: number;
  readonly ms: number;
}

/** Holds each large product to the rate of the square one, which comes first. Large is an eighth of its arithmetic, or more. */
export function judgeProducts([square, ...others]: readonly TimedProduct[], report: Pick<Report, "bar">): void {
  const rateOf = ({ flops, ms }: TimedProduct): number => flops / ms;
  for (const other of others.filter(({ flops }) => flops >= square.flops / 8)) {
    const share = rateOf(other) / rateOf(square);
    report.bar(`${other.name}, as a share of the square product's rate`, share, "at least", 0.7);
  }
}
