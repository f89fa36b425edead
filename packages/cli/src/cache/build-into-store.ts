import { emitProgram } from "@homp/transform/emit-program";
import { inPlaceLayout } from "@homp/transform/output/layout";
import { DISTRIBUTION } from "../distribution.ts";
import { writeBuild } from "../loader/manifest.ts";
import { analyzeRequest } from "../prepare.ts";
import { type BuildRequest, keepBuild, newBuildFolder, type StoredBuild } from "./build-store.ts";

export async function buildIntoStore(store: string, request: BuildRequest): Promise<StoredBuild> {
  const { program, transfers, warnings } = await analyzeRequest(request);
  const folder = newBuildFolder(store, request);
  const { inputs } = program.project;
  const modules = await emitProgram(program, transfers, inPlaceLayout(folder, DISTRIBUTION));
  for (const file of writeBuild(folder, modules)) inputs.readFile(file);
  keepBuild(folder, { inputs: inputs.list(), warnings });
  return { folder, warnings };
}
