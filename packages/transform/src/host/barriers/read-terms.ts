/** Reads expressions as terms. Whatever may run code, throw or have an effect is refused. */

import { ts } from "ts-morph";
import { isConst, parametersOf } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import {
  declarationOf,
  everyMember,
  functionNamedBy,
  hasType,
  isLexical,
  isNumberType,
  mathFunctionCalled,
} from "../symbols.ts";
import { isAssignment, isFunction, isResumable, isSingleton, isWithin, methodCalled, thisOwnerOf } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import { constant, mapOperands, partsOf, subtract, type Term, ZERO } from "./terms.ts";

const HARMLESS_OPERANDS =
  ts.TypeFlags.NumberLike | ts.TypeFlags.BooleanLike | ts.TypeFlags.Undefined | ts.TypeFlags.Null | ts.TypeFlags.Any;
const REFUSED_OPERATORS = new Set([",", "in", "instanceof", "++", "--"]);
/** Built-in getters whose values change without a store. */
const VOLATILE_MEMBERS = new Set(["size", "lastIndex", "byteLength"]);
const KEEPING_NAN = new Set("+ - * / % abs ceil floor max min round trunc".split(" "));
const MAX_INLINING_DEPTH = 3;

function runsCode(code: HostCode, node: ts.Node): boolean {
  return code.facts.calleesOf(node).length > 0 || code.facts.effectsOf(node).leaves;
}

/** Goes by the declared type, since a term is evaluated away from the tests that narrow it. */
function isArithmetic(code: HostCode, operand: ts.Expression): boolean {
  const { checker } = code;
  const inner = unwrap(operand);
  const symbol = checker.getSymbolAtLocation(inner);
  const type = symbol ? checker.getTypeOfSymbol(symbol) : checker.getTypeAtLocation(inner);
  return everyMember(checker, type, ({ flags }) => (flags & HARMLESS_OPERANDS) !== 0);
}

export function isDoubtful(code: HostCode, value: ts.Node): boolean {
  return (
    code.facts.buffersOf(value).outside || (code.hasUnusualPrimitives && !hasType(code.checker, value, isNumberType))
  );
}

/** Whether the operation itself may run a `valueOf` of the project's, or convert one of its buffers. */
export function converts(code: HostCode, operation: ts.Node): boolean {
  const touches = code.touches.get(operation) ?? [];
  return touches.some(({ target }) => target.buffers.size > 0) || code.facts.calleesOf(operation).length > 0;
}

/** A doubtful value that proves to be an object counts as NaN, which stands for "unknown" only as long as it lasts. */
function losesDoubt(operation: string, operands: readonly Term[]): boolean {
  return !KEEPING_NAN.has(operation) && operands.flatMap(partsOf).some((part) => "doubtful" in part && part.doubtful);
}

function readOperands(code: HostCode, nodes: readonly ts.Expression[], depth: number): Term[] | undefined {
  const operands = nodes.map((node) => (isArithmetic(code, node) ? readTerm(code, node, depth) : undefined));
  return operands.every((operand) => operand !== undefined) ? operands : undefined;
}

function readOperator(code: HostCode, node: ts.Expression, depth: number): Term | undefined {
  const build = (operator: string | undefined, ...nodes: ts.Expression[]): Term | undefined => {
    if (operator === undefined || REFUSED_OPERATORS.has(operator)) return undefined;
    const operands = converts(code, node) ? undefined : readOperands(code, nodes, depth);
    if (!operands || losesDoubt(operator, operands)) return undefined;
    if (operator === "-" && operands.length === 1) return subtract(ZERO, operands[0]);
    return { kind: "operator", operator, operands };
  };
  if (ts.isPrefixUnaryExpression(node)) return build(ts.tokenToString(node.operator), node.operand);
  if (ts.isConditionalExpression(node)) return build("?:", node.condition, node.whenTrue, node.whenFalse);
  if (!ts.isBinaryExpression(node) || isAssignment(node as ts.Node)) return undefined;
  return build(ts.tokenToString(node.operatorToken.kind), node.left, node.right);
}

