/** Names that the codelet, or a helper, uses but doesn't declare: constants, functions, globals and captures. */

import { ts } from "ts-morph";
import { READERS, RUNTIME } from "../../edits/source-edits.ts";
import { constant } from "../../ir/build.ts";
import { relativePath, spanOf } from "../../source/project.ts";
import { isConst } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import { type Context, Scope } from "../core/context.ts";
import { refuse } from "../core/refusals.ts";
import { contains, hasBody, isReassigned, isVar, symbolOf } from "../core/syntax.ts";
import { type Host, literal, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { lowerExpression } from "../lower/expressions.ts";
import { getMember } from "../lower/members.ts";
import { readHost } from "./host-values.ts";
import { typeGivenTo } from "./observed-types.ts";
import { shapeOf, TYPED_ARRAYS } from "./types.ts";

const PURE_GLOBALS = new Set(["Math", "Number", "Boolean", "Array", "isNaN", "isFinite", ...TYPED_ARRAYS.keys()]);
/** Constants defined through more constants than this are read at the call instead. */
const DEEPEST_CONSTANT = 32;

function targetOf(cx: Context, symbol: ts.Symbol): ts.Symbol {
  return symbol.flags & ts.SymbolFlags.Alias ? cx.project.checker.getAliasedSymbol(symbol) : symbol;
}

export function isInProject(cx: Context, node: ts.Node): boolean {
  const file = node.getSourceFile();
  const isAmbient = (ts.getCombinedModifierFlags(node as ts.Declaration) & ts.ModifierFlags.Ambient) !== 0;
  return !file.isDeclarationFile && !isAmbient && cx.project.files.includes(file);
}

function declarationOf(cx: Context, symbol: ts.Symbol | undefined): ts.Declaration | undefined {
  const target = symbol && targetOf(cx, symbol);
  const declaration = target?.declarations?.find(hasBody) ?? target?.valueDeclaration;
  return declaration && isInProject(cx, declaration) ? declaration : undefined;
}

/** The member's symbol, if the node picks one out of an enum, a namespace or a module. */
export function staticMemberOf(cx: Context, node: ts.Expression): ts.Symbol | undefined {
  if (!ts.isPropertyAccessExpression(node) || !ts.isIdentifier(node.name)) return undefined;
  const owner = unwrap(node.expression);
  const symbol = ts.isIdentifier(owner) ? symbolOf(cx.project, owner) : staticMemberOf(cx, owner);
  const isNamespace = symbol && targetOf(cx, symbol).flags & (ts.SymbolFlags.Enum | ts.SymbolFlags.Module);
  const member = isNamespace ? cx.project.checker.getSymbolAtLocation(node.name) : undefined;
  const declaration = declarationOf(cx, member);
  // A namespace's variables are fields of an ordinary object.
  const isField =
    declaration &&
    ts.isVariableDeclaration(declaration) &&
    ts.isModuleBlock(declaration.parent.parent.parent) &&
    !(isConst(declaration) && isFixed(cx, declaration, 0));
  return declaration && !isField ? member : undefined;
}

export function readOuterName(cx: Context, node: ts.Expression, symbol: ts.Symbol | undefined): Value {
  const declaration = declarationOf(cx, symbol);
  if (!symbol || !(declaration || symbol.flags & ts.SymbolFlags.Alias)) return readGlobal(cx, node);
  const isOwn =
    declaration &&
    ts.isVariableDeclaration(declaration) &&
    !isVar(declaration) &&
    contains(cx.codelet.node, declaration);
  const fixed = declaration && !isOwn && fixedValueOf(cx, declaration, node, 0);
  if (fixed) return fixed;
  const host = outerVariable(cx, node, symbol);
  return host.kind === "host" ? readHost(cx, host) : host;
}

function readGlobal(cx: Context, node: ts.Expression): Value {
  const name = ts.isIdentifier(node) ? node.text : node.getText();
  if (name === "undefined") return UNDEFINED;
  if (name === "NaN" || name === "Infinity") return scalar(constant(Number(name), spanOf(node)));
  if (name === "arguments") return refuse(cx, "unsupported-syntax", node, "the `arguments` object");
  if (PURE_GLOBALS.has(name)) return { kind: "builtin", name };
  return refuse(cx, "impure-call", ts.isPropertyAccessExpression(node.parent) ? node.parent : node);
}

/** The value of a declaration that is the same in every run: a function, or a constant made of literals. */
function fixedValueOf(cx: Context, declaration: ts.Declaration, use: ts.Node, depth: number): Value | undefined {
  if (!isFixed(cx, declaration, depth)) return undefined;
  if (hasBody(declaration)) return { kind: "function", node: declaration };
  if (ts.isEnumMember(declaration)) {
    const value = cx.project.checker.getConstantValue(declaration);
    return typeof value === "number" ? scalar(constant(value, spanOf(use))) : literal(value);
  }
  const outside: Context = { ...cx, scope: new Scope(), receiver: undefined };
  const initializer = initializerOf(declaration);
  if (!initializer) return undefined;
  if (hasBody(initializer)) return { kind: "function", node: initializer };
  let value = lowerExpression(outside, initializer);
  if (ts.isBindingElement(declaration)) {
    value = getMember(outside, value, literal((declaration.propertyName ?? declaration.name).getText()), use);
  }
  return value.kind === "scalar" ? scalar({ ...value.expr, span: spanOf(use) }) : value;
}

function initializerOf(declaration: ts.Declaration): ts.Expression | undefined {
  if (ts.isExportAssignment(declaration)) return unwrap(declaration.expression);
  const variable = ts.isBindingElement(declaration) ? declaration.parent.parent : declaration;
  return ts.isVariableDeclaration(variable) && variable.initializer ? unwrap(variable.initializer) : undefined;
}

function isFixed(cx: Context, declaration: ts.Declaration, depth: number): boolean {
  const name = ts.getNameOfDeclaration(declaration);
  if (ts.isEnumMember(declaration)) return cx.project.checker.getConstantValue(declaration) !== undefined;
  if (name && ts.isIdentifier(name) && isReassigned(cx.project, name)) return false;
  if (hasBody(declaration)) return true;
  if (ts.findAncestor(declaration, ts.isModuleBlock) && !isConst(declaration)) return false;
  const initializer = initializerOf(declaration);
  if (!initializer || depth > DEEPEST_CONSTANT) return false;
  if (ts.isBindingElement(declaration)) {
    const isSimple = ts.isIdentifier(declaration.propertyName ?? declaration.name) && !declaration.dotDotDotToken;
    return isSimple && isGlobal(cx, initializer);
  }
  if (hasBody(initializer)) return true;
  // A `var` may be read before its declaration has run.
  return !isVar(declaration) && isFixedExpression(cx, initializer, depth + 1);
}

function isGlobal(cx: Context, node: ts.Expression): boolean {
  if (!ts.isIdentifier(node)) return false;
  const symbol = symbolOf(cx.project, node);
  const isKnown = PURE_GLOBALS.has(node.text) || node.text === "NaN" || node.text === "Infinity";
  return isKnown && !declarationOf(cx, symbol) && !(symbol && symbol.flags & ts.SymbolFlags.Alias);
}

function isFixedExpression(cx: Context, wrapped: ts.Expression, depth: number): boolean {
  const node = unwrap(wrapped);
  const fixed = (operand: ts.Expression): boolean => isFixedExpression(cx, operand, depth);
  if (ts.isNumericLiteral(node) || isGlobal(cx, node)) return true;
  if (node.kind === ts.SyntaxKind.TrueKeyword || node.kind === ts.SyntaxKind.FalseKeyword) return true;
  if (ts.isStringLiteralLike(node)) return ts.isVariableDeclaration(wrapped.parent);
  if (ts.isPrefixUnaryExpression(node)) return fixed(node.operand);
  if (ts.isBinaryExpression(node)) return [node.left, node.right].every((side) => fixed(side) && isNumeric(cx, side));
  if (ts.isCallExpression(node)) {
    const isMath = /^Math\.(?!random$)\w+$/.test(node.expression.getText());
    return isMath && fixed(node.expression) && node.arguments.every((arg) => fixed(arg) && isNumeric(cx, arg));
  }
  if (ts.isPropertyAccessExpression(node) && isGlobal(cx, node.expression)) return true;
  const declaration = declarationOf(cx, ts.isIdentifier(node) ? symbolOf(cx.project, node) : staticMemberOf(cx, node));
  return declaration !== undefined && isFixed(cx, declaration, depth);
}

function isNumeric(cx: Context, node: ts.Expression): boolean {
  return (cx.project.checker.getTypeAtLocation(node).flags & ts.TypeFlags.NumberLike) !== 0;
}

/** A variable outside the codelet, not yet read. */
export function outerVariable(cx: Context, node: ts.Node, symbol: ts.Symbol): Value {
  const { checker } = cx.project;
  const target = targetOf(cx, symbol);
  const declaration = declarationOf(cx, symbol);
  // A helper may import what the region assigns, and both must then mean one input.
  const visible = [target, symbol].find((one) => isVisibleAtCodelet(cx, one));
  const code = visible?.name ?? (declaration && captureCode(cx, declaration));
  if (!code) {
    const isLocal = declaration && contains(cx.codelet.node, declaration);
    const why = isLocal ? "it is used before its declaration" : "it is neither in scope there nor at a module's top";
    return refuse(cx, "unreachable-variable", node, why);
  }
  const declared = checker.getTypeOfSymbol(target);
  const narrowed = checker.getTypeAtLocation(node);
  return {
    kind: "host",
    name: symbol.name,
    code,
    absences: [],
    target: visible?.name,
    // `let total;` has a type only where it is used.
    declared: declared.flags & ts.TypeFlags.Any && ts.isExpression(node) ? narrowed : declared,
    observed: declaration && shapeOf(checker, declared) === "unknown" ? [typeGivenTo(cx.project, declaration)] : [],
    declaration,
    node,
    parameter: undefined,
  } satisfies Host;
}

/** Inputs are read next to the codelet, where only a function's parameters can hide a name. */
function isVisibleAtCodelet(cx: Context, symbol: ts.Symbol): boolean {
  const { checker } = cx.project;
  const { kind, node } = cx.codelet;
  const parameters = kind === "function" ? node.parameters.map(({ name }) => name.getText()) : [];
  const found = checker.resolveName(symbol.name, node.parent, ts.SymbolFlags.Value | ts.SymbolFlags.Alias, false);
  return found !== undefined && checker.getExportSymbolOfSymbol(found) === symbol && !parameters.includes(symbol.name);
}

function captureCode(cx: Context, declaration: ts.Declaration): string | undefined {
  const isCapturable =
    ts.isVariableDeclaration(declaration) || ts.isBindingElement(declaration) || ts.isClassDeclaration(declaration);
  const statement = ts.findAncestor(declaration, (node) => ts.isStatement(node) || ts.isParameter(node));
  if (!isCapturable || !declaration.name || !statement || !ts.isSourceFile(statement.parent)) return undefined;
  const key = `${relativePath(cx.project, statement.parent.fileName)}#${declaration.name.getText()}`;
  cx.inputs.captures.set(declaration, { key, declaration });
  return `${RUNTIME}.captured(${READERS}, ${JSON.stringify(key)})`;
}

function thisOwnerOf(node: ts.Node): ts.Node | undefined {
  const bindsThis = (other: ts.Node): boolean =>
    (ts.isFunctionLike(other) && !ts.isArrowFunction(other)) || ts.isClassElement(other);
  return ts.findAncestor(node, bindsThis);
}

export function readThis(cx: Context, node: ts.Node): Value {
  if (cx.receiver) return cx.receiver;
  if (thisOwnerOf(node) !== thisOwnerOf(cx.codelet.node)) {
    return refuse(cx, "unreachable-variable", node, "it is not the codelet's own `this`");
  }
  const declared = cx.project.checker.getTypeAtLocation(node);
  const names = { name: "this", code: "this", target: "this" };
  return {
    kind: "host",
    ...names,
    absences: [],
    declared,
    observed: [],
    declaration: undefined,
    node,
    parameter: undefined,
  };
}
