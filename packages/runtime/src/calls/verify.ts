/** `--verify`: compares what a device computed, on copies, with what the original then did. */
import type { Site } from "../abi/host.ts";
import { read } from "../coherence/barriers.ts";
import { settings } from "../current-settings.ts";
import { ExitCode, fail } from "../report/warnings.ts";

export interface WrittenInput {
  readonly name: string;
  /** The program's array, and what the device would have left in it. */
  readonly value: unknown;
  readonly result: unknown;
}

interface Difference {
  readonly path: string;
  readonly expected: unknown;
  readonly actual: unknown;
}

/** A list this short may be of unrelated numbers, whose sizes say nothing of each other. */
const SHORT_TUPLE = 8;

export function verify(site: Site, ranOn: string, inputs: readonly unknown[], results: readonly WrittenInput[]): void {
  // A sum may cancel to nearly nothing, so a lone number is also allowed an error relative to the data.
  const dataSize = Math.max(0, ...inputs.filter(holdsFloats).map(typicalSize));
  for (const { name, value, result } of results) {
    const difference = compare(name, value, result, dataSize);
    if (!difference) continue;
    const { path, expected, actual } = difference;
    fail(
      `--verify: at ${site.place}, ${path} is ${actual} on ${ranOn}, but the original gives ${expected}${adviceFor(difference)}`,
      ExitCode.mismatch,
    );
  }
}

function adviceFor({ expected, actual }: Difference): string {
  const values = [expected, actual];
  const mayBeRounding = values.every(Number.isFinite) && !values.every(Number.isInteger);
  return mayBeRounding ? ". If that is only rounding, raise --tolerance, or give the directive `precision=f64`" : "";
}

function holdsFloats(value: unknown): value is ArrayLike<number> {
  return (
    value instanceof Float32Array ||
    value instanceof Float64Array ||
    (Array.isArray(value) && typeof value[0] === "number")
  );
}

function typicalSize(values: ArrayLike<number>): number {
  let total = 0;
  let count = 0;
  read(values);
  for (let at = 0; at < values.length; at++) {
    if (!Number.isFinite(values[at])) continue;
    total += Math.abs(values[at]);
    count++;
  }
  return count > 0 ? total / count : 0;
}

function isClose(expected: number, actual: number, size: number): boolean {
  if (!Number.isFinite(expected)) return Object.is(expected, actual);
  return Math.abs(expected - actual) <= settings.verifyTolerance * Math.max(size, Math.abs(expected));
}

function compare(path: string, expected: unknown, actual: unknown, dataSize: number): Difference | undefined {
  if (Object.is(expected, actual)) return undefined;
  const difference = { path, expected, actual };
  if (typeof expected === "number" && typeof actual === "number") {
    const isInteger = dataSize === 0 && Number.isInteger(expected) && Number.isInteger(actual);
    return (isInteger ? expected === actual : isClose(expected, actual, dataSize)) ? undefined : difference;
  }
  if (typeof expected !== "object" || typeof actual !== "object" || !expected || !actual) return difference;
  if (ArrayBuffer.isView(actual)) return compareElements(path, expected as ArrayLike<number>, actual as Uint8Array);
  const [wanted, got] = [expected as Record<string, unknown>, actual as Record<string, unknown>];
  const size = holdsFloats(expected) && expected.length > SHORT_TUPLE ? typicalSize(expected) : dataSize;
  for (const key of new Set([...Object.keys(wanted), ...Object.keys(got)])) {
    const found = compare(Array.isArray(expected) ? `${path}[${key}]` : `${path}.${key}`, wanted[key], got[key], size);
    if (found) return found;
  }
  return undefined;
}

function compareElements(path: string, expected: ArrayLike<number>, actual: ArrayLike<number>): Difference | undefined {
  if (expected.length !== actual.length)
    return { path: `${path}.length`, expected: expected.length, actual: actual.length };
  const size = holdsFloats(actual) ? typicalSize(expected) : undefined;
  read(expected);
  for (let at = 0; at < expected.length; at++) {
    // What the call left as it was in a `number[]` need be no number.
    if (typeof expected[at] !== "number" && Number.isNaN(actual[at])) continue;
    const agrees = size === undefined ? expected[at] === actual[at] : isClose(expected[at], actual[at], size);
    if (!agrees) return { path: `${path}[${at}]`, expected: expected[at], actual: actual[at] };
  }
  return undefined;
}
