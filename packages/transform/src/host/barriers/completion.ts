/**
 * Works out what must hold just before a stretch of code for no exception to end it. No type is believed: a construct
 * is known to be harmless, or its operands are tested at run time, or else the stretch may throw.
 */

import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { isMemberAccess, type MemberAccess } from "../../source/syntax.ts";
import { unwrap } from "../../source/wrappers.ts";
import { declarationOf, isLexical, isMath, mathFunctionCalled } from "../symbols.ts";
import {
  isAssignment,
  isFunction,
  isIncrement,
  isResumable,
  isWithin,
  methodCalled,
  someEvaluated,
  storeTo,
  thisOwnerOf,
} from "../syntax.ts";
import { isInitializedAt, precedesSuper } from "./dead-zones.ts";
import type { HostCode } from "./host-code.ts";
import { bindingAt, moveBefore, valueThroughout } from "./move-terms.ts";
import { isSurelyConvertible } from "./numbers.ts";
import { bindArguments, bindReceiver, readTerm, soleCalleeOf } from "./read-terms.ts";
import { print, type Term, type Variable } from "./terms.ts";

export interface Condition {
  readonly term: Term;
  /** An object, a function, a number, a typed array of numbers, an object that takes the store, or past its dead zone. */
  readonly is: "initialized" | "present" | "callable" | "number" | "numbers" | "writable";
  /** The field that is stored to. Absent for elements. */
  readonly key?: string;
}

export function printCondition({ term, is, key }: Condition): string {
  const value = term.kind === "operator" ? `(${print(term)})` : print(term);
  if (is === "initialized" && term.kind === "variable")
    return term.key ? `typeof ${value} !== "undefined"` : `${RUNTIME}.isInitialized(() => ${term.name})`;
  if (is === "present") return `${value} != null`;
  if (is === "numbers") return `${RUNTIME}.holdsNumbers(${value})`;
  if (is === "writable") return `${RUNTIME}.isWritable(${value}${key === undefined ? "" : `, ${JSON.stringify(key)}`})`;
  return `typeof ${value} === "${is === "number" ? "number" : "function"}"`;
}

const Kind = ts.SyntaxKind;
/** They throw only if a part of them does. */
const HARMLESS = new Set([
  ...[Kind.Block, Kind.EmptyStatement, Kind.ExpressionStatement, Kind.IfStatement, Kind.ReturnStatement],
  ...[Kind.ForStatement, Kind.WhileStatement, Kind.DoStatement, Kind.VariableStatement, Kind.VariableDeclarationList],
  ...[Kind.SwitchStatement, Kind.CaseBlock, Kind.CaseClause, Kind.DefaultClause, Kind.ConditionalExpression],
  ...[Kind.ParenthesizedExpression, Kind.AsExpression, Kind.SatisfiesExpression, Kind.NonNullExpression],
  ...[Kind.NumericLiteral, Kind.StringLiteral, Kind.TrueKeyword, Kind.FalseKeyword, Kind.NullKeyword],
  ...[Kind.TypeAssertionExpression, Kind.TypeOfExpression, Kind.QuestionToken, Kind.ColonToken],
]);
const NOT_CONVERTING = new Set(", = === !== && || ?? &&= ||= ??=".split(" "));
const CONSTANTS = new Set(["undefined", "NaN", "Infinity"]);
/** Bounds the work where helpers call each other many times. */
const MAX_CALLS = 64;

/** Whether a base class's constructor or an initializer may call a method before every field is there. */
function mayRunBeforeItsFields({ heritageClauses, members }: ts.ClassLikeDeclaration): boolean {
  const initializes = (member: ts.Node): boolean =>
    ts.isPropertyDeclaration(member) || ts.isClassStaticBlockDeclaration(member);
  const calls = (node: ts.Node): boolean => ts.isCallExpression(node) || node.kind === ts.SyntaxKind.ThisKeyword;
  if (heritageClauses?.some(({ token }) => token === ts.SyntaxKind.ExtendsKeyword)) return true;
  return members.some((member) => initializes(member) && someEvaluated(member, calls));
}

/** Gives a term that means just before the stretch what this one means where it stands. */
type Restate = (term: Term) => Term | undefined;

class Prover {
  readonly conditions = new Map<string, Condition>();
  private calls = 0;
  /** The stretch, or the body of the helper that is being looked at. */
  private running: ts.Node;
  private restate: Restate;
  /** Whether what runs names the very variable that was there before the stretch, and not another instance of it. */
  private isShared: (variable: Variable) => boolean;

