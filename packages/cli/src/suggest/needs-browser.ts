import { identifiersNamed, symbolOf } from "@homp/transform/frontend/core/syntax";
import { findSpecifiers } from "@homp/transform/source/find-specifiers";
import type { SourceProject } from "@homp/transform/source/project";
import { ts } from "ts-morph";

const PAGE_GLOBALS = ["document", "window"];
const STYLE_SHEET = /\.(s?css|sass|less)$/;

/** Whether the program looks written for a page, which would explain its failing under Node. */
export function needsBrowser(project: SourceProject): boolean {
  // In JavaScript, `document.title = x` counts as a declaration of the bare name.
  const isNotOwn = (one: ts.Declaration): boolean => one.getSourceFile().isDeclarationFile || ts.isIdentifier(one);
  const isUsedGlobal = (name: ts.Identifier): boolean =>
    ts.isPropertyAccessExpression(name.parent) &&
    name.parent.expression === name &&
    (symbolOf(project, name)?.declarations ?? []).every(isNotOwn);
  return project.files.some(
    (file) =>
      findSpecifiers(file).some(({ text }) => STYLE_SHEET.test(text)) ||
      PAGE_GLOBALS.some((name) => identifiersNamed(file, name).some(isUsedGlobal)),
  );
}
