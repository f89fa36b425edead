/** Lowers statements. Every source loop becomes a plain `loop` here; tidying finds the counted ones. */

import { ts } from "ts-morph";
import { truth } from "../../ir/build.ts";
import { not } from "../../ir/fold.ts";
import type { Expr, Label } from "../../ir/nodes.ts";
import { boundNames } from "../../source/bound-names.ts";
import { spanOf } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { expireSlots } from "../core/cells.ts";
import { type Context, type JumpTarget, withScope } from "../core/context.ts";
import { conditional, distributeEffect, holding } from "../core/control.ts";
import { refuse } from "../core/refusals.ts";
import { findAll, hasBody, isVar } from "../core/syntax.ts";
import { list, scalar, UNDEFINED, type Value } from "../core/values.ts";
import { bindPattern, declareName, lowerPlace, readName, writePlace } from "./bindings.ts";
import { closureOf } from "./calls.ts";
import { Carrier } from "./carry-arrays.ts";
import { areEqual, toBoolean } from "./coerce.ts";
import { lowerExpression } from "./expressions.ts";
import { whileWalking } from "./grow-lists.ts";
import { lowerCondition, lowerEffect } from "./operators.ts";
import { asSequence, eachIndex, elementOf } from "./sequences.ts";

const SYNTAX_NAMES: Partial<Record<ts.SyntaxKind, string>> = {
  [ts.SyntaxKind.TryStatement]: "catching exceptions",
  [ts.SyntaxKind.ForInStatement]: "a loop over keys",
  [ts.SyntaxKind.ClassDeclaration]: "a class",
};

/** Statements that do nothing where they stand. */
const INERT = new Set([
  ts.SyntaxKind.EmptyStatement,
  ts.SyntaxKind.DebuggerStatement,
  ts.SyntaxKind.FunctionDeclaration,
  ts.SyntaxKind.InterfaceDeclaration,
  ts.SyntaxKind.TypeAliasDeclaration,
  ts.SyntaxKind.EnumDeclaration,
]);

export function lowerStatements(outer: Context, statements: readonly ts.Statement[]): void {
  const cx = withScope(outer);
  for (const node of statements) {
    if (ts.isFunctionDeclaration(node) && node.name && hasBody(node)) declareName(cx, node.name, closureOf(cx, node));
  }
  // What is declared only to word an error need not be in the language.
  const thrown = statements.findIndex(ts.isThrowStatement);
  const wording = statements.findLastIndex((node, index) => index < thrown && !ts.isVariableStatement(node)) + 1;
  for (const node of thrown < 0 ? statements : statements.toSpliced(wording, thrown - wording))
    lowerStatement(cx, node);
}

export function lowerStatement(cx: Context, node: ts.Statement): void {
  const { code } = cx;
  if (!code.isReachable || INERT.has(node.kind)) return;
  if (ts.isExpressionStatement(node)) lowerEffect(cx, node.expression);
  else if (ts.isVariableStatement(node)) lowerDeclarations(cx, node.declarationList);
  else if (ts.isBlock(node)) lowerStatements(cx, node.statements);
  else if (ts.isIfStatement(node)) lowerIf(cx, node);
  else if (ts.isForStatement(node) || ts.isWhileStatement(node) || ts.isDoStatement(node)) lowerLoop(cx, node);
  else if (ts.isForOfStatement(node)) lowerForOf(cx, node);
  else if (ts.isSwitchStatement(node)) lowerSwitch(cx, node);
  else if (ts.isBreakOrContinueStatement(node)) lowerJump(cx, node);
  else if (ts.isReturnStatement(node)) lowerReturn(cx, node);
  else if (ts.isThrowStatement(node)) code.bail("the codelet throws", spanOf(node));
  else if (!ts.isLabeledStatement(node)) {
    refuse(cx, "unsupported-syntax", node, SYNTAX_NAMES[node.kind] ?? "this kind of statement");
  } else {
    code.labelled(node.label.text, spanOf(node), (exit) =>
      lowerStatement(withTarget(cx, { statement: node, exit }), node.statement),
    );
  }
}

function withTarget(cx: Context, target: JumpTarget): Context {
  return { ...cx, jumpTargets: [...cx.jumpTargets, target] };
}

