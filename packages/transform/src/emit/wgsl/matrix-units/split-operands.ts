/** The passes that find each line's scale, and then write each element as the sum of two f16s. */
import type { Variable } from "../../../ir/nodes.ts";
import type { Operand } from "../../../kernel/analysis/contraction.ts";
import type { EmittedPass } from "../emitted-shader.ts";
import { liesAlongLoop } from "../schedules/tile-side.ts";
import { repeat } from "../text.ts";
import { lineInSlot } from "./product-tiles.ts";
import { BAND_LINES, CHUNK_ITERATIONS, LOSS_EXPONENT, type SplitLayout } from "./split-layout.ts";

/** Threads on each line. Each takes eight neighbouring iterations at a time. */
const THREADS_PER_LINE = 16;
/** Iterations from one of a thread's turns to its next. */
const TURN_STRIDE = 8 * THREADS_PER_LINE;
const TURNS = CHUNK_ITERATIONS / TURN_STRIDE;

const SPLIT = `// Two values' high halves, and their low ones.
  // A value far below its line's greatest may lose more than rounding. \`losses\` counts those, and sums the loss.
  fn split(values: vec2f, scale: f32, losses: ptr<function, vec2u>) -> vec2u {
    let pair = scale * values;
    let high = pack2x16float(pair) + opaque_zero;
    let rest = pair - unpack2x16float(high);
    let low = pack2x16float(rest) + opaque_zero;
    // From here up, the halves lose nothing but rounding.
    if (min(abs(pair.x), abs(pair.y)) >= 0.125f) { return vec2u(high, low); }
    let lost = abs(vec2f(opaque(rest.x), opaque(rest.y)) - unpack2x16float(low));
    let is_inexact = (lost > abs(pair) * 0x1p-21f) | ((abs(pair) < vec2f(0x1p-100f)) & (values != vec2f()));
    let counted = select(vec2u(), vec2u(lost * 0x1p${-LOSS_EXPONENT}f) + 1u, is_inexact);
    *losses += vec2u(min(counted.x, 1u) + min(counted.y, 1u), counted.x + counted.y);
    return vec2u(high, low);
  }`;

/** Declares `greatest`, of the workgroup's part of the line. */
const MEASURE = `var own_greatest = 0u;
  ${eachTurn(repeat(8, (at) => `own_greatest = max(own_greatest, f32_magnitude(held[turn][${at}]));`))}
  atomicMax(&greatest_of_line[in_band], own_greatest);
  workgroupBarrier();
  let greatest = atomicLoad(&greatest_of_line[in_band]);`;

const TALLIES = `var<workgroup> greatest_of_line: array<atomic<u32>, ${BAND_LINES}>;
  var<workgroup> lost_of_line: array<atomic<u32>, ${BAND_LINES}>;
  var<workgroup> inexact_of_band: atomic<u32>;`;

/** Each launch runs either the first two, or the last, which reads the operands only once and needs no zeros in `facts`. */
export function splittingPasses(layout: SplitLayout): EmittedPass[] {
  const [hasShortLines, hasLongLines] = [layout.hasShortLines, `!(${layout.hasShortLines})`];
  const fact = "&facts[2u * line]";
  return [
    walkLines(layout, hasLongLines, `${MEASURE}\nif (octet == 0u) { atomicMax(${fact}, greatest); }`),
    walkLines(layout, hasLongLines, `let greatest = atomicLoad(${fact});\n${writeHalves(layout, "atomicAdd")}`),
    walkLines(
      layout,
      hasShortLines,
      `${MEASURE}\nif (octet == 0u) { atomicStore(${fact}, greatest); }\n${writeHalves(layout, "atomicStore")}`,
    ),
  ];
}

/** `first` is the first of the turn's eight iterations. */
function eachTurn(code: string): string {
  return `for (var turn = 0u; turn < ${TURNS}u; turn++) {
    let first = chunk + 8u * octet + turn * ${TURN_STRIDE}u;
    ${code}
  }`;
}

