/** Lets a barrier in a caller read what only the helper can name: a private field, or a variable of its module. */

import { ts } from "ts-morph";
import { READERS, RUNTIME } from "../../edits/source-edits.ts";
import { relativePath } from "../../source/project.ts";
import { declarationAt } from "../symbols.ts";
import { isSingleton } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import type { Insertion } from "./plan.ts";
import { partsOf, type Term } from "./terms.ts";

function keyOf(code: HostCode, name: string, scope: ts.Node): string {
  return `${name}@${relativePath(code.project, scope.getSourceFile().fileName)}:${scope.pos}`;
}

function nameOf(declaration: ts.Declaration): string {
  return ts.getNameOfDeclaration(declaration)?.getText() ?? "";
}

export function keyOfVariable(code: HostCode, declaration: ts.Declaration): string | undefined {
  const file = declaration.getSourceFile();
  const isTopLevel = declarationAt(code.checker, nameOf(declaration), file.endOfFileToken) === declaration;
  return isTopLevel && code.project.files.includes(file) ? keyOf(code, nameOf(declaration), file) : undefined;
}

/** `use` is a place that names the field. */
export function keyOfField(code: HostCode, name: string, use: ts.Node): string | undefined {
  const owner = ts.findAncestor(use, ts.isClassLike);
  return owner && isSingleton(owner) ? keyOf(code, name, owner) : undefined;
}

/** What a term needs in the source in order to be evaluated, by key. */
export function offersFor(whole: Term): [key: string, offer: Insertion][] {
  return partsOf(whole).flatMap((term): [string, Insertion][] => {
    if ((term.kind !== "variable" && term.kind !== "member") || !term.key) return [];
    const offer = (read: string): string => `${RUNTIME}.offer(${READERS}, ${JSON.stringify(term.key)}, ${read});`;
    if (term.kind === "variable") {
      const { declaration } = term;
      const code = offer(`() => ${nameOf(declaration)}`);
      // A class's static initializers can name it before its module can.
      if (ts.isClassLike(declaration))
        return [[term.key, { kind: "first", node: declaration, code: `static { ${code} }` }]];
      return [[term.key, { kind: "first", node: declaration.getSourceFile(), code }]];
    }
    const node = ts.findAncestor(term.source, ts.isClassLike);
    return node
      ? [[term.key, { kind: "first", node, code: `static { ${offer(`(object) => object.${term.name}`)} }` }]]
      : [];
  });
}
