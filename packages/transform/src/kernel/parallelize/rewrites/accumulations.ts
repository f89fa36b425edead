/** Finds the stores of the form `a[i] = a[i] op value`. */
import type { Access, ExprOf, FoldOp, StmtOf } from "../../../ir/nodes.ts";
import { loadsIn } from "../../../ir/queries.ts";
import { foldOf } from "../analysis/reductions.ts";
import type { TracedAccess } from "../analysis/trace.ts";
import { expressionKey } from "../syntax/keys.ts";

export interface Accumulation {
  readonly access: TracedAccess;
  readonly store: StmtOf<"store">;
  /** The part of the stored value that loads the same element. */
  readonly old: ExprOf<"load">;
  readonly op: FoldOp;
}

function subscriptKey({ row, index }: Access): string {
  return [row && expressionKey(row), expressionKey(index)].join();
}

/** The accesses are written alike. */
export function isSameElement(first: Access, second: Access): boolean {
  return first.array === second.array && subscriptKey(first) === subscriptKey(second);
}

export function accumulationOf(access: TracedAccess): Accumulation | undefined {
  const store = access.path.at(-1);
  if (access.kind !== "store" || store?.kind !== "store") return undefined;
  const old = loadsIn(store.value).find((load) => isSameElement(load, store));
  const op = old && foldOf(store.value, (expr) => expr.kind === "load" && isSameElement(expr, store));
  return old && op && { access, store, old, op };
}

/** Whether the access is the accumulation's store or its load. */
export function belongsTo(access: TracedAccess, { store, old }: Accumulation): boolean {
  return access.node === store || (access.node === old && access.path.at(-1) === store);
}