/** `main` sees the thread's elements of `line` in `held`. They are loaded with no branch between, so all are under way at once. */
function walkLines(layout: SplitLayout, isWanted: string, main: string): EmittedPass {
  const { shader, printer, declarations, setup, count, counterAt } = layout.open(true);
  const { names, bindings } = shader;
  const { contraction } = layout.product;
  const { row, column, rowOperands, columnOperands } = contraction;
  const load = (axis: Variable, { value }: Operand, offset: string): string => {
    const element = (at: number): string => `{
      ${counterAt(`min(first + ${at}u, ${count} - 1u)`)}
      ${printer.using([value], (code) => `held[turn][${at}] = select(0f, ${code}, first + ${at}u < ${count});`)}
    }`;
    return `let ${names.of(axis)} = ${bindings.from(axis)} + i32(${offset});
      if (${names.of(axis)} < ${bindings.to(axis)}) {
        ${eachTurn(repeat(8, element))}
      }`;
  };
  // Neighbouring threads go the way that the elements lie, but two at least write neighbouring halves.
  const [rowRun, columnRun] = [
    liesAlongLoop(contraction, rowOperands[0], row),
    liesAlongLoop(contraction, columnOperands[0], column),
  ].map((isAlong) => (isAlong ? THREADS_PER_LINE : 2));
  const { code, workgroups } = shader.finish({
    schedule: "",
    threads: BAND_LINES * THREADS_PER_LINE,
    declarations: `${declarations}\n\n${TALLIES}\n\n${SPLIT}`,
    main: `${setup}
      let band = group % (lines / ${BAND_LINES}u);
      let chunk = group / (lines / ${BAND_LINES}u) * ${CHUNK_ITERATIONS}u;
      if (chunk >= depth) { return; }
      let in_batch = band * ${BAND_LINES}u % batch_lines;
      let run_shift = select(${Math.log2(columnRun)}u, ${Math.log2(rowRun)}u, in_batch < row_lines);
      let slot = (thread >> run_shift) % ${BAND_LINES}u;
      let in_band = ${lineInSlot("slot")};
      let octet = (thread & ((1u << run_shift) - 1u)) + (((thread >> run_shift) / ${BAND_LINES}u) << run_shift);
      let line = band * ${BAND_LINES}u + in_band;
      ${shader.declareTile(`(band * ${BAND_LINES}u / batch_lines)`, layout.batch)}
      var held: array<array<f32, 8>, ${TURNS}>;
      if (in_batch < row_lines) {
        ${load(row, rowOperands[0], "in_batch + in_band")}
      } else {
        ${load(column, columnOperands[0], "in_batch + in_band - row_lines")}
      }
      ${main}`,
    workgroups: `${isWanted} ? ${layout.lineCount} / ${BAND_LINES} * Math.ceil(${layout.depth} / ${CHUNK_ITERATIONS}) : 0`,
    applies: [],
  });
  return { code, workgroups, writesScratch: true };
}

/** Given `greatest`, writes the halves of `held`, and records the losses in `facts`. */
function writeHalves({ product, fragmentLength }: SplitLayout, record: "atomicAdd" | "atomicStore"): string {
  const { side } = product.units;
  const splitPair = (pair: number): string =>
    `let pair_${pair} = split(vec2f(values[${2 * pair}], values[${2 * pair + 1}]), scale, &losses);`;
  const quad = (part: "x" | "y"): string => `vec4u(pair_0.${part}, pair_1.${part}, pair_2.${part}, pair_3.${part})`;
  return `let scale = select(1f, f32_scale(1f, scale_exponent(greatest)), can_split(greatest));
    var losses = vec2u();
    ${eachTurn(`if (first < depth) {
        var values = held[turn];
        if (!can_split(greatest)) {
          values = array<f32, 8>();
          losses.x++;
        }
        ${repeat(4, splitPair)}
        let fragment = (line / ${side}u * (depth / ${side}u) + first / ${side}u) * ${2 * fragmentLength}u;
        let position = fragment + (slot % ${side}u * ${side}u + first % ${side}u) / 8u;
        halves[position] = ${quad("x")};
        halves[position + ${fragmentLength}u] = ${quad("y")};
      }`)}
    if (losses.x > 0u) {
      atomicAdd(&inexact_of_band, losses.x);
      atomicAdd(&lost_of_line[in_band], losses.y);
    }
    workgroupBarrier();
    if (octet == 0u) { ${record}(&facts[2u * line + 1u], atomicLoad(&lost_of_line[in_band])); }
    if (thread == 0u) { ${record}(&facts[2u * lines + band], atomicLoad(&inexact_of_band)); }`;
}