function readMember(code: HostCode, node: ts.PropertyAccessExpression, depth: number): Term | undefined {
  const name = node.name.text;
  const object = readTerm(code, node.expression, depth);
  if (!object || VOLATILE_MEMBERS.has(name)) return undefined;
  if (name.startsWith("#") && object.kind !== "this") return undefined;
  const [getter, ...others] = code.facts.calleesOf(node);
  const foreign = code.facts.effectsOf(node).leaves;
  if (!getter)
    return foreign && name !== "length"
      ? undefined
      : {
          kind: "member",
          object,
          name,
          source: node.expression,
          foreign,
          doubtful: !foreign && isDoubtful(code, node),
        };
  if (foreign || others.length > 0 || declarationOf(code.checker, node) !== getter) return undefined;
  // Nothing can hide a private getter.
  if (ts.isOptionalChain(node) || !(name.startsWith("#") || code.facts.readsOnlyGetters(node))) return undefined;
  const result = readResult(code, getter, depth);
  return (
    result && substitute(result, { callee: getter, receiver: object, sharesScopes: false, argumentAt: () => undefined })
  );
}

function readElement(code: HostCode, node: ts.ElementAccessExpression, depth: number): Term | undefined {
  const object = readTerm(code, node.expression, depth);
  const [index] = readOperands(code, [node.argumentExpression], depth) ?? [];
  if (!object || !index || code.facts.calleesOf(node).length > 0) return undefined;
  if (code.facts.buffersOf(node.expression).outside || code.stretches.callsOut(node)) return undefined;
  return {
    kind: "element",
    object,
    index,
    source: node.expression,
    guarded: code.touches.has(node),
    doubtful: isDoubtful(code, node),
  };
}

/** The value of a function that does nothing but return it. */
function readResult(code: HostCode, callee: ts.FunctionLikeDeclaration, depth: number): Term | undefined {
  const { body } = callee;
  if (!body || depth >= MAX_INLINING_DEPTH || isResumable(callee)) return undefined;
  if (!ts.isBlock(body)) return readTerm(code, body, depth + 1);
  const [only] = body.statements;
  return only && ts.isReturnStatement(only) && only.expression ? readTerm(code, only.expression, depth + 1) : undefined;
}

function readCall(code: HostCode, call: ts.CallExpression, depth: number): Term | undefined {
  const name = mathFunctionCalled(code.checker, call);
  if (name !== undefined) {
    const operands = name === "random" || converts(code, call) ? undefined : readOperands(code, call.arguments, depth);
    return operands && !losesDoubt(name, operands) ? { kind: "call", callee: `Math.${name}`, operands } : undefined;
  }
  const callee = soleCalleeOf(code, call);
  const result = callee && readResult(code, callee, depth);
  return result && bindArguments(code, result, callee, call, (argument) => readTerm(code, argument, depth));
}

/** A variable that a namespace exports is also a field of it, and may be assigned as one. */
function isNamespaceField(declaration: ts.Declaration): boolean {
  const isExported = (ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Export) !== 0;
  return isExported && !isConst(declaration) && ts.findAncestor(declaration, ts.isModuleBlock) !== undefined;
}

export function readTerm(code: HostCode, expression: ts.Expression, depth = 0): Term | undefined {
  const node = unwrap(expression);
  if (ts.isNumericLiteral(node)) return constant(Number(node.text));
  if (node.kind === ts.SyntaxKind.ThisKeyword) {
    const owner = thisOwnerOf(node);
    return {
      kind: "this",
      owner,
      mayBeAbsent: isFunction(owner) ? !ts.isConstructorDeclaration(owner) : ts.isSourceFile(owner),
    };
  }
  if (ts.isIdentifier(node)) {
    const declaration = declarationOf(code.checker, node);
    if (!declaration || declaration.getSourceFile().isDeclarationFile || isNamespaceField(declaration))
      return undefined;
    return { kind: "variable", name: node.text, declaration, doubtful: isDoubtful(code, node) };
  }
  if (ts.isPropertyAccessExpression(node)) return readMember(code, node, depth);
  if (ts.isElementAccessExpression(node)) return readElement(code, node, depth);
  return ts.isCallExpression(node) ? readCall(code, node, depth) : readOperator(code, node, depth);
}

