import { buildWithHomp, runOn, runTorch } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";
import type { KernelResult } from "../programs/kernels.ts";

const TOLERANCE = 1e-5;

export const kernels: Suite = {
  name: "kernels",
  title: "Common kernels on the GPU",
  async run({ small, report }) {
    const [n, side, calls] = small ? [128, 64, 1] : [4096, 8192, 10];
    const file = await buildWithHomp("programs/kernels.ts");
    const { results, stats } = await runOn<{ results: KernelResult[] }>("webgpu", file, [n, side, calls]);
    const copy = await runTorch("copy", side ** 2);
    const copyRate = copy && (8 * side ** 2) / median(copy.timesMs);

    const rows = results.map(({ name, work, timesMs, error }) => {
      if (typeof error !== "number" || error > TOLERANCE) report.fail(`${name} has the relative error ${error}`);
      const rate = ("flops" in work ? work.flops : work.bytes) / median(timesMs);
      const share = copyRate && "bytes" in work ? figure(rate / copyRate) : "";
      return [name, withSpread(timesMs), `${figure(rate / 1e9)} ${"flops" in work ? "TFLOP/s" : "TB/s"}`, share];
    });
    const copyNote = copyRate ? ` PyTorch's device-to-device copy moves ${figure(copyRate / 1e9)} TB/s.` : "";
    report.line(`On ${stats.devices[0].name}; streamed arrays have ${side} x ${side} elements.${copyNote}`);
    report.table(["Kernel", "ms a call", "Rate", "Of a copy"], rows);
  },
};
