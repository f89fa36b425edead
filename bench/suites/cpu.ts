import os from "node:os";
import { buildPlain, buildWithHomp, isInstalled, run, runOn, runPeer } from "../harness/processes.ts";
import { figure, median, type Suite, type SuiteContext, withSpread } from "../harness/suite.ts";
import type { KernelResult } from "../programs/kernels.ts";

interface Timed {
  readonly timesMs: number[];
  readonly error: number;
}

/** Several times what f32 sums and functions lose in these kernels. */
const TOLERANCE = 1e-5;
const CORES = os.availableParallelism();

function checked<Result extends Timed>(name: string, result: Result): Result {
  if (!(result.error <= TOLERANCE)) throw new Error(`${name} has the relative error ${result.error}`);
  return result;
}

function onThreads<Result>(threads: number, file: string, args: readonly number[]): Promise<Result> {
  return runOn<Result>("cpu", file, args, { HOMP_THREADS: String(threads) });
}

async function measureGemm({ small, brief, report }: SuiteContext): Promise<void> {
  const n = small ? 96 : 1024;
  const built = await buildWithHomp("programs/gemm.ts");
  const plain = checked("Plain GEMM", await run<Timed>(await buildPlain("programs/gemm.ts"), [n, 1, brief ? 2 : 4]));
  const results = new Map<number, Timed>();
  for (const threads of [1, 2, 4, 8, 16].filter((count) => count <= Math.max(2, CORES))) {
    results.set(threads, checked("GEMM", await onThreads<Timed>(threads, built, [n, 3 * threads])));
  }
  const jax = (await isInstalled("jax")) && checked("jax-js", await runPeer<Timed>("jax-wasm", { n }));
  const speedUp = (threads: number, over: Timed | undefined): number =>
    median(over?.timesMs ?? []) / median(results.get(threads)?.timesMs ?? []);
  const row = (name: string, { timesMs }: Timed): string[] => [
    name,
    withSpread(timesMs),
    figure((2 * n ** 3) / median(timesMs) / 1e6),
  ];
  report.table(
    [`GEMM at ${n}`, "ms a call", "GFLOP/s"],
    [
      row("Plain JavaScript", plain),
      ...(jax ? [row("jax-js, WebAssembly, one thread", jax)] : []),
      ...[...results].map(([threads, result]) => row(`homp, threads: ${threads}`, result)),
    ],
  );
  report.bar("GEMM on two threads over plain JavaScript", speedUp(2, plain), "at least", 25);
  if (jax) report.bar("GEMM on one thread over jax-js", speedUp(1, jax), "at least", 1);
  if (results.has(16)) report.bar("GEMM on 16 threads over one", speedUp(16, results.get(1)), "at least", 6);
}

async function measureKernels({ small, report }: SuiteContext): Promise<void> {
  type Results = { readonly results: readonly KernelResult[] };
  const sizes = small ? [64, 64] : [512, 1536];
  const built = await buildWithHomp("programs/kernels.ts");
  const plain = await run<Results>(await buildPlain("programs/kernels.ts"), [...sizes, 1]);
  const counts = [...new Set([2, CORES])];
  const columns: Results[] = [];
  for (const threads of counts) columns.push(await onThreads<Results>(threads, built, [...sizes, 8]));

  const speedUps = plain.results.map(({ name, timesMs }, index) =>
    columns.map(({ results }) => median(timesMs) / median(checked(name, results[index]).timesMs)),
  );
  report.table(
    ["Kernel", "Plain JavaScript, ms", ...counts.map((threads) => `Times faster on ${threads} threads`)],
    plain.results.map(({ name, timesMs }, index) => [name, withSpread(timesMs), ...speedUps[index].map(figure)]),
  );
  const meanLog = speedUps.reduce((sum, [onTwo]) => sum + Math.log(onTwo), 0) / speedUps.length;
  report.bar("The geometric mean on two threads", Math.exp(meanLog), "at least", 4);
}

export const cpu: Suite = {
  name: "cpu",
  title: "The CPU back end against plain JavaScript",
  async run(context) {
    await measureGemm(context);
    await measureKernels(context);
  },
};
