/** Lowers statements. Control flow is dropped: only scopes and the expressions within matter. */

import { ts } from "ts-morph";
import { boundNames } from "../../../source/bound-names.ts";
import { NOTHING, NUMBER, type Operand, OUTSIDE, type Slot, TEXT } from "../instructions.ts";
import { ELEMENTS, symbolKey } from "../keys.ts";
import { CannotAnalyze } from "../limits.ts";
import { lowerClass } from "./lower-classes.ts";
import { lowerExpression, lowerName, lowerOperand, probe } from "./lower-expressions.ts";
import { lowerFunction } from "./lower-functions.ts";
import { exportDeclared, importedNames, lowerModuleStatement } from "./lower-modules.ts";
import { assign, declareResident } from "./lower-patterns.ts";
import { hasModifier, type Scope } from "./scope.ts";

function isAmbient(statement: ts.Statement): boolean {
  return hasModifier(statement, ts.SyntaxKind.DeclareKeyword);
}

function isLexical(list: ts.VariableDeclarationList): boolean {
  return (list.flags & ts.NodeFlags.BlockScoped) !== 0;
}

function namesIn(list: ts.VariableDeclarationList): ts.Identifier[] {
  return list.declarations.flatMap((declaration) => boundNames(declaration.name));
}

/** The values that a statement declares. */
export function declaredNames(statement: ts.Statement): ts.Identifier[] {
  if (isAmbient(statement)) return [];
  if (ts.isVariableStatement(statement)) return namesIn(statement.declarationList);
  if (ts.isImportDeclaration(statement)) return importedNames(statement);
  const isNamed =
    ts.isFunctionDeclaration(statement) ||
    ts.isClassDeclaration(statement) ||
    ts.isEnumDeclaration(statement) ||
    ts.isModuleDeclaration(statement) ||
    ts.isImportEqualsDeclaration(statement);
  return isNamed && statement.name && ts.isIdentifier(statement.name) ? [statement.name] : [];
}

function hoistVars(scope: Scope, statements: readonly ts.Statement[]): void {
  const pending: ts.Node[] = [...statements];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (ts.isVariableDeclarationList(node)) {
      if (!isLexical(node)) for (const name of namesIn(node)) scope.declare(name.text);
    } else if (!ts.isExpression(node) && !ts.isFunctionLike(node) && !ts.isClassLike(node)) {
      if (ts.isModuleDeclaration(node) || (ts.isVariableStatement(node) && isAmbient(node))) continue;
      ts.forEachChild(node, (child) => void pending.push(child));
    }
  }
}

function declareLexicals(scope: Scope, statements: readonly ts.Statement[]): void {
  for (const statement of statements) {
    if (ts.isVariableStatement(statement) && !isLexical(statement.declarationList)) continue;
    for (const name of declaredNames(statement)) scope.declare(name.text);
  }
  for (const statement of statements) {
    if (ts.isModuleDeclaration(statement) && !isAmbient(statement)) declareNamespaceExports(scope, statement);
  }
}

/** Lowers the statements of a function, module or namespace. `exports` is the object that `export` adds to. */
export function lowerBody(scope: Scope, statements: readonly ts.Statement[], exports?: Slot): void {
  hoistVars(scope, statements);
  declareLexicals(scope, statements);
  for (const statement of statements) {
    if (exports !== undefined && lowerModuleStatement(scope, statement, exports)) continue;
    lowerStatement(scope, statement);
    if (exports !== undefined && !isAmbient(statement)) exportDeclared(scope, statement, exports);
  }
}

function lowerBlock(outer: Scope, statements: readonly ts.Statement[]): void {
  const scope = outer.block();
  declareLexicals(scope, statements);
  for (const statement of statements) lowerStatement(scope, statement);
}

function lowerStatement(scope: Scope, node: ts.Statement): void {
  if (isAmbient(node)) return;
  scope.enter(node);
  if (ts.isExpressionStatement(node)) lowerExpression(scope, node.expression);
  else if (ts.isVariableStatement(node)) lowerVariables(scope, node.declarationList);
  else if (ts.isBlock(node)) lowerBlock(scope, node.statements);
  else if (ts.isIfStatement(node)) lowerIf(scope, node);
  else if (ts.isIterationStatement(node, false)) lowerLoop(scope.block(), node);
  else if (ts.isSwitchStatement(node)) lowerSwitch(scope, node);
  else if (ts.isTryStatement(node)) lowerTry(scope, node);
  else if (ts.isLabeledStatement(node)) lowerStatement(scope, node.statement);
  else if (ts.isEnumDeclaration(node)) lowerEnum(scope, node);
  else if (ts.isModuleDeclaration(node)) lowerNamespace(scope, node);
  else if (ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node)) {
    const slot = lowerDeclaredValue(scope, node);
    if (node.name) assign(scope, node.name, { slot }, node);
  } else if (ts.isReturnStatement(node)) {
    if (node.expression) scope.emit(node, { op: "return", value: lowerOperand(scope, node.expression) });
  } else if (ts.isThrowStatement(node)) {
    // Any caller may catch it, and Node prints it if none does.
    scope.emit(node, { op: "escape", value: lowerOperand(scope, node.expression), reason: "is thrown" });
  } else if (ts.isWithStatement(node)) {
    throw new CannotAnalyze(node, "`with` hides which variables its body means", "name the object at each use");
  }
  scope.leave();
}

export function lowerDeclaredValue(scope: Scope, node: ts.FunctionDeclaration | ts.ClassDeclaration): Slot {
  if (ts.isClassDeclaration(node)) return lowerClass(scope, node);
  return node.body ? lowerFunction(scope, node, "function") : NOTHING;
}

