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

interface Walk {
  readonly declarations?: string;
  /** These see `line`. `each` also sees `first`, and that iteration's element and the next seven in `values`. */
  readonly before: string;
  readonly each: string;
  readonly after: string;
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
      ${walk.before}
      let chunk_end = min(depth, chunk + ${ITERATIONS_PER_GROUP}u);
      for (var first = chunk + 8u * octet; first < chunk_end; first += ${8 * THREADS_PER_LINE}u) {
        var values = array<f32, 8>();
        if (in_batch < row_lines) {
          ${load(row, rowOperands[0], "in_batch")}
        } else {
          ${load(column, columnOperands[0], "in_batch - row_lines")}
        }
        ${walk.each}
      }
      ${walk.after}`,
    workgroups: `${layout.lineCount} / ${LINES_PER_GROUP} * Math.ceil(${layout.depthBound} / ${ITERATIONS_PER_GROUP})`,
    applies: [],
  });
  return { code, workgroups, writesScratch: true };
}

export function measureLines(layout: SplitLayout): EmittedPass {
  return walkLines(layout, {
    before: "var greatest = 0u;",
    each: repeat(8, (at) => `greatest = max(greatest, f32_magnitude(values[${at}]));`),
    after: "if (greatest > atomicLoad(&facts[1u + 2u * line])) { atomicMax(&facts[1u + 2u * line], greatest); }",
  });
}

export function splitLines(layout: SplitLayout): EmittedPass {
  const { side } = layout.units;
  const { fragmentLength } = layout;
  const splitPair = (pair: number): string =>
    `let pair_${pair} = split(vec2f(values[${2 * pair}], values[${2 * pair + 1}]), scale, &losses);`;
  const quad = (part: "x" | "y"): string => `vec4u(pair_0.${part}, pair_1.${part}, pair_2.${part}, pair_3.${part})`;
  return walkLines(layout, {
    declarations: `// Two values' high halves, and their low ones.
      // A value far below its line's greatest may lose more than rounding. \`losses\` counts those, and sums the loss.
      fn split(values: vec2f, scale: f32, losses: ptr<function, vec2u>) -> vec2u {
        let pair = scale * values;
        let high = pack2x16float(pair) + opaque_zero;
        let rest = pair - unpack2x16float(high);
        let low = pack2x16float(rest) + opaque_zero;
        let lost = abs(vec2f(opaque(rest.x), opaque(rest.y)) - unpack2x16float(low));
        let is_inexact = (lost > abs(pair) * 0x1p-21f) | ((abs(pair) < vec2f(0x1p-100f)) & (values != vec2f()));
        let counted = select(vec2u(), vec2u(lost * 0x1p${-LOSS_EXPONENT}f) + 1u, is_inexact);
        *losses += vec2u(min(counted.x, 1u) + min(counted.y, 1u), counted.x + counted.y);
        return vec2u(high, low);
      }`,
    before: `let greatest = atomicLoad(&facts[1u + 2u * line]);
      let scale = f32_scale(1f, scale_exponent(greatest));
      var losses = vec2u();`,
    each: `if (!can_split(greatest)) {
        values = array<f32, 8>();
        losses.x++;
      }
      ${repeat(4, splitPair)}
      let fragment = (line / ${side}u * (depth / ${side}u) + first / ${side}u) * ${2 * fragmentLength}u;
      let position = fragment + (line % ${side}u * ${side}u + first % ${side}u) / 8u;
      halves[position] = ${quad("x")};
      halves[position + ${fragmentLength}u] = ${quad("y")};`,
    after: `if (losses.x > 0u && atomicLoad(&facts[0]) <= most_inexact) {
        atomicAdd(&facts[0], losses.x);
        atomicAdd(&facts[2u + 2u * line], losses.y);
      }`,
  });
}
