/** What a nest writes whichever way its branches go, and what it reads only after that. */
import type { Block, Label, Stmt } from "../../../ir/nodes.ts";
import { identityOf } from "../syntax/keys.ts";
import { isCounted } from "./independence.ts";
import type { Trace, TracedAccess } from "./trace.ts";

export interface SureStores {
  /** Every pass through their loops performs these, themselves or as an equal store on another path. */
  readonly stores: readonly TracedAccess[];
  /** Loads of what the same pass has just put there by one of those. They need nothing that the array held before. */
  readonly rereads: ReadonlySet<TracedAccess>;
}

/** Stores by what they write, or nothing at a place that control doesn't reach. */
type Written = ReadonlyMap<string, TracedAccess> | undefined;

function meet(first: Written, second: Written): Written {
  return first && second ? new Map([...first].filter(([key]) => second.has(key))) : (first ?? second);
}

/** Names the element within one iteration of the access's loop at this depth. */
function cellOf({ array, subscripts, loops }: TracedAccess, depth = loops.length): string {
  return [identityOf(array), ...subscripts.map(({ key }) => key), loops[depth - 1]?.atom.id].join();
}

export function findSureStores(nest: Block, trace: Trace): SureStores {
  const byStatement = new Map<Stmt | undefined, TracedAccess[]>();
  for (const access of trace.accesses) {
    byStatement.set(access.path.at(-1), [...(byStatement.get(access.path.at(-1)) ?? []), access]);
  }
  const reread = new Map<TracedAccess, string>();
  const atBreaks = new Map<Label, Written>();
  const run = (block: Block, before: Written): Written => block.reduce(runStatement, before);
  const runStatement = (written: Written, stmt: Stmt): Written => {
    for (const access of byStatement.get(stmt) ?? []) {
      if (access.kind === "store" && written) return new Map(written).set(cellOf(access), access);
      const cell = access.loops.map((_, at) => cellOf(access, at + 1)).find((key) => written?.has(key));
      if (access.kind === "load" && cell) reread.set(access, cell);
    }
    if (stmt.kind === "if") return meet(run(stmt.whenTrue, written), run(stmt.whenFalse, written));
    if (stmt.kind === "break") {
      atBreaks.set(stmt.label, meet(atBreaks.get(stmt.label), written));
      return undefined;
    }
    if (!("body" in stmt)) return written;
    const after = run(stmt.body, written);
    if (stmt.kind === "block") return meet(after, atBreaks.get(stmt.label));
    const loop = trace.loops.get(stmt);
    return loop && isCounted(loop) ? after : written;
  };
  const sure = new Map([...(run(nest, new Map()) ?? [])].filter(([, { loops }]) => loops.every(isCounted)));
  return {
    stores: [...sure.values()],
    rereads: new Set([...reread].flatMap(([load, cell]) => (sure.has(cell) ? [load] : []))),
  };
}
