/** Rewrites a kernel's many ways of saying one thing into the one that the analysis looks for. Results don't change. */
import { branch, declare, reference, unary } from "../../../ir/build.ts";
import type { Kernel } from "../../../ir/kernel.ts";
import type { ArrayVariable, Block, Expr, Label, Stmt, Variable } from "../../../ir/nodes.ts";
import { assignedIn, mapBlocks, mapExpressions, rewriteBlock, rewriteExpr, variablesIn } from "../../../ir/walk.ts";
import { removeDeadCode } from "../analysis/liveness.ts";
import { exitsOf, loadsIn, mentions, numberVariable } from "../syntax.ts";
import { mergeDeclarations, privatizeScalars } from "./privatize-scalars.ts";

export function normalize(kernel: Kernel): Block {
  const results = new Set(
    kernel.outputs.flatMap((output) => (output.kind === "scalar" ? [...variablesIn(output.value)] : [])),
  );
  const tidy = (block: Block): Block => mergeDeclarations(removeDeadCode(block, results));
  const structured = rewriteBlock(kernel.body, removeLabel);
  const privatized = tidy(privatizeScalars(tidy(structured)));
  return tidy(rewriteBlock(propagateCopies(privatized), fixStart));
}

function breaksTo(block: Block, label: Label): boolean {
  return exitsOf(block).some((exit) => exit.label === label);
}

function negation(condition: Expr): Expr {
  return condition.kind === "unary" && condition.op === "not" ? condition.operand : unary("not", condition);
}

/** A block that ends where `label` does, with `if`s in place of its breaks to there. */
function withoutBreaks(block: Block, label: Label): Block | undefined {
  const position = block.findIndex((stmt) => breaksTo([stmt], label));
  if (position < 0) return block;
  const [before, stmt, rest] = [block.slice(0, position), block[position], block.slice(position + 1)];
  if (stmt.kind === "break") return before;
  if (stmt.kind !== "if") return undefined;

  const arms = [stmt.whenTrue, stmt.whenFalse];
  const goesOn = arms.map((arm) => arm.at(-1)?.kind !== "break");
  if (rest.length > 0 && goesOn.every(Boolean)) return undefined;
  const [whenTrue, whenFalse] = arms.map((arm, at) => withoutBreaks(goesOn[at] ? [...arm, ...rest] : arm, label));
  if (!whenTrue || !whenFalse) return undefined;
  return [
    ...before,
    whenTrue.length > 0 ? { ...stmt, whenTrue, whenFalse } : branch(negation(stmt.condition), whenFalse),
  ];
}

/** `continue` and early `return` become plain guards. */
function removeLabel(stmt: Stmt): Stmt | Block {
  return (stmt.kind === "block" && withoutBreaks(stmt.body, stmt.label)) || stmt;
}

/** Replaces constants that merely name a number or another constant, and the lengths of arrays allocated here. */
function propagateCopies(body: Block): Block {
  const assigned = assignedIn(body);
  const values = new Map<Variable | ArrayVariable, Expr>();
  const isCopy = (expr: Expr): boolean =>
    expr.kind === "const" || expr.kind === "extent" || (expr.kind === "variable" && !assigned.has(expr.variable));
  const replace = (expr: Expr): Expr => {
    const value =
      expr.kind === "variable" ? values.get(expr.variable) : expr.kind === "extent" && values.get(expr.array);
    return value ? { ...value, span: expr.span } : expr;
  };
  const propagate = (block: Block): Block =>
    block.flatMap((original) => {
      const stmt = mapExpressions(original, (expr) => rewriteExpr(expr, replace));
      if (stmt.kind === "declare" && !assigned.has(stmt.variable) && isCopy(stmt.value))
        values.set(stmt.variable, stmt.value);
      if (stmt.kind !== "allocate") return mapBlocks(stmt, propagate);
      const variable = numberVariable(`${stmt.array.name}Length`);
      const length = isCopy(stmt.length) ? stmt.length : reference(variable, stmt.span);
      values.set(stmt.array, length);
      return [declare(variable, stmt.length), { ...stmt, length }];
    });
  return propagate(body);
}

/** Afterwards a loop's start may be evaluated again in any iteration. */
function fixStart(stmt: Stmt): Stmt | Block {
  if (stmt.kind !== "for" || (loadsIn(stmt.start).length === 0 && !mentions(stmt.start, assignedIn(stmt.body))))
    return stmt;
  const first = numberVariable(`${stmt.counter.name}First`);
  return [declare(first, stmt.start), { ...stmt, start: reference(first, stmt.span) }];
}
