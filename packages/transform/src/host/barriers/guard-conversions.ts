/**
 * An operation converts its operands after its barrier has run, and a `valueOf` or a getter may launch then. Where one
 * could, the buffers that the operation touches are sheltered from its last operand to its end.
 */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import type { AbstractBuffer, Touch } from "../facts.ts";
import { remembered } from "../maps.ts";
import { methodCalled, someEvaluated, storeTo, withWrapping } from "../syntax.ts";
import { type Draft, printOrigins, runtimeCall } from "./draft.ts";
import { needsReference } from "./guard-accesses.ts";
import type { HostCode } from "./host-code.ts";
import { unshelterAfter } from "./shelter-loops.ts";
import { mayOverlap, originsOf } from "./stretches.ts";

function convertedBy({ node, builtin }: Touch): readonly ts.Expression[] {
  if (ts.isBinaryExpression(node)) return [node.left, node.right].filter((operand) => !storeTo(operand));
  // The runtime's `at` and `cell` see to other elements.
  if (ts.isElementAccessExpression(node)) return ts.isOptionalChain(node) ? [node.argumentExpression] : [];
  if (!ts.isCallExpression(node) && !ts.isNewExpression(node)) return [];
  const list = builtin === "join" ? methodCalled(node)?.receiver : undefined;
  return [...(list ? [list] : []), ...(node.arguments ?? [])];
}

/** The buffers that the operation itself may launch on in the middle of the touch. Absent if there is no such launch. */
function endangered({ facts }: HostCode, { node, subject, target, lasting }: Touch): AbstractBuffer[] | undefined {
  // A touch that lasts has been exposed already.
  if (lasting || !mayOverlap(target, facts.launchesOfOperation(node))) return undefined;
  if (facts.calleesOf(node).length > 0) return [...target.buffers];
  // Exposed buffers are at home whenever outside code runs, and those within its objects are exposed or `resident`.
  const buffers = [...target.buffers].filter(({ escapes }) => subject || !escapes);
  return originsOf(new Set(buffers)).length > 0 ? buffers : undefined;
}

export function guardConversions(code: HostCode, touches: readonly Touch[], draft: Draft): void {
  const mayRunCode = (operand: ts.Expression): boolean =>
    ts.isSpreadElement(operand) || !code.facts.isPrimitive(operand);
  const operations = new Map<ts.Node, { last: ts.Expression; buffers: AbstractBuffer[] }>();
  for (const touch of touches) {
    const operands = convertedBy(touch);
    const buffers =
      operands.some((operand) => operand !== touch.subject && mayRunCode(operand)) && endangered(code, touch);
    const last = operands[operands.length - 1];
    if (buffers) remembered(operations, touch.node, () => ({ last, buffers: [] })).buffers.push(...buffers);
  }
  for (const [node, { last, buffers }] of operations) {
    draft.after(last, runtimeCall("shelter", printOrigins(new Set(buffers))));
    endShelter(node, draft);
  }
}

/** Where this can't end it, or an exception skips that, a shelter lasts to the end of the task. */
function endShelter(operation: ts.Node, draft: Draft): void {
  // A generator may be resumed within another shelter, which its mark would end.
  if (someEvaluated(operation, ts.isYieldExpression)) return;
  const { parent } = withWrapping(operation);
  const mark = runtimeCall("shelterMark");
  if (ts.isExpressionStatement(parent) || ts.isReturnStatement(parent)) unshelterAfter(parent, mark, draft);
  else if (!ts.isElementAccessExpression(operation) || !needsReference(operation))
    draft.passThrough(operation, `${RUNTIME}.unshelter`, { before: [mark] });
}
