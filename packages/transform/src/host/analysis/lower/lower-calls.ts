/** Lowers calls and the syntax that stands for one. */

import { ts } from "ts-morph";
import { isMemberAccess } from "../../../source/syntax.ts";
import { unwrap } from "../../../source/wrappers.ts";
import { type ArgumentList, type Member, NOTHING, type Operand, OUTSIDE, type Slot, TEXT } from "../instructions.ts";
import { ELEMENTS, PROTOTYPE } from "../keys.ts";
import { isGlobalName, lowerExpression, lowerMember, lowerOperand, lowerSpread } from "./lower-expressions.ts";
import { OWN_CLASS, type Scope } from "./scope.ts";

function lowerArguments(scope: Scope, nodes: readonly ts.Expression[]): ArgumentList {
  const fixed: Operand[] = [];
  let spread: Slot | undefined;
  for (const node of nodes) {
    if (spread === undefined && !ts.isSpreadElement(node)) {
      fixed.push(lowerOperand(scope, node));
      continue;
    }
    spread ??= scope.temporary();
    scope.copy(node, spread, ts.isSpreadElement(node) ? lowerSpread(scope, node) : lowerExpression(scope, node));
  }
  return { fixed, spread };
}

function lowerCallee(scope: Scope, expression: ts.Expression): Slot | Member {
  const node = unwrap(expression);
  return isMemberAccess(node) ? lowerMember(scope, node) : lowerExpression(scope, expression);
}

export function lowerCall(scope: Scope, node: ts.CallExpression): Slot {
  const args = lowerArguments(scope, node.arguments);
  if (node.expression.kind === ts.SyntaxKind.SuperKeyword) return callSuper(scope, node, args);
  if (node.expression.kind === ts.SyntaxKind.ImportKeyword) {
    const [name] = node.arguments;
    return scope.produce(node, {
      op: "import",
      specifier: name && ts.isStringLiteralLike(name) ? name.text : undefined,
    });
  }
  if (isGlobalName(scope, unwrap(node.expression), "eval")) exposeScope(scope, node);
  return scope.produce(node, { op: "call", callee: lowerCallee(scope, node.expression), args });
}

export function callSuper(scope: Scope, node: ts.Node, args: ArgumentList): Slot {
  const callee = scope.load(node, { slot: scope.variable(OWN_CLASS) ?? NOTHING }, PROTOTYPE);
  const instance = scope.variable("this") ?? NOTHING;
  const newTarget = scope.variable("new.target") ?? NOTHING;
  const replacement = scope.produce(node, { op: "super", callee, args, instance, newTarget });
  // A base constructor may return another object, which then takes the place of `this`.
  if (instance !== NOTHING) scope.copy(node, instance, replacement);
  scope.emit(node, { op: "return", value: { slot: replacement } });
  return instance;
}

/** A direct `eval` can read and assign every variable in scope, and every private field of `this`. */
function exposeScope(scope: Scope, node: ts.CallExpression): void {
  const reason = "is in the scope of an `eval`";
  for (const slot of scope.visibleVariables()) {
    scope.emit(node, { op: "escape", value: { slot }, reason });
    scope.copy(node, slot, OUTSIDE);
  }
  for (let outer: ts.Node = node; outer.parent; outer = outer.parent) {
    if (!ts.isClassLike(outer)) continue;
    for (const { name } of outer.members) {
      const key = name && ts.isPrivateIdentifier(name) ? scope.find(name.text)?.key : undefined;
      if (key === undefined) continue;
      scope.emit(node, { op: "escape", value: { slot: scope.load(node, { slot: OUTSIDE }, key) }, reason });
      scope.store(node, OUTSIDE, key, { slot: OUTSIDE });
    }
  }
}

export function lowerNew(scope: Scope, node: ts.NewExpression): Slot {
  const callee = lowerExpression(scope, node.expression);
  return scope.produce(node, { op: "new", callee, args: lowerArguments(scope, node.arguments ?? []) });
}

export function lowerTaggedTemplate(scope: Scope, node: ts.TaggedTemplateExpression): Slot {
  const strings = scope.produce(node, { op: "allocate", shape: "array" });
  scope.emit(node, { op: "define", object: strings, key: ELEMENTS, value: TEXT });
  scope.emit(node, { op: "define", object: strings, key: "raw", value: strings });
  const spans = ts.isTemplateExpression(node.template) ? node.template.templateSpans : [];
  const fixed = [{ slot: strings }, ...spans.map((span) => lowerOperand(scope, span.expression))];
  return scope.produce(node, { op: "call", callee: lowerCallee(scope, node.tag), args: { fixed } });
}

/** An element is a call of outside code, which gets its tag, attributes and children. */
export function lowerJsx(scope: Scope, node: ts.JsxElement | ts.JsxSelfClosingElement | ts.JsxFragment): Slot {
  const fixed: Operand[] = [];
  const visit = (part: ts.Node): void => {
    if (ts.isJsxExpression(part) || ts.isJsxSpreadAttribute(part)) {
      if (part.expression) fixed.push(lowerOperand(scope, part.expression));
      return;
    }
    if (ts.isJsxOpeningLikeElement(part) && !ts.isJsxNamespacedName(part.tagName)) {
      fixed.push({ slot: lowerExpression(scope, part.tagName) });
    }
    scope.enter(part);
    ts.forEachChild(part, visit);
    scope.leave();
  };
  visit(node);
  // The factory may be the program's own function.
  const pragma = /@jsx\s+([\w$]+)/.exec(node.getSourceFile().text.slice(0, 2000))?.[1];
  const factory = scope.variable(
    pragma ?? scope.lowering.project.optionsOf(node.getSourceFile()).jsxFactory?.split(".")[0] ?? "React",
  );
  if (factory !== undefined) fixed.push({ slot: factory });
  return scope.produce(node, { op: "call", callee: OUTSIDE, args: { fixed } });
}
