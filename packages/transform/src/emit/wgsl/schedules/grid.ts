/** Each thread runs whole points. These schedules suit any stage, and are the best for maps and stencils. */
import type { Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { allStatements } from "../../../ir/walk.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { accessesIn, countJumps } from "../../../kernel/analysis/strides.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { eachPoint, extentOf, pointCountOf, tileCountOf } from "../launch-shape.ts";
import { StatementPrinter } from "../print-statements.ts";
import { ShaderBuilder } from "../shader-builder.ts";

/** Points are numbered in a `u32`, with room for surplus workgroups. */
export const MAX_NUMBERED_POINTS = 2 ** 31;

/** The axes, with last the one along which neighbouring threads touch neighbouring elements. */
export function orderAxes(stage: Stage): Variable[] {
  const accesses = accessesIn(stage.body);
  const definitions = new Definitions(stage.body);
  const jumps = new Map(stage.axes.map((axis) => [axis, countJumps(accesses, axis, definitions)]));
  return stage.axes.toSorted((first, second) => Number(jumps.get(second)) - Number(jumps.get(first)));
}

export function pointFunction(shader: ShaderBuilder, printer = new StatementPrinter(shader)): string {
  return `fn run_point(${shader.pointParameters.join(", ")}) {
    ${printer.block(shader.stage.body)}
  }`;
}

export function runPoint(shader: ShaderBuilder): string {
  return `run_point(${shader.stage.axes.map((axis) => shader.names.of(axis)).join(", ")});`;
}

/** Points are numbered in one sequence, so no thread idles whatever the box's shape. */
export function flatGrid(stage: Stage, threads: number): EmittedShader {
  const shader = new ShaderBuilder(stage);
  const cuts = eachPoint(orderAxes(stage));
  return shader.finish({
    schedule: "grid",
    threads,
    declarations: pointFunction(shader),
    main: `let point = group * ${threads}u + thread;
      if (point >= ${shader.tileCount(cuts)}) { return; }
      ${shader.declareTile("point", cuts)}
      ${runPoint(shader)}`,
    workgroups: `Math.ceil(${pointCountOf(stage)} / ${threads})`,
    applies: [],
  });
}

export interface GridTile {
  readonly width: number;
  readonly height: number;
  readonly rowsPerThread: number;
}

/** A workgroup takes a rectangle of the two fastest axes, whose points share cached neighbours. */
export function tiledGrid(stage: Stage, { width, height, rowsPerThread }: GridTile): EmittedShader {
  const shader = new ShaderBuilder(stage);
  const { names, bindings } = shader;
  const axes = orderAxes(stage);
  const [row, column] = axes.slice(-2);
  const rows = height * rowsPerThread;
  const cuts = [...eachPoint(axes.slice(0, -2)), { axis: row, size: rows }, { axis: column, size: width }];
  const corners = new Map([
    [row, "top"],
    [column, "left"],
  ]);
  const fillsTiles = `${extentOf(stage, column)} >= ${2 * width} && ${extentOf(stage, row)} >= ${2 * rows}`;
  const points = pointCountOf(stage);
  return shader.finish({
    schedule: "grid of tiles",
    threads: width * height,
    declarations: pointFunction(shader),
    main: `if (group >= ${shader.tileCount(cuts)}) { return; }
      ${shader.declareTile("group", cuts, (axis) => corners.get(axis) ?? names.of(axis))}
      let ${names.of(column)} = left + i32(thread % ${width}u);
      if (${names.of(column)} >= ${bindings.to(column)}) { return; }
      for (var below = 0u; below < ${rows}u; below += ${height}u) {
        let ${names.of(row)} = top + i32(below + thread / ${width}u);
        if (${names.of(row)} < ${bindings.to(row)}) { ${runPoint(shader)} }
      }`,
    workgroups: tileCountOf(stage, cuts),
    applies: [`(${points} >= ${MAX_NUMBERED_POINTS} || (${points} >= ${2 ** 16 * rowsPerThread} && ${fillsTiles}))`],
  });
}

export function gridSchedules(stage: Stage): EmittedShader[] {
  // Small workgroups spread few heavy points over more of the GPU; light points need large ones to keep it busy.
  const isHeavy = allStatements(stage.body).some((stmt) => stmt.kind === "for" || stmt.kind === "loop");
  const flat = flatGrid(stage, stage.axes.length === 0 ? 1 : isHeavy ? 64 : 256);
  if (stage.axes.length < 2) return [flat];
  return [tiledGrid(stage, { width: 32, height: 8, rowsPerThread: isHeavy ? 1 : 4 }), flat];
}
