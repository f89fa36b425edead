import { buildWithHomp, profile, runOn } from "../harness/processes.ts";
import { figure, median, type Suite, withSpread } from "../harness/suite.ts";
import type { KernelResult } from "../programs/kernels.ts";
import { kernelArguments } from "./kernels.ts";

type Results = { readonly results: readonly KernelResult[] };

const SOURCE = "programs/kernels.ts";

export const tuning: Suite = {
  name: "tuning",
  title: "Default GPU schedules against those that a profile chose",
  async run({ small, report }) {
    const args = kernelArguments(small);
    const { file } = await profile(SOURCE, [...args.slice(0, 2), 1]);
    const untuned = await runOn<Results>("webgpu", await buildWithHomp(SOURCE), args);
    const tuned = await runOn<Results>("webgpu", await buildWithHomp(SOURCE, file), args);
    for (const { name, error } of tuned.results) {
      if (typeof error !== "number" || error > 1e-5) report.fail(`${name} has the relative error ${error}`);
    }
    const ratios = untuned.results.map(({ timesMs }, at) => median(timesMs) / median(tuned.results[at].timesMs));
    report.table(
      ["Kernel", "Default, ms", "Tuned, ms", "Ratio"],
      untuned.results.map(({ name, timesMs }, at) => [
        name,
        withSpread(timesMs),
        withSpread(tuned.results[at].timesMs),
        figure(ratios[at]),
      ]),
    );
    report.bar("the worst default's time over the tuned one's", Math.max(...ratios), "at most", 1.3);
  },
};
