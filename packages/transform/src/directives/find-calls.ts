/** Finds the calls that a `callsite` covers. This is only a good guess: the runtime checks which function is called. */
import { ts } from "ts-morph";
import { unwrap } from "../source/wrappers.ts";
import type { Codelet } from "./annotations.ts";
import { functionOf, nameOfFunction } from "./attach.ts";

export interface CoveredCall {
  readonly call: ts.CallExpression;
  readonly codelet: Codelet;
}

/** `anyCallee` also takes calls through a parameter or other unknown value, if nothing else fits. */
export function findCalls(
  code: ts.Node,
  codelets: readonly Codelet[],
  checker: ts.TypeChecker,
  anyCallee: boolean,
): CoveredCall[] {
  const calls = callsIn(code).map((call) => ({ call, callee: knownCallee(call, checker) }));
  const covered = calls.flatMap(({ call, callee }) => {
    const name = calledName(call);
    // A method may be overridden by, or inherited from, a codelet of the same name.
    const byName = !callee || ts.isMethodDeclaration(callee);
    const codelet =
      codelets.find(({ node }) => node === callee) ??
      codelets.find(
        (one) => byName && one.kind === "function" && name !== undefined && nameOfFunction(one.node) === name,
      );
    return codelet ? [{ call, codelet }] : [];
  });
  if (covered.length > 0 || !anyCallee) return covered;
  return calls
    .filter(({ call, callee }) => !callee && isOwnValue(call, checker))
    .map(({ call }) => ({ call, codelet: codelets[0] }));
}

/** Calls such as `f.call(…)` of something with a codelet's name. No callsite covers them. */
export function findIndirectCalls(code: ts.Node, codelets: readonly Codelet[]): { name: string; method: string }[] {
  return callsIn(code).flatMap((call) => {
    const [callee, method = ""] = [unwrap(call.expression), calledName(call)];
    if (!ts.isPropertyAccessExpression(callee) || !["call", "apply", "bind"].includes(method)) return [];
    const name = calledName(callee);
    const isCodelet = codelets.some((one) => one.kind === "function" && nameOfFunction(one.node) === name);
    return name && isCodelet ? [{ name, method }] : [];
  });
}

export function callsIn(code: ts.Node, found: ts.CallExpression[] = []): ts.CallExpression[] {
  const isPlainCall =
    ts.isCallExpression(code) &&
    code.expression.kind !== ts.SyntaxKind.SuperKeyword &&
    code.expression.kind !== ts.SyntaxKind.ImportKeyword;
  if (isPlainCall) found.push(code);
  ts.forEachChild(code, (child) => void callsIn(child, found));
  return found;
}

export function calledName(call: ts.CallExpression | ts.PropertyAccessExpression): string | undefined {
  const callee = unwrap(call.expression);
  const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
  return ts.isMemberName(name) ? name.text : undefined;
}

function declarationOf(call: ts.CallExpression, checker: ts.TypeChecker): ts.Declaration | undefined {
  const symbol = checker.getSymbolAtLocation(unwrap(call.expression));
  const isAlias = symbol && (symbol.flags & ts.SymbolFlags.Alias) !== 0;
  return (isAlias ? checker.getAliasedSymbol(symbol) : symbol)?.declarations?.[0];
}

export function knownCallee(call: ts.CallExpression, checker: ts.TypeChecker): ts.Node | undefined {
  const declaration = declarationOf(call, checker);
  const declared = declaration && functionOf(declaration);
  if (declared) return declared;
  const signature = checker.getResolvedSignature(call)?.declaration;
  return signature && functionOf(signature);
}

/** The callee is a value that the program computes, rather than a library's function. */
function isOwnValue(call: ts.CallExpression, checker: ts.TypeChecker): boolean {
  const declaration = declarationOf(call, checker);
  if (declaration) return !declaration.getSourceFile().isDeclarationFile;
  return ts.isElementAccessExpression(unwrap(call.expression));
}
