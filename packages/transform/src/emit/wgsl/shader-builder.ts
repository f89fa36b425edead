/** What every schedule shares: the stage's bindings, the entry point, and the way from a workgroup to its points. */
import type { ArrayVariable, Variable } from "../../ir/nodes.ts";
import type { Stage } from "../../ir/plan.ts";
import { Bindings } from "./bindings.ts";
import type { EmittedShader } from "./emitted-shader.ts";
import { SHORTCUTS_PROOF, shortcutsIn } from "./f32/shortcuts.ts";
import { NUMBER_LIBRARIES } from "./libraries.ts";
import { routinesFor } from "./link-routines.ts";
import type { Locator } from "./memory.ts";
import { ShaderNames } from "./shader-names.ts";
import { indentByBraces } from "./text.ts";
import { UnsafeFolds } from "./unsafe-folds.ts";

export interface ShaderParts extends Pick<EmittedShader, "features" | "onlyIfTuned"> {
  readonly schedule: string;
  readonly threads: number;
  /** Directives, which must open the module. */
  readonly header?: string;
  /** More parameters of the entry point. */
  readonly builtIns?: readonly string[];
  /** Workgroup memory and functions. */
  readonly declarations: string;
  /** The entry point's body. It sees `group` and `thread`, which count from 0, and must idle in surplus groups. */
  readonly main: string;
  /** JavaScript expressions over `shape`. */
  readonly workgroups: string;
  readonly applies: readonly string[];
  readonly workgroupBytes?: number;
}

/** An axis cut into tiles of `size` points. */
export interface Cut {
  readonly axis: Variable;
  readonly size: number;
  /** The first tile begins so many points before the axis does. */
  readonly lead?: number;
}

const BUILT_INS = [
  "@builtin(workgroup_id) group_id: vec3u",
  "@builtin(num_workgroups) groups: vec3u",
  "@builtin(local_invocation_index) thread: u32",
];
const DEFAULT_WORKGROUP_BYTES = 16384;

function withRoutines(code: string): string {
  return indentByBraces([code, ...routinesFor(code)].join("\n\n"));
}

const LINKED_SHORTCUTS_PROOF = withRoutines(SHORTCUTS_PROOF);

export class ShaderBuilder implements Locator {
  readonly names = new ShaderNames();
  readonly speculative = false;
  readonly stage: Stage;
  readonly bindings: Bindings;
  readonly unsafeFolds: UnsafeFolds;

  /** `inQuads` are arrays of `f32`s that the stage only reads, with a binding each. */
  constructor(stage: Stage, inQuads: readonly ArrayVariable[] = []) {
    this.stage = stage;
    this.bindings = new Bindings(stage, this.names, inQuads);
    this.unsafeFolds = new UnsafeFolds(stage.body);
  }

  /** The axes as a function's parameters. */
  get pointParameters(): string[] {
    return this.stage.axes.map((axis) => `${this.names.of(axis)}: i32`);
  }

  /** How many tiles there are. */
  tileCount(cuts: readonly Cut[]): string {
    return cuts.map((cut) => this.#tilesAlong(cut)).join(" * ") || "1u";
  }

  /** Declares each axis as the first point of the tile with this number. The last cut varies fastest. */
  declareTile(number: string, cuts: readonly Cut[], otherNames?: ReadonlyMap<Variable, string>): string {
    const lines: string[] = [];
    let remaining = number;
    for (const cut of cuts.toReversed()) {
      let tile = remaining;
      if (cut !== cuts[0]) {
        const outer = this.names.fresh("outer");
        lines.push(`let ${outer} = ${remaining} / ${this.#tilesAlong(cut)};`);
        tile = `(${remaining} - ${outer} * ${this.#tilesAlong(cut)})`;
        remaining = outer;
      }
      const offset = cut.size === 1 ? tile : `${tile} * ${cut.size}u`;
      lines.push(
        `let ${otherNames?.get(cut.axis) ?? this.names.of(cut.axis)} = ${this.bindings.from(cut.axis)} + i32(${offset})${cut.lead ? ` - ${cut.lead}` : ""};`,
      );
    }
    return lines.join("\n");
  }

  finish(parts: ShaderParts): EmittedShader {
    const { storage } = this.bindings;
    const code = withRoutines(`${parts.header ?? ""}
      ${this.bindings.declarations()}

      ${parts.declarations}

      @compute @workgroup_size(${parts.threads})
      fn main(${[...BUILT_INS, ...(parts.builtIns ?? [])].join(", ")}) {
        opaque_zero = groups.z - 1u;
        ${["launch", ...storage.map(({ name }) => name)].map((name) => `_ = &${name};`).join(" ")}
        let group = group_id.y * groups.x + group_id.x;
        ${parts.main}
      }`);
    const proof = Object.entries(NUMBER_LIBRARIES).find(
      ([type, library]) => library.proof && code.includes(`fn ${type}_`),
    )?.[1].proof;
    const ids = shortcutsIn(code);
    const { workgroupBytes = 0, features, onlyIfTuned } = parts;
    return {
      schedule: parts.schedule,
      code,
      bindings: storage.map(({ arrays }) => arrays.map((array) => this.stage.arrays.indexOf(array))),
      workgroups: `(shape) => ${parts.workgroups}`,
      ...(parts.applies.length > 0 && { applies: `(shape) => ${parts.applies.join(" && ")}` }),
      ...(workgroupBytes > DEFAULT_WORKGROUP_BYTES && { workgroupBytes }),
      ...(features && { features }),
      ...(onlyIfTuned && { onlyIfTuned }),
      ...(proof && { proof: withRoutines(proof) }),
      ...(ids.length > 0 && { shortcuts: { ids, proof: LINKED_SHORTCUTS_PROOF } }),
    };
  }

  #tilesAlong({ axis, size, lead }: Cut): string {
    const extent = `${this.bindings.extent(axis)}${lead ? ` + ${lead}u` : ""}`;
    return size === 1 ? extent : `ceil_div(${extent}, ${size}u)`;
  }
}