function lowerDeclarations(cx: Context, node: ts.VariableDeclarationList): void {
  if (node.flags & ts.NodeFlags.Using) refuse(cx, "unsupported-syntax", node, "disposing of a resource");
  for (const declaration of node.declarations) {
    const { name, initializer } = declaration;
    if (initializer) bindPattern(cx, name, lowerExpression(cx, initializer));
    else if (!isVar(declaration)) bindPattern(cx, name, UNDEFINED);
  }
}

function lowerIf(cx: Context, { expression, thenStatement, elseStatement }: ts.IfStatement): void {
  cx.code.branch(
    lowerCondition(cx, expression),
    () => lowerStatement(cx, thenStatement),
    () => elseStatement && lowerStatement(cx, elseStatement),
  );
}

function lowerReturn(cx: Context, node: ts.ReturnStatement): void {
  if (!cx.leave) refuse(cx, "jump-out-of-region", node);
  else cx.leave(node.expression ? lowerExpression(cx, node.expression) : UNDEFINED, node);
}

function labelsOf(node: ts.Node): string[] {
  const { parent } = node;
  return ts.isLabeledStatement(parent) ? [parent.label.text, ...labelsOf(parent)] : [];
}

function lowerJump(cx: Context, node: ts.BreakOrContinueStatement): void {
  const name = node.label?.text;
  const isBreak = ts.isBreakStatement(node);
  const target = cx.jumpTargets.findLast(({ statement, next }) => {
    if (ts.isLabeledStatement(statement)) return isBreak && statement.label.text === name;
    return (isBreak || next) && (name === undefined || labelsOf(statement).includes(name));
  });
  const label = isBreak ? target?.exit : target?.next;
  if (!target || !label) {
    refuse(cx, "jump-out-of-region", node);
    return;
  }
  const left = cx.jumpTargets.slice(cx.jumpTargets.indexOf(target) + (isBreak ? 0 : 1));
  for (const { endIteration } of left.toReversed()) endIteration?.();
  cx.code.jump(label, spanOf(node));
}

/** Returns what must be called once no more of the iteration's code can name what it made. */
function lowerLoopBody(cx: Context, statement: ts.IterationStatement, exit: Label, carrier: Carrier): () => void {
  const { iteration } = cx.code.frame;
  const endIteration = (): void => carrier.carry(cx, exit, iteration);
  cx.code.labelled("next", spanOf(statement.statement), (next) =>
    lowerStatement(withTarget(cx, { statement, exit, next, endIteration }), statement.statement),
  );
  return endIteration;
}

/** The label of a source loop, which carries the `independent` promise until the loop is found to be counted. */
export interface LoopLabel extends Label {
  readonly promised?: boolean;
}

function lowerLoop(outer: Context, node: ts.ForStatement | ts.WhileStatement | ts.DoStatement): void {
  const { code } = outer;
  const span = spanOf(node);
  const isFor = ts.isForStatement(node);
  const condition = isFor ? node.condition : node.expression;
  const cx = isFor && node.initializer ? lowerInitializer(outer, node.initializer) : outer;
  const label: LoopLabel = { name: "loop", promised: cx.annotations.independent.has(node) };
  const leaveUnless = (goesOn: Expr): void => code.branch(not(goesOn), () => code.jump(label, span));
  const carrier = new Carrier(cx, node);
  code.loop(label, span, () => {
    if (condition && !ts.isDoStatement(node)) leaveUnless(lowerCondition(cx, condition));
    const endIteration = lowerLoopBody(cx, node, label, carrier);
    if (ts.isDoStatement(node)) {
      const [[goesOn]] = holding(cx, [scalar(lowerCondition(cx, node.expression))], endIteration);
      return leaveUnless(toBoolean(cx, goesOn, node));
    }
    if (isFor && node.incrementor) lowerIncrementor(cx, node, node.incrementor);
    endIteration();
  });
}

function lowerIncrementor(cx: Context, loop: ts.ForStatement, incrementor: ts.Expression): void {
  const { code } = cx;
  // A `let` is copied before each step, and the closures of the last iteration would still mean the old one.
  const isOld = (value: Value): boolean =>
    value.kind === "function" && value.closure?.home.iteration === code.frame.iteration;
  if (copiedNames(loop.initializer).length > 0) code.flow = code.flow && expireSlots(code.flow, isOld);
  lowerEffect(cx, incrementor);
}

