import { emitProgram } from "@homp/transform/emit-program";
import type { Invocation } from "../arguments.ts";
import { prepare } from "../prepare.ts";
import { BuildCache, exitCodeOf } from "../run-program.ts";

export async function run(invocation: Invocation): Promise<number> {
  const { program, transfers } = await prepare(invocation);
  const cache = new BuildCache();
  const modules = await emitProgram(program, transfers, cache.layout);
  const entry = program.project.entry.fileName;
  return exitCodeOf(await cache.run(entry, modules, invocation.programArguments, invocation.variables));
}
