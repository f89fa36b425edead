/**
 * Maps that read down the columns of one array and write along the rows of another. A workgroup first loads its tile of
 * such an array with the threads' roles swapped, so that both sides touch neighbouring elements.
 */

import { reference } from "../../../ir/build.ts";
import type { Expr, ExprOf, Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { eagerOperandsOf, expressionsOf, mapExpressions, mapOperands } from "../../../ir/walk.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { Strides } from "../../../kernel/analysis/strides.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { eachPoint, tileCountOf } from "../launch-shape.ts";
import { isLight } from "../light-code.ts";
import { StatementPrinter } from "../print-statements.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { fillsTiles, orderAxes, pointFunction, runPoint } from "./grid.ts";
import { movableLoads } from "./staging.ts";

const SIDE = 32;
const THREAD_ROWS = 4;
/** The odd one keeps a column out of one memory bank. */
const PITCH = SIDE + 1;
const MAX_STAGED_LOADS = 3;

/** The loads that evaluating the expression always performs, without those in their indices. */
function certainLoads(expr: Expr): ExprOf<"load">[] {
  if (expr.kind === "load") return [expr];
  return eagerOperandsOf(expr).flatMap(certainLoads);
}

export function transposeSchedules(stage: Stage): EmittedShader[] {
  if (stage.axes.length < 2 || !isLight(stage.body)) return [];
  const [column, ...others] = orderAxes(stage).toReversed();
  const strides = new Strides(stage.body);
  const canMove = movableLoads(stage, new Definitions(stage.body));
  const candidates = stage.body.flatMap(expressionsOf).flatMap(certainLoads).filter(canMove);
  for (const row of others) {
    const crossing = candidates.filter((load) => strides.countJumps([load], column) > strides.countJumps([load], row));
    if (crossing.length > 0) return [transposingTiles(stage, row, column, crossing.slice(0, MAX_STAGED_LOADS))];
  }
  return [];
}

function transposingTiles(stage: Stage, row: Variable, column: Variable, loads: readonly Expr[]): EmittedShader {
  const shader = new ShaderBuilder(stage);
  const { names, bindings } = shader;
  const definitions = new Definitions(stage.body);
  const batch = stage.axes.filter((axis) => axis !== row && axis !== column);
  const cuts = [...eachPoint(batch), { axis: row, size: SIDE }, { axis: column, size: SIDE }];
  const corners = new Map([
    [row, "first_row"],
    [column, "first_column"],
  ]);
  const [rowName, columnName] = [names.of(row), names.of(column)];
  const slot = (load: number): string => `staged_${load}[(${rowName} - top) * ${PITCH} + ${columnName} - left]`;
  const unload = (expr: Expr): Expr =>
    loads.includes(expr)
      ? reference(names.standIn(slot(loads.indexOf(expr)), expr.type), expr.span)
      : mapOperands(expr, unload);
  const printer = new StatementPrinter(shader);
  const fetches = loads.map((load, position) =>
    printer.using([definitions.inline(load)], (value) => `${slot(position)} = ${value};`),
  );
  const place = (turn: number): string[] => [`thread % ${SIDE}u`, `thread / ${SIDE}u + ${turn * THREAD_ROWS}u`];
  // Past the edge, threads fetch the last row or column again rather than branch.
  const fetch = (turn: number): string => {
    const [along, across] = place(turn);
    return `{
      let ${rowName} = min(top + i32(${along}), ${bindings.to(row)} - 1);
      let ${columnName} = min(left + i32(${across}), ${bindings.to(column)} - 1);
      ${fetches.join("\n")}
    }`;
  };
  const run = (turn: number): string => {
    const [along, across] = place(turn);
    return `{
      let ${rowName} = top + i32(${across});
      let ${columnName} = left + i32(${along});
      if ((${rowName} < ${bindings.to(row)}) && (${columnName} < ${bindings.to(column)})) { ${runPoint(shader)} }
    }`;
  };
  return shader.finish({
    schedule: "transposing tiles",
    threads: SIDE * THREAD_ROWS,
    declarations: `var<private> top: i32;
      var<private> left: i32;
      ${loads.map(({ type }, position) => `var<workgroup> staged_${position}: array<${type}, ${SIDE * PITCH}>;`).join("\n")}

      ${pointFunction(
        shader,
        printer,
        stage.body.map((stmt) => mapExpressions(stmt, unload)),
      )}`,
    main: `if (group >= ${shader.tileCount(cuts)}) { return; }
      ${shader.declareTile("group", cuts, corners)}
      top = first_row;
      left = first_column;
      ${repeat(SIDE / THREAD_ROWS, fetch)}
      workgroupBarrier();
      ${repeat(SIDE / THREAD_ROWS, run)}`,
    workgroups: tileCountOf(stage, cuts),
    applies: [fillsTiles(stage, cuts)],
  });
}
