/** Tells the runtime which buffers only transformed code can reach, and when that ends. */
import { RUNTIME } from "../../edits/source-edits.ts";
import { continuesOptionalChain, operandsOf } from "../syntax.ts";
import { type Draft, printOrigins } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { originsOf } from "./stretches.ts";

export function markEscapes(code: HostCode, draft: Draft): void {
  const { escapes } = code.facts;
  const unmarked = new Set(escapes.flatMap(({ operand, buffers }) => (operand ? [] : [...buffers])));
  const forGood = originsOf(unmarked).length > 0 ? [printOrigins(unmarked)] : [];
  for (const { node, operand, subject, buffers, way } of escapes) {
    if (!operand) continue;
    const origins = printOrigins(buffers);
    if (way === "given" && !subject)
      draft.passThrough(operand, `${RUNTIME}.exposeWithin`, { after: [origins, ...forGood] });
    else if (originsOf(buffers).length === 0) continue;
    else if (way === "later") draft.passThrough(operand, `${RUNTIME}.exposeLater`, { after: [origins] });
    else draft.passThrough(operand, `${RUNTIME}.${way === "lent" ? "lend" : "expose"}`);
    if (way === "lent") draft.passThrough(node, `${RUNTIME}.lentUntil`);
  }
}

/** Comes last, so that a buffer is made known before any other barrier on the same expression sees it. */
export function markCreations(code: HostCode, draft: Draft): void {
  for (const { id, call, node: made, mayView, tracked } of code.facts.creations) {
    const node = call ?? made;
    if (!tracked || draft.untracked.has(id) || continuesOptionalChain(node)) continue;
    if (!mayView) {
      draft.passThrough(node, `${RUNTIME}.fresh`, { after: [`${id}`] });
    } else if (operandsOf(node).at(-1) === mayView) {
      draft.passThrough(node, `${RUNTIME}.freshUnlessView`, { after: [`${id}`] });
      draft.passThrough(mayView, `${RUNTIME}.source`);
    }
  }
}
