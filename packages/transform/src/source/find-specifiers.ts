import { ts } from "ts-morph";

/** The string literals that name modules: in imports, re-exports, `import()` and `require()`. */
export function findSpecifiers(file: ts.SourceFile): ts.StringLiteralLike[] {
  const found: ts.StringLiteralLike[] = [];
  const mayBeNested = /\b(import|require)\s*\(/.test(file.text);
  const visit = (node: ts.Node): void => {
    const specifier = specifierOf(node);
    if (specifier && ts.isStringLiteralLike(specifier)) found.push(specifier);
    if (mayBeNested) ts.forEachChild(node, visit);
  };
  file.statements.forEach(visit);
  return found;
}

/** A package may name one file for `require`, and another for `import`. */
export type Loading = "import" | "require";

export function loadingOf({ parent }: ts.StringLiteralLike): Loading {
  const isCalled = parent && ts.isCallExpression(parent) && ts.isIdentifier(parent.expression);
  return isCalled || (parent && ts.isExternalModuleReference(parent)) ? "require" : "import";
}

function specifierOf(node: ts.Node): ts.Node | undefined {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isExternalModuleReference(node)) return node.expression;
  if (!ts.isCallExpression(node)) return undefined;
  const callee = node.expression;
  const loads = callee.kind === ts.SyntaxKind.ImportKeyword || (ts.isIdentifier(callee) && callee.text === "require");
  return loads ? node.arguments[0] : undefined;
}
