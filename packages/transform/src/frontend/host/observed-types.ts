/** Follows untyped values back to where they were made, for code in which only `new Float32Array(n)` has a type. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../source/project.ts";
import { unwrap } from "../../source/wrappers.ts";
import { identifiersNamed, symbolOf } from "../core/syntax.ts";
import { shapeOf } from "./types.ts";

const LONGEST_TRAIL = 6;

/** The type of the argument at a position of a call, where the call says which that is. */
export function typeOfArgument(
  project: SourceProject,
  call: ts.CallExpression | ts.NewExpression,
  position: number,
  depth = 0,
): ts.Type | undefined {
  const args = call.arguments?.slice(0, position + 1) ?? [];
  return args.length <= position || args.some(ts.isSpreadElement)
    ? undefined
    : typeOfValue(project, args[position], depth);
}

function typeOfValue(project: SourceProject, wrapped: ts.Expression, depth: number): ts.Type | undefined {
  const { checker } = project;
  const node = unwrap(wrapped);
  const type = [wrapped, node]
    .map((place) => checker.getTypeAtLocation(place))
    .find((found) => shapeOf(checker, found) !== "unknown");
  if (type || depth > LONGEST_TRAIL) return type;
  if (ts.isPropertyAccessExpression(node)) {
    const owner = typeOfValue(project, node.expression, depth + 1);
    const property = owner && checker.getPropertyOfType(owner, node.name.text);
    return property && checker.getTypeOfSymbol(property);
  }
  const declaration = ts.isIdentifier(node) ? symbolOf(project, node)?.valueDeclaration : undefined;
  return declaration && typeGivenTo(project, declaration, depth + 1);
}

/** The type of what the program first gives to an untyped variable or parameter. */
export function typeGivenTo(project: SourceProject, declaration: ts.Declaration, depth = 0): ts.Type | undefined {
  if (ts.isVariableDeclaration(declaration))
    return declaration.initializer && typeOfValue(project, declaration.initializer, depth);
  if (!ts.isParameter(declaration)) return undefined;
  const owner = declaration.parent;
  const name = ts.getNameOfDeclaration(ts.isConstructorDeclaration(owner) ? owner.parent : owner);
  if (!name || !ts.isIdentifier(name)) return undefined;
  // Matching calls by name alone is enough for a hint.
  for (const mention of project.files.flatMap((file) => identifiersNamed(file, name.text))) {
    const callee = ts.isPropertyAccessExpression(mention.parent) ? mention.parent : mention;
    const call = callee.parent;
    const isCall = (ts.isCallExpression(call) || ts.isNewExpression(call)) && call.expression === callee;
    const type = isCall ? typeOfArgument(project, call, owner.parameters.indexOf(declaration), depth) : undefined;
    if (type) return type;
  }
  return undefined;
}
