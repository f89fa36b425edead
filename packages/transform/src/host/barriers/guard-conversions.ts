/**
 * An operation converts its operands after its barrier has run, and a `valueOf` or a getter may launch then. Where one
 * could, the operands are tested at run time, and one that may run code exposes the buffers that the operation touches.
 */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import type { AbstractBuffer, Touch } from "../facts.ts";
import { remembered } from "../maps.ts";
import { methodCalled, storeTo } from "../syntax.ts";
import { type Draft, printOrigins } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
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
  const touched = new Map<ts.Expression, AbstractBuffer[]>();
  for (const touch of touches) {
    const operands = convertedBy(touch).filter((operand) => operand !== touch.subject && mayRunCode(operand));
    const buffers = operands.length > 0 && endangered(code, touch);
    if (buffers) for (const operand of operands) remembered(touched, operand, () => []).push(...buffers);
  }
  for (const [operand, buffers] of touched)
    draft.passThrough(operand, `${RUNTIME}.converting`, { after: [printOrigins(new Set(buffers))] });
}
