/**
 * Ties each codelet function to its compiled form when the program defines it, so that a callsite can tell which
 * function it really calls. The function itself, and its name, stay as they were.
 */

import { ts } from "ts-morph";
import type { CodeletFunction } from "../directives/annotations.ts";
import { nameOfFunction } from "../directives/attach.ts";
import { type FileEdits, Layer, type ProjectEdits, READERS, RUNTIME } from "../edits/source-edits.ts";
import type { LoweredCodelet } from "../frontend/lowered.ts";
import { isStatic } from "../source/is-static.ts";

/** Several codelets may use one class, which needs its edit once in each build. */
const notedOwners = new WeakMap<ts.Node, FileEdits>();

type Define = (original: string) => string;

export function registerCodelet(
  node: CodeletFunction,
  lowered: LoweredCodelet,
  compiled: string,
  edits: ProjectEdits,
): void {
  const inputs = `[${lowered.inputs.map(({ code }) => code).join(", ")}]`;
  const gather = ts.isArrowFunction(node)
    ? `(${lowered.parameters}) => ${inputs}`
    : `function (${lowered.parameters}) { return ${inputs}; }`;
  const define: Define = (original) =>
    `${RUNTIME}.define(${original}, ${compiled}, ${gather}, (outputs) => (${lowered.returns}))`;

  const file = edits.of(node);
  if (ts.isFunctionDeclaration(node)) registerDeclaration(node, define, file);
  else if (ts.isMethodDeclaration(node)) registerMethod(node, define, file);
  else {
    // A function that is a property's value takes the property's name, as it took its variable's before.
    const name = nameOfFunction(node);
    const key = `[${JSON.stringify(name)}]`;
    const [open, close] = define("\0").split("\0");
    if (name === undefined || node.name) file.wrap(node, Layer.launch, open, close);
    else file.wrap(node, Layer.launch, `${open}{ ${key}: `, ` }${key}${close}`);
  }
}

/** Lets a call read the variables that helpers in other modules capture, and the methods as they were declared. */
export function registerCaptures(lowered: LoweredCodelet, edits: ProjectEdits): void {
  for (const { key, declaration } of lowered.captures) {
    const name = declaration.name?.getText();
    edits.of(declaration).declare(`${RUNTIME}.capture(${READERS}, ${JSON.stringify(key)}, () => ${name});`);
  }
  for (const owner of lowered.methodOwners) {
    const file = edits.of(owner);
    if (notedOwners.get(owner) === file) continue;
    notedOwners.set(owner, file);
    if (ts.isClassDeclaration(owner)) file.enclose(owner, Layer.braces, `static { ${RUNTIME}.noteMembers(this); }`, "");
    else file.wrap(owner, Layer.launch, `${RUNTIME}.noteMembers(`, ")");
  }
}

function registerDeclaration(node: ts.FunctionDeclaration, define: Define, file: FileEdits): void {
  const name = node.name?.text ?? `${RUNTIME}Default`;
  const keyword = node.getChildren().find((child) => child.kind === ts.SyntaxKind.FunctionKeyword);
  if (!node.name && keyword) file.wrap(keyword, Layer.launch, "", ` ${name}`);
  // Declarations are hoisted, so a call may come before this one's place.
  if ("statements" in node.parent) file.enclose(node.parent, Layer.braces, `${define(name)};`, "");
  else file.surround(node, Layer.launch, "", `${define(name)};`);
}

function registerMethod(node: ts.MethodDeclaration, define: Define, file: FileEdits): void {
  const { name, parent } = node;
  let member = ts.isMemberName(name) ? `.${name.text}` : `[${name.getText()}]`;
  if (ts.isComputedPropertyName(name)) {
    // Any other key can't be evaluated twice, so its calls run the original.
    if (!ts.isIdentifier(name.expression) && !ts.isLiteralExpression(name.expression)) return;
    member = name.getText();
  }
  if (ts.isObjectLiteralExpression(parent)) {
    const object = `${RUNTIME}Object`;
    file.wrap(parent, Layer.launch, `((${object}) => (${define(object + member)}, ${object}))(`, ")");
    return;
  }
  if (ts.isPrivateIdentifier(name) && !isStatic(node)) {
    // Only an instance can name a private method.
    file.enclose(parent, Layer.launch, `#${RUNTIME}_${name.text.slice(1)} = ${define(`this${member}`)};`, "");
  } else
    file.enclose(
      parent,
      Layer.launch,
      `static { ${define(`this${isStatic(node) ? "" : ".prototype"}${member}`)}; }`,
      "",
    );
}
