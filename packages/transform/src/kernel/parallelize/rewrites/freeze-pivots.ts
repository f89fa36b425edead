/**
 * For a relaxation such as Floyd and Warshall's, whose iterations read a pivot row and column that some of them also
 * update. On sensible data those updates change nothing, so they become checks, and the rest is independent.
 */
import { binary, branch, reference } from "../../../ir/build.ts";
import type { Block, Expr, Stmt } from "../../../ir/nodes.ts";
import { isWrite } from "../../../ir/queries.ts";
import { mapBlocks } from "../../../ir/walk.ts";
import type { TracedAccess, TracedLoop } from "../analysis/trace.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { anyOf } from "../syntax/build.ts";

/** The test that the loop is at the one iteration whose element the read takes, if that follows the driver's counter. */
function atPivot({ stmt, atom }: TracedLoop, write: TracedAccess, read: TracedAccess): Expr[] {
  const changed = write.subscripts.filter(({ key }, at) => key !== read.subscripts[at].key);
  if (stmt.kind !== "for" || !atom.start || changed.length !== 1) return [];
  const stride = changed[0].divide(atom).quotient;
  if (stride.constant === 0) return [];
  const { quotient, remainder } = read.subscripts[write.subscripts.indexOf(changed[0])]
    .minus(changed[0])
    .divide(stride);
  const pivot = quotient.plus(atom);
  const isPivot = remainder.constant === 0 && pivot.onHost && pivot.atoms.some(({ sweeps }) => sweeps);
  return isPivot ? [binary("eq", reference(stmt.counter, stmt.span), pivot.toExpr(stmt.span))] : [];
}

/** The store keeps the better of the old value and a new one, in any of the ways to write that. */
function relaxes({ path }: TracedAccess): boolean {
  const [parent, store] = path.slice(-2);
  if (!isWrite(store)) return false;
  const { value } = store;
  const isChoice = value.kind === "select" || (value.kind === "math" && (value.name === "min" || value.name === "max"));
  return isChoice || (parent.kind === "if" && parent.condition.kind === "binary" && parent.condition.op !== "ne");
}

export function freezePivots({ loop, trace }: Nest): Rewrite | undefined {
  const [write, ...otherWrites] = trace.accesses.filter(
    ({ kind, array }) =>
      kind !== "load" && trace.accesses.some((other) => other.kind === "load" && other.array === array),
  );
  const store = write?.path.at(-1);
  if (otherWrites.length > 0 || store?.kind !== "store" || write.nonZero.length > 0 || !relaxes(write))
    return undefined;
  const reads = trace.accesses.filter((read) => read.array === write.array && read.kind === "load");
  const tests = write.loops.flatMap((around) => reads.flatMap((read) => atPivot(around, write, read)).slice(0, 1));
  if (tests.length < 2) return undefined;

  const { array, row, index, outside, span, value } = store;
  const old: Expr = { kind: "load", array, row, index, outside, type: "f64", span };
  const check = branch(binary("ne", value, old), [{ kind: "bail", reason: "a pivot row or column changes", span }]);
  const replace = (block: Block): Block =>
    block.map((stmt): Stmt => (stmt === store ? branch(anyOf(tests), [check], [store]) : mapBlocks(stmt, replace)));
  return { block: replace([loop]), conditions: [] };
}
