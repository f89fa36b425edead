/** Liveness for a part of a kernel, given the variables that are wanted after it. */
import { removeDeadCode as sweep } from "../../../frontend/tidy/remove-dead-code.ts";
import { reference } from "../../../ir/build.ts";
import type { Block, Expr, Label, Variable } from "../../../ir/nodes.ts";
import { exitsOf } from "../../../ir/queries.ts";

function asResults(wanted: Iterable<Variable>, block: Block): Expr[] {
  return block.length === 0 ? [] : [...wanted].map((variable) => reference(variable, block[0].span));
}

/** The variables that the block, which isn't empty, may read before it assigns them, to some effect. */
export function liveBefore(block: Block, wanted: ReadonlySet<Variable>): ReadonlySet<Variable> {
  const [{ span }] = block;
  const label: Label = { name: "once" };
  const once: Block = [{ kind: "loop", label, body: [...block, { kind: "break", label, span }], span }];
  const exits = [...new Set(exitsOf(block).map((exit) => exit.label))];
  const body = exits.reduce<Block>((inner, exit) => [{ kind: "block", label: exit, body: inner, span }], once);
  return sweep({ body, results: asResults(wanted, block) }).atHead.get(label) ?? new Set();
}

/** No `break` may leave the block. */
export function removeDeadCode(block: Block, wanted: Iterable<Variable> = []): Block {
  return sweep({ body: block, results: asResults(wanted, block) }).body;
}
