import fs from "node:fs";
import { type Invocation, requestOf } from "../arguments.ts";
import { closeStore, findBuild, openStore } from "../cache/build-store.ts";
import { exitCodeOf, runBuild } from "../run-program.ts";
import { printWarnings } from "../warnings.ts";

export async function run(invocation: Invocation): Promise<number> {
  const [store, request] = [openStore(), requestOf(invocation)];
  // The compiler takes longer to load than many programs take to run.
  const { folder, warnings } =
    findBuild(store, request) ?? (await (await import("../cache/build-into-store.ts")).buildIntoStore(store, request));
  process.stderr.write(printWarnings(warnings));
  const launch = { ...invocation, folder, entry: fs.realpathSync(invocation.entry) };
  return exitCodeOf(await runBuild(launch, undefined, () => closeStore(store)));
}
