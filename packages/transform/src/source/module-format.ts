/** Decides which of a project's files are CommonJS, so that each keeps the meaning that it has under Node or `tsx`. */
import path from "node:path";
import { ts } from "ts-morph";
import type { FileInputs } from "./file-inputs.ts";

export type ModuleFormat = "module" | "commonjs";

const COMMONJS_NAMES = /\b(require|module|exports|__dirname|__filename)\b/;

/** The `required` files, which only a `require` in TypeScript leads to, have no say in the format of the others. */
export function findModuleFormats(
  files: readonly ts.SourceFile[],
  required: ReadonlySet<ts.SourceFile>,
  checker: ts.TypeChecker,
  inputs: FileInputs,
): Map<ts.SourceFile, ModuleFormat> {
  const declared = new Map(files.map((file) => [file, declaredFormat(file.fileName, inputs)]));
  const open = files.filter((file) => !declared.get(file) && !required.has(file));
  const asModules = open.some(hasModuleSyntax) && !open.some((file) => usesCommonJs(file, checker));
  const isModule = (file: ts.SourceFile): boolean => asModules && !required.has(file);
  return new Map([...declared].map(([file, format]) => [file, format ?? (isModule(file) ? "module" : "commonjs")]));
}

/** Bundlers go by each file's own syntax. */
export function findBundledFormats(
  files: readonly ts.SourceFile[],
  checker: ts.TypeChecker,
): Map<ts.SourceFile, ModuleFormat> {
  const isCommonJs = (file: ts.SourceFile): boolean =>
    !hasModuleSyntax(file) && (/\.c[jt]s$/.test(file.fileName) || usesCommonJs(file, checker));
  return new Map(files.map((file) => [file, isCommonJs(file) ? "commonjs" : "module"]));
}

function declaredFormat(file: string, inputs: FileInputs): ModuleFormat | undefined {
  if (/\.m[jt]s$/.test(file)) return "module";
  if (/\.c[jt]s$/.test(file)) return "commonjs";
  const manifest = inputs.findUp("package.json", path.dirname(file));
  return manifest && /"type"\s*:\s*"module"/.test(inputs.readFile(manifest) ?? "") ? "module" : undefined;
}

function hasModuleSyntax(file: ts.SourceFile): boolean {
  const search = (node: ts.Node): boolean | undefined => {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node) || ts.isExportAssignment(node)) return true;
    if (node.kind === ts.SyntaxKind.ExportKeyword || node.kind === ts.SyntaxKind.AwaitKeyword) return true;
    if (ts.isMetaProperty(node)) return node.keywordToken === ts.SyntaxKind.ImportKeyword;
    if (ts.isFunctionLike(node)) return ts.canHaveModifiers(node) && ts.getModifiers(node)?.some(search);
    return ts.isAwaitExpression(node) || ts.forEachChild(node, search);
  };
  return search(file) === true || /\bimport\.meta\b/.test(file.text);
}

function usesCommonJs(file: ts.SourceFile, checker: ts.TypeChecker): boolean {
  const search = (node: ts.Node): boolean | undefined => {
    if (ts.isExternalModuleReference(node) || (ts.isExportAssignment(node) && node.isExportEquals)) return true;
    if (!ts.isIdentifier(node) || !COMMONJS_NAMES.test(node.text)) return ts.forEachChild(node, search);
    if ("name" in node.parent && node.parent.name === node) return false;
    const declarations = checker.resolveName(
      node.text,
      node,
      ts.SymbolFlags.Value | ts.SymbolFlags.Alias,
      true,
    )?.declarations;
    const declares = [
      ts.isVariableDeclaration,
      ts.isParameter,
      ts.isBindingElement,
      ts.isFunctionDeclaration,
      ts.isImportSpecifier,
      ts.isImportClause,
    ];
    return !declarations?.some(
      (one) => declares.some((test) => test(one)) && !(ts.getCombinedModifierFlags(one) & ts.ModifierFlags.Ambient),
    );
  };
  return (COMMONJS_NAMES.test(file.text) || /\bexport\s*=/.test(file.text)) && search(file) === true;
}
