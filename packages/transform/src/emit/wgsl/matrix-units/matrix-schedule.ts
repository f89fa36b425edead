/**
 * Large f32 products on the matrix units, which multiply only f16s. Each row and column is scaled by a power of two and
 * split into high and low halves: by passes beforehand, or by each tile as it goes. What that may have spoilt, the device
 * computes again by ordinary means. The host never waits to find out.
 */
import { constantTrips } from "../../../ir/loops.ts";
import type { Stage } from "../../../ir/plan.ts";
import { type Contraction, findContraction } from "../../../kernel/analysis/contraction.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { flattenFolds } from "../../../kernel/analysis/flatten-folds.ts";
import type { EmittedPass, EmittedShader } from "../emitted-shader.ts";
import { exactIterationsOf, extentOf, pointCountOf } from "../launch-shape.ts";
import { LARGE_TILE, tileParts } from "../schedules/tiles.ts";
import { addedTerm } from "../sums.ts";
import { multiplyInParts } from "./in-parts.ts";
import { multiplyHalves } from "./multiply-halves.ts";
import { multiplyInOnePass } from "./one-pass.ts";
import { asPlainOperand } from "./plain-operands.ts";
import { type MatrixTile, type MatrixUnits, type Product, ProductTiles } from "./product-tiles.ts";
import { SplitLayout } from "./split-layout.ts";
import { splittingPasses } from "./split-operands.ts";

/** The only units whose rounding, and handling of subnormal f16s, have been measured. */
const NVIDIA: MatrixUnits = { vendor: "nvidia", side: 16, lanes: 32 };
const TILE: MatrixTile = { fragments: [4, 2], subgroups: [2, 4], segment: 256, ordinary: LARGE_TILE };

/** Two of the eight bindings go to scratch. */
const MAX_ARRAYS = 6;
/** Multiply-adds in one dispatch that no GPU with such units takes long enough over to be reset. */
const MAX_WORK = 2 ** 41;
/** Longer sums are promised less error than the units' truncation may leave. */
const MAX_ITERATIONS = 2 ** 16;
/** The shortest sums that pay for splitting in each tile, and for passes that split. */
const LEAST_IN_TILES = 64;
const LEAST_IN_PASSES = 256;
/** Fewer multiply-adds are not worth the seconds that the driver takes to compile these shaders. */
const LEAST_WORK = 2 ** 29;
/** Past this harmonic mean of rows and columns, splitting first is faster. */
const WIDEST_SIDE = 1024;
/** The rows, and the columns, that fill enough of a tile. One side may be thin, if the sums are long. */
const LEAST_SIDE = 97;
const THIN = { leastSide: 49, leastIterations: 256 };

export function matrixSchedules(original: Stage, units = NVIDIA, tile = TILE): EmittedShader[] {
  const stage = flattenFolds(original);
  const contraction = findContraction(stage);
  const sign = contraction && signOfProducts(contraction);
  if (!contraction || !sign || contraction.conditional || stage.arrays.length > MAX_ARRAYS) return [];
  // The host sizes scratch and checks alignment from the number of iterations, so it must know that exactly.
  const iterations = exactIterationsOf(contraction.head, stage, new Definitions([]));
  if (!iterations) return [];

  const product: Product = { stage, contraction, sign, iterations, units, tile };
  const { vendor, side, lanes } = units;
  const kind = `${vendor} f16 f32 ${side}x${side}x${side} by ${lanes}`;
  const features = ["shader-f16", "subgroups", "chromium-experimental-subgroup-matrix", kind];
  return [...splittingInTiles(product), ...afterSplitting(product)].map((shader) => ({ ...shader, features }));
}

