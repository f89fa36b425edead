/** Lists the places at which a function is handed out. It can't run before one of them has. */
import { ts } from "ts-morph";
import { isConst } from "../../source/syntax.ts";
import { isWrapper, unwrap } from "../../source/wrappers.ts";
import { declarationOf, isLexical, scopeOf } from "../symbols.ts";
import { identifiersNamed, isOperation, ownerOf, storeTo } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";

/** How far a function is followed from one variable to the next. */
const MAX_ALIASES = 2;

/** The function, class or variable whose name is the only way to get at the closure. */
function holderOf(closure: ts.Node): ts.NamedDeclaration | undefined {
  if (ts.isFunctionDeclaration(closure) || ts.isClassDeclaration(closure) || isLexical(closure)) return closure;
  const { parent } = closure;
  const isProperty = ts.isPropertyAssignment(parent) || ts.isShorthandPropertyAssignment(parent);
  const isPart = isProperty || ts.isObjectLiteralExpression(parent) || ts.isClassLike(parent);
  return isPart || isWrapper(parent) || ts.isVariableDeclaration(parent) ? holderOf(parent) : undefined;
}

/** `using` calls a method of the value without naming it. */
function isDisposed(declaration: ts.Node): boolean {
  return (ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.Using) !== 0;
}

/** The object that a statement such as `api.step = step` adds a field to, if it is made in that block and has no setter. */
function filledBy(code: HostCode, store: ts.Node): ts.Declaration | undefined {
  if (!isOperation(store, ts.SyntaxKind.EqualsToken) || !ts.isExpressionStatement(store.parent)) return undefined;
  const { left } = store;
  if (!ts.isPropertyAccessExpression(left) || left.name.text === "__proto__") return undefined;
  const object = ts.isIdentifier(left.expression) ? declarationOf(code.checker, left.expression) : undefined;
  if (!object || !ts.isVariableDeclaration(object) || !isConst(object) || !object.initializer) return undefined;
  const made = unwrap(object.initializer);
  const isField = (member: ts.ObjectLiteralElementLike): boolean =>
    !ts.isAccessor(member) && !member.name?.getText().includes("__proto__");
  const isPlain = ts.isObjectLiteralExpression(made) && made.properties.every(isField);
  return isPlain && scopeOf(object) === store.parent.parent ? object : undefined;
}

/** The variable of a block or file that the use does no more than put its value in, as `const api = { step }` does. */
function keeperOf(code: HostCode, use: ts.Identifier): ts.Node | undefined {
  const keeper = holderOf(use) ?? filledBy(code, use.parent);
  if (!keeper || !isLexical(keeper) || isDisposed(keeper)) return undefined;
  const scope = scopeOf(keeper);
  return ts.isBlock(scope) || ts.isSourceFile(scope) ? keeper : undefined;
}

/** The places that get hold of the closure, other than to keep it under another name. Absent if they can't be listed. */
export function mentionsOf(code: HostCode, closure: ts.Node, aliases = 0): ts.Node[] | undefined {
  const holder = holderOf(closure);
  const file = closure.getSourceFile();
  // Only in a cycle can an importer run before this file has.
  if (!holder || (ownerOf(holder) === file && code.filesInCycles.has(file.fileName))) return undefined;
  const { name } = holder;
  if (!name) return [];
  if (!ts.isIdentifier(name)) return undefined;
  const isValue = ({ parent }: ts.Node): boolean => !ts.isExportSpecifier(parent) && !ts.isTypeReferenceNode(parent);
  const isFilled = ({ parent }: ts.Node): boolean =>
    ts.isPropertyAccessExpression(parent) && storeTo(parent) === parent.parent && !!filledBy(code, parent.parent);
  return identifiersNamed(file, name.text)
    .filter((use) => use !== name && isValue(use) && !isFilled(use) && declarationOf(code.checker, use) === holder)
    .flatMap((use) => {
      const keeper = aliases < MAX_ALIASES ? keeperOf(code, use) : undefined;
      return (keeper && mentionsOf(code, keeper, aliases + 1)) ?? [use];
    });
}
