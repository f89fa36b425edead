import { buildPlain, buildWithHomp, isInstalled, run, runOn, runPeer } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";

interface GemmResult {
  readonly timesMs: number[];
  readonly errorOverPlain?: number;
}

const MOST_ERROR_OVER_PLAIN = 3;

export const gemm: Suite = {
  name: "gemm",
  title: "The textbook triple loop against cuBLAS",
  async run({ small, report, manual }) {
    const [n, calls] = small ? [256, 1] : [4096, 20];
    const file = await buildWithHomp("programs/gemm.ts");
    const homp = await runOn<GemmResult>("webgpu", file, [n, calls]);
    const tiles = await runOn<GemmResult>("webgpu", file, [n, calls], { HOMP_MATRIX_UNITS: "0" });
    const schedules = Object.keys(homp.stats.launchesBySchedule);
    const usesUnits = schedules.includes("matrix units");
    const results = new Map<string, GemmResult>([
      [usesUnits ? "homp, on the matrix units, splitting included" : "homp", homp],
      ["The same, rows and columns scaled by up to 10^20 apart", await runOn("webgpu", file, [n, calls, 6, 20, 0])],
      ["The same, elements scaled by up to 10^10 apart", await runOn("webgpu", file, [n, calls, 6, 0, 10])],
      ["homp without matrix units", tiles],
      ["Hand-written tiled WebGPU", await run(await buildPlain("handwritten/gemm.ts"), [n, calls])],
    ]);
    for (const [name, { errorOverPlain }] of results) {
      if (typeof errorOverPlain !== "number" || errorOverPlain > MOST_ERROR_OVER_PLAIN) {
        report.fail(`${name} has ${errorOverPlain} times the error of a plain f32 loop`);
      }
    }
    const job = { length: n * n, low: -0.5, cases: [{ call: ["gemm", n, n, n], samples: [] }] };
    const [cublas] = (await isInstalled("torch")) ? await runPeer<GemmResult[]>("torch", job) : [];
    if (cublas) results.set("cuBLAS SGEMM, TF32 off", cublas);

    const overCublas = ({ timesMs }: GemmResult): number => median(cublas.timesMs) / median(timesMs);
    report.line(`n = ${n} on ${homp.stats.devices[0].name}, where homp chose ${schedules}.`);
    const table = report.table(
      ["Version", "ms a call", "TFLOP/s", "Over cuBLAS", "Error over a plain f32 loop's"],
      [...results].map(([name, result]) => [
        name,
        withSpread(result.timesMs),
        figure((2 * n ** 3) / median(result.timesMs) / 1e9),
        cublas ? figure(overCublas(result)) : "",
        result.errorOverPlain?.toFixed(2) ?? "",
      ]),
    );
    if (cublas && usesUnits) manual?.writeTable(table);
    else if (manual) report.fail("--write needs PyTorch with CUDA, and matrix units, so the table was left as it is.");
    if (!cublas) {
      report.line("PyTorch with CUDA was not found, so there is no comparison with cuBLAS.");
      return;
    }
    report.bar("homp's speed without matrix units, over cuBLAS's", overCublas(tiles), "at least", 0.72);
    if (usesUnits) report.bar("with them", overCublas(homp), "at least", 1.2);
  },
};