  constructor(
    private readonly code: HostCode,
    private readonly stretch: ts.Node,
  ) {
    this.running = stretch;
    this.restate = (term) => moveBefore(code, term, stretch);
    this.isShared = ({ declaration }) => !isWithin(declaration, stretch);
  }

  completes(node: ts.Node | undefined): boolean {
    if (!node || ts.isTypeNode(node) || isFunction(node) || ts.isBreakOrContinueStatement(node)) return true;
    if (HARMLESS.has(node.kind)) return !ts.forEachChild(node, (child) => !this.completes(child));
    if (ts.isLabeledStatement(node)) return this.completes(node.statement);
    if (ts.isVariableDeclaration(node) || ts.isParameter(node))
      return ts.isIdentifier(node.name) && this.completes(node.initializer);
    if (node.kind === Kind.ThisKeyword) return !precedesSuper(thisOwnerOf(node), node);
    if (ts.isIdentifier(node)) return this.isUsable(node);
    if (isMemberAccess(node)) return this.accesses(node);
    if (ts.isCallExpression(node)) return this.returns(node);
    if (ts.isPrefixUnaryExpression(node) && node.operator === Kind.ExclamationToken)
      return this.completes(node.operand);
    if (ts.isPrefixUnaryExpression(node) || ts.isPostfixUnaryExpression(node)) return this.converts(node.operand);
    if (!ts.isBinaryExpression(node)) return false;
    const operator = ts.tokenToString(node.operatorToken.kind) ?? "";
    if (operator === "in" || operator === "instanceof") return false;
    if (!NOT_CONVERTING.has(operator)) return this.converts(node.left) && this.converts(node.right);
    const storesElement = isAssignment(node) && ts.isElementAccessExpression(unwrap(node.left));
    return this.completes(node.left) && (storesElement ? this.converts(node.right) : this.completes(node.right));
  }

  private add(condition: Condition): void {
    this.conditions.set(printCondition(condition), condition);
  }

  private require(value: ts.Expression, is: Condition["is"], key?: string): boolean {
    const here = readTerm(this.code, value);
    const term = here && this.restate(here);
    if (term) this.add({ term, is, key });
    return term !== undefined;
  }

  private converts(operand: ts.Expression): boolean {
    return this.completes(operand) && this.isNumber(operand);
  }

  private isNumber(value: ts.Expression, depth = 0): boolean {
    const node = unwrap(value);
    if (isSurelyConvertible(this.code, node)) return true;
    if (ts.isElementAccessExpression(node)) return this.require(node.expression, "numbers");
    if (
      ts.isPropertyAccessExpression(node) &&
      node.name.text === "length" &&
      this.code.facts.buffersOf(node.expression).outside
    )
      return this.require(node.expression, "numbers");
    if (ts.isConditionalExpression(node))
      return this.isNumber(node.whenTrue, depth) && this.isNumber(node.whenFalse, depth);
    // Its operands have been asked for numbers.
    if (ts.isBinaryExpression(node) && !NOT_CONVERTING.has(ts.tokenToString(node.operatorToken.kind) ?? ""))
      return true;
    if (ts.isPrefixUnaryExpression(node) || isIncrement(node) || this.require(node, "number")) return true;
    const declaration = ts.isIdentifier(node) && depth < 4 ? declarationOf(this.code.checker, node) : undefined;
    if (!declaration || !ts.isVariableDeclaration(declaration) || !declaration.initializer) return false;
    const isLocal = isWithin(declaration, this.running) && this.code.mutations.assignmentsTo(declaration).length === 0;
    return isLocal && this.isNumber(declaration.initializer, depth + 1);
  }

  private isUsable(name: ts.Identifier): boolean {
    const declaration = declarationOf(this.code.checker, name);
    if (!declaration || declaration.getSourceFile().isDeclarationFile)
      return CONSTANTS.has(name.text) && !storeTo(name);
    const isConstant = (ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Constant) !== 0;
    if (storeTo(name) && (isConstant || declaration.getSourceFile() !== name.getSourceFile())) return false;
    return (
      isInitializedAt(this.code, declaration, name) ||
      this.requireInitialized({ kind: "variable", name: name.text, declaration })
    );
  }

  /** The stretch may assign the variable: one that is initialized stays so. */
  private requireInitialized(variable: Variable): boolean {
    const term = this.isShared(variable) ? bindingAt(this.code, variable, this.stretch) : undefined;
    if (term?.mayBeAbsent || term?.key) this.add({ term, is: "initialized" });
    return term !== undefined;
  }

