/**
 * A codelet with no doubles among its data may compute in f32. That is what a program with `Float32Array`s expects,
 * but it would cost one that has only numbers and integer arrays half of its digits.
 */
import { ARRAY_CLASSES } from "@homp/runtime/abi/elements";
import type { Kernel } from "@homp/transform/ir/kernel";
import type { Block } from "@homp/transform/ir/nodes";
import { allExpressions, blocksOf } from "@homp/transform/ir/walk";
import { narrowPlan } from "@homp/transform/kernel/narrow/narrow-plan";
import { parallelize } from "@homp/transform/kernel/parallelize/parallelize";
import type { Floats } from "./advice.ts";
import type { Candidate } from "./candidates.ts";

/** Untyped code has a variant for each likely class of array, and `classes` are those that the run passed. */
export function chooseFloats({ lowered, isMarked }: Candidate, classes: readonly string[]): Floats {
  const variants = lowered?.variants ?? [];
  const wasRun = ({ inputs }: Kernel): boolean =>
    inputs.every((input) => input.kind === "scalar" || classes.includes(ARRAY_CLASSES[input.array.element].name));
  const kernel = variants.find(wasRun) ?? variants[0];
  if (kernel.precision !== "f32") return "f64";
  const makesSingles = kernel.outputs.some((output) => output.kind === "array" && output.array.element === "f32");
  if (classes.includes("Float32Array") || makesSingles || isMarked) return "f32";
  return usesSingles(narrowPlan(parallelize(kernel)).driver.body) ? "added f64" : "none";
}

/** On the driver's usual path. The versions for huge indices use an f32 to test their range. */
function usesSingles(driver: Block): boolean {
  return driver.some((stmt) =>
    stmt.kind === "launch"
      ? allExpressions(stmt.stage.body).some(
          ({ type, kind }) => type === "f32" && kind !== "const" && kind !== "convert",
        )
      : usesSingles(blocksOf(stmt).find((block) => block.length > 0) ?? []),
  );
}
