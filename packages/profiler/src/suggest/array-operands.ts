/** The arrays that a candidate or a built-in goes through, and whether it reads and writes them. */
import { knownCallee } from "@homp/transform/directives/find-calls";
import { continuesOptionalChain, forEachNode, isOperation, methodCalled, storeTo } from "@homp/transform/host/syntax";
import { allExpressions, allStatements } from "@homp/transform/ir/walk";
import { readAt } from "@homp/transform/rewrite/read-at";
import { ts } from "ts-morph";
import type { Candidate } from "./candidates.ts";
import { methodLoopOf } from "./find-loops.ts";

export interface Operand {
  /** JavaScript that gives it just before the candidate runs. */
  readonly code: string;
  readonly reads: boolean;
  readonly writes: boolean;
}

/** A kernel's inputs, scalars included. For code that stays on the host, the arrays that it names. */
export function inputsOf({ node, lowered }: Candidate, checker: ts.TypeChecker): Operand[] {
  if (!lowered) return namedArrays(node, checker);
  const [{ inputs, body }] = lowered.variants;
  const loaded = new Set(allExpressions(body).flatMap((expr) => (expr.kind === "load" ? [expr.array] : [])));
  const stored = new Set(allStatements(body).flatMap((stmt) => (stmt.kind === "store" ? [stmt.array] : [])));
  return inputs.map((input, at) => ({
    code: lowered.inputs[at].code,
    reads: input.kind === "array" && loaded.has(input.array),
    writes: input.kind === "array" && stored.has(input.array),
  }));
}

function namedArrays(loop: ts.Node, checker: ts.TypeChecker): Operand[] {
  const found = new Map<string, Operand>();
  const add = (array: ts.Expression, store: ts.Node | undefined): void => {
    const code = readAt(loop, array, checker);
    if (!code) return;
    const { reads = false, writes = false } = found.get(code) ?? {};
    const isRead = !store || !isOperation(store, ts.SyntaxKind.EqualsToken);
    found.set(code, { code, reads: reads || isRead, writes: writes || store !== undefined });
  };
  forEachNode(loop, (node) => {
    if (ts.isElementAccessExpression(node)) add(node.expression, storeTo(node));
    const source = ts.isForOfStatement(node) ? node.expression : methodLoopOf(node)?.source;
    if (source) add(source, undefined);
  });
  return [...found.values()];
}

/** With this many arguments or fewer, the method goes through the whole array. */
const WHOLE_WRITES = new Map(Object.entries({ fill: 1, set: 1, sort: 1, reverse: 0 }));
const WHOLE_READS = new Map(Object.entries({ slice: 0, join: 1, indexOf: 1, includes: 1, toSorted: 1 }));

/** The typed arrays that a call hands to a built-in or a package. */
export function passedArrays(node: ts.Node, checker: ts.TypeChecker): { array: ts.Expression; writes: boolean }[] {
  if (!(ts.isCallExpression(node) || ts.isNewExpression(node)) || methodLoopOf(node)) return [];
  const args = node.arguments ?? [];
  const passed = args.map((array) => ({ array, writes: false }));
  const { receiver, name = "" } = methodCalled(node) ?? {};
  if (receiver && args.length <= (WHOLE_WRITES.get(name) ?? WHOLE_READS.get(name) ?? -1)) {
    passed.push({ array: receiver, writes: WHOLE_WRITES.has(name) });
  }
  const arrays = passed.filter(
    ({ array }) =>
      !ts.isSpreadElement(array) &&
      array.kind !== ts.SyntaxKind.SuperKeyword &&
      !continuesOptionalChain(array) &&
      checker.getTypeAtLocation(array).getProperty("BYTES_PER_ELEMENT"),
  );
  return arrays.length > 0 && isOwnCode(node, checker) ? [] : arrays;
}

function isOwnCode(call: ts.CallExpression | ts.NewExpression, checker: ts.TypeChecker): boolean {
  if (ts.isCallExpression(call) && knownCallee(call, checker)) return true;
  return checker.getResolvedSignature(call)?.declaration?.getSourceFile().isDeclarationFile === false;
}
