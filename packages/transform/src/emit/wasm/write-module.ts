import { SLOT_BYTES } from "@homp/runtime/abi/kernel";
import type { ArrayVariable, Block, Variable } from "../../ir/nodes.ts";
import { valueTypeOf } from "./expression-writer.ts";
import { StatementWriter } from "./statement-writer.ts";
import { Local, Value, type ValueType, wasmTypeOf } from "./value.ts";
import { ModuleWriter } from "./wat-writer.ts";
import { Workspace } from "./workspace.ts";

/** What `run` does, with the loops over the stage's axes written out. */
export interface Program {
  readonly arrays: readonly ArrayVariable[];
  readonly uniforms: readonly Variable[];
  /** `from` and `to` of each axis in turn. */
  readonly bounds: readonly Variable[];
  /** Arrays of the workspace, with their lengths. They start with any contents. */
  readonly scratch?: ReadonlyMap<ArrayVariable, number>;
  readonly body: Block;
  readonly exact: boolean;
}

export interface WrittenModule {
  readonly workspaceBytes: number;
  /** In simple instructions, for one call with loops of a usual length. */
  readonly cost: number;
  print(): string;
}

/** Writes a module with the calling convention of `WasmDefinition`. */
export function writeModule({ arrays, uniforms, bounds, scratch, body, exact }: Program): WrittenModule {
  const module = new ModuleWriter();
  let workspaceBytes = 0;
  const run = module.routine("run", (writer) => {
    const args = Local.parameter(writer, "arguments", "i32", 1);
    const workspace = new Workspace(Local.parameter(writer, "workspace", "i32", 1));
    const statements = new StatementWriter(writer, workspace, body, exact);
    for (const bound of bounds) statements.bind(bound, Local.parameter(writer, bound.name, "i32", 1));
    const slot = (index: number, type: ValueType): Value =>
      new Value(writer, type, 1, [
        writer.instruction(`${wasmTypeOf(type, 1)}.load`, `offset=${index * SLOT_BYTES}`, args.code),
      ]);
    for (const [index, array] of arrays.entries()) {
      statements.expressions.arrays.set(array, slot(index, "i32").copy(array.name));
    }
    for (const [index, uniform] of uniforms.entries()) {
      statements.bind(uniform, slot(arrays.length + index, valueTypeOf(uniform.type)).copy(uniform.name));
    }
    for (const [array, length] of scratch ?? []) statements.reserve(array, length);
    statements.block(body);
    workspaceBytes = workspace.byteLength;
  });
  return { workspaceBytes, cost: run.cost, print: () => module.print(run) };
}
