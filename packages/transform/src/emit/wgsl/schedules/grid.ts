/** Each thread runs whole points. These schedules suit any stage, and are the best for maps and stencils. */

import { evaluate } from "../../../ir/evaluate.ts";
import type { Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { writesIn } from "../../../ir/queries.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { accessesIn, Strides } from "../../../kernel/analysis/strides.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { eachPoint, extentOf, pointCountOf, tileCountOf } from "../launch-shape.ts";
import { isLight, UNROLLED } from "../light-code.ts";
import { StatementPrinter } from "../print-statements.ts";
import { type Cut, ShaderBuilder, type ShaderParts } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { wgslType } from "../types.ts";
import { type RollingRows, rollRows } from "./rolling-rows.ts";

/** Points are numbered in a `u32`, with room for surplus workgroups. */
export const MAX_NUMBERED_POINTS = 2 ** 31;
/** With this many points, a thread for each keeps a large GPU busy. */
export const MANY_POINTS = 2 ** 16;
/** And with this many, a thread for every few. */
const MANY_LIGHT_POINTS = MANY_POINTS * 4 * UNROLLED;
/** With more rows, a thread loads fewer that its neighbours load too. Past this many it is slower, unless they are aligned. */
const STENCIL_ROWS = 6;
/** Words in a line of cache. */
const LINE_ELEMENTS = 32;

/** The axes, with last the one along which neighbouring threads touch neighbouring elements. */
export function orderAxes(stage: Stage): Variable[] {
  // Stores count twice: a load can be served from cache, or staged.
  const accesses = [...accessesIn(stage.body), ...writesIn(stage.body)];
  const strides = new Strides(stage.body);
  const jumps = new Map(stage.axes.map((axis) => [axis, strides.countJumps(accesses, axis)]));
  return stage.axes.toSorted((first, second) => Number(jumps.get(second)) - Number(jumps.get(first)));
}

export function pointFunction(
  shader: ShaderBuilder,
  printer = new StatementPrinter(shader),
  body = shader.stage.body,
): string {
  return `fn run_point(${shader.pointParameters.join(", ")}) {
    ${printer.block(body)}
  }`;
}

export function runPoint(shader: ShaderBuilder): string {
  return `run_point(${shader.stage.axes.map((axis) => shader.names.of(axis)).join(", ")});`;
}

/** Code that runs `count` times with no test, if `allInside`, and otherwise as long as `inside` holds. `phases` stand for `run` in the first case. */
function unrollInside(
  count: number,
  allInside: string,
  inside: string,
  declare: (turn: string) => string,
  run: string,
  phases: readonly ((turn: number) => string)[] = [() => run],
): string {
  const whole = `if (${allInside}) {
    ${phases.map((phase) => repeat(count, (turn) => `{\n${declare(`${turn}u`)}\n${phase(turn)}\n}`)).join("\n")}
    return;
  }`;
  return `${count > 1 ? whole : ""}
    for (var turn = 0u; turn < ${count}u; turn++) {
      ${declare("turn")}
      if (!(${inside})) { return; }
      ${run}
    }`;
}

/** Points are numbered in one sequence, so no thread idles whatever the box's shape. */
function flatGrid(stage: Stage, threads: number, pointsPerThread: number): EmittedShader {
  const shader = new ShaderBuilder(stage);
  const cuts = eachPoint(orderAxes(stage));
  const size = threads * pointsPerThread;
  const run = unrollInside(
    pointsPerThread,
    `(group + 1u) * ${size}u <= points`,
    "point < points",
    (turn) => `let point = group * ${size}u + ${turn} * ${threads}u + thread;`,
    `${shader.declareTile("point", cuts)}\n${runPoint(shader)}`,
  );
  return shader.finish({
    schedule: pointsPerThread > 1 ? `grid, ${pointsPerThread} points a thread` : "grid",
    threads,
    declarations: pointFunction(shader),
    main: `let points = ${shader.tileCount(cuts)};\n${run}`,
    workgroups: `Math.ceil(${pointCountOf(stage)} / ${size})`,
    applies: pointsPerThread > 1 ? [`${pointCountOf(stage)} >= ${MANY_LIGHT_POINTS}`] : [],
  });
}

/** Whether there are many points, and few threads would idle in tiles past the box's edges. */
export function fillsTiles(stage: Stage, cuts: readonly Cut[], leastPoints = MANY_POINTS): string {
  const long = cuts.flatMap(({ axis, size }) => (size > 1 ? [`${extentOf(stage, axis)} >= ${2 * size}`] : []));
  return [`${pointCountOf(stage)} >= ${leastPoints}`, ...long].join(" && ");
}

export interface GridTile {
  readonly width: number;
  readonly height: number;
  readonly rowsPerThread: number;
  /** Of the columns: see `Cut`. */
  readonly lead?: number;
}

function tileCuts(axes: readonly Variable[], { width, height, rowsPerThread, lead }: GridTile): Cut[] {
  const [row, column] = axes.slice(-2);
  return [
    ...eachPoint(axes.slice(0, -2)),
    { axis: row, size: height * rowsPerThread },
    { axis: column, size: width, lead },
  ];
}

/** It applies where there are at least so many points and they fill its tiles, and to boxes too large to number. */
function tiledGrid(stage: Stage, tile: GridTile, leastPoints: number): EmittedShader {
  const axes = orderAxes(stage);
  const rolling = tile.rowsPerThread > 1 ? rollRows(stage, axes.slice(-2), tile.rowsPerThread) : undefined;
  const shader = new ShaderBuilder(rolling?.stage ?? stage);
  const isHuge = `${pointCountOf(stage)} >= ${MAX_NUMBERED_POINTS}`;
  return shader.finish({
    ...tiledGridParts(shader, axes, tile, "", rolling),
    applies: [`${isHuge} || (${fillsTiles(stage, tileCuts(axes, tile), leastPoints)})`],
  });
}

/**
 * A workgroup takes a rectangle of the last two axes, whose points share lines of cache. All its threads first run
 * `opening`, which sees the rectangle's `top` and `left`.
 */
export function tiledGridParts(
  shader: ShaderBuilder,
  axes: readonly Variable[],
  tile: GridTile,
  opening = "",
  rolling?: RollingRows,
): ShaderParts {
  const { stage, names, bindings } = shader;
  const { width, height, rowsPerThread } = tile;
  const [row, column] = axes.slice(-2);
  const rows = height * rowsPerThread;
  const cuts = tileCuts(axes, tile);
  const printer = new StatementPrinter(shader);
  const kept = (rolling?.variables ?? []).map((one) => `var<private> ${names.of(one)}: ${wgslType(one.type)};`);
  const run = unrollInside(
    rowsPerThread,
    `top + ${rows} <= ${bindings.to(row)}`,
    `${names.of(row)} < ${bindings.to(row)}`,
    (turn) => `let ${names.of(row)} = top + i32(thread / ${width}u * ${rowsPerThread}u + ${turn});`,
    `${printer.block(rolling?.loadAll ?? [])}\n${runPoint(shader)}`,
    rolling && [
      (turn) => printer.block(rolling.turns[turn].load),
      (turn) => `${printer.block(rolling.turns[turn].recall)}\n${runPoint(shader)}`,
    ],
  );
  return {
    schedule: "grid of tiles",
    threads: width * height,
    declarations: [...kept, pointFunction(shader)].join("\n"),
    main: `if (group >= ${shader.tileCount(cuts)}) { return; }
      ${shader.declareTile(
        "group",
        cuts,
        new Map([
          [row, "top"],
          [column, "left"],
        ]),
      )}
      ${opening}
      let ${names.of(column)} = left + i32(thread % ${width}u);
      if (${names.of(column)} >= ${bindings.to(column)}) { return; }
      ${tile.lead ? `if (${names.of(column)} < ${bindings.from(column)}) { return; }` : ""}
      ${run}`,
    workgroups: tileCountOf(stage, cuts),
    applies: [],
  };
}

/**
 * How far into a line of cache the first store's index begins, if the sizes are multiples of one: 1 for a stencil that
 * skips its edge. It guides speed and proves nothing, so overflow in the index does no harm.
 */
function leadOf({ body }: Stage): number {
  const [write] = writesIn(body);
  const offset = write && evaluate(new Definitions(body).inline(write.index), () => 0);
  return Number.isInteger(offset) ? offset & (LINE_ELEMENTS - 1) : 0;
}

/** Its threads' stores fill whole lines of cache where they can. */
function wideTile(stage: Stage, axes: readonly Variable[]): GridTile {
  const isStencil = rollRows(stage, axes.slice(-2), 1).variables.length > 0;
  return { width: 128, height: 2, rowsPerThread: isStencil ? STENCIL_ROWS : UNROLLED, lead: leadOf(stage) };
}

export function gridSchedules(stage: Stage): EmittedShader[] {
  const axes = orderAxes(stage);
  if (axes.length === 0) return [flatGrid(stage, 1, 1)];
  // Light points need several loads in flight to keep memory busy. Heavy ones, if few, spread best in small workgroups.
  const light = isLight(stage.body);
  const flat = light ? [flatGrid(stage, 256, UNROLLED), flatGrid(stage, 256, 1)] : [flatGrid(stage, 128, 1)];
  if (axes.length === 1) return flat;
  const crossesRows = new Strides(stage.body).countJumps(accessesIn(stage.body), axes[axes.length - 1]) > 0;
  // Unlike a flat grid, these divide once for all of a thread's points, whose rows lie together.
  if (light && !crossesRows) return [tiledGrid(stage, wideTile(stage, axes), MANY_LIGHT_POINTS), ...flat];
  return [tiledGrid(stage, { width: 32, height: 8, rowsPerThread: light ? UNROLLED : 1 }, MANY_POINTS), ...flat];
}
