/**
 * Finds which values the selectors of array variables can have together. Two arrays that are swapped are never the
 * same one, and three that rotate stand in three orders, not twenty-seven.
 */

import { constant } from "../../ir/build.ts";
import { fold } from "../../ir/fold.ts";
import type { Block, Expr, Label, Stmt, Variable } from "../../ir/nodes.ts";
import { allStatements, assignedIn, rewriteExpr, variablesIn } from "../../ir/walk.ts";
import { valuesOfVariables } from "./program.ts";

/** A variable that isn't listed may have any value. */
export type SelectorState = ReadonlyMap<Variable, number>;

/** Past this many states, the variables are no selectors. */
const MOST_STATES = 64;

export function evaluateIn(state: SelectorState, expr: Expr): number | undefined {
  const value = rewriteExpr(expr, (part) => {
    const known = part.kind === "variable" ? state.get(part.variable) : undefined;
    return known === undefined ? fold(part) : constant(known, part.span, part.type);
  });
  return value.kind === "const" ? value.value : undefined;
}

function isChoiceOfConstants(expr: Expr): boolean {
  if (expr.kind === "select") return isChoiceOfConstants(expr.whenTrue) && isChoiceOfConstants(expr.whenFalse);
  return expr.kind === "const" || expr.type === "bool";
}

/** The variables that decide the conditions, directly or not, and that only ever hold a constant or a test. */
function selectorsBehind(body: Block, conditions: readonly Expr[]): Variable[] {
  const values = valuesOfVariables(body);
  const branches = allStatements(body).flatMap((stmt) =>
    stmt.kind === "if" ? [{ stmt, assigned: assignedIn([stmt]) }] : [],
  );
  const found = new Set(conditions.flatMap((condition) => [...variablesIn(condition)]));
  const selectors: Variable[] = [];
  for (const variable of found) {
    const own = values.get(variable);
    if (!own?.every(isChoiceOfConstants)) continue;
    selectors.push(variable);
    const deciding = branches.filter(({ assigned }) => assigned.has(variable)).map(({ stmt }) => stmt.condition);
    for (const expr of [...own, ...deciding]) for (const other of variablesIn(expr)) found.add(other);
  }
  return selectors;
}

/** The states in which each loop may be entered, or nothing if there are too many. */
export function selectorStates(body: Block, conditions: readonly Expr[]): Map<Label, SelectorState[]> | undefined {
  const selectors = selectorsBehind(body, conditions);
  const entries = new Map<Label, SelectorState[]>();
  const exits = new Map<Label, SelectorState[]>();
  let overflowed = false;

  function union(...lists: (readonly SelectorState[] | undefined)[]): SelectorState[] {
    const keyOf = (state: SelectorState): string => selectors.map((variable) => state.get(variable)).join();
    const states = [...new Map(lists.flatMap((list) => list ?? []).map((state) => [keyOf(state), state])).values()];
    overflowed ||= states.length > MOST_STATES;
    return overflowed ? [] : states;
  }

  function run(block: Block, states: readonly SelectorState[]): readonly SelectorState[] {
    const local = block.flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : []));
    const atEnd = block.reduce((before, stmt) => step(stmt, before), states);
    return union(atEnd.map((state) => new Map([...state].filter(([variable]) => !local.includes(variable)))));
  }

  function step(stmt: Stmt, states: readonly SelectorState[]): readonly SelectorState[] {
    switch (stmt.kind) {
      case "declare":
      case "assign":
        if (!selectors.includes(stmt.variable)) return states;
        return states.map((state) => {
          const [next, value] = [new Map(state), evaluateIn(state, stmt.value)];
          if (value === undefined) next.delete(stmt.variable);
          else next.set(stmt.variable, value);
          return next;
        });
      case "if": {
        const allowing = (excluded: number): SelectorState[] =>
          states.filter((state) => evaluateIn(state, stmt.condition) !== excluded);
        return union(run(stmt.whenTrue, allowing(0)), run(stmt.whenFalse, allowing(1)));
      }
      case "block":
        return union(run(stmt.body, states), exits.get(stmt.label));
      case "for":
      case "loop": {
        entries.set(stmt.label, union(entries.get(stmt.label), states));
        let head = union(states);
        for (let known = 0; head.length > known; ) {
          known = head.length;
          head = union(head, run(stmt.body, head));
        }
        return union(stmt.kind === "for" ? head : [], exits.get(stmt.label));
      }
      case "break":
        exits.set(stmt.label, union(exits.get(stmt.label), states));
        return [];
      default:
        return states;
    }
  }

  run(body, [new Map()]);
  return overflowed ? undefined : entries;
}