/** Each tile splits its lines again, which is cheaper than passes that split unless many tiles share them. */
function splittingInTiles(product: Product): EmittedShader[] {
  const { stage, contraction, iterations } = product;
  const { row, column, rowOperands, columnOperands } = contraction;
  const [left, right] = [
    asPlainOperand(product, rowOperands[0], row),
    asPlainOperand(product, columnOperands[0], column),
  ];
  if (!left || !right) return [];
  const tiles = new ProductTiles(product);
  const [rows, columns] = [row, column].map((axis) => extentOf(stage, axis));
  const isNarrow = `2 * ${rows} * ${columns} <= ${WIDEST_SIDE} * (${rows} + ${columns})`;
  const leastSide = `(${iterations} >= ${THIN.leastIterations} ? ${THIN.leastSide} : ${LEAST_SIDE})`;
  const all = [
    `Math.max(${rows}, ${columns}) >= ${LEAST_SIDE}`,
    `Math.min(${rows}, ${columns}) >= ${leastSide}`,
    `(${isNarrow} || !(${suitsPasses(product).join(" && ")}))`,
    ...boundWork(product),
    ...new Set([...left.order, ...right.order]),
  ];
  const isAligned = [...new Set([...left.alignment, ...right.alignment])].join(" && ");
  const inBothWidths = (multiply: typeof multiplyInParts, least: number, most: number): EmittedShader[] => {
    if (!mayHaveIterations(product, least, most)) return [];
    const applies = [`${iterations} >= ${least}`, `${iterations} <= ${most}`, ...all];
    const unaligned = multiply(tiles, [left, right], 1, [...applies, `!(${isAligned})`]);
    return [
      multiply(tiles, [left, right], 4, [...applies, isAligned]),
      { ...unaligned, schedule: `${unaligned.schedule}, unaligned` },
    ];
  };
  return [
    ...inBothWidths(multiplyInOnePass, LEAST_IN_TILES, tiles.blockLength),
    ...inBothWidths(multiplyInParts, tiles.blockLength + 1, MAX_ITERATIONS),
  ];
}

/** These shaders are long, so a loop of constant length gets only those that it can use. */
function mayHaveIterations({ contraction }: Product, least: number, most: number): boolean {
  const trips = constantTrips(contraction.head);
  return trips === undefined || (trips >= least && trips <= most);
}

function boundWork({ stage, iterations }: Product): string[] {
  const work = `${pointCountOf(stage)} * ${iterations}`;
  return [`${work} >= ${LEAST_WORK}`, `${work} <= ${MAX_WORK}`, `${iterations} <= ${MAX_ITERATIONS}`];
}

/** Passes that split cost as much as multiplying by a few hundred more lines. */
function suitsPasses({ stage, contraction, iterations }: Product): string[] {
  return [
    ...[contraction.row, contraction.column].map((axis) => `${extentOf(stage, axis)} > 128`),
    `${pointCountOf(stage)} >= ${2 ** 21}`,
    `${iterations} >= ${LEAST_IN_PASSES}`,
  ];
}

function afterSplitting(product: Product): EmittedShader[] {
  if (!mayHaveIterations(product, LEAST_IN_PASSES, MAX_ITERATIONS)) return [];
  const layout = new SplitLayout(product);
  const shader = multiplyHalves(layout, [...suitsPasses(product), ...boundWork(product)]);
  const { pass: ordinary, workgroupBytes } = ordinaryTiles(layout);
  const preparation = {
    scratchBytes: layout.scratchBytes,
    overwritesScratch: `(shape) => ${layout.hasShortLines}`,
    passes: [...splittingPasses(layout), ordinary],
  };
  return [{ ...shader, workgroupBytes: Math.max(shader.workgroupBytes ?? 0, workgroupBytes), preparation }];
}

/** 1 if each iteration adds the product of two f32 operands, and -1 if it subtracts it. */
function signOfProducts({ folds, update, rowOperands, columnOperands }: Contraction): 1 | -1 | undefined {
  const [stmt] = update;
  if (folds.length !== 1 || update.length !== 1 || stmt.kind !== "assign" || stmt.variable.type !== "f32")
    return undefined;
  const term = addedTerm(stmt.variable, stmt.value);
  const product = term?.kind === "unary" && term.op === "neg" ? term.operand : term;
  if (product?.kind !== "binary" || product.op !== "mul") return undefined;
  const factors = [product.left, product.right].map((factor) => factor.kind === "variable" && factor.variable);
  const areFactors = [rowOperands, columnOperands].every(([{ variable }]) => factors.includes(variable));
  return areFactors ? (product === term ? 1 : -1) : undefined;
}

function ordinaryTiles(layout: SplitLayout): { pass: EmittedPass; workgroupBytes: number } {
  const { shader, declarations, setup } = layout.open(false);
  const parts = tileParts(shader, layout.product.contraction, layout.product.tile.ordinary, 0);
  const { code, workgroups } = shader.finish({
    ...parts,
    declarations: `${declarations}\n\n${parts.declarations}`,
    main: `{
        ${setup}
        if (group >= ${shader.tileCount(layout.cuts)}) { return; }
        ${layout.judgeTile(shader, "group")}
        if (!is_inexact) { return; }
      }
      ${parts.main}`,
  });
  return { pass: { code, workgroups, writesScratch: false }, workgroupBytes: parts.workgroupBytes ?? 0 };
}
