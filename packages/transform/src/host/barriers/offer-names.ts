/** Lets a barrier in a caller read what only the helper can name: a private field, or a variable of its module. */
import { createHash } from "node:crypto";
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { relativePath } from "../../source/project.ts";
import { declarationAt } from "../symbols.ts";
import { isSingleton } from "../syntax.ts";
import type { HostCode } from "./host-code.ts";
import type { Insertion } from "./plan.ts";
import { partsOf, type Term } from "./terms.ts";

const digests = new WeakMap<ts.SourceFile, string>();

/** The digest tells apart files of one name in builds that share a process. */
function keyOf(code: HostCode, name: string, scope: ts.Node): string {
  const file = scope.getSourceFile();
  const digest = digests.get(file) ?? createHash("sha256").update(file.text).digest("hex").slice(0, 8);
  digests.set(file, digest);
  return `${name}@${relativePath(code.project, file.fileName)}:${scope.pos}:${digest}`;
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
    const offer = (read: string): string => `${RUNTIME}.offer(${JSON.stringify(term.key)}, ${read});`;
    if (term.kind === "variable") {
      return [
        [
          term.key,
          { kind: "first", node: term.declaration.getSourceFile(), code: offer(`() => ${nameOf(term.declaration)}`) },
        ],
      ];
    }
    const node = ts.findAncestor(term.source, ts.isClassLike);
    return node
      ? [[term.key, { kind: "first", node, code: `static { ${offer(`(object) => object.${term.name}`)} }` }]]
      : [];
  });
}
