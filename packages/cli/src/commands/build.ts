import { type Invocation, requiredFlag } from "../arguments.ts";
import { buildFolder } from "../build-folder.ts";
import { prepare } from "../prepare.ts";
import { writeFiles } from "../write-files.ts";

export async function build(invocation: Invocation): Promise<number> {
  writeFiles(await buildFolder(await prepare(invocation), requiredFlag(invocation, "outdir")));
  return 0;
}
