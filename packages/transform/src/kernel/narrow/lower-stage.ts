/** Builds one narrowed version of a launch. It is right whenever the setting's assumptions hold. */

import { assign, branch, constant, declare, isIntegerType, truth } from "../../ir/build.ts";
import { not } from "../../ir/fold.ts";
import type { ArrayVariable, Block, Reduction, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import type { AccessRegion, Box } from "../../ir/plan.ts";
import { carriedVariables } from "../../ir/reductions.ts";
import { allExpressions, allStatements, assignedIn } from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";
import { unreachable } from "../../unreachable.ts";
import { Types } from "./choose-types.ts";
import { type Findings, inferFacts } from "./infer-facts.ts";
import { ExpressionLowering } from "./lower-expressions.ts";
import { removeDeadCode } from "./remove-dead-code.ts";
import type { Setting } from "./setting.ts";
import { anyNaN, StageBuilder } from "./stage-builder.ts";

export interface LoweredLaunch {
  readonly launch: StmtOf<"launch">;
  /** Set if the stage may store 1 in the flag array, after which the driver must bail. */
  readonly bailReason: string | undefined;
}

export function lowerStage(setting: Setting, flag: ArrayVariable): LoweredLaunch {
  const { launch, body: wide } = setting.prepared;
  const builder = new StageBuilder(setting, flag);
  const lowering = new StatementLowering(builder, inferFacts(setting));
  const body = removeDeadCode(builder.collectEscapable(launch.span, () => lowering.emit(wide)));

  const expressions = allExpressions(body);
  const used = new Set(expressions.flatMap((expr) => (expr.kind === "variable" ? [expr.variable] : [])));
  const args = [...builder.args].filter(([uniform]) => used.has(uniform));
  const touched = new Set(
    [...expressions, ...allStatements(body)].flatMap((node) => ("index" in node ? [node.array] : [])),
  );
  const regions = new Map(launch.stage.arrays.map((array, at) => [array, launch.footprint.regions[at]]));
  for (const table of launch.stage.arrays.flatMap((array) => array.rowLengths ?? [])) {
    if (touched.has(table)) regions.set(table, wholeRegion("mayRead", launch.span));
  }
  if (touched.has(flag)) {
    // A point that bails leaves its writes undone.
    for (const [array, region] of regions) regions.set(array, { ...region, mustWrite: [] });
    regions.set(flag, wholeRegion("mayWrite", launch.span));
  }

  const stage = {
    ...launch.stage,
    axes: launch.stage.axes.map((axis) => lowering.expressions.storageOf(axis).value),
    uniforms: args.map(([uniform]) => uniform),
    arrays: [...regions.keys()],
    body,
  };
  const footprint = { ...launch.footprint, regions: [...regions.values()] };
  return {
    launch: { ...launch, stage, args: args.map(([, host]) => host), footprint },
    bailReason: builder.bailReason,
  };
}

function wholeRegion(use: "mayRead" | "mayWrite", span: Span): AccessRegion {
  const everything: Box = { start: constant(Number.NaN, span), dimensions: [] };
  return { mayRead: [], mayWrite: [], mustWrite: [], [use]: [everything] };
}

class StatementLowering {
  readonly expressions: ExpressionLowering;

  constructor(
    private readonly builder: StageBuilder,
    private readonly findings: Findings,
  ) {
    this.expressions = new ExpressionLowering(builder, findings, new Types(builder.setting, findings));
  }

  emit(block: Block): void {
    for (const stmt of block) if (this.findings.reached.has(stmt) && !this.builder.hasJumped()) this.#statement(stmt);
  }

  #block(block: Block): Block {
    return this.builder.collect(() => this.emit(block))[0];
  }

  #statement(stmt: Stmt): void {
    const { builder, expressions } = this;
    switch (stmt.kind) {
      case "declare":
      case "assign":
        this.#define(stmt);
        break;
      case "store":
      case "scatter":
        expressions.accesses.write(stmt);
        break;
      case "allocate": {
        const length = builder.uniformAs(stmt.length, "i32");
        expressions.accesses.lengths.set(stmt.array, length);
        builder.emit({ ...stmt, length });
        break;
      }
      case "if": {
        const condition = expressions.conditions.lower(stmt.condition);
        if (condition.kind === "const") this.emit(condition.value ? stmt.whenTrue : stmt.whenFalse);
        else builder.emit(branch(condition, this.#block(stmt.whenTrue), this.#block(stmt.whenFalse)));
        break;
      }
      case "for":
        this.#forLoop(stmt);
        break;
      case "loop":
      case "block":
        builder.emit({ ...stmt, body: this.#block(stmt.body) });
        break;
      case "break":
        builder.emit(stmt);
        break;
      case "bail":
        builder.emit(...builder.bail(stmt.reason, stmt.span));
        break;
      case "launch":
        throw new Error("homp has a bug: a stage launches another");
      default:
        unreachable(stmt);
    }
  }

  #define({ kind, variable, value, span }: StmtOf<"declare" | "assign">): void {
    const { builder, expressions } = this;
    const set = kind === "declare" ? declare : assign;
    const storage = expressions.storageOf(variable);
    const { type } = storage.value;
    const typed =
      type === "bool" ? { expr: expressions.conditions.lower(value), nan: undefined } : expressions.as(value, type);
    builder.emit({ ...set(storage.value, typed.expr), span });
    if (storage.nan) builder.emit(set(storage.nan, typed.nan ?? truth(false, span)));
  }

  #forLoop(loop: StmtOf<"for">): void {
    const { builder, expressions } = this;
    const counter = expressions.storageOf(loop.counter, true).value;
    const type = expressions.types.ofVariable(loop.counter);
    const [start, end, step] = [loop.start, loop.end, loop.step].map((part) => expressions.as(part, type));
    const body = loop.parallel
      ? builder.collectEscapable(loop.span, () => this.emit(loop.body))
      : this.#block(loop.body);
    // An update may have gone with a branch that the facts rule out.
    const updated = assignedIn(body);
    const reductions = loop.parallel?.reductions
      .map((reduction) => this.#reduction(reduction))
      .filter((reduction) => carriedVariables(reduction).some((variable) => updated.has(variable)));
    const parallel = reductions?.every(isMergeable) ? { reductions } : undefined;
    const lowered = { ...loop, counter, start: start.expr, end: end.expr, step: step.expr, body, parallel };
    const nan = anyNaN(start, end);
    builder.emit(nan ? branch(not(nan), [lowered]) : lowered);
  }

  #reduction(reduction: Reduction): Reduction {
    const narrowed = (variable: Variable): Variable => this.expressions.storageOf(variable).value;
    if (reduction.kind === "fold") return { ...reduction, accumulator: narrowed(reduction.accumulator) };
    const key = reduction.key && { ...reduction.key, variable: narrowed(reduction.key.variable) };
    return { ...reduction, key, position: narrowed(reduction.position), payload: reduction.payload.map(narrowed) };
  }
}

/** Floats have no bit operations to merge with. */
function isMergeable(reduction: Reduction): boolean {
  return reduction.kind !== "fold" || !reduction.op.startsWith("bit") || isIntegerType(reduction.accumulator.type);
}
