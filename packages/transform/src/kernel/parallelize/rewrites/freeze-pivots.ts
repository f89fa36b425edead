/**
 * For a relaxation such as Floyd and Warshall's, whose iterations read a pivot row and column that some of them also
 * update. On sensible data those updates change nothing, so they become checks, and the rest is independent.
 */
import { binary, branch, reference } from "../../../ir/build.ts";
import type { Block, Expr, Stmt, StmtOf } from "../../../ir/nodes.ts";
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
  const name = value.kind === "math" ? value.name : value.kind === "binary" ? value.op : value.kind;
  const isChoice = ["select", "min", "max", "bitOr"].includes(name);
  return isChoice || (parent.kind === "if" && parent.condition.kind === "binary" && parent.condition.op !== "ne");
}

function checkUnchanged({ array, row, index, outside, span, value }: StmtOf<"store">): Stmt {
  const old: Expr = { kind: "load", array, row, index, outside, type: "f64", span };
  return branch(binary("ne", value, old), [{ kind: "bail", reason: "a pivot row or column changes", span }]);
}

/** Besides the first, the stores beside it may change arrays that are read too, such as a table of the paths' next steps. */
export function freezePivots({ loop, trace }: Nest): Rewrite | undefined {
  const readsOf = ({ array }: TracedAccess): TracedAccess[] =>
    trace.accesses.filter((other) => other.kind === "load" && other.array === array);
  const writes = trace.accesses.filter((access) => access.kind !== "load" && readsOf(access).length > 0);
  const isAlike = (write: TracedAccess): boolean =>
    write.kind === "store" &&
    write.nonZero.length === 0 &&
    relaxes(write) &&
    write.path.at(-2) === writes[0].path.at(-2);
  if (!writes.every(isAlike) || new Set(writes.map(({ array }) => array)).size < writes.length) return undefined;
  // A tie changes nothing in the first array, but may in the others.
  const test = writes[0]?.path.at(-2);
  const isStrict = test?.kind === "if" && test.condition.kind === "binary" && !["le", "ge"].includes(test.condition.op);
  if (writes.length > 1 && !isStrict) return undefined;
  const testsOf = (write: TracedAccess): Expr[] =>
    write.loops.flatMap((around) =>
      readsOf(write)
        .flatMap((read) => atPivot(around, write, read))
        .slice(0, 1),
    );
  const tests = writes.map(testsOf).find(({ length }) => length >= 2);
  if (!tests) return undefined;

  const stores = new Set(writes.map(({ path }) => path.at(-1)));
  const replace = (block: Block): Block =>
    block.map(
      (stmt): Stmt =>
        stmt.kind === "store" && stores.has(stmt)
          ? branch(anyOf(tests), [checkUnchanged(stmt)], [stmt])
          : mapBlocks(stmt, replace),
    );
  return { block: replace([loop]), conditions: [] };
}
