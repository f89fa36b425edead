/** Calls. A device has no call stack, so each call of a helper or callback is lowered in its place. */

import { ts } from "ts-morph";
import { spanOf } from "../../source/project.ts";
import { isMemberAccess } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import { Cell } from "../core/cells.ts";
import { type Context, Scope } from "../core/context.ts";
import { distribute, giveUp, holding, narrowed, readCell } from "../core/control.ts";
import { quote, refuse, TooLarge } from "../core/refusals.ts";
import { findAll } from "../core/syntax.ts";
import {
  describe,
  type FunctionNode,
  type FunctionValue,
  hasFields,
  NONE,
  UNDEFINED,
  type Value,
} from "../core/values.ts";
import { hostMethod } from "../host/host-members.ts";
import { shapeOfHost } from "../host/host-values.ts";
import { isObjectList } from "../host/object-lists.ts";
import { isInProject, staticMemberOf } from "../host/outer-names.ts";
import { callArrayMethod, isArrayMethod } from "./array-methods.ts";
import { bindPattern, hoistVars, withDefault } from "./bindings.ts";
import { callBuiltin, constructBuiltin, spreadExtreme } from "./builtins.ts";
import { lowerAccess, lowerExpression, lowerOperand, unlessSkipped } from "./expressions.ts";
import { construct } from "./instances.ts";
import { lowerElements, makeList } from "./literals.ts";
import { getMember, nameOfKey } from "./members.ts";
import { asSequence } from "./sequences.ts";
import { lowerStatements } from "./statements.ts";

const DEEPEST_INLINING = 64;

export function closureOf(cx: Context, node: FunctionNode): FunctionValue {
  return { kind: "function", node, closure: { scope: cx.scope, receiver: cx.receiver, home: cx.code.frame } };
}

/** Lowers the call, then `rest` with its result. */
export function lowerCall(cx: Context, node: ts.CallExpression, rest: (value: Value) => Value): Value {
  const callee = unwrap(node.expression);
  if (!isMemberAccess(callee) || staticMemberOf(cx, callee)) {
    return lowerOperand(cx, node, (found) => rest(callWithArguments(cx, node, found, UNDEFINED)));
  }
  return lowerAccess(cx, callee, (object, key) => {
    if (!node.questionDotToken) return rest(callMethod(cx, node, object, key));
    const [[receiver], method] = holding(cx, [object], () => narrowed(cx, getMember(cx, object, key, callee)));
    return unlessSkipped(cx, node, method, (found) => rest(callWithArguments(cx, node, found, receiver)));
  });
}

function callMethod(cx: Context, node: ts.CallExpression, object: Value, key: Value): Value {
  const callee = unwrap(node.expression);
  const name = nameOfKey(key);
  if (object.kind === "none") return callWithArguments(cx, node, object, object);
  return distribute(cx, node, object, (one) => {
    if (hasFields(one) || name === undefined || one.kind === "builtin" || one.kind === "literal") {
      return callWithArguments(cx, node, getMember(cx, one, key, callee), one);
    }
    const isHostObject =
      one.kind === "host" && !isObjectList(cx, one) && (shapeOfHost(cx, one) === "other" || !isArrayMethod(name));
    if (isHostObject) return callWithArguments(cx, node, hostMethod(cx, one, name, callee), one);
    const [[receiver], args] = holding(cx, [one], () => lowerElements(cx, node.arguments));
    if (!isArrayMethod(name)) return refuse(cx, "unsupported-method", callee);
    return distribute(cx, node, cx.code.keepValue(receiver, "view"), (array) => {
      const sequence = asSequence(cx, array, callee);
      return sequence ? callArrayMethod(cx, name, sequence, args, node) : NONE;
    });
  });
}

function callWithArguments(cx: Context, node: ts.CallExpression, found: Value, object: Value): Value {
  // The arguments of a refused call would mostly be refused for its sake: the strings of a `console.log`.
  if (found.kind === "none") return found;
  const extreme = found.kind === "builtin" ? spreadExtreme(cx, found.name, node) : undefined;
  if (extreme) return extreme;
  const [[callee, receiver], args] = holding(cx, [found, object], () => lowerElements(cx, node.arguments));
  return callValue(cx, callee, receiver, args, node);
}

