/** A registered symbol, since the collector of `homp suggest` is bundled apart from the runtime. */
export const GATHER = Symbol.for("homp.column");

/** Stands for a `number[]` with one value for each object of an array. Only a call that goes to a device reads them. */
export interface Column {
  readonly length: number;
  /** Throws rather than run any of the program's code. */
  [GATHER](): unknown[];
}

/** The value must be no Proxy. */
export function isColumn(value: unknown): value is Column {
  return typeof value === "object" && value !== null && GATHER in value;
}
