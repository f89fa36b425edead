import { buildPlain, buildWithHomp, isInstalled, run, runOn, runPeer } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";

interface GemmResult {
  readonly timesMs: number[];
  readonly error?: number;
}

/** About twice a plain f32 loop's error at n = 4096. */
const TOLERANCE = 2e-6;

export const gemm: Suite = {
  name: "gemm",
  title: "The textbook triple loop against cuBLAS",
  async run({ small, report }) {
    const [n, calls] = small ? [256, 1] : [4096, 20];
    const homp = await runOn<GemmResult>("webgpu", await buildWithHomp("programs/gemm.ts"), [n, calls]);
    const handwritten = await run<GemmResult>(await buildPlain("handwritten/gemm.ts"), [n, calls]);
    for (const { error } of [homp, handwritten]) {
      if (typeof error !== "number" || error > TOLERANCE) throw new Error(`a product has the relative error ${error}`);
    }
    const job = { length: n * n, low: -0.5, cases: [{ call: ["gemm", n, n, n], samples: [] }] };
    const [cublas] = (await isInstalled("torch")) ? await runPeer<GemmResult[]>("torch", job) : [];

    const results: [string, GemmResult | undefined][] = [
      ["homp, from the triple loop", homp],
      ["Hand-written tiled WebGPU", handwritten],
      ["cuBLAS SGEMM, TF32 off", cublas],
    ];
    const shareOfCublas = ({ timesMs }: GemmResult): number => median(cublas?.timesMs ?? [NaN]) / median(timesMs);
    const cells = (result: GemmResult): string[] => [
      withSpread(result.timesMs),
      figure((2 * n ** 3) / median(result.timesMs) / 1e9),
      cublas ? figure(shareOfCublas(result)) : "",
      result.error?.toExponential(1) ?? "",
    ];
    report.line(`n = ${n} on ${homp.stats.devices[0].name}; ${Object.keys(homp.stats.launchesBySchedule)}.`);
    report.table(
      ["Version", "ms a call", "TFLOP/s", "Of cuBLAS", "Error against f64"],
      results.flatMap(([name, result]) => (result ? [[name, ...cells(result)]] : [])),
    );
    if (cublas) report.bar("homp's speed over cuBLAS's", shareOfCublas(homp), "at least", 0.65);
    else report.line("PyTorch with CUDA was not found, so there is no comparison with cuBLAS.");
  },
};