/** The function that the call surely runs, with the arguments as they are written. */
export function soleCalleeOf(code: HostCode, call: ts.Node): ts.FunctionLikeDeclaration | undefined {
  if (!ts.isCallExpression(call) || ts.isOptionalChain(call) || call.arguments.some(ts.isSpreadElement))
    return undefined;
  // A bound function runs its target on another object, and with other arguments.
  const callees = code.facts.callsOnlyFunctions(call) ? code.facts.calleesOf(call) : [];
  return callees.length === 1 && functionNamedBy(code.checker, call) === callees[0] ? callees[0] : undefined;
}

/** How a function is called. */
interface Invocation {
  readonly callee: ts.FunctionLikeDeclaration;
  readonly receiver: Term | undefined;
  /** The caller is inside the very scopes that the function closes over, and not inside other instances of them. */
  readonly sharesScopes: boolean;
  argumentAt(position: number): Term | undefined;
}

function substitute(term: Term, invocation: Invocation): Term | undefined {
  const { callee, receiver, sharesScopes } = invocation;
  if (term.kind === "this" && term.owner === callee) return receiver;
  if (term.kind === "this") return sharesScopes ? term : undefined;
  if (term.kind !== "variable") return mapOperands(term, (operand) => substitute(operand, invocation));
  const { declaration } = term;
  if (!isWithin(declaration, callee)) return sharesScopes || isSingleton(declaration) ? term : undefined;
  if (!ts.isParameter(declaration) || declaration.initializer || declaration.dotDotDotToken) return undefined;
  return invocation.argumentAt(parametersOf(callee).indexOf(declaration));
}

/** Like `bindArguments`, where all that is known of the call is the object that it is made on. */
export function bindReceiver(
  code: HostCode,
  term: Term,
  callee: ts.FunctionLikeDeclaration,
  object: ts.Expression | undefined,
): Term | undefined {
  const receiver = object && readTerm(code, object);
  return substitute(term, { callee, receiver, sharesScopes: false, argumentAt: () => undefined });
}

/** Restates a term about the start of a function in the words of a call of it. */
export function bindArguments(
  code: HostCode,
  term: Term,
  callee: ts.FunctionLikeDeclaration,
  call: ts.CallExpression,
  readArgument: (argument: ts.Expression, position: number) => Term | undefined,
): Term | undefined {
  const name = unwrap(call.expression);
  const binding = ts.isIdentifier(name) ? declarationOf(code.checker, name) : undefined;
  const receiver = methodCalled(call)?.receiver;
  return substitute(term, {
    callee,
    receiver: receiver && readTerm(code, receiver, MAX_INLINING_DEPTH),
    sharesScopes: binding !== undefined && code.mutations.assignmentsTo(binding).length === 0,
    argumentAt: (position) => call.arguments[position] && readArgument(call.arguments[position], position),
  });
}

function readPatternElement(code: HostCode, element: ts.BindingElement): Term | undefined {
  const pattern = element.parent;
  const source = ts.isVariableDeclaration(pattern.parent) ? pattern.parent.initializer : undefined;
  if (!source || element.initializer || element.dotDotDotToken || !ts.isObjectBindingPattern(pattern)) return undefined;
  const key = element.propertyName ?? element.name;
  const object = readTerm(code, source);
  if (!object || !ts.isIdentifier(key) || VOLATILE_MEMBERS.has(key.text)) return undefined;
  if ([element, pattern, pattern.parent].some((node) => runsCode(code, node))) return undefined;
  return { kind: "member", object, name: key.text, source, foreign: false, doubtful: isDoubtful(code, element.name) };
}

/** What a variable that is never assigned again was set to. */
export function readDefinition(code: HostCode, declaration: ts.Declaration): Term | undefined {
  if (!isLexical(declaration) || code.mutations.assignmentsTo(declaration).length > 0) return undefined;
  if (ts.isBindingElement(declaration)) return readPatternElement(code, declaration);
  return declaration.initializer && readTerm(code, declaration.initializer);
}
