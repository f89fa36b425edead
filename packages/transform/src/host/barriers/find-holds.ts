/**
 * Finds the runs of statements that launch more than once on buffers that may be exposed, and never let outside code
 * run. Within one, such a buffer stays on the device as a private one does. Where only an outside value's getter, trap
 * or `valueOf` could run, the value is checked first, and the hold ends early unless it is plain.
 */
import { ts } from "ts-morph";
import { RUNTIME } from "../../source-edits.ts";
import { unwrap } from "../../wrappers.ts";
import type { Touch } from "../facts.ts";
import { type Draft, runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { surroundingsOf } from "./loops.ts";
import { moveBefore } from "./move-terms.ts";
import { readTerm } from "./read-terms.ts";
import { mayBeExposed } from "./stretches.ts";
import { isFunction, isWithin, someEvaluated, storeTo } from "./syntax.ts";
import type { Term } from "./terms.ts";

export type Hold = readonly ts.Statement[];

/** Of a suspect: as a term before a stretch, or else where it stands. */
interface Check {
  readonly node: ts.Node;
  readonly term: Term | undefined;
  /** The runtime's function. */
  readonly test: "plain" | "primitive";
}

/** Such as `y * width` where `width` comes from outside. A hold checks that it is no array, so it needs no barrier. */
export function isConversionOfOutside({ converts, target }: Touch): boolean {
  return converts && target.buffers.size === 0;
}

function launchesOnExposed(code: HostCode, node: ts.Node): boolean {
  const { launches } = code.facts.effectsOf(node);
  return launches !== undefined && mayBeExposed(launches) && code.stretches.launchesItself(node);
}

function hoistCheck(code: HostCode, check: Check, statement: ts.Statement, value: Term | undefined): Check {
  const around = surroundingsOf(code, check.node);
  const loop = around?.kind === "loop" && isWithin(around.node, statement) ? around.node : undefined;
  const term = loop && moveBefore(code, value, loop);
  return loop && term ? hoistCheck(code, { ...check, node: loop, term }, statement, term) : check;
}

/** What keeps control in the statement. Absent if it may leave whatever is checked. */
function checksFor(code: HostCode, statement: ts.Statement): Check[] | undefined {
  const { leaves, suspects } = code.facts.effectsOf(statement);
  if (!leaves) return [];
  const checks = suspects?.map((suspect): Check | undefined => {
    const term = readTerm(code, suspect);
    const test = code.converted.has(unwrap(suspect)) ? "primitive" : "plain";
    const store = storeTo(suspect);
    // The target of `x += 1` can't be passed through a call.
    if (store) return term && ts.isExpression(store) && !storeTo(store) ? { node: store, term, test } : undefined;
    return hoistCheck(code, { node: suspect, term: undefined, test }, statement, term);
  });
  return checks?.every((check) => check !== undefined) ? checks : undefined;
}

/** Whether a block around the statement would hide its names from what follows. */
function declares(statement: ts.Statement): boolean {
  return ts.isVariableStatement(statement) || ts.isDeclarationStatement(statement);
}

function launchesRepeatedly(code: HostCode, statements: Hold): boolean {
  const launching = statements.filter((statement) => launchesOnExposed(code, statement));
  const repeats = (node: ts.Node): boolean => {
    const hasCallback = ts.isCallExpression(node) && node.arguments.some(isFunction);
    const isLoop = ts.isIterationStatement(node, false) && !code.stretches.isRegion(node);
    return (isLoop || hasCallback) && launchesOnExposed(code, node);
  };
  return launching.length > 1 || launching.some((statement) => someEvaluated(statement, repeats));
}

/** The longest runs in which control stays. Only one that is a whole block can have declarations. */
function closedRuns(code: HostCode, statements: Hold, stays: (statement: ts.Statement) => boolean): Hold[] {
  const isBlock = ts.isBlock(statements[0].parent) && !statements.some(ts.isFunctionDeclaration);
  if (isBlock && statements.some(declares) && statements.every(stays)) return [statements];
  const runs: ts.Statement[][] = [[]];
  for (const statement of statements) {
    if (stays(statement) && !declares(statement)) runs[runs.length - 1].push(statement);
    else runs.push([]);
  }
  const launches = (statement: ts.Statement): boolean => launchesOnExposed(code, statement);
  return runs.map((run) => run.slice(run.findIndex(launches), run.findLastIndex(launches) + 1));
}

function statementsOf(node: ts.Node): Hold {
  if (ts.isBlock(node) || ts.isSourceFile(node) || ts.isCaseOrDefaultClause(node)) return node.statements;
  const isBody = ts.isIterationStatement(node, false) && !ts.isBlock(node.statement);
  return isBody ? [node.statement] : [];
}

/** No hold has one of the `unguarded` touches in it. */
export function findHolds(code: HostCode, unguarded: readonly Touch[]): Hold[] {
  const unguardedDuring = code.stretches.index(unguarded, ({ node }) => node);
  const stays = (statement: ts.Statement): boolean =>
    checksFor(code, statement) !== undefined && unguardedDuring(statement).length === 0;
  const holds: Hold[] = [];
  const held = new Set<ts.Node>();
  const visit = (node: ts.Node): void => {
    const statements = statementsOf(node);
    if (statements.some((statement) => launchesOnExposed(code, statement))) {
      for (const run of closedRuns(code, statements, stays).filter((candidate) =>
        launchesRepeatedly(code, candidate),
      )) {
        holds.push(run);
        for (const statement of run) held.add(statement);
      }
    }
    ts.forEachChild(node, (child) => (held.has(child) ? undefined : visit(child)));
  };
  if (code.annotations.sites.length > 0) code.project.files.forEach(visit);
  return holds;
}

function insertChecks(checks: readonly Check[], draft: Draft): void {
  const written = new Map<ts.Node, Set<string>>();
  for (const { node, term, test } of checks) {
    if (term) written.set(node, (written.get(node) ?? new Set<string>()).add(runtimeCall(test, draft.use(term))));
    else draft.passThrough(node, `${RUNTIME}.${test}`);
  }
  for (const [node, calls] of written) for (const call of calls) draft.before(node, call);
}

export function insertHolds(code: HostCode, holds: readonly Hold[], draft: Draft): void {
  for (const hold of holds) {
    const [prefix, suffix] = [`${runtimeCall("hold")}; try {`, `} finally { ${runtimeCall("settle")}; }`];
    // Outermost, since what else follows the last statement may name a variable that the `try` encloses.
    draft.insertions.unshift({ kind: "run", first: hold[0], last: hold[hold.length - 1], prefix, suffix });
    insertChecks(
      hold.flatMap((statement) => checksFor(code, statement) ?? []),
      draft,
    );
  }
}
