/** Run-time checks of values from outside, whose `valueOf`, getters or traps would let outside code run. */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { unwrap } from "../../source/wrappers.ts";
import { isWithin, storeTo } from "../syntax.ts";
import { type Draft, runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { surroundingsOf } from "./loops.ts";
import { moveBefore } from "./move-terms.ts";
import { readTerm } from "./read-terms.ts";
import type { Term } from "./terms.ts";

/** Of a suspect: as a term before a stretch, or else where it stands. */
interface Check {
  readonly node: ts.Node;
  readonly term: Term | undefined;
  /** The runtime's function. */
  readonly test: "plain" | "primitive";
}

function hoistCheck(code: HostCode, check: Check, stretch: ts.Node, value: Term | undefined): Check {
  const around = surroundingsOf(code, check.node);
  const loop = around?.kind === "loop" && isWithin(around.node, stretch) ? around.node : undefined;
  const term = loop && moveBefore(code, value, loop);
  return loop && term ? hoistCheck(code, { ...check, node: loop, term }, stretch, term) : check;
}

/** What keeps control in the stretch. Absent if it may leave whatever is checked. */
export function checksFor(code: HostCode, stretch: ts.Node): Check[] | undefined {
  const { leaves, suspects } = code.facts.effectsOf(stretch);
  if (!leaves) return [];
  const checks = suspects?.map((suspect): Check | undefined => {
    const term = readTerm(code, suspect);
    const test = code.converted.has(unwrap(suspect)) ? "primitive" : "plain";
    const store = storeTo(suspect);
    // The target of `x += 1` can't be passed through a call.
    if (store) return term && ts.isExpression(store) && !storeTo(store) ? { node: store, term, test } : undefined;
    return hoistCheck(code, { node: suspect, term: undefined, test }, stretch, term);
  });
  return checks?.every((check) => check !== undefined) ? checks : undefined;
}

/** `after` goes to the runtime's function, after the value. */
export function insertChecks(checks: readonly Check[], draft: Draft, after: readonly string[] = []): void {
  const written = new Map<ts.Node, Set<string>>();
  for (const { node, term, test } of checks) {
    if (term)
      written.set(node, (written.get(node) ?? new Set<string>()).add(runtimeCall(test, draft.use(term), ...after)));
    else draft.passThrough(node, `${RUNTIME}.${test}`, { after });
  }
  for (const [node, calls] of written) for (const call of calls) draft.before(node, call);
}
