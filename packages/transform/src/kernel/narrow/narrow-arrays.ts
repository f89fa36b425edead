/**
 * Finds what a kernel's own arrays of doubles hold, and gives a cheaper element to those that can take one. These are
 * the temporaries that carry variables between stages, and local lists like `[0, 0, 0]`.
 */

import type { Kernel } from "../../ir/kernel.ts";
import type { ArrayVariable, Block, ElementType, Expr, Stmt } from "../../ir/nodes.ts";
import type { Box, Footprint } from "../../ir/plan.ts";
import { writesIn } from "../../ir/queries.ts";
import { allStatements, mapExpressions, rewriteBlock, rewriteExpr } from "../../ir/walk.ts";
import { coversKind, type Facts, factsOfConstant, integers, joinFacts, rangeCounts } from "./facts.ts";
import { HostValues } from "./host-values.ts";
import { type Context, inferExtreme, inferSum } from "./infer-arithmetic.ts";
import { inferFacts } from "./infer-facts.ts";
import { isExtreme } from "./partial-reductions.ts";
import { I32, isWithin, UNBOUNDED, widest } from "./ranges.ts";
import { type Contents, prepare, Setting } from "./setting.ts";

/** Ranges that still grow after this many rounds are given up. */
const ROUNDS = 3;

export function narrowArrays(driver: Kernel): { driver: Kernel; contents: Contents } {
  const found = inferContents(driver);
  const returned = new Set(driver.outputs.flatMap((output) => (output.kind === "array" ? [output.array] : [])));
  const replacements = new Map<ArrayVariable, ArrayVariable>();
  const contents = new Map<ArrayVariable, Facts>();
  for (const [array, facts] of found) {
    const element = returned.has(array) ? "f64" : elementFor(facts, driver);
    const replacement = element === "f64" ? array : { ...array, element };
    replacements.set(array, replacement);
    contents.set(replacement, facts);
  }
  return { driver: replaceArrays(driver, (array) => replacements.get(array) ?? array), contents };
}

function elementFor(facts: Facts, { precision }: Kernel): ElementType {
  if (facts.whole && !facts.nan && !facts.negativeZero && isWithin(facts.range, I32)) return "i32";
  return precision === "f32" && facts.single && facts.quotient !== "direct" ? "f32" : "f64";
}

/** Any version of a stage may fill an array, so its contents are inferred with no assumptions. */
function inferContents(driver: Kernel): Contents {
  const launches = allStatements(driver.body).filter((stmt) => stmt.kind === "launch");
  const statements = [driver.body, ...launches.map(({ stage }) => stage.body)].flatMap((body) => allStatements(body));
  const own = statements.flatMap((stmt) =>
    stmt.kind === "allocate" && stmt.array.element === "f64" ? [stmt.array] : [],
  );
  const contents = new Map(
    own.map((array): [ArrayVariable, Facts] => [array, { ...factsOfConstant(0), form: undefined }]),
  );
  const values = new HostValues(driver);
  const writers = launches
    .filter(({ stage }) => writesIn(stage.body).some(({ array }) => contents.has(array)))
    .map((launch) => prepare(launch, values));

  for (let round = 1, isSettled = false; !isSettled; round++) {
    isSettled = true;
    for (const prepared of writers) {
      const setting = new Setting(prepared, "general", driver.precision, contents);
      const findings = inferFacts(setting);
      for (const write of writesIn(prepared.body)) {
        const [known, value] = [contents.get(write.array), findings.facts.get(write.value)];
        if (!known || !value) continue;
        const stored =
          write.kind === "store" ? value : scatteredFacts(write.op, known, value, setting.contextOf(write.value));
        const staysInRange = !rangeCounts(known, stored) || isWithin(widest(stored.range), known.range);
        if (staysInRange && coversKind(known, stored)) continue;
        const joined = joinFacts(known, { ...stored, range: widest(stored.range) });
        const range = staysInRange || round < ROUNDS ? joined.range : UNBOUNDED;
        contents.set(write.array, { ...joined, exactIf: joined.exactIf && [], range, loose: true, form: undefined });
        isSettled = false;
      }
    }
  }
  return contents;
}

function scatteredFacts(op: string, known: Facts, value: Facts, context: Context): Facts {
  if (isExtreme(op)) return inferExtreme(op, known, value, context);
  return op === "add" ? inferSum(known, value, context) : integers(I32);
}

function replaceArrays(driver: Kernel, replace: (array: ArrayVariable) => ArrayVariable): Kernel {
  const inExpr = (expr: Expr): Expr =>
    rewriteExpr(expr, (part) => {
      if (part.kind === "distance") return { ...part, from: replace(part.from), to: replace(part.to) };
      return "array" in part ? { ...part, array: replace(part.array) } : part;
    });
  const inBlock = (block: Block): Block => rewriteBlock(block, (stmt) => inStatement(mapExpressions(stmt, inExpr)));
  function inStatement(stmt: Stmt): Stmt {
    if ("array" in stmt) return { ...stmt, array: replace(stmt.array) };
    if (stmt.kind !== "launch") return stmt;
    const stage = { ...stmt.stage, arrays: stmt.stage.arrays.map(replace), body: inBlock(stmt.stage.body) };
    return { ...stmt, stage, footprint: mapFootprint(stmt.footprint, inExpr) };
  }
  const outputs = driver.outputs.map((output) =>
    output.kind === "scalar" ? { ...output, value: inExpr(output.value) } : output,
  );
  return { ...driver, body: inBlock(driver.body), outputs };
}

function mapFootprint(footprint: Footprint, inExpr: (expr: Expr) => Expr): Footprint {
  const inBoxes = (boxes: readonly Box[]): Box[] =>
    boxes.map(({ start, dimensions }) => ({
      start: inExpr(start),
      dimensions: dimensions.map(({ count, stride }) => ({ count: inExpr(count), stride: inExpr(stride) })),
    }));
  const regions = footprint.regions.map(({ mayRead, mayWrite, mustWrite }) => ({
    mayRead: inBoxes(mayRead),
    mayWrite: inBoxes(mayWrite),
    mustWrite: inBoxes(mustWrite),
  }));
  return { ...footprint, regions };
}
