/** Recognises the variables that a loop carries from one iteration to the next in a way that may be regrouped. */

import { binary, constant, unary } from "../../../ir/build.ts";
import type { Precision } from "../../../ir/kernel.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, FoldOp, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import { chainOf, isReferenceTo, outerAssigned } from "../../../ir/queries.ts";
import { applyFold } from "../../../ir/reductions.ts";
import { allExpressions, allStatements, operandsOf, rewriteBlock, subexpressions } from "../../../ir/walk.ts";
import { expressionKey } from "../syntax/keys.ts";
import { isWhole } from "./wholeness.ts";

export interface Fold {
  readonly op: FoldOp;
  readonly accumulator: Variable;
}

export type Wins = "lt" | "le" | "gt" | "ge";

/** Variables that are always assigned together, and read at most to compare the key with its rival. */
export interface Pick {
  readonly key?: { readonly variable: Variable; readonly wins: Wins };
  readonly payload: readonly Variable[];
}

export interface Carried {
  readonly folds: readonly Fold[];
  readonly picks: readonly Pick[];
  /** The rest, which order the iterations. */
  readonly recurrences: readonly Variable[];
}

export interface Arithmetic {
  readonly precision: Precision;
  readonly whole: ReadonlySet<Variable>;
}

const FOLDS: ReadonlySet<string> = new Set(["add", "mul", "bitAnd", "bitOr", "bitXor", "and", "or"]);
const MIRRORED: Readonly<Record<Wins, Wins>> = { lt: "gt", le: "ge", gt: "lt", ge: "le" };

export function isBitOperation(op: string): boolean {
  return op === "bitAnd" || op === "bitOr" || op === "bitXor";
}

/** `value | 0`. */
export function wrapped(value: Expr): Expr {
  return binary("bitOr", value, constant(0, value.span));
}

function foldOperands(expr: Expr): { op: FoldOp; operands: readonly Expr[] } | undefined {
  if (expr.kind === "math" && (expr.name === "min" || expr.name === "max"))
    return { op: expr.name, operands: expr.args };
  if (expr.kind !== "binary") return undefined;
  if (expr.op === "sub") return { op: "add", operands: [expr.left] };
  return FOLDS.has(expr.op) ? { op: expr.op as FoldOp, operands: [expr.left, expr.right] } : undefined;
}

/** The operation by which `value` folds something into the one part of it that `isOld` accepts. */
export function foldOf(value: Expr, isOld: (expr: Expr) => boolean): FoldOp | undefined {
  const op = foldOperands(value)?.op;
  const reaches = (expr: Expr): boolean => {
    const fold = foldOperands(expr);
    return isOld(expr) || (fold !== undefined && fold.op === op && fold.operands.some(reaches));
  };
  return subexpressions(value).filter(isOld).length === 1 && reaches(value) ? op : undefined;
}

/** What a value that `foldOf` accepts folds into the old one. */
export function contributionOf(value: Expr, isOld: (expr: Expr) => boolean): Expr {
  const [left, right] = operandsOf(value);
  const [inner, other] = subexpressions(left).some(isOld) ? [left, right] : [right, left];
  const added = value.kind === "binary" && value.op === "sub" ? unary("neg", other) : other;
  const op = foldOperands(value)?.op;
  return isOld(inner) || !op ? added : applyFold(op, contributionOf(inner, isOld), added);
}

export function assignmentsTo(variable: Variable, block: Block): StmtOf<"assign">[] {
  return allStatements(block).filter(
    (stmt): stmt is StmtOf<"assign"> => stmt.kind === "assign" && stmt.variable === variable,
  );
}

export function countReads(variable: Variable, block: Block): number {
  return allExpressions(block).filter((expr) => isReferenceTo(expr, variable)).length;
}

/** The one operation by which every assignment in the block folds into the variable, if it may be regrouped. */
export function commonFold(variable: Variable, block: Block, { precision, whole }: Arithmetic): FoldOp | undefined {
  const values = assignmentsTo(variable, block).map((stmt) => stmt.value);
  const isOld = (expr: Expr): boolean => isReferenceTo(expr, variable);
  const adds = (value: Expr): boolean => value.kind === "binary" && foldOf(value.left, isOld) === "add";
  if (variable.wraps) return values.every(adds) ? "add" : undefined;
  const [op, ...others] = values.map((value) => foldOf(value, isOld));
  if (others.some((other) => other !== op)) return undefined;
  // A product of integers soon passes 2^53, where the order shows.
  const isExact = op === "add" ? values.every((value) => isWhole(value, whole)) : op !== "mul";
  const mustBeExact = precision === "exact" || (op === "mul" && whole.has(variable));
  return isExact || !mustBeExact ? op : undefined;
}

