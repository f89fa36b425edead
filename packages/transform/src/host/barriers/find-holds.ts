/**
 * Finds the runs of statements that launch more than once on buffers that may be exposed, and never let outside code
 * run. Within one, such a buffer stays on the device as a private one does.
 */
import { ts } from "ts-morph";
import { RUNTIME } from "../../source-edits.ts";
import type { Draft } from "./draft.ts";
import { runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import { moveBefore } from "./move-terms.ts";
import { readTerm } from "./read-terms.ts";
import { mayBeExposed, mayOverlap } from "./stretches.ts";
import { isFunction, someEvaluated } from "./syntax.ts";
import type { Term } from "./terms.ts";

export interface Hold {
  readonly statements: readonly ts.Statement[];
  /** Values from outside, which must prove to be plain for the hold to start. */
  readonly suspects: readonly Term[];
}

function launchesOnExposed(code: HostCode, node: ts.Node): boolean {
  const { launches } = code.facts.effectsOf(node);
  return launches !== undefined && mayBeExposed(launches);
}

/** The values to check for control to stay in the statement, in words that are valid before it. */
function suspectsOf(code: HostCode, statement: ts.Statement): Term[] | undefined {
  const { leaves, suspects } = code.facts.effectsOf(statement);
  const awaitsBefore = code.annotations.dataDirectives.some(
    ({ awaits, anchor }) => awaits && anchor.kind === "before" && anchor.statement === statement,
  );
  if (awaitsBefore) return undefined;
  if (!leaves) return [];
  const terms = suspects?.map((suspect) => moveBefore(code, readTerm(code, suspect), statement));
  return terms?.every((term) => term !== undefined) ? terms : undefined;
}

/** Whether a block around the statement would hide its names from what follows. */
function declares(statement: ts.Statement): boolean {
  return ts.isVariableStatement(statement) || ts.isDeclarationStatement(statement);
}

function launchesRepeatedly(code: HostCode, statements: readonly ts.Statement[]): boolean {
  const launching = statements.filter((statement) => launchesOnExposed(code, statement));
  const repeats = (node: ts.Node): boolean => {
    const hasCallback = ts.isCallExpression(node) && node.arguments.some(isFunction);
    const isLoop = ts.isIterationStatement(node, false) && !code.stretches.isRegion(node);
    return (isLoop || hasCallback) && launchesOnExposed(code, node);
  };
  return launching.length > 1 || launching.some((statement) => someEvaluated(statement, repeats));
}

/** The longest runs in which control stays. A declaration can only be in one that takes all the rest of a block. */
function quietRuns(code: HostCode, statements: readonly ts.Statement[]): ts.Statement[][] {
  const stays = (statement: ts.Statement): boolean => suspectsOf(code, statement)?.length === 0;
  const isWholeBlock = ts.isBlock(statements[0].parent) && !statements.some(ts.isFunctionDeclaration);
  if (isWholeBlock && statements.some(declares) && statements.every(stays)) return [[...statements]];
  const runs: ts.Statement[][] = [[]];
  for (const statement of statements) {
    if (stays(statement) && !declares(statement)) runs[runs.length - 1].push(statement);
    else runs.push(suspectsOf(code, statement) && !declares(statement) ? [statement] : [], []);
  }
  const launches = (statement: ts.Statement): boolean => launchesOnExposed(code, statement);
  return runs.map((run) => run.slice(run.findIndex(launches), run.findLastIndex(launches) + 1));
}

function statementsOf(node: ts.Node): readonly ts.Statement[] {
  if (ts.isBlock(node) || ts.isSourceFile(node) || ts.isCaseOrDefaultClause(node)) return node.statements;
  const isBody = ts.isIterationStatement(node, false) && !ts.isBlock(node.statement);
  return isBody ? [node.statement] : [];
}

export function findHolds(code: HostCode): Hold[] {
  const holds: Hold[] = [];
  const held = new Set<ts.Node>();
  const visit = (node: ts.Node): void => {
    const statements = statementsOf(node);
    if (statements.some((statement) => launchesOnExposed(code, statement))) {
      for (const run of quietRuns(code, statements).filter((candidate) => launchesRepeatedly(code, candidate))) {
        holds.push({ statements: run, suspects: suspectsOf(code, run[0]) ?? [] });
        for (const statement of run) held.add(statement);
      }
    }
    ts.forEachChild(node, (child) => (held.has(child) ? undefined : visit(child)));
  };
  if (code.annotations.sites.length > 0) code.project.files.forEach(visit);
  return holds;
}

/** Leaves out the holds that would keep a buffer away from a touch that has no barrier. */
export function insertHolds(code: HostCode, holds: readonly Hold[], draft: Draft): void {
  for (const { statements, suspects } of holds) {
    const launched = statements.map((statement) => code.facts.effectsOf(statement).launches);
    if (draft.unguarded.some((target) => launched.some((buffers) => mayOverlap(target, buffers)))) continue;
    const [start, end] = [`${runtimeCall("hold")};`, `${runtimeCall("settle")};`];
    const variable = `${RUNTIME}_held`;
    const [prefix, suffix] =
      suspects.length === 0
        ? [`${start} try {`, `} finally { ${end} }`]
        : [
            `{ const ${variable} = ${runtimeCall("arePlain", ...new Set(suspects.map((suspect) => draft.use(suspect))))}; if (${variable}) ${start} try {`,
            `} finally { if (${variable}) ${end} } }`,
          ];
    draft.insertions.push({
      kind: "run",
      first: statements[0],
      last: statements[statements.length - 1],
      prefix,
      suffix,
    });
  }
}
