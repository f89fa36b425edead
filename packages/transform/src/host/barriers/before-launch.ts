/** Recognises the code that fills a new array before any launch can have seen it, and so needs no barrier. */
import { ts } from "ts-morph";
import { unwrap } from "../../source/wrappers.ts";
import type { Touch } from "../facts.ts";
import { declarationOf, isLexical } from "../symbols.ts";
import { isFunction, isResumable, isWithin, ownerOf } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import type { Ownership } from "./ownership.ts";

/** The name that a function is declared under, and can only be called by. */
function bindingOf(closure: ts.FunctionLikeDeclaration): ts.NamedDeclaration | undefined {
  if (ts.isFunctionDeclaration(closure)) return closure;
  return ts.isArrowFunction(closure) && isLexical(closure.parent) ? closure.parent : undefined;
}

/** The position in the home's own code after which the node no longer runs. Absent if it may run at any time. */
function lastRun(ownership: Ownership, node: ts.Node, home: ts.Node, depth = 0): number | undefined {
  const closure = ownerOf(node);
  if (closure === home) return node.pos;
  const binding = isFunction(closure) && !isResumable(closure) && depth < 3 ? bindingOf(closure) : undefined;
  const uses = binding && ownership.referencesTo(binding);
  const runs = uses?.map((use) => {
    const isCalled = ts.isCallExpression(use.parent) && use.parent.expression === use;
    return isCalled ? lastRun(ownership, use, home, depth + 1) : undefined;
  });
  return runs?.every((position) => position !== undefined) ? Math.max(0, ...runs) : undefined;
}

export function comesBeforeAnyLaunch(code: HostCode, ownership: Ownership, { node, subject, target }: Touch): boolean {
  const name = subject && unwrap(subject);
  const declaration = name && ts.isIdentifier(name) ? declarationOf(code.checker, name) : undefined;
  if (!declaration || !ts.isVariableDeclaration(declaration) || !isLexical(declaration)) return false;
  const { initializer } = declaration;
  const block = declaration.parent.parent.parent;
  if (!initializer || !(ts.isBlock(block) || ts.isSourceFile(block)) || !isWithin(node, block)) return false;
  const last = lastRun(ownership, node, ownerOf(declaration));
  if (last === undefined) return false;
  const isBetween = ({ pos, end }: ts.Statement): boolean => end >= declaration.end && pos <= last;
  // A region counts as quiet for its own code, but here its launch matters.
  const launches = (statement: ts.Statement): boolean =>
    code.stretches.isRegion(statement) || !code.stretches.isQuiet(statement, target);
  if (block.statements.some((statement) => isBetween(statement) && launches(statement))) return false;
  const isNew = !ts.isIdentifier(unwrap(initializer)) && ownership.isUnshared(initializer);
  return isNew && code.mutations.assignmentsTo(declaration).length === 0;
}
