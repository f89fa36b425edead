import { alg, Graph } from "@dagrejs/graphlib";
import { ts } from "ts-morph";
import { findSpecifiers, loadingOf } from "./find-specifiers.ts";
import type { SourceProject } from "./project.ts";

/** An `import()` or an import of types runs nothing while its file is loading. */
function loadsAtOnce({ parent }: ts.StringLiteralLike): boolean {
  if (ts.isImportDeclaration(parent)) return parent.importClause?.phaseModifier !== ts.SyntaxKind.TypeKeyword;
  if (ts.isExportDeclaration(parent)) return !parent.isTypeOnly;
  return !ts.isCallExpression(parent) || parent.expression.kind !== ts.SyntaxKind.ImportKeyword;
}

/** The files that import themselves by way of others, so that their code may run before what they import has. */
export function findFilesInCycles(project: SourceProject): ReadonlySet<string> {
  const imports = new Graph();
  for (const file of project.files) {
    for (const specifier of findSpecifiers(file).filter(loadsAtOnce)) {
      const imported = project.resolve(specifier.text, file, loadingOf(specifier));
      if (imported) imports.setEdge(file.fileName, imported.fileName);
    }
  }
  return new Set(alg.findCycles(imports).flat());
}
