/** Node's `Buffer` passes for a `Uint8Array`, but has its own `slice`, `fill`, `indexOf` and `includes`. */

import type { ts } from "ts-morph";
import type { Context } from "../core/context.ts";
import type { Storage } from "../core/values.ts";
import { requireAtCall } from "../host/host-values.ts";
import type { Sequence } from "./sequences.ts";

/** The inputs that may make the array a Buffer if they are one. */
function ancestorsOf({ inputs }: Context, array: Sequence): Storage[] {
  if (array.kind !== "array" || array.storage.array.element !== "u8") return [];
  return array.storage.code ? [array.storage] : [...inputs.mappedBytes];
}

/** What `map` or `filter` makes of a Buffer is a Buffer. */
export function noteMapped(cx: Context, array: Sequence): void {
  for (const storage of ancestorsOf(cx, array)) cx.inputs.mappedBytes.add(storage);
}

/** Leaves the call to the original if the array is a Buffer. */
export function requireNoBuffer(cx: Context, sequence: Sequence, member: string, node: ts.Node): void {
  for (const { code = "", array } of ancestorsOf(cx, sequence)) {
    const isOrdinary = cx.inputs.relate(code, code, (bytes) =>
      array.rowLengths
        ? `!$homp.gather(${bytes}, (row) => row.constructor.name).includes("Buffer")`
        : `${bytes}.constructor.name !== "Buffer"`,
    );
    requireAtCall(cx, isOrdinary, `a Buffer has its own \`${member}\``, node);
  }
}