/** The block and all those in it. The first arm of an `if` comes with that statement. */
export function blocksIn(block: Block): { block: Block; owner?: Stmt }[] {
  const nested = allStatements(block).flatMap((owner) => {
    if (owner.kind === "if") return [{ block: owner.whenTrue, owner }, { block: owner.whenFalse }];
    return "body" in owner ? [{ block: owner.body }] : [];
  });
  return [{ block }, ...nested];
}

function assignedDirectly(block: Block, among: readonly Variable[]): Variable[] {
  return among.filter((variable) => block.some((stmt) => stmt.kind === "assign" && stmt.variable === variable));
}

/** For `if (... && rival < key) { key = rival; ... }` with nothing but assignments inside: how the rival wins. */
function contestOf(stmt: Stmt | undefined, key: Variable, carried: ReadonlySet<Variable>): Wins | undefined {
  if (stmt?.kind !== "if" || stmt.whenFalse.length > 0) return undefined;
  const onlyAssigns = stmt.whenTrue.every(
    (inner) => inner.kind === "declare" || (inner.kind === "assign" && carried.has(inner.variable)),
  );
  const [update, ...more] = assignmentsTo(key, stmt.whenTrue);
  if (!onlyAssigns || more.length > 0) return undefined;
  for (const test of chainOf("and", stmt.condition)) {
    if (test.kind !== "binary" || !(test.op in MIRRORED)) continue;
    const keyOnRight = isReferenceTo(test.right, key);
    const rival = keyOnRight ? test.left : test.right;
    if ((keyOnRight || isReferenceTo(test.left, key)) && expressionKey(rival) === expressionKey(update.value)) {
      return keyOnRight ? (test.op as Wins) : MIRRORED[test.op as Wins];
    }
  }
  return undefined;
}

function findKeyedPick(key: Variable, body: Block, candidates: readonly Variable[]): Pick | undefined {
  const blocks = blocksIn(body);
  const sites = blocks.filter(({ block }) => assignedDirectly(block, [key]).length > 0);
  const group = assignedDirectly(sites[0].block, candidates);
  const payload = group.filter((variable) => variable !== key);
  const [wins, ...others] = sites.map(({ owner }) => contestOf(owner, key, new Set(group)));
  const together = blocks.every(
    (place) => assignedDirectly(place.block, group).length === (sites.includes(place) ? group.length : 0),
  );
  const unread =
    countReads(key, body) === sites.length && payload.every((variable) => countReads(variable, body) === 0);
  return wins && others.every((other) => other === wins) && together && unread
    ? { key: { variable: key, wins }, payload }
    : undefined;
}

/** `products` are taken for folds, though they are products of integers. */
export function findCarried(loop: For, arithmetic: Arithmetic, products: readonly Variable[] = []): Carried {
  const { body } = loop;
  const folds: Fold[] = [];
  const picks: Pick[] = [];
  let rest = [...outerAssigned(body)].filter((accumulator) => {
    const readOnlyToFold = countReads(accumulator, body) === assignmentsTo(accumulator, body).length;
    const op = readOnlyToFold && (products.includes(accumulator) ? "mul" : commonFold(accumulator, body, arithmetic));
    if (op) folds.push({ op, accumulator });
    return !op;
  });
  for (const key of rest.filter((variable) => countReads(variable, body) > 0)) {
    const pick = findKeyedPick(key, body, rest);
    if (!pick) continue;
    picks.push(pick);
    rest = rest.filter((variable) => variable !== key && !pick.payload.includes(variable));
  }
  const recurrences = rest.filter((variable) => countReads(variable, body) > 0);
  for (const variable of rest) if (!recurrences.includes(variable)) picks.push({ payload: [variable] });
  return { folds, picks, recurrences };
}

export function pickedVariables({ key, payload }: Pick): readonly Variable[] {
  return key ? [key.variable, ...payload] : payload;
}

/** Adds `note` after each assignment by which the pick takes an iteration's values. */
export function onTaking(pick: Pick, body: Block, note: Stmt): Block {
  const [leader] = pickedVariables(pick);
  return rewriteBlock(body, (stmt) => (stmt.kind === "assign" && stmt.variable === leader ? [stmt, note] : stmt));
}
