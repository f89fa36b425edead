import { transformSync } from "esbuild";
import { expect, test } from "vitest";
import { interpretKernel } from "../../../../test/support/interpret.ts";
import { lowerFiles } from "../../../../test/support/lower.ts";
import { seededRandom } from "../../../../test/support/random.ts";
import { randomFunction } from "../../../../test/support/random-control-flow.ts";

const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const COUNT = Number(process.env.COUNT ?? 60);

function argumentsFor(seed) {
  const random = seededRandom(seed);
  const numbers = () => Int32Array.from({ length: 6 }, () => random() * 10 - 3);
  return [numbers(), numbers(), seed % 4];
}

function runLowered({ parameters, inputs, variants, returns }, args) {
  const gathered = new Function(parameters, `return [${inputs.map(({ code }) => code)}]`)(...args);
  const { outputs, bailed } = interpretKernel(variants[0], gathered);
  return bailed ? undefined : { result: new Function("outputs", `return ${returns}`)(outputs), args };
}

test("the kernels of random functions compute what the functions do", () => {
  const sources = Array.from({ length: COUNT }, (_, at) =>
    randomFunction(`f${FIRST_SEED + at}`, seededRandom(FIRST_SEED + at)),
  );
  const { codelets } = lowerFiles({
    "main.ts": sources.map((source) => `// #pragma homp codelet\n${source}`).join("\n"),
  });
  let compared = 0;
  for (const [at, source] of sources.entries()) {
    const lowered = codelets.get(`f${FIRST_SEED + at}`);
    const original = new Function(`return ${transformSync(source, { loader: "ts" }).code}`)();
    for (const seed of lowered ? [1, 2, 3, 4] : []) {
      const args = argumentsFor(seed);
      const outcome = runLowered(lowered, argumentsFor(seed));
      if (!outcome) continue;
      expect(outcome, source).toEqual({ result: original(...args), args });
      compared++;
    }
  }
  // The rest are refused, or bail because `undefined` would show.
  expect(compared).toBeGreaterThan(0.6 * 4 * COUNT);
});
