/**
 * Stencils. A workgroup takes a rectangle of the two fastest axes, and first copies the elements under it and around it
 * into its memory. Loads share such a copy if their indices differ by a few rows and columns.
 */

import { binary, constant, reference } from "../../../ir/build.ts";
import type { ArrayVariable, Expr, ExprOf, Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { substituteEach } from "../../../ir/substitute.ts";
import { allExpressions } from "../../../ir/walk.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { findNeighbourhoods, type Neighbourhood } from "../../../kernel/analysis/neighbourhoods.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { isLight, UNROLLED } from "../light-code.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { type GridTile, orderAxes, tiledGridParts } from "./grid.ts";
import {
  declareStaged,
  movableLoads,
  replaceLoads,
  speculativePrinter,
  stagedArrayFor,
  storeStaged,
} from "./staging.ts";

/** So many of the largest fit the 16 KiB that every adapter has. */
const MAX_COPIES = 2;

interface Copy extends Neighbourhood {
  readonly staged: ArrayVariable;
  /** Its rows and columns. */
  readonly size: readonly number[];
}

export function haloSchedules(stage: Stage): EmittedShader[] {
  if (stage.axes.length < 2) return [];
  const { span } = stage;
  const axes = orderAxes(stage).slice(-2);
  const tile: GridTile = { width: 32, height: 8, rowsPerThread: isLight(stage.body) ? UNROLLED : 1 };
  const sides = [tile.height * tile.rowsPerThread, tile.width];
  const canMove = movableLoads(stage, new Definitions(stage.body));
  const loads = allExpressions(stage.body).filter(
    (expr): expr is ExprOf<"load"> => expr.kind === "load" && canMove(expr),
  );
  const copies = findNeighbourhoods(stage, axes, loads)
    .flatMap((found): Copy[] => {
      const staged = stagedArrayFor(found.centre);
      const size = sides.map((side, at) => side + found.most[at] - found.least[at]);
      return staged ? [{ ...found, staged, size }] : [];
    })
    .slice(0, MAX_COPIES);
  if (copies.length === 0) return [];

  // The tile's first row and column.
  const corner = axes.map((axis): Variable => ({ name: `first_${axis.name}`, type: "i32" }));
  const whole = (value: number): Expr => constant(value, span, "i32");
  const edgeOf = ({ least }: Copy, at: number): Expr => binary("add", reference(corner[at], span), whole(least[at]));
  const replacements = copies.flatMap((copy) =>
    [...copy.offsets].map(([load, offsets]): [Expr, Expr] => {
      const [row, column] = axes.map((axis, at) =>
        binary("sub", binary("add", reference(axis, span), offsets[at]), edgeOf(copy, at)),
      );
      const index = binary("add", binary("mul", row, whole(copy.size[1])), column);
      return [load, { ...load, array: copy.staged, index }];
    }),
  );
  const shader = new ShaderBuilder({ ...stage, body: replaceLoads(stage.body, new Map(replacements)) });
  const { names } = shader;
  const slot = reference(names.standIn("slot", "i32"), span);
  const fetch = (copy: Copy): string => {
    const [rows, columns] = copy.size;
    const place = (["div", "rem"] as const).map((op, at) =>
      binary("add", edgeOf(copy, at), binary(op, slot, whole(columns))),
    );
    const element = substituteEach(copy.centre, new Map(axes.map((axis, at) => [axis, place[at]])));
    return `for (var slot = i32(thread); slot < ${rows * columns}; slot += ${tile.width * tile.height}) {
      ${speculativePrinter(shader).block([storeStaged(copy.staged, slot, element)])}
    }`;
  };
  const opening = `${names.of(corner[0])} = top;
    ${names.of(corner[1])} = left;
    ${copies.map(fetch).join("\n")}
    workgroupBarrier();`;
  const parts = tiledGridParts(shader, orderAxes(stage), tile, opening);
  const declarations = [
    ...corner.map((variable) => `var<private> ${names.of(variable)}: i32;`),
    ...copies.map(({ staged, size: [rows, columns] }) => declareStaged(shader, staged, rows * columns)),
    parts.declarations,
  ];
  return [
    shader.finish({
      ...parts,
      schedule: "tiles with a halo",
      onlyIfTuned: true,
      declarations: declarations.join("\n"),
    }),
  ];
}
