/** Frees the device memory of an array when its only reference is used for the last time, or replaced. */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { forEachNode, isWithin } from "../syntax.ts";
import { type Draft, runtimeCall } from "./draft.ts";
import type { HostCode } from "./host-code.ts";
import type { Owner, Ownership } from "./ownership.ts";
import { originsOf } from "./stretches.ts";

/** Whether the array may well stay unshared, and a flag can tell. A region that launches would not set one. */
function mayBeSkipped(code: HostCode, use: ts.Node, statement: ts.Node): boolean {
  if (ts.findAncestor(use, (node) => !ts.isSourceFile(node) && code.stretches.isRegion(node))) return false;
  const branch = ts.findAncestor(use, (node) => ts.isIfStatement(node) || ts.isCaseOrDefaultClause(node));
  return branch !== undefined && isWithin(branch, statement);
}

function discardAfterLastUse(code: HostCode, owner: Owner, draft: Draft): void {
  const { declaration, uses, shares, returns } = owner;
  const first = declaration.parent.parent;
  const block = first.parent;
  if (!ts.isVariableStatement(first) || !(ts.isBlock(block) || ts.isSourceFile(block))) return;
  const holding = (use: ts.Node): ts.Statement =>
    block.statements.find((statement) => isWithin(use, statement)) ?? first;
  const last = holding(uses.at(-1) ?? declaration);
  if (last === first || shares.some((use) => !mayBeSkipped(code, use, holding(use)))) return;

  const name = declaration.name.getText();
  const flag = `${RUNTIME}_shared_${name}`;
  const discard = shares.length > 0 ? `${flag} || ${runtimeCall("discard", name)}` : runtimeCall("discard", name);
  if (!ts.isReturnStatement(last))
    draft.insertions.push({ kind: "run", first: last, last, prefix: "", suffix: `${discard};` });
  else if (last.expression && !returns.some((use) => isWithin(use, last))) draft.after(last.expression, discard);
  else return;
  if (shares.length === 0) {
    if (!ts.isReturnStatement(last)) draft.deaths.push({ after: last, subject: name });
    return;
  }
  draft.before(first, `let ${flag} = false`);
  for (const use of shares) draft.after(use, `${flag} = true`);
}

export function discardDeadArrays(code: HostCode, ownership: Ownership, draft: Draft): void {
  const visit = (node: ts.Node): void => {
    if (!ts.isVariableDeclaration(node) || !ts.isIdentifier(node.name)) return;
    if (originsOf(code.facts.buffersOf(node.name).buffers).length === 0) return;
    // What a codelet or region declares is on a device only as part of a launch.
    const owner = code.annotations.codelets.some((codelet) => isWithin(node, codelet.node))
      ? undefined
      : ownership.ownerAt(node);
    if (!owner) return;
    discardAfterLastUse(code, owner, draft);
    if (owner.shares.length > 0) return;
    for (const { right } of owner.replacements) draft.after(right, runtimeCall("discard", node.name.text));
  };
  for (const file of code.project.files) forEachNode(file, visit);
}