export function callValue(cx: Context, callee: Value, receiver: Value, args: readonly Value[], node: ts.Node): Value {
  const named = ts.isCallExpression(node) ? node.expression : node;
  return distribute(cx, node, callee, (one) => {
    if (one.kind === "function") return inlineCall(cx, one, receiver, args, node);
    if (one.kind === "builtin") return callBuiltin(cx, one.name, receiver, args, node);
    if (one.kind === "literal") return giveUp(cx, node, "a function is missing");
    if (one.kind !== "host") return refuse(cx, "unsupported-value", named, `is ${describe(one)}, not a function`);
    const subject = `\`${one.name}\``;
    if (!one.declaration || !isInProject(cx, one.declaration)) return refuse(cx, "impure-call", named, "", subject);
    return refuse(
      cx,
      "unknown-callee",
      named,
      "it is a parameter, or gets its function while the program runs",
      subject,
    );
  });
}

export function lowerNew(cx: Context, node: ts.NewExpression): Value {
  return distribute(cx, node, lowerExpression(cx, node.expression), (one) => {
    const args = (): Value[] => lowerElements(cx, node.arguments ?? []);
    if (one.kind === "host") return construct(cx, one, args, node);
    if (one.kind !== "builtin") return refuse(cx, "unsupported-syntax", node, "an instance of what is not a class");
    return constructBuiltin(cx, one.name, args(), node);
  });
}

/** `begin` runs once the parameters are bound. */
export function inlineCall(
  cx: Context,
  callee: FunctionValue,
  receiver: Value,
  args: readonly Value[],
  call: ts.Node,
  begin?: (bound: Context) => void,
): Value {
  const { node, closure } = callee;
  if (cx.inlining.includes(node)) {
    return refuse(cx, "recursion", call, "", quote(ts.isCallExpression(call) ? call.expression : call));
  }
  if (cx.inlining.length > DEEPEST_INLINING) throw new TooLarge(`its calls nest over ${DEEPEST_INLINING} deep`);
  const isArrow = ts.isArrowFunction(node);
  const [held, ...given] = [isArrow ? UNDEFINED : receiver, ...args].map((value, index) =>
    cx.code.keepValue(value, nameOfParameter(parametersOf(node)[index - 1])),
  );
  const inner: Context = {
    ...cx,
    scope: new Scope(closure?.scope),
    receiver: isArrow ? closure?.receiver : held,
    inlining: [...cx.inlining, node],
    calls: [...cx.calls, call],
    jumpTargets: [],
  };
  for (const [index, parameter] of parametersOf(node).entries()) {
    const value = parameter.dotDotDotToken ? makeList(inner, given.slice(index), parameter) : given[index];
    bindPattern(inner, parameter.name, withDefault(inner, value ?? UNDEFINED, parameter.initializer));
  }
  begin?.(inner);
  return lowerBody(inner, node, call);
}

/** Without TypeScript's `this` parameter. */
export function parametersOf(node: ts.SignatureDeclaration): ts.ParameterDeclaration[] {
  return node.parameters.filter(({ name }) => !ts.isIdentifier(name) || name.text !== "this");
}

function nameOfParameter(parameter: ts.ParameterDeclaration | undefined): string {
  return parameter && ts.isIdentifier(parameter.name) ? parameter.name.text : "argument";
}

/** Lowers the body of a function whose parameters are bound, and returns its result. */
export function lowerBody(outer: Context, node: FunctionNode, call: ts.Node): Value {
  const { body } = node;
  if (node.asteriskToken) return refuse(outer, "suspends-codelet", node, "a generator");
  if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Async) {
    return refuse(outer, "suspends-codelet", node, "an async function");
  }
  if (!ts.isBlock(body)) return lowerExpression(outer, body);
  const cx = hoistVars(outer, body, node.parameters);
  const { code } = cx;
  if (findAll(body, ts.isReturnStatement).every((statement) => statement === body.statements.at(-1))) {
    let result: Value = UNDEFINED;
    const leave = (value: Value): void => {
      result = value;
    };
    lowerStatements({ ...cx, leave }, body.statements);
    return code.isReachable ? result : NONE;
  }
  const result = new Cell(code, "result", spanOf(call));
  code.labelled("return", spanOf(body), (label) => {
    const leave = (value: Value, at: ts.Node): void => {
      result.write(value, spanOf(at));
      code.jump(label, spanOf(at));
    };
    lowerStatements({ ...cx, leave }, body.statements);
    result.write(UNDEFINED, spanOf(body));
  });
  return readCell(cx, result, call);
}
