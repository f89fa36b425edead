// What the JavaScript peers share. A job is `{ length, warmUpMs, batchMs, cases: [{ call, samples }] }`, with the cases as
// programs/kernels.ts reports them. The answer has `{ timesMs, values }` for each, `{ failure }` if the library threw,
// or null if it has no such kernel.
import fs from "node:fs";
import { create, globals } from "webgpu";

Object.assign(globalThis, globals);
const navigator = { gpu: create(["enable-dawn-features=disable_robustness"]), userAgent: "" };
Object.defineProperty(globalThis, "navigator", { value: navigator });

const job = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
const MOST_CALLS = 200;
/** A kernel this slow is timed once. */
const SLOW_CALL_MS = 5000;

/** The numbers of programs/support.ts. */
function randomFloats(seed) {
  const values = new Float32Array(job.length);
  for (let i = 0, state = seed; i < values.length; i++) {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    values[i] = (state >>> 8) / 2 ** 24;
  }
  return values;
}

export const a = randomFloats(1);
export const b = randomFloats(2);

/** The sparse matrix with its rows padded to one length, since neither library has a format with ragged rows. */
export function paddedRows(rows) {
  const width = 48;
  const [columns, values] = [new Int32Array(rows * width), new Float32Array(rows * width)];
  for (let row = 0, k = 0; row < rows; row++) {
    for (let at = row * width; at < row * width + 16 + (row % 33); at++, k++) {
      columns[at] = ((k >> 5) + Math.floor(a[k] * 512)) % rows;
      values[at] = a[k];
    }
  }
  return { width, columns, values };
}

export const CDF_SERIES = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];

async function measure(library, run, indices) {
  const timeBatch = async (calls) => {
    const startMs = performance.now();
    for (let call = 1; call < calls; call++) library.dispose(await run());
    await library.read(await run(), [0]);
    return (performance.now() - startMs) / calls;
  };
  const startMs = performance.now();
  const values = [...(await library.read(await run(), indices))];
  if (performance.now() - startMs > SLOW_CALL_MS) return { timesMs: [await timeBatch(1)], values };
  const warmMs = performance.now() + job.warmUpMs;
  let calls = 1;
  do calls = Math.min(MOST_CALLS, Math.max(1, Math.floor(job.batchMs / (await timeBatch(calls)))));
  while (performance.now() < warmMs);
  const timesMs = [];
  for (let batch = 0; batch < 5; batch++) timesMs.push(await timeBatch(calls));
  return { timesMs, values };
}

/**
 * A kernel takes its sizes, sets up its data, and returns a function that launches it. Either may return a promise.
 * `read` consumes its tensor, and `reset`, if there is one, frees what a case has left.
 */
export async function answer(library, kernels) {
  const answers = [];
  for (const { call, samples } of job.cases) {
    const [name, ...sizes] = call;
    const indices = samples.map(([index]) => index);
    try {
      answers.push(kernels[name] ? await measure(library, await kernels[name](...sizes), indices) : null);
    } catch (error) {
      answers.push({ failure: error.message });
    }
    library.reset?.();
  }
  process.stdout.write(`${JSON.stringify(answers)}\n`, () => process.exit(0));
}
