import { advise } from "@homp/profiler/suggest/advise";
import { Candidates } from "@homp/profiler/suggest/candidates";
import { RunProfile } from "@homp/profiler/suggest/run-profile";
import { counted } from "@homp/report/amounts";
import { parseSettings } from "@homp/runtime/settings";
import { loadProject } from "@homp/transform/source/project";
import type { Invocation } from "../arguments.ts";
import { FOR_A_PAGE } from "../check-entry.ts";
import { UsageError, warn } from "../errors.ts";
import { paintFor } from "../paint.ts";
import { exitCodeOf } from "../run-program.ts";
import { needsBrowser } from "../suggest/needs-browser.ts";
import { printAdvice } from "../suggest/print-advice.ts";
import { recordLoops } from "../suggest/record-loops.ts";
import { trialsOn } from "../suggest/run-trials.ts";
import { writeComments } from "../suggest/write-comments.ts";

export async function suggest({ entry, flags, variables, programArguments }: Invocation): Promise<number> {
  const { targets, threads } = parseSettings({ ...process.env, ...variables });
  const devices = targets.filter((target) => target === "cpu" || target === "webgpu");
  if (flags.has("target") && devices.length < targets.length) {
    throw new UsageError("`homp suggest` compares JavaScript with a device: give `--target` auto, cpu or webgpu");
  }
  const project = loadProject(entry);
  const candidates = new Candidates(project);
  const asJson = flags.has("json");
  const { ending, recording, samples } = await recordLoops(candidates, programArguments, asJson ? "stderr" : "stdout");
  if (typeof ending === "number" && ending !== 0 && needsBrowser(project))
    warn(`this seems to need a browser. ${FOR_A_PAGE}`);
  if (!recording) {
    warn("the program was stopped before any of its loops had been recorded.");
    return exitCodeOf(ending) || 1;
  }
  if (ending !== 0) {
    const how = typeof ending === "number" ? `failed with exit code ${ending}` : `was stopped by ${ending}`;
    warn(`the program ${how}, so this covers only what ran until then.`);
  }

  const { advice, comments } = await advise(new RunProfile(candidates, recording), {
    threads,
    keepsSlower: flags.has("all"),
    sampleOf: (candidate) => samples.get(candidate),
    runTrials: trialsOn(devices, threads, recording.elapsedMs),
  });
  const report = asJson
    ? `${JSON.stringify(advice, undefined, 2)}\n`
    : `\n${printAdvice(advice, project.root, paintFor(process.stdout))}`;
  // A signal that is passed on would cut short what a pipe hasn't taken yet.
  await new Promise((resolve) => process.stdout.write(report, resolve));

  const amount = counted(comments.length, "comment");
  if (!flags.has("write")) {
    if (comments.length > 0) warn(`run this again with --write to add ${amount}.`);
  } else if (comments.length === 0) warn("there is nothing to add.");
  else if (ending !== 0)
    warn("nothing was written, since the run was not a whole one. Add the comments by hand, or mend it.");
  else warn(`added ${amount} to ${(await writeComments(project, comments)).join(", ")}.`);
  return exitCodeOf(ending);
}
