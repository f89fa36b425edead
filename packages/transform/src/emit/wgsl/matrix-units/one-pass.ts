/**
 * Short products of few rows or columns, for which a pass that splits would take nearly half as long as the multiplication.
 * Here each tile splits its operands as it goes. If that may have spoilt a result, the workgroup starts again on an ordinary tile.
 */
import type { EmittedShader } from "../emitted-shader.ts";
import { tileCountOf } from "../launch-shape.ts";
import { StatementPrinter } from "../print-statements.ts";
import { tileParts } from "../schedules/tiles.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { Cells } from "./cells.ts";
import { GuessedScales, LOW_EXPONENT } from "./guessed-scales.ts";
import { type Finishing, MATRIX_HEADER, type Product, ProductTiles } from "./product-tiles.ts";
import { asQuads } from "./quad-operands.ts";
import { quadSides } from "./quad-sides.ts";
import { SplittingLoop } from "./split-and-multiply.ts";

/** Its two sets of fragments take one each. */
export const MOST_SEGMENTS = 2;
/** So that the ordinary tile's memory fits beside `staged`. */
const ORDINARY_DEPTH = 8;
const SUMS_AT_ONCE = 2;

/** Nothing unless both operands can be loaded as quads. */
export function multiplyInOnePass(product: Product, applies: readonly string[]): EmittedShader | undefined {
  const { stage, contraction, tile } = product;
  const { row, column, rowOperands, columnOperands } = contraction;
  const [left, right] = [asQuads(product, rowOperands[0], row), asQuads(product, columnOperands[0], column)];
  if (!left || !right) return undefined;

  const tiles = new ProductTiles(product);
  const shader = new ShaderBuilder(stage, [left.load.array, right.load.array]);
  const printer = new StatementPrinter(shader);
  const { setup, count, counterAt } = printer.numberIterations(contraction.head);
  const sides = quadSides({ tiles, shader, printer, count, counterAt }, [left, right]);
  const scales = new GuessedScales(tiles, sides);
  const cells = new Cells(tiles);
  const finishing = tiles.finishing(shader);
  const ordinary = tileParts(shader, contraction, { ...tile.ordinary, depth: ORDINARY_DEPTH }, 0);
  const stagedLength = Math.max(sides[0].stagedLength + sides[1].stagedLength, cells.roomFor(2 * SUMS_AT_ONCE));
  return shader.finish({
    schedule: "matrix units, in one pass",
    threads: tiles.threads,
    header: MATRIX_HEADER,
    declarations: `var<workgroup> staged: array<vec4u, ${stagedLength}>;
      var<workgroup> is_spoilt: atomic<u32>;
      ${scales.declarations}

      ${finishing.declaration}

      ${ordinary.declarations}

      fn ordinary_tile(group: u32, thread: u32) {
        ${ordinary.main}
      }`,
    main: `if (group >= ${shader.tileCount(tiles.cuts)}) { return; }
      ${setup}
      ${tiles.declarePlace(shader, "group")}
      ${new SplittingLoop(tiles, sides, scales, count).code()}
      ${gatherTotals(tiles, cells)}
      if ((f32_magnitude(all_totals) >= 0x7f800000u) | (smallest < ${scales.leastSize(count)})) {
        atomicStore(&is_spoilt, 1u);
      }
      if (workgroupUniformLoad(&is_spoilt) != 0u) {
        ordinary_tile(group, thread);
        return;
      }
      ${finishTile(cells, shader, finishing)}`,
    workgroups: tileCountOf(stage, tiles.cuts),
    applies: [...applies, ...new Set([...left.conditions, ...right.conditions])],
    workgroupBytes: 16 * (stagedLength + 1) + scales.workgroupBytes + (ordinary.workgroupBytes ?? 0),
  });
}

/**
 * Declares `totals`, their sum, which is finite if they all are, and the `smallest` of their sizes. A size adds the magnitudes of two
 * partial sums, so it is at most that of the terms, and unlike a total it is hardly ever near zero by chance.
 */
function gatherTotals({ sums }: ProductTiles, cells: Cells): string {
  const round = (first: number): string => {
    const some = Array.from({ length: Math.min(SUMS_AT_ONCE, sums - first) }, (_, at) => first + at);
    const fragments = some.flatMap((sum) => [`sum_${sum}`, `rest_${sum}`]);
    const gather = cells.pass("staged", fragments, (value) =>
      repeat(some.length, (at) =>
        repeat(
          cells.perFragment,
          (cell) => `{
            let sum = ${value(2 * at, cell)};
            let rest = ${value(2 * at + 1, cell)};
            let total = fma(rest, 0x1p-${LOW_EXPONENT}f, sum);
            totals[${cells.indexOf(some[at], cell)}] = total;
            all_totals += total;
            smallest = min(smallest, fma(abs(rest), 0x1p-${LOW_EXPONENT}f, abs(sum)));
          }`,
        ),
      ),
    );
    return `workgroupBarrier();\n${gather}`;
  };
  return `var totals: array<f32, ${cells.count}>;
    var all_totals = 0f;
    var smallest = 0x1p127f;
    ${repeat(Math.ceil(sums / SUMS_AT_ONCE), (at) => round(at * SUMS_AT_ONCE))}`;
}

function finishTile(cells: Cells, shader: ShaderBuilder, { call, isLight }: Finishing): string {
  const finishRow = (array: string, isWhole: boolean): string =>
    repeat(cells.columns, (at) => {
      const finish = call(`${cells.total(array, at)} * factors[first_below + below] * column_factor_${at}`);
      return `{
        ${cells.declareColumn(shader, `${at}u`)}
        ${isWhole ? finish : `if (${cells.isInside(shader)}) { ${finish} }`}
      }`;
    });
  const unrolled = (): string => `if (${cells.isWhole(shader)}) {
      ${cells.eachRow(shader, finishRow("totals", true))}
    } else {
      ${cells.eachRow(shader, finishRow("totals", false))}
    }`;
  // It indexes a copy, so that `totals` can stay in registers.
  const looped = (): string => `var copies = totals;
    for (var own_row = 0u; own_row < ${cells.rows}u; own_row++) {
      ${cells.declareRow(shader)}
      ${finishRow("copies", false)}
    }`;
  return `${cells.declareFirst}
    ${repeat(cells.columns, (at) => `let column_factor_${at} = factors[${cells.lineOfColumn(at)}];`)}
    ${isLight ? unrolled() : looped()}`;
}
