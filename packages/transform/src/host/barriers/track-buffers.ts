/** Tells the runtime which buffers only transformed code can reach, and when that ends. */
import { RUNTIME } from "../../source-edits.ts";
import { type Draft, printOrigins, runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { originsOf } from "./stretches.ts";
import { continuesOptionalChain, operandsOf } from "./syntax.ts";

export function markEscapes(code: HostCode, draft: Draft): void {
  for (const { operand, subject, buffers } of code.facts.escapes) {
    if (!operand || originsOf(buffers).length === 0) continue;
    if (subject) draft.passThrough(subject, `${RUNTIME}.expose`);
    else draft.after(operand, runtimeCall("touchOrigins", '"expose"', printOrigins(buffers)));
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
