/** The DOM's types aren't loaded, so a canvas's pixels are told by how they are spelt. These are hints, like types. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { identifiersNamed } from "../core/syntax.ts";

const SOURCES = ["ImageData", "getImageData", "createImageData"];

export function usesPixels({ files }: SourceProject): boolean {
  return files.some((file) => SOURCES.some((name) => identifiersNamed(file, name).length > 0));
}

/** Whether the expression or declaration is the `data` of an `ImageData`. */
export function namesPixels(project: SourceProject, node: ts.Node): boolean {
  if (ts.isBindingElement(node.parent) && node.parent.name === node) return namesPixels(project, node.parent);
  if (ts.isPropertyAccessExpression(node)) return node.name.text === "data" && isImage(project, node.expression);
  if (ts.isVariableDeclaration(node)) return !!node.initializer && namesPixels(project, unwrap(node.initializer));
  if (!ts.isBindingElement(node) || (node.propertyName ?? node.name).getText() !== "data") return false;
  const { parent: whole } = node.parent;
  return isSpeltAsImage(whole) || (!!whole.initializer && isImage(project, whole.initializer));
}

function isImage({ checker }: SourceProject, wrapped: ts.Expression): boolean {
  const node = unwrap(wrapped);
  const declaration = checker.getSymbolAtLocation(node)?.valueDeclaration;
  return isSpeltAsImage(node) || (declaration !== undefined && isSpeltAsImage(declaration));
}

function isSpeltAsImage(node: ts.Node): boolean {
  return SOURCES.some((name) => node.getText().includes(name));
}
