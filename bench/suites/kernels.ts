import { ratioChart } from "../harness/chart.ts";
import { judgeProducts, type TimedProduct } from "../harness/judge-products.ts";
import { buildWithHomp, isInstalled, type Peer, runOn, runPeer, writeOutput } from "../harness/processes.ts";
import { figure, median, type Report, type Suite, withSpread } from "../harness/suite.ts";
import type { KernelResult } from "../programs/kernels.ts";

const TOLERANCE = 1e-5;
/** The peers promise less of their sums and functions. */
const PEER_TOLERANCE = 1e-3;

const PEER_NAMES: Readonly<Record<Peer, string>> = {
  tfjs: "TensorFlow.js",
  jax: "jax-js",
  gpujs: "GPU.js",
  torch: "PyTorch",
};
const JAVASCRIPT_PEERS: readonly Peer[] = ["tfjs", "jax", "gpujs"];
const CHART = "kernels.svg";
const STREAMING = ["axpy", "dot", "transpose", "softmax", "stencil2d"];

/** See bench/peers/measure.js. */
type PeerAnswer = { timesMs: number[]; values: number[] } | { failure: string } | null;

/** Times, or why there are none. */
type Outcome = number[] | "" | "failed" | "wrong";

function outcomeOf(answer: PeerAnswer, { samples }: Pick<KernelResult, "samples">): Outcome {
  if (!answer) return "";
  if ("failure" in answer) return "failed";
  const errors = Math.hypot(...samples.map(([, expected], at) => answer.values[at] - expected));
  return errors <= PEER_TOLERANCE * Math.hypot(...samples.map(([, expected]) => expected)) ? answer.timesMs : "wrong";
}

function rateOf({ work, timesMs }: KernelResult): number {
  return ("flops" in work ? work.flops : work.bytes) / median(timesMs) / 1e9;
}

/** For programs/kernels.ts on a GPU. */
export function kernelArguments(small: boolean): number[] {
  return small ? [128, 64, 1, 0, 0] : [4096, 8192, 4, 300, 50];
}

export const kernels: Suite = {
  name: "kernels",
  title: "Common kernels on the GPU, beside other libraries",
  async run({ small, brief, report, manual }) {
    const args = kernelArguments(small);
    const [n, side, , warmUpMs, batchMs] = args;
    const file = await buildWithHomp("programs/kernels.ts");
    const { results, stats } = await runOn<{ results: KernelResult[] }>("webgpu", file, args);
    for (const { name, error } of results) {
      if (typeof error !== "number" || error > TOLERANCE) report.fail(`${name} has the relative error ${error}`);
    }
    report.progress(`homp: ${results.map(({ name, timesMs }) => `${name} ${figure(median(timesMs))} ms`).join("; ")}`);

    const cases = [...results, { call: ["copy", side ** 2], samples: [] }];
    const peers = new Map<Peer, Outcome[]>();
    for (const peer of [...(brief ? [] : JAVASCRIPT_PEERS), "torch"] as const) {
      if (!(await isInstalled(peer))) {
        report.line(`${PEER_NAMES[peer]} is not installed${peer === "torch" ? "" : ": run `npm ci` in bench/peers"}.`);
        continue;
      }
      const job = { length: Math.max(n, side) ** 2, low: 0, warmUpMs, batchMs, cases };
      const answers = await runPeer<PeerAnswer[]>(peer, job);
      const failures = answers.flatMap((answer) => (answer && "failure" in answer ? [answer.failure] : []));
      report.progress(`${PEER_NAMES[peer]} has run. ${failures.join(" ")}`);
      peers.set(
        peer,
        answers.map((answer, at) => outcomeOf(answer, cases[at])),
      );
    }

    report.line(`Milliseconds a call on ${stats.devices[0].name}; streamed arrays have ${side} x ${side} elements.`);
    const table = report.table(
      ["Kernel", "homp", "homp's rate", ...[...peers.keys()].map((peer) => PEER_NAMES[peer])],
      results.map((result, at) => [
        result.name,
        withSpread(result.timesMs),
        `${figure(rateOf(result))} ${"flops" in result.work ? "TFLOP/s" : "TB/s"}`,
        ...[...peers.values()].map(({ [at]: outcome }) =>
          typeof outcome === "string" ? outcome : withSpread(outcome),
        ),
      ]),
    );
    const copyMs = peers.get("torch")?.at(-1);
    if (Array.isArray(copyMs)) judgeStreaming(results, (8 * side ** 2) / median(copyMs) / 1e9, report);
    judgeProducts(productsOf(results), report);
    const chart = judgePeers(
      results,
      JAVASCRIPT_PEERS.map((peer) => peers.get(peer) ?? []),
      report,
    );
    manual?.writeTable(table);
    if (chart) manual?.writeImage(CHART, chart);
  },
};

function judgeStreaming(results: readonly KernelResult[], copyRate: number, report: Report): void {
  report.line(`PyTorch's device-to-device copy moves ${figure(copyRate)} TB/s.`);
  for (const result of results.filter(({ call }) => STREAMING.includes(call[0]))) {
    report.bar(`${result.name}, as a share of that`, rateOf(result) / copyRate, "at least", 0.8);
  }
}

function productsOf(results: readonly KernelResult[]): TimedProduct[] {
  return results.flatMap(({ name, call, work, timesMs }) =>
    call[0].startsWith("gemm") && "flops" in work ? [{ name, flops: work.flops, ms: median(timesMs) }] : [],
  );
}

/** Returns the chart, if any peer ran. */
function judgePeers(results: readonly KernelResult[], peers: readonly Outcome[][], report: Report): string | undefined {
  const ratios = results.flatMap(({ name, timesMs }, at) => {
    const times = peers.flatMap(({ [at]: outcome }) => (Array.isArray(outcome) ? [median(outcome)] : []));
    return times.length > 0 ? [[name, Math.min(...times) / median(timesMs)] as const] : [];
  });
  if (ratios.length === 0) return undefined;
  const logs = ratios.map(([, ratio]) => Math.log(ratio));
  report.bar("the least speed-up over the best JavaScript peer", Math.exp(Math.min(...logs)), "at least", 1);
  report.bar("its geometric mean", Math.exp(logs.reduce((sum, log) => sum + log) / logs.length), "at least", 2);
  const chart = ratioChart("homp's speed over the fastest of TensorFlow.js, jax-js and GPU.js", ratios);
  report.line(`The chart is in ${writeOutput(CHART, chart)}.`);
  return chart;
}
