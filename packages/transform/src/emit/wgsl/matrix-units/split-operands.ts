/** The passes that find each line's scale, and then write each element as the sum of two f16s. */
import type { Variable } from "../../../ir/nodes.ts";
import type { Operand } from "../../../kernel/analysis/contraction.ts";
import type { EmittedPass } from "../emitted-shader.ts";
import { repeat } from "../text.ts";
import { LOSS_EXPONENT, type SplitLayout } from "./split-layout.ts";

const LINES_PER_GROUP = 16;
/** Threads on each line. Each takes eight neighbouring iterations at a time. */
const THREADS_PER_LINE = 16;
const ITERATIONS_PER_GROUP = 512;
/** Iterations from one of a thread's turns to its next. */
const TURN_STRIDE = 8 * THREADS_PER_LINE;
const TURNS = ITERATIONS_PER_GROUP / TURN_STRIDE;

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

const MEASURE_VALUES = repeat(8, (at) => `greatest = max(greatest, f32_magnitude(values[${at}]));`);

interface Walk {
  /** Whether it is for lines that fit one workgroup, or for those that don't. */
  readonly isShort: boolean;
  readonly declarations?: string;
  /** It sees `line`. `load` declares `values`: the elements of iteration `first` and the next seven. */
  main(load: string): string;
}

/** Each launch runs either the first two, or the last. */
export function splittingPasses(layout: SplitLayout): EmittedPass[] {
  return [measureLongLines(), splitLongLines(layout), splitShortLines(layout)].map((walk) => walkLines(layout, walk));
}

function walkLines(layout: SplitLayout, walk: Walk): EmittedPass {
  const { shader, printer, declarations, setup, count, counterAt } = layout.open(true);
  const { names, bindings } = shader;
  const { row, column, rowOperands, columnOperands } = layout.contraction;
  const load = (axis: Variable, { value }: Operand, offset: string): string => {
    const element = (at: number): string => `{
      ${counterAt(`min(first + ${at}u, ${count} - 1u)`)}
      ${printer.using([value], (code) => `values[${at}] = select(0f, ${code}, first + ${at}u < ${count});`)}
    }`;
    return `let ${names.of(axis)} = ${bindings.from(axis)} + i32(${offset});
      if (${names.of(axis)} < ${bindings.to(axis)}) {
        ${repeat(8, element)}
      }`;
  };
  const isWanted = `${layout.depth} ${walk.isShort ? "<=" : ">"} ${ITERATIONS_PER_GROUP}`;
  const chunks = `Math.ceil(${layout.depth} / ${ITERATIONS_PER_GROUP})`;
  const { code, workgroups } = shader.finish({
    schedule: "",
    threads: LINES_PER_GROUP * THREADS_PER_LINE,
    declarations: `${declarations}\n\n${walk.declarations ?? ""}`,
    main: `${setup}
      let line = group % (lines / ${LINES_PER_GROUP}u) * ${LINES_PER_GROUP}u + thread / 2u % ${LINES_PER_GROUP}u;
      let chunk = group / (lines / ${LINES_PER_GROUP}u) * ${ITERATIONS_PER_GROUP}u;
      let octet = thread % 2u + thread / ${2 * LINES_PER_GROUP}u * 2u;
      let in_batch = line % batch_lines;
      ${shader.declareTile("(line / batch_lines)", layout.batch)}
      ${walk.main(`var values = array<f32, 8>();
        if (in_batch < row_lines) {
          ${load(row, rowOperands[0], "in_batch")}
        } else {
          ${load(column, columnOperands[0], "in_batch - row_lines")}
        }`)}`,
    workgroups: `${isWanted} ? ${layout.lineCount} / ${LINES_PER_GROUP} * ${chunks} : 0`,
    applies: [],
  });
  return { code, workgroups, writesScratch: true };
}

function alongChunk(code: string): string {
  return `let chunk_end = min(depth, chunk + ${ITERATIONS_PER_GROUP}u);
    for (var first = chunk + 8u * octet; first < chunk_end; first += ${TURN_STRIDE}u) {
      ${code}
    }`;
}

/** Given `greatest`, writes the halves of each `values` that `along` runs its code for, and records the losses. */
function writeHalves({ units: { side }, fragmentLength }: SplitLayout, along: (code: string) => string): string {
  const splitPair = (pair: number): string =>
    `let pair_${pair} = split(vec2f(values[${2 * pair}], values[${2 * pair + 1}]), scale, &losses);`;
  const quad = (part: "x" | "y"): string => `vec4u(pair_0.${part}, pair_1.${part}, pair_2.${part}, pair_3.${part})`;
  return `let scale = select(1f, f32_scale(1f, scale_exponent(greatest)), can_split(greatest));
    var losses = vec2u();
    ${along(`if (!can_split(greatest)) {
        values = array<f32, 8>();
        losses.x++;
      }
      ${repeat(4, splitPair)}
      let fragment = (line / ${side}u * (depth / ${side}u) + first / ${side}u) * ${2 * fragmentLength}u;
      let position = fragment + (line % ${side}u * ${side}u + first % ${side}u) / 8u;
      halves[position] = ${quad("x")};
      halves[position + ${fragmentLength}u] = ${quad("y")};`)}
    if (losses.x > 0u && atomicLoad(&facts[0]) <= most_inexact) {
      atomicAdd(&facts[0], losses.x);
      atomicAdd(&facts[2u + 2u * line], losses.y);
    }`;
}

function measureLongLines(): Walk {
  return {
    isShort: false,
    main: (load) => `var greatest = 0u;
      ${alongChunk(`${load}\n${MEASURE_VALUES}`)}
      if (greatest > atomicLoad(&facts[1u + 2u * line])) { atomicMax(&facts[1u + 2u * line], greatest); }`,
  };
}

function splitLongLines(layout: SplitLayout): Walk {
  return {
    isShort: false,
    declarations: SPLIT,
    main: (load) => `let greatest = atomicLoad(&facts[1u + 2u * line]);
      ${writeHalves(layout, (code) => alongChunk(`${load}\n${code}`))}`,
  };
}

/** The threads hold whole lines while they agree on their scales, so the operands are read only once. */
function splitShortLines(layout: SplitLayout): Walk {
  const eachTurn = (code: string): string => `for (var turn = 0u; turn < ${TURNS}u; turn++) {
    let first = 8u * octet + turn * ${TURN_STRIDE}u;
    if (first < depth) {
      ${code}
    }
  }`;
  const shared = `&greatest_of_line[line % ${LINES_PER_GROUP}u]`;
  return {
    isShort: true,
    declarations: `var<workgroup> greatest_of_line: array<atomic<u32>, ${LINES_PER_GROUP}>;\n\n${SPLIT}`,
    main: (load) => `if (chunk > 0u) { return; }
      var held: array<array<f32, 8>, ${TURNS}>;
      var greatest = 0u;
      ${eachTurn(`${load}\n${MEASURE_VALUES}\nheld[turn] = values;`)}
      atomicMax(${shared}, greatest);
      workgroupBarrier();
      greatest = atomicLoad(${shared});
      if (octet == 0u) { atomicStore(&facts[1u + 2u * line], greatest); }
      ${writeHalves(layout, (code) => eachTurn(`var values = held[turn];\n${code}`))}`,
  };
}
