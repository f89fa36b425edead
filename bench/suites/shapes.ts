import { judgeProducts } from "../harness/judge-products.ts";
import { buildWithHomp, runOn } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";
import type { ShapeResult } from "../programs/gemm-shapes.ts";

const TOLERANCE = 1e-5;

/** The number of products, their rows and columns, and the terms of each sum. The square one comes first. */
const SHAPES = [
  [1, 4096, 4096, 4096],
  [1, 4096, 4096, 512],
  [1, 65536, 512, 512],
  [1, 16384, 256, 4096],
  [1, 1024, 1024, 16384],
  [1, 512, 512, 65536],
  [16, 1024, 1024, 1024],
  [1, 65535, 511, 511],
  [1, 16384, 255, 4095],
  [1, 255, 16383, 4095],
  [1, 1023, 1023, 16383],
  [1, 511, 511, 65535],
  [16, 1023, 1023, 1023],
  [128, 501, 501, 501],
  [1024, 256, 256, 256],
  [1, 8192, 8192, 128],
  [16, 1025, 1025, 1025],
  [1, 32768, 64, 4096],
];

export const shapes: Suite = {
  name: "shapes",
  title: "Tall, deep, small and odd products beside the square one",
  async run({ small, report, manual }) {
    const sizes = SHAPES.map((shape) => shape.map((size) => (small ? Math.ceil(size / 32) : size)));
    const args = [...(small ? [0, 0] : [300, 50]), ...sizes.flat()];
    const file = await buildWithHomp("programs/gemm-shapes.ts");
    const { results, stats } = await runOn<{ results: ShapeResult[] }>("webgpu", file, args);
    const products = sizes.map(([count, ...size], at) => ({
      name: `${count} of ${size.join(" x ")}`,
      flops: size.reduce((work, length) => work * length, 2 * count),
      ms: median(results[at].timesMs),
    }));
    const rates = products.map(({ flops, ms }) => flops / ms / 1e9);
    for (const [at, { error }] of results.entries()) {
      if (typeof error !== "number" || error > TOLERANCE) report.fail(`${sizes[at]} has the relative error ${error}`);
    }
    report.line(`On ${stats.devices[0].name}, where homp chose ${Object.keys(stats.launchesBySchedule).join("; ")}.`);
    const table = report.table(
      ["Products", "Rows x columns x terms", "ms a call", "TFLOP/s", "Share of the square's rate"],
      sizes.map(([count, ...size], at) => [
        `${count}`,
        size.join(" x "),
        withSpread(results[at].timesMs),
        figure(rates[at]),
        figure(rates[at] / rates[0]),
      ]),
    );
    judgeProducts(products, report);
    manual?.writeTable(table);
  },
};