function lowerVariables(scope: Scope, list: ts.VariableDeclarationList, item?: Operand): void {
  for (const declaration of list.declarations) {
    const value = declaration.initializer ? lowerOperand(scope, declaration.initializer) : item;
    if (scope.lowering.resident.has(declaration)) declareResident(scope, declaration.name);
    assign(scope, declaration.name, value ?? { slot: NOTHING }, declaration);
    if (value && list.flags & ts.NodeFlags.Using) dispose(scope, list, value.slot);
  }
}

/** The calls of `using` belong to the block that they end. */
function dispose(scope: Scope, list: ts.VariableDeclarationList, slot: Slot): void {
  const block = ts.isVariableStatement(list.parent) ? list.parent.parent : list.parent;
  for (const name of ["dispose", "asyncDispose"]) {
    scope.produce(block, { op: "call", callee: { object: { slot }, key: symbolKey(name) }, args: { fixed: [] } });
  }
  const awaits = (list.flags & ts.NodeFlags.BlockScoped) === ts.NodeFlags.AwaitUsing;
  if (awaits) scope.produce(block, { op: "await", value: { slot: NOTHING } });
}

function lowerIf(scope: Scope, first: ts.IfStatement): void {
  let node: ts.Statement | undefined = first;
  for (; node && ts.isIfStatement(node); node = node.elseStatement) {
    lowerExpression(scope, node.expression);
    lowerStatement(scope, node.thenStatement);
  }
  if (node) lowerStatement(scope, node);
}

function lowerLoop(scope: Scope, node: ts.IterationStatement): void {
  const start = (initializer: ts.ForInitializer, item?: Operand): void => {
    if (ts.isVariableDeclarationList(initializer)) lowerVariables(scope, initializer, item);
    else if (item) assign(scope, initializer, item, node);
    else lowerExpression(scope, initializer);
  };
  const isFor = ts.isForStatement(node) || ts.isForOfStatement(node) || ts.isForInStatement(node);
  if (isFor && node.initializer && ts.isVariableDeclarationList(node.initializer) && isLexical(node.initializer)) {
    for (const name of namesIn(node.initializer)) scope.declare(name.text);
  }
  if (ts.isForStatement(node)) {
    if (node.initializer) start(node.initializer);
    if (node.condition) lowerExpression(scope, node.condition);
    if (node.incrementor) lowerExpression(scope, node.incrementor);
  } else if (ts.isForOfStatement(node)) {
    const source = lowerOperand(scope, node.expression);
    const awaits = node.awaitModifier !== undefined;
    start(node.initializer, { slot: scope.produce(node, { op: "iterate", source, lasting: true, awaits }) });
  } else if (ts.isForInStatement(node)) {
    probe(scope, node, lowerOperand(scope, node.expression));
    start(node.initializer, { slot: TEXT });
  } else if (ts.isWhileStatement(node) || ts.isDoStatement(node)) {
    lowerExpression(scope, node.expression);
  }
  lowerStatement(scope, node.statement);
}

function lowerSwitch(outer: Scope, node: ts.SwitchStatement): void {
  lowerExpression(outer, node.expression);
  const { clauses } = node.caseBlock;
  const scope = outer.block();
  const statements = clauses.flatMap((clause) => clause.statements);
  declareLexicals(scope, statements);
  for (const clause of clauses) if (ts.isCaseClause(clause)) lowerExpression(scope, clause.expression);
  for (const statement of statements) lowerStatement(scope, statement);
}

function lowerTry(outer: Scope, node: ts.TryStatement): void {
  lowerBlock(outer, node.tryBlock.statements);
  if (node.finallyBlock) lowerBlock(outer, node.finallyBlock.statements);
  if (!node.catchClause) return;
  const scope = outer.block();
  const { variableDeclaration: caught, block } = node.catchClause;
  if (caught) {
    for (const name of boundNames(caught.name)) scope.declare(name.text);
    assign(scope, caught.name, { slot: OUTSIDE }, caught);
  }
  lowerBlock(scope, block.statements);
}

function lowerEnum(scope: Scope, node: ts.EnumDeclaration): void {
  const object = scope.produce(node, { op: "allocate", shape: "object" });
  scope.emit(node, { op: "define", object, key: ELEMENTS, value: TEXT });
  const members = scope.block();
  for (const { name } of node.members) if (ts.isIdentifier(name)) members.declare(name.text);
  for (const { name, initializer } of node.members) {
    const value = initializer ? lowerExpression(members, initializer) : NUMBER;
    scope.emit(name, { op: "define", object, key: lowerName(scope, name), value });
    if (ts.isIdentifier(name)) assign(members, name, { slot: value }, name);
  }
  assign(scope, node.name, { slot: object }, node);
}

function statementsOf({ body }: ts.ModuleDeclaration): readonly ts.Statement[] {
  if (body && ts.isModuleBlock(body)) return body.statements;
  return body && ts.isModuleDeclaration(body) ? [body] : [];
}

/** Declarations of one namespace see each other's exports, in whatever order they stand. */
function declareNamespaceExports(scope: Scope, node: ts.ModuleDeclaration): void {
  const binding = scope.declare(node.name.text);
  binding.members ??= scope.block();
  for (const statement of statementsOf(node)) {
    for (const name of declaredNames(statement)) binding.members.declare(name.text);
  }
}

function lowerNamespace(outer: Scope, node: ts.ModuleDeclaration): void {
  const binding = outer.find(node.name.text);
  if (!binding?.members) return;
  const object = outer.builder.slotOf(binding);
  outer.emit(node, { op: "allocate", to: object, shape: "object" });
  lowerBody(outer.reopen(binding.members), statementsOf(node), object);
}
