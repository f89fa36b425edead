/** Turns placed steps into a driver: each grid becomes a stage with its own variables, and a launch. */

import { structureJumps } from "../../../frontend/tidy/structure-jumps.ts";
import { constant, reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { countUp, roundedEnd } from "../../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import {
  arraysAllocated,
  arraysRead,
  arraysTouched,
  isReferenceTo,
  isWrite,
  variablesDeclared,
  variablesRead,
} from "../../../ir/queries.ts";
import {
  allStatements,
  assignedIn,
  mapExpressions,
  mapOperands,
  rewriteBlock,
  subexpressions,
} from "../../../ir/walk.ts";
import { removeDeadCode } from "../analysis/liveness.ts";
import { traceAccesses } from "../analysis/trace.ts";
import { isWhole, wholeVariables } from "../analysis/wholeness.ts";
import { mergeDeclarations } from "../rewrites/privatize-scalars.ts";
import { allSteps, type Grid, gridsIn, type Steps, withBlocks } from "../steps.ts";
import { allocate } from "../syntax/build.ts";
import { expressionKey } from "../syntax/keys.ts";
import { footprintOf } from "./footprint.ts";
import type { Placed } from "./place-scalars.ts";
import { workOf } from "./work.ts";

export function buildDriver({ steps, cells }: Placed, span: Stmt["span"]): Block {
  const hostCode = allSteps(steps).flatMap((step) => (step.kind === "serial" ? [step.stmt] : []));
  const read = arraysRead([...hostCode, ...gridsIn(steps).flatMap((grid) => removeDeadCode(grid.body))]);
  const unread = new Set(cells.filter((cell) => !read.has(cell)));
  const changing = assignedIn(hostCode);
  const isNeedless = (stmt: Stmt): boolean =>
    isWrite(stmt) ? unread.has(stmt.array) : stmt.kind === "assign" && isReferenceTo(stmt.value, stmt.variable);

  const build = (block: Steps): Block =>
    block.flatMap((step) => {
      if (step.kind === "serial") return step.stmt;
      if (step.kind === "control") return withBlocks(step.stmt, step.blocks.map(build));
      const body = rewriteBlock(step.body, (stmt) => (isNeedless(stmt) ? [] : stmt));
      return launch({ ...step, body: mergeDeclarations(removeDeadCode(structureJumps(body))) }, changing);
    });
  return [...cells.filter((cell) => read.has(cell)).map((cell) => allocate(cell, constant(1, span))), ...build(steps)];
}

/**
 * Replaces what the stage must get from the host by variables: lengths, and whole numbers or conditions that come from
 * fractions, which a stage might round differently than the analysis did. A footprint may be asked for after the driver
 * has moved on, so variables that change are copied too.
 */
function bindHostValues(grid: Grid, changing: ReadonlySet<Variable>): { bindings: Block; body: Block } {
  const local = new Set([...grid.axes.map((axis) => axis.variable), ...variablesDeclared(grid.body)]);
  const whole = wholeVariables(grid.body, new Set([...grid.scope.whole, ...grid.axes.map((axis) => axis.variable)]));
  const bindings = new Map<string, Stmt & { variable: Variable }>();
  const bind = (expr: Expr): Expr => {
    const parts = subexpressions(expr);
    const isUniform = parts.every(
      (part) => part.kind !== "load" && !(part.kind === "variable" && local.has(part.variable)),
    );
    const isRounded = isUniform && isWhole(expr, whole) && parts.some((part) => !isWhole(part, whole));
    if (!isRounded && expr.kind !== "extent" && !(expr.kind === "variable" && changing.has(expr.variable))) {
      return mapOperands(expr, bind);
    }
    const name =
      expr.kind === "extent" ? `${expr.array.name}Length` : expr.kind === "variable" ? expr.variable.name : "uniform";
    const binding = bindings.get(expressionKey(expr)) ?? {
      kind: "declare",
      variable: { name, type: expr.type },
      value: expr,
      span: expr.span,
    };
    bindings.set(expressionKey(expr), binding);
    return reference(binding.variable, expr.span);
  };
  const body = rewriteBlock(grid.body, (stmt) => {
    const needsRounding = stmt.kind === "for" && whole.has(stmt.counter) && !isWhole(stmt.end, whole);
    return mapExpressions(needsRounding ? { ...stmt, end: roundedEnd(stmt) } : stmt, bind);
  });
  return { bindings: [...bindings.values()], body };
}

function withoutMarks(block: Block): Block {
  return rewriteBlock(block, (stmt) => (stmt.kind === "for" ? { ...stmt, parallel: undefined } : stmt));
}

function launch(grid: Grid, changing: ReadonlySet<Variable>): Block {
  if (!allStatements(grid.body).some((stmt) => isWrite(stmt) || stmt.kind === "bail")) return [];
  const { span, sequential } = grid;
  const bound = bindHostValues(grid, changing);
  const axes = grid.axes.map(({ variable }) => ({ ...variable }));
  const renamed = grid.axes.map(({ variable }, at) => [variable, axes[at]] as const);
  const body = copyBlock(sequential ? withoutMarks(bound.body) : bound.body, renamed);

  const own = new Set<Variable | ArrayVariable>([...axes, ...variablesDeclared(body), ...arraysAllocated(body)]);
  const uniforms = [...variablesRead(body)].filter((variable) => !own.has(variable));
  const arrays = [...arraysTouched(body)].filter((array) => !own.has(array));
  const stage: Stage = { span, axes, uniforms, arrays, body, sequential };

  const extents = grid.axes.map((axis) => axis.extent);
  const scope = {
    ...grid.scope,
    whole: wholeVariables(bound.bindings, grid.scope.whole),
    definitions: new Map(),
    assumptions: [],
    arraysMayOverlap: sequential,
  };
  const nest = axes.reduceRight<Block>((inner, axis, at) => [countUp(axis, 0, extents[at], inner)], body);
  return [
    ...bound.bindings,
    {
      kind: "launch",
      stage,
      extents,
      args: uniforms.map((uniform) => reference(uniform, span)),
      footprint: footprintOf(
        axes.map((variable, at) => ({ variable, extent: extents[at] })),
        body,
        arrays,
        scope,
        span,
      ),
      workPerPoint: workOf(body, traceAccesses(nest, scope), span),
      span,
    },
  ];
}
