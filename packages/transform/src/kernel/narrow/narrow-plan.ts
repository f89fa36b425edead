/**
 * Gives a plan's stages the cheapest types that keep JavaScript's answers. It takes stages in which every number is an
 * `f64`, and replaces each launch by up to three versions, of which the driver launches the first whose conditions hold.
 * The result passes `verifyPlan(plan, "narrowed")`.
 */

import { allOf, binary, branch, constant, lengthOf } from "../../ir/build.ts";
import { or } from "../../ir/fold.ts";
import type { Kernel, Precision } from "../../ir/kernel.ts";
import type { ArrayVariable, Block, Expr, StmtOf } from "../../ir/nodes.ts";
import type { Plan } from "../../ir/plan.ts";
import { printBlock } from "../../ir/print.ts";
import { allStatements, rewriteBlock } from "../../ir/walk.ts";
import type { Version } from "./assumptions.ts";
import { HostValues } from "./host-values.ts";
import { lowerStage } from "./lower-stage.ts";
import { narrowArrays } from "./narrow-arrays.ts";
import { LENGTHS } from "./ranges.ts";
import { type Contents, type Prepared, prepare, Setting } from "./setting.ts";
import { settleArguments } from "./settle-arguments.ts";
import { conditionsOf } from "./write-conditions.ts";

const ANYWHERE: readonly Version[] = ["fast", "checked", "general"];
/** With native doubles, the general version is not much slower than the checked one. */
const ON_CPU: readonly Version[] = ["fast", "general"];

export function narrowPlan(plan: Plan): Plan {
  const { driver, contents } = narrowArrays({
    ...plan.driver,
    body: settleArguments(plan.driver.body),
  });
  const values = new HostValues(driver);
  const body = rewriteBlock(driver.body, (stmt) =>
    stmt.kind === "launch"
      ? launchVersions(prepare(stmt, values), stmt.stage.sequential ? ON_CPU : ANYWHERE, driver.precision, contents)
      : stmt,
  );
  return { ...plan, driver: { ...driver, body: [...checkSizes(driver, values), ...body] } };
}

/** Indices and axes are `i32`s. Testing that first keeps the bail free: there is nothing to undo yet. */
function checkSizes({ inputs, body, span }: Kernel, values: HostValues): Block {
  const lengths = inputs.flatMap((input): Expr[] => {
    if (input.kind !== "array") return [];
    const { array } = input;
    const width: Expr = { kind: "extent", array, of: "longestRow", type: "f64", span };
    return [array.rowLengths ? binary("mul", lengthOf(array, span), width) : lengthOf(array, span)];
  });
  const extents = allStatements(body)
    .flatMap((stmt) => (stmt.kind === "launch" ? stmt.extents : []))
    .filter((extent) => !values.factsOf(extent).form || values.factsOf(extent).range.high.max > LENGTHS.high.max)
    .flatMap((extent) => values.fromInputs(extent) ?? []);
  const sizes = new Map([...lengths, ...extents].map((size) => [values.keyOf(size), size]));
  const [first, ...others] = [...sizes.values()].map((size) => binary("gt", size, constant(LENGTHS.high.max, span)));
  if (!first) return [];
  return [
    branch(or(first, ...others), [{ kind: "bail", reason: "an array or a loop has 2^31 elements or more", span }]),
  ];
}

function launchVersions(
  prepared: Prepared,
  [version, ...later]: readonly Version[],
  precision: Precision,
  contents: Contents,
): Block {
  const setting = new Setting(prepared, version, precision, contents);
  const flag: ArrayVariable = { name: "bailed", element: "i32", temporary: true };
  const { launch, bailReason } = lowerStage(setting, flag);
  const own = bailReason === undefined ? [launch] : withBailCheck(launch, flag, bailReason);
  const { setup, conditions } = conditionsOf(setting);
  if (conditions.length === 0) return own;

  const otherwise = launchVersions(prepared, later, precision, contents);
  // Assumptions that bought nothing are not worth a version.
  if (textOf(own) === textOf(firstChoice(otherwise))) return otherwise;
  return [...setup, branch(allOf(conditions, launch.span), own, otherwise)];
}

function firstChoice(versions: Block): Block {
  const last = versions.at(-1);
  const isChoice = last?.kind === "if" && last.whenFalse.length > 0;
  return isChoice ? last.whenTrue : versions;
}

function textOf(block: Block): string {
  return printBlock(block).join("\n");
}

function withBailCheck(launch: StmtOf<"launch">, flag: ArrayVariable, reason: string): Block {
  const { span } = launch;
  const zero = constant(0, span);
  const raised: Expr = { kind: "load", array: flag, index: zero, outside: "impossible", type: "f64", span };
  return [
    { kind: "allocate", array: flag, length: constant(1, span), span },
    launch,
    branch(binary("ne", raised, zero), [{ kind: "bail", reason, span }]),
  ];
}
