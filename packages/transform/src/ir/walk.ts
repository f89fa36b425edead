/** Generic traversal and rewriting of the IR. None of it enters a launch's stage or footprint. */
import type { Block, Expr, Stmt, Variable } from "./nodes.ts";

export function operandsOf(expr: Expr): readonly Expr[] {
  switch (expr.kind) {
    case "load":
      return expr.row ? [expr.row, expr.index] : [expr.index];
    case "unary":
    case "convert":
      return [expr.operand];
    case "binary":
      return [expr.left, expr.right];
    case "math":
      return expr.args;
    case "select":
      return [expr.condition, expr.whenTrue, expr.whenFalse];
    default:
      return [];
  }
}

/** Whether it may leave all but its first operand unevaluated. */
export function isLazy(expr: Expr): boolean {
  return expr.kind === "select" || (expr.kind === "binary" && (expr.op === "and" || expr.op === "or"));
}

export function eagerOperandsOf(expr: Expr): readonly Expr[] {
  return isLazy(expr) ? operandsOf(expr).slice(0, 1) : operandsOf(expr);
}

/** The statement's own expressions, without those of its blocks. */
export function expressionsOf(stmt: Stmt): readonly Expr[] {
  switch (stmt.kind) {
    case "declare":
    case "assign":
      return [stmt.value];
    case "store":
    case "scatter":
      return stmt.row ? [stmt.row, stmt.index, stmt.value] : [stmt.index, stmt.value];
    case "allocate":
      return [stmt.length];
    case "if":
      return [stmt.condition];
    case "for":
      return [stmt.start, stmt.end, stmt.step];
    case "launch":
      return [...stmt.extents, ...stmt.args, stmt.workPerPoint];
    default:
      return [];
  }
}

export function blocksOf(stmt: Stmt): readonly Block[] {
  if (stmt.kind === "if") return [stmt.whenTrue, stmt.whenFalse];
  return "body" in stmt ? [stmt.body] : [];
}

/** Every statement at any depth, parents first. */
export function allStatements(block: Block, into: Stmt[] = []): Stmt[] {
  for (const stmt of block) {
    into.push(stmt);
    for (const inner of blocksOf(stmt)) allStatements(inner, into);
  }
  return into;
}

/** The expression and everything under it, parents first. */
export function subexpressions(expr: Expr, into: Expr[] = []): Expr[] {
  into.push(expr);
  for (const operand of operandsOf(expr)) subexpressions(operand, into);
  return into;
}

export function allExpressions(block: Block): Expr[] {
  const found: Expr[] = [];
  for (const stmt of allStatements(block)) for (const expr of expressionsOf(stmt)) subexpressions(expr, found);
  return found;
}

export function variablesIn(expr: Expr): Set<Variable> {
  return new Set(subexpressions(expr).flatMap((part) => (part.kind === "variable" ? [part.variable] : [])));
}

/** The variables that the block changes after their declaration. */
export function assignedIn(block: Block): Set<Variable> {
  return new Set(allStatements(block).flatMap((stmt) => (stmt.kind === "assign" ? [stmt.variable] : [])));
}

export function mapOperands(expr: Expr, map: (operand: Expr) => Expr): Expr {
  switch (expr.kind) {
    case "load":
      return { ...expr, row: expr.row && map(expr.row), index: map(expr.index) };
    case "unary":
    case "convert":
      return { ...expr, operand: map(expr.operand) };
    case "binary":
      return { ...expr, left: map(expr.left), right: map(expr.right) };
    case "math":
      return { ...expr, args: expr.args.map((arg) => map(arg)) };
    case "select":
      return { ...expr, condition: map(expr.condition), whenTrue: map(expr.whenTrue), whenFalse: map(expr.whenFalse) };
    default:
      return expr;
  }
}

/** Rewrites the statement's own expressions, and not those of its blocks. */
export function mapExpressions(stmt: Stmt, map: (expr: Expr) => Expr): Stmt {
  switch (stmt.kind) {
    case "declare":
    case "assign":
      return { ...stmt, value: map(stmt.value) };
    case "store":
    case "scatter":
      return { ...stmt, row: stmt.row && map(stmt.row), index: map(stmt.index), value: map(stmt.value) };
    case "allocate":
      return { ...stmt, length: map(stmt.length) };
    case "if":
      return { ...stmt, condition: map(stmt.condition) };
    case "for":
      return { ...stmt, start: map(stmt.start), end: map(stmt.end), step: map(stmt.step) };
    case "launch":
      return {
        ...stmt,
        extents: stmt.extents.map((extent) => map(extent)),
        args: stmt.args.map((arg) => map(arg)),
        workPerPoint: map(stmt.workPerPoint),
      };
    default:
      return stmt;
  }
}

export function mapBlocks(stmt: Stmt, map: (block: Block) => Block): Stmt {
  if (stmt.kind === "if") return { ...stmt, whenTrue: map(stmt.whenTrue), whenFalse: map(stmt.whenFalse) };
  return "body" in stmt ? { ...stmt, body: map(stmt.body) } : stmt;
}

/** Rewrites an expression from its leaves up. */
export function rewriteExpr(expr: Expr, rewrite: (expr: Expr) => Expr): Expr {
  return rewrite(mapOperands(expr, (operand) => rewriteExpr(operand, rewrite)));
}

/** Replaces the largest parts of the expression for which `find` has something. */
export function replaceLargest(expr: Expr, find: (part: Expr) => Expr | undefined): Expr {
  return find(expr) ?? mapOperands(expr, (operand) => replaceLargest(operand, find));
}

/** The same for each expression of a block. */
export function replaceLargestIn(block: Block, find: (part: Expr) => Expr | undefined): Block {
  return rewriteBlock(block, (stmt) => mapExpressions(stmt, (expr) => replaceLargest(expr, find)));
}

/** Rewrites every statement, inner ones first, into any number of statements. */
export function rewriteBlock(block: Block, rewrite: (stmt: Stmt) => Stmt | Block): Block {
  return block.flatMap((stmt) => rewrite(mapBlocks(stmt, (inner) => rewriteBlock(inner, rewrite))));
}

/** Rewrites every expression of a block, from the leaves up. */
export function rewriteExpressions(block: Block, rewrite: (expr: Expr) => Expr): Block {
  return rewriteBlock(block, (stmt) => mapExpressions(stmt, (expr) => rewriteExpr(expr, rewrite)));
}
