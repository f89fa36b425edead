/** Lowers functions, each to a routine of its own. */

import { ts } from "ts-morph";
import { boundNames } from "../../../source/bound-names.ts";
import { parametersOf } from "../../../source/syntax.ts";
import { NEW_TARGET, type Routine, type Slot, THIS } from "../instructions.ts";
import { lowerOperand } from "./lower-expressions.ts";
import { assign, declareResident, withFallback } from "./lower-patterns.ts";
import { lowerBody } from "./lower-statements.ts";
import type { Scope } from "./scope.ts";

/** Opens the scope of a routine that has its own `this`. */
export function openRoutine(outer: Scope, node: Routine["node"], kind: Routine["kind"]): Scope {
  const scope = outer.routine(node, kind);
  scope.declare("this", THIS);
  scope.declare("new.target", NEW_TARGET);
  return scope;
}

export function lowerFunction(outer: Scope, node: ts.FunctionLikeDeclaration, kind: Routine["kind"]): Slot {
  const scope = kind === "arrow" ? outer.routine(node, kind) : openRoutine(outer, node, kind);
  lowerSignatureAndBody(scope, node);
  return outer.produce(node, { op: "closure", routine: scope.builder.routine });
}

export function lowerFunctionExpression(outer: Scope, node: ts.ArrowFunction | ts.FunctionExpression): Slot {
  if (ts.isArrowFunction(node)) return lowerFunction(outer, node, "arrow");
  if (!node.name) return lowerFunction(outer, node, "function");
  const scope = outer.block();
  const { slot } = scope.declare(node.name.text);
  scope.copy(node, slot, lowerFunction(scope, node, "function"));
  return slot;
}

export function lowerSignatureAndBody(scope: Scope, node: ts.FunctionLikeDeclaration): void {
  const { routine } = scope.builder;
  const parameters = parametersOf(node);
  for (const parameter of parameters) {
    for (const name of boundNames(parameter.name)) scope.declare(name.text);
  }
  if (routine.kind !== "arrow" && mentionsArguments(node)) {
    routine.lists.push({ slot: scope.declare("arguments").slot, from: 0 });
  }
  parameters.forEach((parameter, position) => {
    const { name, initializer, dotDotDotToken } = parameter;
    const isResident = scope.lowering.resident.has(parameter);
    if (isResident) declareResident(scope, name);
    const isPlain = ts.isIdentifier(name) && !initializer && !isResident;
    const slot = isPlain ? scope.declare(name.text).slot : scope.temporary();
    if (dotDotDotToken) routine.lists.push({ slot, from: position });
    else routine.parameters.push(slot);
    if (isPlain) scope.record(name, slot);
    else assign(scope, name, withFallback(scope, slot, initializer), parameter);
  });
  if (!node.body) return;
  if (ts.isBlock(node.body)) lowerBody(scope, node.body.statements);
  else scope.emit(node.body, { op: "return", value: lowerOperand(scope, node.body) });
}

/** A search of the text is far quicker than a walk, and a false alarm costs one array. */
function mentionsArguments(node: ts.FunctionLikeDeclaration): boolean {
  return /\b(arguments|eval)\b/.test(node.getSourceFile().text.slice(node.pos, node.end));
}
