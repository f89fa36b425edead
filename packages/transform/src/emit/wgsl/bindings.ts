/** A stage's uniform block and storage bindings, as `ShaderDefinition` lays them out. */
import type { ArrayVariable, ElementType, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { writesIn } from "../../ir/queries.ts";
import { callRoutine } from "./link-routines.ts";
import type { ShaderNames } from "./shader-names.ts";

/** WebGPU's default limit. */
const MAX_STORAGE_BINDINGS = 8;

export const ELEMENT_BITS: Readonly<Record<ElementType, number>> = {
  i8: 8,
  u8: 8,
  u8c: 8,
  i16: 16,
  u16: 16,
  i32: 32,
  u32: 32,
  f32: 32,
  f64: 64,
};

export interface Binding {
  readonly name: string;
  readonly arrays: readonly ArrayVariable[];
  readonly word: "f32" | "i32" | "u32";
  readonly written: boolean;
  /** Several threads may update one word: by a scatter, or since it holds several elements. */
  readonly atomic: boolean;
  /** It is declared as vectors of four words, which a schedule loads whole. */
  readonly inQuads: boolean;
}

/** One array to a binding, if there are enough. Those that are only read share one first: they aren't copied back. */
function groupArrays(arrays: readonly ArrayVariable[], written: ReadonlySet<ArrayVariable>): ArrayVariable[][] {
  let groups = arrays.map((array) => [array]);
  for (const isWritten of [false, true]) {
    const excess = groups.length - MAX_STORAGE_BINDINGS;
    if (excess <= 0) break;
    const merged = groups.filter(([array]) => written.has(array) === isWritten).slice(-excess - 1);
    if (merged.length > 1) groups = [...groups.filter((group) => !merged.includes(group)), merged.flat()];
  }
  return groups;
}

function isWide(uniform: Variable): boolean {
  return uniform.type === "f64" || uniform.type === "df64";
}

export class Bindings {
  readonly storage: readonly Binding[];
  readonly #stage: Stage;
  readonly #names: ShaderNames;

  constructor(stage: Stage, names: ShaderNames, inQuads: readonly ArrayVariable[] = []) {
    this.#stage = stage;
    this.#names = names;
    const writes = writesIn(stage.body);
    const written = new Set(writes.map((write) => write.array));
    const sharesWords = ({ kind, array }: (typeof writes)[number]): boolean =>
      kind === "scatter" || ELEMENT_BITS[array.element] < 32;
    const contended = new Set(writes.filter(sharesWords).map((write) => write.array));
    this.storage = groupArrays(stage.arrays, written).map((arrays) => {
      const atomic = arrays.some((array) => contended.has(array));
      const { element } = arrays[0];
      const hasOwnType = arrays.length === 1 && (element === "i32" || (element === "f32" && !atomic));
      return {
        name: arrays.length === 1 ? names.of(arrays[0], "a") : names.fresh("packed_arrays"),
        arrays,
        word: hasOwnType ? element : "u32",
        written: arrays.some((array) => written.has(array)),
        atomic,
        inQuads: inQuads.includes(arrays[0]),
      };
    });
  }

  /** Nothing for an array that the stage allocates. */
  of(array: ArrayVariable): Binding | undefined {
    return this.storage.find((binding) => binding.arrays.includes(array));
  }

  from(axis: Variable): string {
    return `launch.from_${this.#names.of(axis)}`;
  }

  to(axis: Variable): string {
    return `launch.to_${this.#names.of(axis)}`;
  }

  extent(axis: Variable): string {
    return `u32(${this.to(axis)} - ${this.from(axis)})`;
  }

  origin(array: ArrayVariable): string {
    return `launch.origin_${this.#names.of(array, "a")}`;
  }

  /** Nothing for a variable that isn't a uniform. */
  uniform(variable: Variable): string | undefined {
    if (!this.#stage.uniforms.includes(variable)) return undefined;
    const field = `launch.${this.#names.of(variable)}`;
    if (variable.type === "bool") return `(${field} != 0u)`;
    if (!isWide(variable)) return field;
    const name = this.#names.of(variable);
    return callRoutine(`${variable.type}_from_words`, `vec2u(launch.first_${name}, launch.second_${name})`);
  }

  declarations(): string {
    const { axes, arrays, uniforms } = this.#stage;
    const fields = [
      ...axes.flatMap((axis) => [`from_${this.#names.of(axis)}: i32,`, `to_${this.#names.of(axis)}: i32,`]),
      ...arrays.map((array) => `origin_${this.#names.of(array, "a")}: i32,`),
      ...uniforms.flatMap((uniform) => this.#uniformFields(uniform)),
    ];
    const buffers = this.storage.map(({ name, word, written, atomic, inQuads }, position) => {
      const plain = inQuads ? `vec4<${word}>` : word;
      const type = `array<${atomic ? `atomic<${word}>` : plain}>`;
      return `@group(0) @binding(${position + 1}) var<storage, ${written ? "read_write" : "read"}> ${name}: ${type};`;
    });
    return `struct Launch {
        ${fields.join("\n") || "unused: u32,"}
      }

      @group(0) @binding(0) var<uniform> launch: Launch;
      ${buffers.join("\n")}`;
  }

  #uniformFields(uniform: Variable): string[] {
    const name = this.#names.of(uniform);
    if (isWide(uniform)) return [`first_${name}: u32,`, `second_${name}: u32,`];
    return [`${name}: ${uniform.type === "bool" ? "u32" : uniform.type},`];
  }
}