  private accesses(node: MemberAccess): boolean {
    const { facts, checker } = this.code;
    const object = node.expression;
    const key = ts.isPropertyAccessExpression(node) ? node.name.text : undefined;
    if (!storeTo(node) && isMath(checker, object)) return key !== undefined;
    if (!this.completes(object) || (ts.isElementAccessExpression(node) && !this.converts(node.argumentExpression)))
      return false;
    // A module takes no store, and in a cycle of imports its members may be in their dead zones.
    const holder = declarationOf(checker, unwrap(object));
    if (
      holder &&
      ts.isSourceFile(holder) &&
      (storeTo(node) || this.code.filesInCycles.has(node.getSourceFile().fileName))
    )
      return false;
    const accessors = facts.calleesOf(node);
    const declaring = key?.startsWith("#") ? ts.findAncestor(node, ts.isClassLike) : undefined;
    if (declaring && mayRunBeforeItsFields(declaring) && !this.require(node, "present")) return false;
    const isForeign = facts.buffersOf(object).outside && !key?.startsWith("#");
    if (storeTo(node)) {
      if (key === "length" || accessors.length > 0 || (isForeign && key !== undefined)) return false;
      const is = key?.startsWith("#") ? "present" : "writable";
      return this.require(object, isForeign ? "numbers" : is, is === "writable" ? key : undefined);
    }
    if (isForeign) return this.require(object, "numbers");
    const isThere = node.questionDotToken !== undefined || this.isMade(object) || this.require(object, "present");
    return isThere && accessors.every((getter) => this.runs(getter, this.bindingThis(getter, object)));
  }

  /** Whether it is a constant that is defined by making an object or a function. */
  private isMade(value: ts.Expression): boolean {
    const name = unwrap(value);
    const declaration = ts.isIdentifier(name) ? declarationOf(this.code.checker, name) : undefined;
    if (!declaration || this.code.mutations.assignmentsTo(declaration).length > 0) return false;
    if (!ts.isVariableDeclaration(declaration)) return ts.isFunctionDeclaration(declaration);
    const made = isLexical(declaration) && declaration.initializer && unwrap(declaration.initializer);
    return !!made && (ts.isNewExpression(made) || ts.isObjectLiteralExpression(made) || isFunction(made));
  }

  private returns(call: ts.CallExpression): boolean {
    const { code } = this;
    if (mathFunctionCalled(code.checker, call)) return call.arguments.every((argument) => this.converts(argument));
    if (
      !code.facts.callsOnlyFunctions(call) ||
      ![call.expression, ...call.arguments].every((part) => this.completes(part))
    )
      return false;
    const sole = soleCalleeOf(code, call);
    if (!(sole && this.isMade(call.expression)) && !this.require(call.expression, "callable")) return false;
    if (sole) {
      return this.runs(sole, (term) => bindArguments(code, term, sole, call, (argument) => readTerm(code, argument)));
    }
    const receiver = methodCalled(call)?.receiver;
    return code.facts.calleesOf(call).every((callee) => this.runs(callee, this.bindingThis(callee, receiver)));
  }

  private bindingThis(callee: ts.FunctionLikeDeclaration, receiver: ts.Expression | undefined): Restate {
    return (term) => bindReceiver(this.code, term, callee, receiver);
  }

  /** `bind` restates a term about the start of the callee in the words of the caller. */
  private runs(callee: ts.FunctionLikeDeclaration, bind: Restate): boolean {
    const { body } = callee;
    if (!body || isResumable(callee) || ++this.calls > MAX_CALLS) return false;
    const { restate, running, isShared } = this;
    this.running = body;
    this.isShared = (variable) =>
      !isWithin(variable.declaration, callee) && bind(variable) !== undefined && isShared(variable);
    this.restate = (term) => {
      const atEntry = valueThroughout(this.code, term, body);
      const atCall = atEntry && bind(atEntry);
      return atCall && restate(atCall);
    };
    const completes = [...callee.parameters, body].every((part) => this.completes(part));
    [this.restate, this.running, this.isShared] = [restate, running, isShared];
    return completes;
  }
}

/** Absent if no test can rule an exception out. */
export function conditionsOfCompletion(code: HostCode, stretch: ts.Node): Condition[] | undefined {
  const { leaves, suspects } = code.facts.effectsOf(stretch);
  if (leaves && !suspects) return undefined;
  const prover = new Prover(code, stretch);
  return prover.completes(stretch) ? [...prover.conditions.values()] : undefined;
}
