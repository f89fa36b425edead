/**
 * Turns a search, a loop that does nothing until it leaves, into a reduction that finds the first iteration to leave,
 * followed by that iteration alone.
 */
import { structureJumps } from "../../../frontend/tidy/structure-jumps.ts";
import { assign, binary, branch, constant, declare, math, reference } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { Block, Stmt } from "../../../ir/nodes.ts";
import { arraysRead, arraysWritten, exitsOf, outerAssigned } from "../../../ir/queries.ts";
import { allStatements, mapBlocks } from "../../../ir/walk.ts";
import type { Nest } from "../nests/nest.ts";
import type { Rewrite } from "../steps.ts";
import { numberVariable } from "../syntax/build.ts";

/** Every iteration is run, which is only sensible for a loop over data that fits in memory. */
const MOST_TRIPS = 2 ** 28;

/** An iteration that is known to leave needn't repeat the test of its only exit, nor load anything for it. */
function leaving(body: Block): Block {
  const [test, ...others] = body.filter((stmt) => exitsOf([stmt]).length > 0);
  if (test?.kind !== "if" || others.length > 0 || exitsOf(test.whenFalse).length > 0) return body;
  return body.flatMap((stmt) => (stmt === test ? leaving(test.whenTrue) : stmt));
}

export function findFirst({ loop }: Nest): Rewrite | undefined {
  const { span, counter } = loop;
  const first = numberVariable("first");
  const found = reference(first, span);
  const label = { name: "iteration" };
  const exits = new Set<Stmt | undefined>(exitsOf(loop.body));
  const note: Block = [assign(first, math("min", found, reference(counter, span))), { kind: "break", label, span }];
  const onlyTests = (block: Block): Block => {
    const lastBranch = block.findLastIndex((stmt) => exitsOf([stmt]).length > 0 && stmt !== block.at(-1));
    const kept = exits.has(block.at(-1)) ? block.slice(0, lastBranch + 1) : block;
    return [...kept.map((stmt) => mapBlocks(stmt, onlyTests)), ...(kept === block ? [] : note)];
  };
  const body = structureJumps([{ kind: "block", label, body: onlyTests(loop.body), span }]);

  // An iteration that the original never reaches needn't end.
  const mayNotEnd = allStatements(body).some((stmt) => stmt.kind === "loop");
  const hasEffects = arraysWritten(body).size > 0 || outerAssigned(body).size > 1 || exitsOf(body).length > 0;
  if (mayNotEnd || hasEffects || arraysRead(body).size === 0) return undefined;
  const replay: Block = [declare(counter, found), { kind: "block", label: loop.label, body: leaving(loop.body), span }];
  return {
    block: [
      declare(first, loop.end),
      ...copyBlock([{ ...loop, body }]),
      branch(binary("lt", found, loop.end), copyBlock(replay)),
    ],
    conditions: [binary("le", loop.end, constant(MOST_TRIPS, span))],
  };
}
