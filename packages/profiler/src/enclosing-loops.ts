/** Finds the loop around a probe whose local variables can gather what it sees, until the loop ends. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import { routineOf } from "@homp/transform/host/flow/control-flow";
import { ts } from "ts-morph";

/** The outermost loop around the node that `allows`, and that the program is unlikely to end within. */
export function enclosingLoop(
  inner: ts.Node,
  { facts }: AnalyzedProgram,
  allows: (loop: ts.Statement) => boolean = () => true,
): ts.Statement | undefined {
  let found: ts.Statement | undefined;
  const routine = routineOf(inner);
  for (let node = inner; node !== routine && !ts.isClassLike(node); node = node.parent) {
    if (node === inner || !ts.isIterationStatement(node, false)) continue;
    if (!allows(node) || contains(node, suspends) || facts.effectsOf(node.statement).launches) break;
    found = node;
  }
  return found;
}

/** Like `enclosingLoop`, for as long as the access keeps to one array. */
export function loopOverOneArray(
  access: ts.ElementAccessExpression,
  program: AnalyzedProgram,
): ts.Statement | undefined {
  let root: ts.Expression = access.expression;
  const names = new Set<string>();
  for (; ts.isPropertyAccessExpression(root); root = root.expression) names.add(root.name.text);
  if (ts.isIdentifier(root)) names.add(root.text);
  else if (root.kind !== ts.SyntaxKind.ThisKeyword) return undefined;
  const declaration = ts.isIdentifier(root)
    ? program.project.checker.getSymbolAtLocation(root)?.valueDeclaration
    : undefined;
  const reassigns = (node: ts.Node): boolean =>
    ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken && mentions(node.left, names);
  return enclosingLoop(
    access,
    program,
    (loop) => !ts.findAncestor(declaration, (one) => one === loop) && !contains(loop, reassigns),
  );
}

function suspends(node: ts.Node): boolean {
  return ts.isAwaitExpression(node) || ts.isYieldExpression(node);
}

function contains(node: ts.Node, test: (node: ts.Node) => boolean): boolean {
  return test(node) || (ts.forEachChild(node, (child) => contains(child, test)) ?? false);
}

function mentions(target: ts.Node, names: ReadonlySet<string>): boolean {
  if (ts.isMemberName(target)) return names.has(target.text);
  if (ts.isPropertyAccessExpression(target)) return names.has(target.name.text);
  return !ts.isElementAccessExpression(target) && (ts.forEachChild(target, (child) => mentions(child, names)) ?? false);
}