/** The variables of which each iteration of a `for` has its own copy. */
function copiedNames(initializer: ts.ForInitializer | undefined): ts.Identifier[] {
  const isLet = initializer && ts.isVariableDeclarationList(initializer) && initializer.flags & ts.NodeFlags.Let;
  return isLet ? initializer.declarations.flatMap(({ name }) => boundNames(name)) : [];
}

/** Returns the context of the iterations. A closure that is made here keeps the variables from before the first. */
function lowerInitializer(outer: Context, initializer: ts.ForInitializer): Context {
  const head = withScope(outer);
  if (ts.isVariableDeclarationList(initializer)) lowerDeclarations(head, initializer);
  else lowerEffect(head, initializer);
  if (findAll(initializer, hasBody).length === 0 || !head.code.isReachable) return head;
  const cx = withScope(head);
  for (const name of copiedNames(initializer)) declareName(cx, name, readName(head, name));
  return cx;
}

/** Splits `a.entries()` into `a` and `entries`. */
function iteratedBy(wrapped: ts.Expression): [source: ts.Expression, method: string] {
  const node = unwrap(wrapped);
  if (!ts.isCallExpression(node) || !ts.isPropertyAccessExpression(node.expression)) return [node, "values"];
  const { expression, name } = node.expression;
  const isIterator = ["keys", "values", "entries"].includes(name.text) && node.arguments.length === 0;
  return isIterator ? [expression, name.text] : [node, "values"];
}

function lowerForOf(outer: Context, node: ts.ForOfStatement): void {
  if (node.awaitModifier) refuse(outer, "suspends-codelet", node, "an `await`");
  const { initializer } = node;
  const [source, method] = iteratedBy(node.expression);
  const values = outer.code.keepValue(lowerExpression(outer, source), "values");
  const carrier = new Carrier(outer, node);
  const visit = (item: Value, exit: Label): void => {
    const cx = withScope(outer);
    if (ts.isVariableDeclarationList(initializer)) {
      for (const { name } of initializer.declarations) bindPattern(cx, name, item);
    } else {
      const [[kept], place] = holding(cx, [item], () => lowerPlace(cx, initializer));
      writePlace(cx, place, kept);
    }
    const endIteration = lowerLoopBody(cx, node, exit, carrier);
    endIteration();
  };
  distributeEffect(outer, node, values, (one) => {
    const sequence = asSequence(outer, one, source);
    if (!sequence) return;
    const visitIndex = (index: Expr, exit: Label): void => {
      const element = method === "keys" ? scalar(index) : elementOf(outer, sequence, index, source);
      visit(method === "entries" ? list([scalar(index), element], node.expression) : element, exit);
    };
    whileWalking(outer, sequence, () => eachIndex(outer, sequence, node, visitIndex));
  });
}

/** A chain of `if`s. An arm holds its clause's statements, and those of each clause that it falls into. */
function lowerSwitch(cx: Context, node: ts.SwitchStatement): void {
  const { clauses } = node.caseBlock;
  const subject = cx.code.keepValue(lowerExpression(cx, node.expression), "subject");
  const matches = (cases: readonly ts.CaseClause[]): Expr => {
    const [{ expression }, ...others] = cases;
    const equal = areEqual(cx, subject, lowerExpression(cx, expression), true, expression);
    if (others.length === 0) return equal;
    const found = (): Value => scalar(truth(true, equal.span));
    return toBoolean(
      cx,
      conditional(cx, node, equal, found, () => scalar(matches(others))),
      node,
    );
  };
  cx.code.labelled("switch", spanOf(node), (exit) => {
    const runFrom = (index: number): void => {
      const statements = index < 0 ? [] : clauses.slice(index).flatMap((clause) => [...clause.statements]);
      lowerStatements(withTarget(cx, { statement: node, exit }), statements);
    };
    const testFrom = (first: number): void => {
      const filled = clauses.findIndex((clause, index) => index >= first && clause.statements.length > 0);
      const last = filled < 0 ? clauses.length - 1 : filled;
      const cases = clauses.slice(first, last + 1).filter(ts.isCaseClause);
      if (first >= clauses.length) runFrom(clauses.findIndex(ts.isDefaultClause));
      else if (cases.length === 0) testFrom(last + 1);
      else
        cx.code.branch(
          matches(cases),
          () => runFrom(last),
          () => testFrom(last + 1),
        );
    };
    testFrom(0);
  });
}
