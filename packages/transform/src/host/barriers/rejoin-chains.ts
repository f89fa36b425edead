/** Text around a part of an optional chain cuts it. What follows must still be skipped just if the last `?.` skipped. */

import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { isMemberAccess } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import { type Draft, runtimeCall } from "./draft.ts";

function lastLinkOf(node: ts.OptionalChain): ts.OptionalChain {
  const isLink = !ts.isNonNullChain(node) && node.questionDotToken !== undefined;
  return isLink || !ts.isOptionalChain(node.expression) ? node : lastLinkOf(node.expression);
}

function markLink({ expression, kind }: ts.OptionalChain, draft: Draft): void {
  const callee = unwrap(expression);
  if (kind !== ts.SyntaxKind.CallExpression || !isMemberAccess(callee)) {
    draft.passThrough(expression, `${RUNTIME}.link`);
  } else if (callee.expression.kind === ts.SyntaxKind.SuperKeyword) {
    draft.passThrough(expression, `${RUNTIME}.linkMethod`, { after: [runtimeCall("receiver", "this")] });
  } else {
    draft.passThrough(expression, `${RUNTIME}.linkMethod`);
    draft.passThrough(callee.expression, `${RUNTIME}.receiver`);
  }
}

/** Comes after all other insertions. */
export function rejoinChains(draft: Draft): void {
  const lastCuts = new Map<ts.OptionalChain, ts.Node>();
  // Marking a link may make another cut.
  for (const cut of draft.cuts) {
    const link = lastLinkOf(cut);
    const other = lastCuts.get(link);
    if (!other) markLink(link, draft);
    if (!other || other.end < cut.end) lastCuts.set(link, cut);
  }
  for (const node of draft.cuts) {
    const close = lastCuts.get(lastLinkOf(node)) === node ? ")" : ", true)";
    const suffix = close + (ts.isPropertyAccessExpression(node.parent) ? "?" : "?.");
    draft.insertions.unshift({ kind: "expression", node, prefix: `${RUNTIME}.rejoin(`, suffix, skippedIn: [] });
  }
}
