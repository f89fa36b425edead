import type { Manual } from "./manual.ts";

export interface Suite {
  readonly name: string;
  readonly title: string;
  /** Throws if a result is wrong. */
  run(context: SuiteContext): Promise<void>;
}

export interface SuiteContext {
  /** Sizes that a software adapter gets through in seconds. */
  readonly small: boolean;
  /** Leave out slow baselines and repeats. */
  readonly brief: boolean;
  readonly report: Report;
  /** Under `--write`. */
  readonly manual?: Manual;
}

/** Prints Markdown to stdout as results come. */
export class Report {
  failures = 0;
  readonly #judgesBars: boolean;

  constructor(judgesBars: boolean) {
    this.#judgesBars = judgesBars;
  }

  line(text: string): void {
    console.log(`${text}\n`);
  }

  /** Goes to stderr, so that a run that is cut off has still told something. */
  progress(text: string): void {
    console.error(`[${Math.round(performance.now() / 1000)} s] ${text}`);
  }

  /** Returns what it printed. */
  table(heads: readonly string[], rows: readonly (readonly string[])[]): string {
    const widths = heads.map((head, column) => Math.max(3, head.length, ...rows.map((row) => row[column].length)));
    const print = (cells: readonly string[]): string =>
      `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
    const table = [heads, widths.map((width) => "-".repeat(width)), ...rows].map(print).join("\n");
    this.line(table);
    return table;
  }

  bar(what: string, value: number, relation: "at least" | "at most", limit: number): void {
    const text = `${what}: ${figure(value)} (bar: ${relation} ${limit})`;
    const holds = relation === "at least" ? value >= limit : value <= limit;
    if (!this.#judgesBars) this.line(`not judged: ${text}`);
    else if (holds) this.line(`ok: ${text}`);
    else this.fail(text);
  }

  fail(text: string): void {
    this.failures++;
    this.line(`FAILED: ${text}`);
  }
}

/** Three significant digits, or all of the whole part. */
export function figure(value: number): string {
  return Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The median, and the range if there are several. */
export function withSpread(values: readonly number[]): string {
  const range = ` (${figure(Math.min(...values))} to ${figure(Math.max(...values))})`;
  return figure(median(values)) + (values.length > 1 ? range : "");
}

export function checkClose(
  what: string,
  actual: readonly number[],
  expected: readonly number[],
  tolerance: number,
): void {
  if (actual.length !== expected.length)
    throw new Error(`${what} gave ${actual.length} results, not ${expected.length}`);
  const at = expected.findIndex((value, index) => !(Math.abs(actual[index] - value) <= tolerance * Math.abs(value)));
  if (at >= 0) throw new Error(`${what} gave ${actual[at]} for result ${at}, where ${expected[at]} is right`);
}
