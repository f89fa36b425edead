/** TypeScript follows a call of `require` only in JavaScript. These are the calls that it misses. */
import { ts } from "ts-morph";
import type { FileInputs } from "./file-inputs.ts";
import { findSpecifiers, loadingOf } from "./find-specifiers.ts";
import { isTypeScript } from "./tsconfigs.ts";

/**
 * JavaScript runs as it is, beside the files that it may need, so it stays outside code. So does a file with `import.meta`,
 * which would mean nothing in CommonJS.
 */
export function joinsWhenRequired(fileName: string, inputs: FileInputs): boolean {
  return isTypeScript(fileName) && !/\bimport\.meta\b/.test(inputs.readFile(fileName) ?? "");
}

export function findRequired(file: ts.SourceFile): string[] {
  if (!isTypeScript(file.fileName)) return [];
  const calls = findSpecifiers(file).filter(
    (literal) => ts.isCallExpression(literal.parent) && loadingOf(literal) === "require",
  );
  return calls.filter((literal) => !isShadowed(literal)).map(({ text }) => text);
}

/** The analysis can't see what another function of that name does with a module, which must then stay outside code. */
function isShadowed(literal: ts.Node): boolean {
  const search = (node: ts.Node): boolean | undefined =>
    (declaresOtherRequire(node) && ts.findAncestor(literal, (one) => one === scopeOf(node)) !== undefined) ||
    ts.forEachChild(node, search);
  return search(literal.getSourceFile()) === true;
}

/** At least as wide as the declaration's own. */
function scopeOf(declaration: ts.Node): ts.Node | undefined {
  return ts.findAncestor(declaration.parent, (node) => ts.isFunctionLike(node) || ts.isSourceFile(node));
}

function declaresOtherRequire(node: ts.Node): boolean {
  const isDeclaration =
    ts.isVariableDeclaration(node) ||
    ts.isParameter(node) ||
    ts.isBindingElement(node) ||
    ts.isFunctionDeclaration(node) ||
    ts.isImportSpecifier(node) ||
    ts.isImportClause(node) ||
    ts.isImportEqualsDeclaration(node);
  if (!isDeclaration || node.name?.getText() !== "require") return false;
  if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Ambient) return false;
  const value = ts.isVariableDeclaration(node) ? node.initializer : undefined;
  return !value || !/^(\w+\.)?createRequire\(import\.meta\.(url|filename)\)/.test(value.getText());
}
