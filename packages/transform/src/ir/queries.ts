/** What an expression or a block reads, writes and declares. */

import type { ArrayVariable, Block, Expr, ExprOf, Label, Stmt, StmtOf, Variable } from "./nodes.ts";
import { allExpressions, allStatements, blocksOf, eagerOperandsOf, expressionsOf, subexpressions } from "./walk.ts";

export type Write = StmtOf<"store" | "scatter">;

export function constantOf(expr: Expr): number | undefined {
  if (expr.kind === "const") return expr.value;
  return expr.kind === "unary" && expr.op === "neg" && expr.operand.kind === "const" ? -expr.operand.value : undefined;
}

/** The operands of a chain of one operator, left to right. */
export function chainOf(op: "and" | "or", expr: Expr): Expr[] {
  return expr.kind === "binary" && expr.op === op ? [...chainOf(op, expr.left), ...chainOf(op, expr.right)] : [expr];
}

export function isReferenceTo(expr: Expr, variable: Variable): boolean {
  return expr.kind === "variable" && expr.variable === variable;
}

export function mentions(expr: Expr, variables: { has(variable: Variable): boolean }): boolean {
  return subexpressions(expr).some((part) => part.kind === "variable" && variables.has(part.variable));
}

export function loadsIn(expr: Expr): ExprOf<"load">[] {
  return subexpressions(expr).filter((part) => part.kind === "load");
}

export function mayBail(expr: Expr): boolean {
  return loadsIn(expr).some((load) => load.outside === "bail" || load.row);
}

/** `if (condition) bail`. */
export function isGuard(stmt: Stmt): boolean {
  return stmt.kind === "if" && stmt.whenFalse.length === 0 && stmt.whenTrue[0]?.kind === "bail";
}

export function isWrite(stmt: Stmt): stmt is Write {
  return stmt.kind === "store" || stmt.kind === "scatter";
}

export function writesIn(block: Block): Write[] {
  return allStatements(block).filter(isWrite);
}

export function arraysWritten(block: Block): Set<ArrayVariable> {
  return new Set(writesIn(block).map(({ array }) => array));
}

export function arraysRead(block: Block): Set<ArrayVariable> {
  return new Set(allExpressions(block).flatMap((expr) => (expr.kind === "load" ? [expr.array] : [])));
}

export function arraysTouched(block: Block): Set<ArrayVariable> {
  return new Set([...arraysRead(block), ...arraysWritten(block)]);
}

export function arraysAllocated(block: Block): Set<ArrayVariable> {
  return new Set(allStatements(block).flatMap((stmt) => (stmt.kind === "allocate" ? [stmt.array] : [])));
}

export function variablesRead(block: Block): Set<Variable> {
  return new Set(allExpressions(block).flatMap((expr) => (expr.kind === "variable" ? [expr.variable] : [])));
}

export function variablesDeclared(block: Block): Set<Variable> {
  return new Set(
    allStatements(block).flatMap((stmt) => {
      if (stmt.kind === "for") return [stmt.counter];
      return stmt.kind === "declare" ? [stmt.variable] : [];
    }),
  );
}

/** The variables that the block assigns but doesn't declare. */
export function outerAssigned(block: Block): Set<Variable> {
  const declared = variablesDeclared(block);
  return new Set(
    allStatements(block).flatMap((stmt) =>
      stmt.kind === "assign" && !declared.has(stmt.variable) ? [stmt.variable] : [],
    ),
  );
}

/** The `break`s that leave the block. */
export function exitsOf(block: Block): StmtOf<"break">[] {
  const statements = allStatements(block);
  const inner = new Set<Label>(statements.flatMap((stmt) => ("body" in stmt ? [stmt.label] : [])));
  return statements.filter((stmt): stmt is StmtOf<"break"> => stmt.kind === "break" && !inner.has(stmt.label));
}

function surelyEvaluated(expr: Expr): Expr[] {
  return [expr, ...eagerOperandsOf(expr).flatMap(surelyEvaluated)];
}

/** The expressions, at any depth, that come before anything that could skip them. */
export function surelyEvaluatedIn(block: Block): Expr[] {
  const branch = block.findIndex((stmt) => stmt.kind === "break" || blocksOf(stmt).length > 0);
  return block
    .slice(0, branch < 0 ? undefined : branch + 1)
    .flatMap((stmt) => expressionsOf(stmt).flatMap(surelyEvaluated));
}
