/** What names refer to, and what their types hint at. */
import { ts } from "ts-morph";
import { unwrap } from "../source/wrappers.ts";
import { isNamed, methodCalled } from "./syntax.ts";

function declarationBehind(checker: ts.TypeChecker, found: ts.Symbol | undefined): ts.Declaration | undefined {
  if (!found) return undefined;
  const exported = checker.getExportSymbolOfSymbol(found);
  return (exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported).valueDeclaration;
}

/** Follows imports. */
export function declarationOf(checker: ts.TypeChecker, name: ts.Node): ts.Declaration | undefined {
  const isShorthand = ts.isShorthandPropertyAssignment(name.parent) && name.parent.name === name;
  const symbol = isShorthand
    ? checker.getShorthandAssignmentValueSymbol(name.parent)
    : checker.getSymbolAtLocation(name);
  return declarationBehind(checker, symbol);
}

/** What the name would refer to if it were written just before the location. */
export function declarationAt(checker: ts.TypeChecker, name: string, location: ts.Node): ts.Declaration | undefined {
  const meaning = ts.SymbolFlags.Value | ts.SymbolFlags.Alias | ts.SymbolFlags.ExportValue;
  return declarationBehind(checker, checker.resolveName(name, location.parent, meaning, false));
}

/** Whether it is declared by `let` or `const`, alone or in a pattern. */
export function isLexical(declaration: ts.Node): declaration is ts.VariableDeclaration | ts.BindingElement {
  if (!ts.isVariableDeclaration(declaration) && !ts.isBindingElement(declaration)) return false;
  return (ts.getCombinedNodeFlags(declaration) & ts.NodeFlags.BlockScoped) !== 0;
}

/** The declaration or parameter whose pattern binds the name, if one does. */
export function rootOf(declaration: ts.Node): ts.Node {
  return ts.isBindingElement(declaration) ? ts.walkUpBindingElementsAndPatterns(declaration) : declaration;
}

/** The block, case, loop or function that holds the declaration. */
export function scopeOf(declaration: ts.Node): ts.Node {
  const { parent } = rootOf(declaration);
  if (!ts.isVariableDeclarationList(parent)) return parent;
  return ts.isVariableStatement(parent.parent) ? parent.parent.parent : parent.parent;
}

export function isMath(checker: ts.TypeChecker, value: ts.Expression): boolean {
  const name = unwrap(value);
  return isNamed(name, "Math") && declarationOf(checker, name)?.getSourceFile().isDeclarationFile === true;
}

/** The name of the function of `Math` that the node calls, if it calls one. */
export function mathFunctionCalled(checker: ts.TypeChecker, node: ts.Node): string | undefined {
  const method = methodCalled(node);
  return method && isMath(checker, method.receiver) ? method.name : undefined;
}

/** The function that a call names outright, as opposed to one that reaches it as a value. */
export function functionNamedBy(checker: ts.TypeChecker, call: ts.CallExpression): ts.Node | undefined {
  const declaration = declarationOf(checker, unwrap(call.expression));
  if (!declaration || ts.isParameter(declaration) || ts.isBindingElement(declaration)) return undefined;
  if (!ts.hasOnlyExpressionInitializer(declaration)) return declaration;
  return declaration.initializer && unwrap(declaration.initializer);
}

export function everyMember(checker: ts.TypeChecker, type: ts.Type, test: (member: ts.Type) => boolean): boolean {
  const constraint = checker.getBaseConstraintOfType(type) ?? type;
  return constraint.isUnion() ? constraint.types.every(test) : test(constraint);
}

export function isNumberType(type: ts.Type): boolean {
  return (type.flags & ts.TypeFlags.NumberLike) !== 0;
}

export function isTypedArrayType(type: ts.Type): boolean {
  return type.getProperty("BYTES_PER_ELEMENT") !== undefined;
}

export function hasType(checker: ts.TypeChecker, node: ts.Node, test: (member: ts.Type) => boolean): boolean {
  return everyMember(checker, checker.getTypeAtLocation(node), test);
}
