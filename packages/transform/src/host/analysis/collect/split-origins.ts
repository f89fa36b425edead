/**
 * The runtime tells arrays apart only by their origin, so one that escapes would take along all that a helper such as
 * `zeros(n)` makes. Where a helper surely returns a new array that nothing has seen yet, each call of it is an origin.
 */

import { ts } from "ts-morph";
import { isConst } from "../../../source/syntax.ts";
import { unwrap } from "../../../source/wrappers.ts";
import { append } from "../../maps.ts";
import {
  forEachNode,
  isFunction,
  isResumable,
  methodCalled,
  ownerOf,
  someEvaluated,
  withWrapping,
} from "../../syntax.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Origin, Place } from "../solve/values.ts";
import type { EffectIndex } from "./effect-index.ts";
import { valuesAt } from "./find-launches.ts";

interface OriginPart {
  readonly call: ts.CallExpression;
  readonly buffers: readonly Allocation[];
}

/** The call of the method, if the node is its receiver. */
function callOn(node: ts.Node, method: string): ts.Node | undefined {
  const call = withWrapping(node).parent.parent;
  const called = methodCalled(call);
  return called?.name === method && called.receiver === withWrapping(node) ? call : undefined;
}

/** Whether the use of an array's variable leaves no other reference to it, short of returning it. */
function keepsToItself(solver: Solver, use: ts.Identifier, helper: ts.Node): boolean {
  const { parent } = withWrapping(use);
  if (ts.isReturnStatement(parent)) return ownerOf(use) === helper;
  if (ts.isElementAccessExpression(parent)) return valuesAt(solver, parent).every(({ kind }) => kind === "primitive");
  const filling = callOn(use, "fill") ?? callOn(use, "set");
  if (filling) return ts.isExpressionStatement(filling.parent);
  return ts.isPropertyAccessExpression(parent) && parent.name.text === "length";
}

function returnsOnlyNew(solver: Solver, helper: ts.Node, creation: ts.Expression): boolean {
  if (!isFunction(helper) || isResumable(helper) || !helper.body) return false;
  const made = callOn(creation, "fill") ?? creation;
  const { parent } = withWrapping(made);
  const isConstant = ts.isVariableDeclaration(parent) && isConst(parent);
  const variable = isConstant && ts.isIdentifier(parent.name) ? parent.name : undefined;
  const isUse = (node: ts.Node): node is ts.Identifier =>
    ts.isIdentifier(node) && node !== variable && node.text === variable?.text;
  const isMade = (value: ts.Expression): boolean => unwrap(value) === made || isUse(unwrap(value));
  if (!ts.isBlock(helper.body)) return isMade(helper.body);
  // Outside of an inner block, the name would mean another variable.
  const isDeclaredAtTop = helper.body.statements
    .filter(ts.isVariableStatement)
    .some(({ declarationList }) => declarationList === parent.parent);
  if (variable ? !isDeclaredAtTop : !ts.isReturnStatement(parent)) return false;

  let isShared = false;
  forEachNode(helper.body, (node) => {
    isShared ||= isUse(node) && !keepsToItself(solver, node, helper);
  });
  const returnsOther = (node: ts.Node): boolean =>
    ts.isReturnStatement(node) && node.expression !== undefined && !isMade(node.expression);
  return !isShared && !someEvaluated(helper.body, returnsOther);
}

/** The one call that makes the buffer, if it runs nothing but the helper and launches nothing. */
function callMaking({ frame }: Allocation, index: EffectIndex): ts.CallExpression | undefined {
  const callers = index.callers.get(frame) ?? [];
  const call = callers[0]?.node;
  if (!call || !ts.isCallExpression(call) || ts.isOptionalChain(call)) return undefined;
  const callsOnlyHelper = ({ called = [] }: Place): boolean =>
    called.every(({ closure }) => closure?.routine === frame.routine);
  const isSole = callers.every(({ node, called }) => node === call && called !== undefined);
  const isPlain = isSole && (index.placesAt.get(call) ?? []).every(callsOnlyHelper);
  return isPlain && index.of(call).launches.size === 0 ? call : undefined;
}

export function splitOrigin(solver: Solver, origin: Origin, index: EffectIndex): OriginPart[] | undefined {
  const { node, buffers, makers, mayView } = origin;
  if (buffers.length < 2 || makers.size === 0 || mayView || !returnsOnlyNew(solver, ownerOf(node), node))
    return undefined;
  const byCall = new Map<ts.CallExpression, Allocation[]>();
  for (const buffer of buffers) {
    const call = callMaking(buffer, index);
    if (!call) return undefined;
    append(byCall, call, buffer);
  }
  return [...byCall].map(([call, buffers]) => ({ call, buffers })).sort((a, b) => a.call.pos - b.call.pos);
}
