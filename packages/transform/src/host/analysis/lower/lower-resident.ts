/** Lowers `resident`: whatever is assigned to the variable or field is promised not to be touched by outside code. */
import { hasType, isTypedArrayType } from "../../symbols.ts";
import { type Key, NOTHING, type Operand } from "../instructions.ts";
import type { Binding, Scope } from "./scope.ts";

/** The name under which a class's scope knows a resident field. */
export function residentField(key: Key): string {
  return typeof key === "string" ? `resident ${key}` : "";
}

/** Gives what the variable or field holds after the value is assigned to it. */
export function claim(scope: Scope, binding: Binding | undefined, value: Operand): Operand {
  const name = binding?.residentName;
  if (!name || value.slot === NOTHING) return value;
  const isTypedArray = hasType(scope.lowering.project.checker, name, isTypedArrayType);
  return { slot: scope.produce(name, { op: "resident", value, isTypedArray }), node: value.node };
}
