import { analyzeProgram } from "@homp/transform/analyze-program";
import { explainProgram } from "@homp/transform/explain/explanation";
import { printExplanation } from "@homp/transform/explain/print-explanation";
import type { Invocation } from "../arguments.ts";
import { prepare } from "../prepare.ts";

export async function explain(invocation: Invocation): Promise<number> {
  if (invocation.flags.has("ir")) {
    await analyzeProgram(invocation.entry, (pass, text) => process.stdout.write(`// after ${pass}\n${text}\n\n`));
    return 0;
  }
  const { program, transfers } = await prepare(invocation);
  const explanation = explainProgram(program, transfers);
  const asJson = invocation.flags.has("json");
  process.stdout.write(
    asJson ? `${JSON.stringify(explanation, undefined, 2)}\n` : printExplanation(explanation, program.project),
  );
  return 0;
}
