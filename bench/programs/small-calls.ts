// Chains of dependent calls. Arguments: the arrays' length, the calls, and every how many calls the host reads a
// result and starts on a new array (0 for never).
import { numericArguments } from "./support.ts";

export interface SmallCallsResult {
  /** For each tenth of the calls, after a tenth to warm up. */
  readonly microsecondsPerCall: number[];
  readonly residentBytes: number[];
  readonly checksum: number;
}

// #pragma homp step codelet
function step(from: Int32Array, to: Int32Array, salt: number): void {
  for (let i = 0; i < to.length; i++) to[i] = (Math.imul(from[i], 5) + i + salt) & 0xffff;
}

const [length, calls, period] = numericArguments();
let from = new Int32Array(length).fill(1);
let to = new Int32Array(length);
let checksum = 0;
const microsecondsPerCall: number[] = [];
const residentBytes: number[] = [];
for (let batch = 0; batch <= 10; batch++) {
  const startMs = performance.now();
  for (let call = 1; call <= calls / 10; call++) {
    // #pragma homp step callsite
    step(from, to, call);
    [from, to] = [to, from];
    if (period > 0 && call % period === 0) {
      checksum = (checksum + from[7]) | 0;
      to = new Int32Array(length);
    }
  }
  checksum = (checksum + from[length - 1]) | 0;
  if (batch === 0) continue;
  microsecondsPerCall.push((10_000 * (performance.now() - startMs)) / calls);
  residentBytes.push(process.memoryUsage.rss());
}
const result: SmallCallsResult = { microsecondsPerCall, residentBytes, checksum };
console.log(JSON.stringify(result));
