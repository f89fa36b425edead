/** Respells the updates of variables, so that each kind of reduction has one form. */

import { assign, binary, branch, declare, reference, unary } from "../../../ir/build.ts";
import type { For } from "../../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import {
  arraysWritten,
  isReferenceTo,
  loadsIn,
  mentions,
  outerAssigned,
  variablesDeclared,
} from "../../../ir/queries.ts";
import { substitute } from "../../../ir/substitute.ts";
import { isOrdering, OPPOSITES } from "../../../ir/value-facts.ts";
import { assignedIn, mapBlocks, rewriteBlock } from "../../../ir/walk.ts";
import { assignmentsTo, blocksIn, countReads } from "../analysis/reductions.ts";
import { numberVariable } from "../syntax/build.ts";
import { expressionKey } from "../syntax/keys.ts";
import { inlineConstants, speculated } from "../syntax/substitute.ts";

export function exposeUpdates(body: Block): Block {
  const branching = rewriteBlock(
    readDirectly(updateFirst(body)),
    (stmt) => asLogicalFold(stmt) ?? asBranch(stmt) ?? stmt,
  );
  return turnChoices(rewriteBlock(branching, (stmt) => (stmt.kind === "for" && rememberKey(stmt)) || stmt));
}

/** `const next = sum + x; sum = next`, which is what the value of `sum += x` comes to, updates `sum` first. */
function updateFirst(block: Block): Block {
  const statements = block.map((stmt) => mapBlocks(stmt, updateFirst));
  for (let position = 1; position < statements.length; position++) {
    const [copy, update] = statements.slice(position - 1, position + 1);
    if (copy.kind !== "declare" || update.kind !== "assign" || !isReferenceTo(update.value, copy.variable)) continue;
    if (copy.value.kind === "variable" || !mentions(copy.value, new Set([update.variable]))) continue;
    statements[position - 1] = { ...update, value: copy.value };
    statements[position] = { ...copy, value: reference(update.variable, update.span) };
  }
  return statements;
}

/** `const old = n; n = old + 1`, which is what `n++` comes to, reads `n` itself in the second statement. */
function readDirectly(block: Block): Block {
  return block.map((stmt, position) => {
    const copy = block[position - 1];
    if (stmt.kind !== "assign" || copy?.kind !== "declare" || !isReferenceTo(copy.value, stmt.variable)) {
      return mapBlocks(stmt, readDirectly);
    }
    return { ...stmt, value: substitute(stmt.value, copy.variable, copy.value) };
  });
}

/** `if (all) all = test` is `all = all && test`, and likewise for `||`. */
function asLogicalFold(stmt: Stmt): Stmt | undefined {
  if (stmt.kind !== "if" || stmt.whenTrue.length !== 1 || stmt.whenFalse.length > 0) return undefined;
  const [update] = stmt.whenTrue;
  const { condition } = stmt;
  const isNegated = condition.kind === "unary" && condition.op === "not";
  const flag = isNegated ? condition.operand : condition;
  if (update.kind !== "assign" || !isReferenceTo(flag, update.variable)) return undefined;
  return { ...update, value: binary(isNegated ? "or" : "and", flag, update.value) };
}

/** `best = test ? rival : best` is `if (test) best = rival`. */
function asBranch(stmt: Stmt): Stmt | undefined {
  if (stmt.kind !== "assign" || stmt.value.kind !== "select") return undefined;
  const { condition, whenTrue, whenFalse } = stmt.value;
  if (isReferenceTo(whenFalse, stmt.variable)) return branch(condition, [{ ...stmt, value: whenTrue }]);
  const skips = isReferenceTo(whenTrue, stmt.variable) && !mentions(condition, new Set([stmt.variable]));
  return skips ? branch(unary("not", condition), [{ ...stmt, value: whenFalse }]) : undefined;
}

function bailIfNaN(value: Expr): Stmt {
  return branch(unary("isNaN", value), [
    { kind: "bail", reason: "a NaN restarts a search for an extreme", span: value.span },
  ]);
}

/** `best = best > x ? best : x` is `if (best <= x) best = x`, as long as neither is NaN. */
function turnChoice(loop: For, best: Variable): Block | undefined {
  const [update, ...others] = assignmentsTo(best, loop.body);
  const { value } = update;
  if (others.length > 0 || value.kind !== "select" || !isReferenceTo(value.whenTrue, best)) return undefined;
  const { condition: test, whenFalse: rival } = value;
  if (test.kind !== "binary" || !isOrdering(test.op) || countReads(best, loop.body) !== 2) return undefined;
  const sides = [test.left, test.right].map(expressionKey);
  if (!sides.includes(expressionKey(rival)) || !sides.includes(expressionKey(value.whenTrue))) return undefined;
  const turned = [bailIfNaN(rival), branch({ ...test, op: OPPOSITES[test.op] }, [{ ...update, value: rival }])];
  return rewriteBlock([loop], (stmt) => (stmt === update ? turned : stmt));
}

/** Outer loops go first, so that the start value is checked where no reduction is under way. */
function turnChoices(block: Block): Block {
  return block.flatMap((stmt) => {
    for (const best of stmt.kind === "for" ? outerAssigned(stmt.body) : []) {
      const turned = turnChoice(stmt as For, best);
      if (turned) return [bailIfNaN(reference(best, stmt.span)), ...turnChoices(turned)];
    }
    return mapBlocks(stmt, turnChoices);
  });
}

/** In `if (a[i] > a[best]) best = i`, keeps `a[best]` in a variable. */
function rememberKey(loop: For): Block | undefined {
  if (arraysWritten(loop.body).size > 0) return undefined;
  const varying = new Set([...assignedIn(loop.body), ...variablesDeclared([loop])]);
  for (const position of outerAssigned(loop.body)) {
    const [update, ...others] = assignmentsTo(position, loop.body);
    const contest = blocksIn(loop.body).find(({ block }) => block.length === 1 && block[0] === update)?.owner;
    if (contest?.kind !== "if" || contest.whenFalse.length > 0 || others.length > 0) continue;
    const test = contest.condition;
    if (test.kind !== "binary" || !isOrdering(test.op)) continue;

    const isKey = (side: Expr): boolean => loadsIn(side).length > 0 && mentions(side, new Set([position]));
    const [held, rival] = isKey(test.right) ? [test.right, test.left] : [test.left, test.right];
    const isSteady = !mentions(held, { has: (variable: Variable) => variable !== position && varying.has(variable) });
    const afterUpdate = substitute(held, position, update.value);
    const [expected, found] = [afterUpdate, rival].map((expr) => expressionKey(inlineConstants(expr, loop.body)));
    if (!isKey(held) || !isSteady || expected !== found) continue;

    const key = numberVariable(`${position.name}Key`);
    const condition = { ...test, [held === test.left ? "left" : "right"]: reference(key, held.span) };
    const replace = (block: Block): Block =>
      block.map((stmt) =>
        stmt === contest ? branch(condition, [assign(key, rival), update]) : mapBlocks(stmt, replace),
      );
    return [declare(key, speculated(held)), ...replace([loop])];
  }
  return undefined;
}
