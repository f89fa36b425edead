/**
 * Scatter-adds into few bins. Each workgroup adds into its own copy of the first elements of an array, which WGSL starts
 * at zero, and then adds that copy in.
 */
import { reference, typeOfElement } from "../../../ir/build.ts";
import type { ArrayVariable, Stmt, StmtOf } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { writesIn } from "../../../ir/queries.ts";
import { accessesIn } from "../../../kernel/analysis/strides.ts";
import { ELEMENT_BITS } from "../bindings.ts";
import type { EmittedShader } from "../emitted-shader.ts";
import { eachPoint, pointCountOf } from "../launch-shape.ts";
import { addFloatAtomically } from "../memory.ts";
import { StatementPrinter } from "../print-statements.ts";
import { ShaderBuilder } from "../shader-builder.ts";
import { reinterpret } from "../types.ts";
import { MANY_POINTS, MAX_NUMBERED_POINTS, orderAxes, pointFunction, runPoint } from "./grid.ts";

const THREADS = 256;
const POINTS_PER_THREAD = 32;
/** Shared among the arrays. */
const PRIVATE_WORDS = 2048;

export function histogramSchedules(stage: Stage): EmittedShader[] {
  const accesses = accessesIn(stage.body);
  const additions = writesIn(stage.body).filter((write) => write.kind === "scatter" && write.op === "add");
  const isOnlyAddedTo = (array: ArrayVariable): boolean => {
    const uses = accesses.filter((access) => access.array === array).length;
    return uses > 0 && uses === additions.filter((addition) => addition.array === array).length;
  };
  const arrays = stage.arrays.filter((array) => ELEMENT_BITS[array.element] === 32 && isOnlyAddedTo(array));
  return arrays.length > 0 && stage.axes.length > 0 ? [privateBins(stage, arrays)] : [];
}

class BinningPrinter extends StatementPrinter {
  readonly #bins: ReadonlyMap<ArrayVariable, string>;
  readonly #length: number;

  constructor(shader: ShaderBuilder, bins: ReadonlyMap<ArrayVariable, string>, length: number) {
    super(shader);
    this.#bins = bins;
    this.#length = length;
  }

  protected override write(stmt: StmtOf<"store" | "scatter">): string {
    const bins = this.#bins.get(stmt.array);
    if (!bins) return super.write(stmt);
    const { type } = stmt.value;
    const { names } = this.scope;
    const [index, value] = [names.standIn("bin", "i32"), names.standIn("term", type)];
    const word = `${bins}[bin]`;
    return this.using(
      [stmt.index, stmt.value],
      (bin, term) => `{
        let bin = ${bin};
        let term = ${term};
        if (bin < ${this.#length}) {
          ${type === "f32" ? addFloatAtomically(word, "term") : `atomicAdd(&${word}, u32(term));`}
        } else {
          ${super.write({ ...stmt, index: reference(index, stmt.span), value: reference(value, stmt.span) })}
        }
      }`,
    );
  }
}

function privateBins(stage: Stage, arrays: readonly ArrayVariable[]): EmittedShader {
  const shader = new ShaderBuilder(stage);
  const { names } = shader;
  const { span } = stage;
  const cuts = eachPoint(orderAxes(stage));
  const bins = new Map(arrays.map((array) => [array, names.fresh("private_bins")]));
  const length = Math.ceil(PRIVATE_WORDS / arrays.length);
  const size = THREADS * POINTS_PER_THREAD;
  const flushes = [...bins].map(([array, name]) => {
    const type = typeOfElement(array.element);
    const index = reference(names.standIn("i32(bin)", "i32"), span);
    const value = reference(names.standIn(reinterpret("bits", "u32", type), type), span);
    const addition: Stmt = { kind: "scatter", op: "add", array, index, value, outside: "impossible", span };
    // A bin that nothing was added to may lie outside the array.
    return `for (var bin = thread; bin < ${length}u; bin += ${THREADS}u) {
      let bits = atomicLoad(&${name}[bin]);
      if (bits != 0u) {
        ${new StatementPrinter(shader).block([addition])}
      }
    }`;
  });
  const points = pointCountOf(stage);
  return shader.finish({
    schedule: "private bins",
    threads: THREADS,
    declarations: `${[...bins.values()].map((name) => `var<workgroup> ${name}: array<atomic<u32>, ${length}>;`).join("\n")}

      ${pointFunction(shader, new BinningPrinter(shader, bins, length))}`,
    main: `let stop = min((group + 1u) * ${size}u, ${shader.tileCount(cuts)});
      for (var point = group * ${size}u + thread; point < stop; point += ${THREADS}u) {
        ${shader.declareTile("point", cuts)}
        ${runPoint(shader)}
      }
      workgroupBarrier();
      ${flushes.join("\n")}`,
    workgroups: `Math.ceil(${points} / ${size})`,
    applies: [`${points} >= ${4 * MANY_POINTS}`, `${points} < ${MAX_NUMBERED_POINTS}`],
  });
}
