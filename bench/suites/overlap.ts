import { buildPlain, buildWithHomp, profile, run, runOn } from "../harness/processes.ts";
import { checkClose, median, type Suite, withSpread } from "../harness/suite.ts";

interface OverlapResult {
  readonly stepMs: number;
  readonly probes: number[];
}

const SOURCE = "programs/overlap.ts";

export const overlap: Suite = {
  name: "overlap",
  title: "What a profile buys: an upload hidden behind a kernel",
  async run({ small, brief, report }) {
    const [cells, sweeps, steps] = small ? [4096, 20, 4] : [2 ** 24, 900, 20];
    const { file } = await profile(SOURCE, [4096, 10, 8]);
    const [plain, ...builds] = await Promise.all([
      buildPlain(SOURCE),
      buildWithHomp(SOURCE, file),
      buildWithHomp(SOURCE),
    ]);
    // No cell depends on another but the probed one, so a short field gives the same probes.
    const expected = await run<OverlapResult>(plain, [32, sweeps, steps]);

    const timesMs = builds.map((): number[] => []);
    for (let repeat = 0; repeat < (small || brief ? 1 : 3); repeat++) {
      for (const [position, build] of builds.entries()) {
        const { stepMs, probes } = await runOn<OverlapResult>("webgpu", build, [cells, sweeps, steps]);
        checkClose("homp", probes, expected.probes, 1e-4);
        timesMs[position].push(stepMs);
      }
    }
    const [profiled, unprofiled] = timesMs;
    report.table(
      ["Placement", "ms a step"],
      [
        ["With a profile", withSpread(profiled)],
        ["Without", withSpread(unprofiled)],
      ],
    );
    report.bar("the profile's speed-up", median(unprofiled) / median(profiled), "at least", 1.1);
  },
};
