import { ts } from "ts-morph";
import { RUNTIME } from "../edits/source-edits.ts";
import { routineOf } from "../host/flow/control-flow.ts";
import { unwrap } from "../source/wrappers.ts";

/** Code that reads the same variable or field at another place, if it is in scope there. It runs no getter, and never throws. */
export function readAt(place: ts.Node, source: ts.Node, checker: ts.TypeChecker): string | undefined {
  const code = pathAt(place, source, checker);
  const declaration = ts.isIdentifier(source) ? checker.getSymbolAtLocation(source)?.valueDeclaration : undefined;
  const isInitialised =
    declaration &&
    routineOf(declaration) === routineOf(place) &&
    declaration.end <= place.pos &&
    !ts.findAncestor(declaration, ts.isCaseBlock);
  return code && (isInitialised ? code : `${RUNTIME}.peek(() => ${code})`);
}

function pathAt(place: ts.Node, source: ts.Node, checker: ts.TypeChecker): string | undefined {
  const node = ts.isExpression(source) ? unwrap(source) : source;
  if (node.kind === ts.SyntaxKind.ThisKeyword) {
    const owner = ts.findAncestor(node, ts.isClassLike);
    return owner && owner === ts.findAncestor(place, ts.isClassLike) ? "this" : undefined;
  }
  if (ts.isIdentifier(node)) {
    // What a loop's head declares is out of scope around the loop.
    const [there, here] = [node, ts.isIterationStatement(place, false) ? place.parent : place].map((at) =>
      checker.resolveName(node.text, at, ts.SymbolFlags.Value | ts.SymbolFlags.Alias, false),
    );
    return there && there === here ? node.text : undefined;
  }
  if (!ts.isPropertyAccessExpression(node)) return undefined;
  const object = pathAt(place, node.expression, checker);
  if (!object) return undefined;
  if (ts.isIdentifier(node.name)) return `${RUNTIME}.field(${object}, ${JSON.stringify(node.name.text)})`;
  const field = checker.getSymbolAtLocation(node)?.valueDeclaration;
  const isVisible = field && ts.isPropertyDeclaration(field) && ts.findAncestor(place, (one) => one === field.parent);
  return isVisible ? `${object}.${node.name.text}` : undefined;
}
