/** A stage's packed twin as it lies in the store: WGSL, WebAssembly and numbers. */
import * as v from "valibot";
import { FormulaSchema } from "./formula.ts";
import { count, ElementSchema } from "./task.ts";

export const MOST_KERNEL_BYTES = 16 << 20;

const list = <Item extends v.GenericSchema>(item: Item) => v.pipe(v.array(item), v.readonly());

export const KernelSchema = v.object({
  place: v.string(),
  axes: count,
  uniforms: list(v.picklist(["bool", "i32", "u32", "f32", "df64", "f64"])),
  arrays: list(v.object({ element: ElementSchema, written: v.boolean() })),
  accesses: list(
    v.object({ array: count, free: count, wrapping: list(count), read: v.boolean(), written: v.boolean() }),
  ),
  shaders: list(
    v.object({
      schedule: v.string(),
      code: v.string(),
      bindings: list(list(count)),
      features: v.optional(list(v.string())),
      workgroupBytes: v.optional(count),
      proof: v.optional(v.string()),
      applies: v.optional(FormulaSchema),
      workgroups: FormulaSchema,
    }),
  ),
  wasm: v.object({
    code: v.pipe(v.string(), v.base64()),
    workspaceBytes: count,
    tiling: v.union([
      v.picklist(["slabs", "whole"]),
      v.object({ blocks: v.pipe(v.tuple([count, count]), v.readonly()) }),
    ]),
    scattered: list(v.object({ array: count, op: v.picklist(["add", "min", "max", "bitAnd", "bitOr", "bitXor"]) })),
  }),
});

export type Kernel = v.InferOutput<typeof KernelSchema>;
