/** Gives a barrier to every touch that is not of single elements: built-ins, iteration, conversions and patterns. */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import type { Touch } from "../facts.ts";
import {
  continuesOptionalChain,
  isFunction,
  isOperation,
  methodCalled,
  operandsOf,
  storeTo,
  withWrapping,
} from "../syntax.ts";
import { type Draft, printOrigins, runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { mayChangeFromOutside, moveBefore } from "./move-terms.ts";
import { readTerm } from "./read-terms.ts";

/** Methods whose arguments say which elements they touch. The runtime checks that they are the built-in ones. */
const READING_METHODS = new Set(["at", "slice"]);
const WRITING_METHODS = new Set(["copyWithin", "fill", "set"]);

/** Whether the touch is a call such as `a.slice(0, 8)`, which may leave most of the array alone. */
export function isRangedCall({ node, subject, mode }: Touch): boolean {
  const method = methodCalled(node);
  if (!method || method.receiver !== subject) return false;
  return WRITING_METHODS.has(method.name) || (mode === "read" && READING_METHODS.has(method.name));
}

function actionOf({ mode }: Touch): "read" | "write" {
  return mode === "read" ? "read" : "write";
}

function touchOrigins(touch: Touch): string {
  return runtimeCall("touchOrigins", `"${actionOf(touch)}"`, printOrigins(touch.target.buffers));
}

function isPattern(node: ts.Node): boolean {
  if (ts.isArrayBindingPattern(node) || ts.isObjectBindingPattern(node) || ts.isBindingElement(node)) return true;
  return ts.isObjectLiteralElementLike(node) ? isPattern(node.parent) : storeTo(node) !== undefined && !isValue(node);
}

function isValue(node: ts.Node): boolean {
  return !ts.isArrayLiteralExpression(node) && !ts.isObjectLiteralExpression(node) && !ts.isSpreadElement(node);
}

/** Whether a launch on the buffers may come after the operands, and before the touch is over. */
function launchesMeanwhile(code: HostCode, { node, target, lasting }: Touch): boolean {
  const isQuiet = (part: ts.Node | undefined): boolean => !part || code.stretches.isQuiet(part, target);
  if (!lasting || isQuiet(node)) return false;
  if (ts.isForOfStatement(node))
    return node.awaitModifier !== undefined || !isQuiet(node.initializer) || !isQuiet(node.statement);
  if (!ts.isCallExpression(node) && !ts.isNewExpression(node)) return true;
  const isQuietCallback = (callback: ts.FunctionLikeDeclaration): boolean =>
    [callback.body, ...callback.parameters].every(isQuiet);
  return code.facts.effectsOf(node).leaves || !code.facts.calleesOf(node).every(isQuietCallback);
}

/** How many elements a pattern such as `[x, y]` takes. */
function elementsTaken(node: ts.Node): number | undefined {
  if (ts.isArrayBindingPattern(node)) {
    return node.elements.some((element) => ts.isBindingElement(element) && element.dotDotDotToken)
      ? undefined
      : node.elements.length;
  }
  const isTarget = ts.isArrayLiteralExpression(node) && storeTo(node) && !node.elements.some(ts.isSpreadElement);
  return isTarget ? node.elements.length : undefined;
}

function guardSubject(code: HostCode, draft: Draft, touch: Touch, subject: ts.Expression): void {
  const { node, target } = touch;
  const later = ts.isTemplateExpression(node) ? [] : operandsOf(node).filter(({ pos }) => pos >= subject.end);
  const taken = elementsTaken(node);

  if (launchesMeanwhile(code, touch)) {
    draft.unguarded.push(touch);
    draft.passThrough(subject, `${RUNTIME}.expose`);
    draft.place(touch, { kind: "exposed", node, range: undefined });
    return;
  }
  if (isRangedCall(touch) && !code.handedOver.has(subject)) {
    draft.passThrough(subject, `${RUNTIME}.ranged`);
  } else if (later.every((operand) => code.stretches.isQuiet(operand, target))) {
    draft.passThrough(subject, `${RUNTIME}.${actionOf(touch)}`, {
      after: taken === undefined ? [] : ["0", `${taken}`],
    });
  } else {
    const term = moveBefore(code, readTerm(code, subject), node);
    const steady = term && !(code.facts.effectsOf(node).leaves && mayChangeFromOutside(code, term)) && term;
    draft.after(
      later[later.length - 1],
      steady ? runtimeCall(actionOf(touch), draft.use(steady)) : touchOrigins(touch),
    );
  }
  draft.place(touch, { kind: "inline", node, range: taken === undefined ? undefined : `0 up to ${taken}` });
}

/** The declaration, assignment, loop or parameter that a pattern takes its value from. */
function rootOfPattern(node: ts.Node): ts.Node {
  const { parent } = node;
  if (ts.isVariableDeclaration(parent) && ts.isForOfStatement(parent.parent.parent)) return parent.parent.parent;
  if (ts.isVariableDeclaration(parent) || ts.isParameter(parent) || ts.isForOfStatement(parent)) return parent;
  const isAssigned = isOperation(parent, ts.SyntaxKind.EqualsToken) && !storeTo(parent);
  return isAssigned ? parent : rootOfPattern(parent);
}

/**
 * The expressions after which a barrier serves a touch that has no subject, if there are any. Each is the last thing
 * to be evaluated before the touch, or has no launch between it and the touch.
 */
function lastOperandsOf(code: HostCode, touch: Touch, node: ts.Node): readonly ts.Node[] | undefined {
  const isQuiet = (part: ts.Node): boolean => code.stretches.isQuiet(part, touch.target);
  if (isPattern(node)) {
    const root = rootOfPattern(node);
    if (ts.isVariableDeclaration(root)) return root.initializer && isQuiet(root.name) ? [root.initializer] : undefined;
    if (ts.isBinaryExpression(root)) return isQuiet(root.left) ? [root.right] : undefined;
    return lastOperandsOf(code, touch, root);
  }
  if (ts.isForOfStatement(node)) return isQuiet(node) ? [node.expression] : undefined;
  if (ts.isParameter(node)) {
    if (!isFunction(node.parent) || !node.parent.parameters.every(isQuiet)) return undefined;
    const { nodes, unknown } = code.facts.callersOf(node.parent);
    const lasts = nodes.map((caller) => (isQuiet(caller) ? operandsOf(caller).at(-1) : undefined));
    return !unknown && lasts.every((last) => last !== undefined) ? lasts : undefined;
  }
  const operands = operandsOf(node);
  if (operands.length === 0) return undefined;
  return ts.isTemplateExpression(node) ? operands : operands.slice(-1);
}

/** Whether code can be put in front of the node with a comma. */
function standsForValue(node: ts.Node): boolean {
  const isWhole = ts.isCallExpression(node) || ts.isNewExpression(node) || ts.isElementAccessExpression(node);
  const isCalled = ts.isCallExpression(withWrapping(node).parent) && ts.isElementAccessExpression(node);
  return isWhole && !isCalled && !storeTo(node) && !continuesOptionalChain(node);
}

function guardReachable(code: HostCode, draft: Draft, touch: Touch): void {
  const { node, target } = touch;
  const operands = lastOperandsOf(code, touch, node);
  if (operands) for (const operand of operands) draft.after(operand, touchOrigins(touch));
  else if (standsForValue(node) && code.stretches.isQuiet(node, target)) draft.before(node, touchOrigins(touch));
  else {
    draft.giveUp(touch);
    return;
  }
  // The facts rule out a launch meanwhile only for tracked buffers. The others are safe outside of holds.
  if (launchesMeanwhile(code, touch)) draft.unguarded.push(touch);
  draft.place(touch, { kind: "inline", node, range: undefined });
}

export function guardOperation(code: HostCode, touch: Touch, draft: Draft): void {
  if (touch.subject) guardSubject(code, draft, touch, touch.subject);
  else guardReachable(code, draft, touch);
  if (touch.mode !== "read") draft.marked.push({ stretch: touch.node, target: touch.target });
}
