/** Lowers a program file by file. An export is a store into the module's namespace, and an import a load from it. */

import { ts } from "ts-morph";
import type { SourceProject } from "../../../source/project.ts";
import { isConst } from "../../../source/syntax.ts";
import { type HostProgram, NOTHING, type Operand, type Slot } from "../instructions.ts";
import { PROTOTYPE } from "../keys.ts";
import { lowerOperand } from "./lower-expressions.ts";
import { assign } from "./lower-patterns.ts";
import { declaredNames, lowerBody, lowerDeclaredValue } from "./lower-statements.ts";
import { hasModifier, type Lowering, RoutineBuilder, Scope } from "./scope.ts";

export function lowerProgram(project: SourceProject, resident: ReadonlySet<ts.Node>): HostProgram {
  const program: HostProgram = {
    modules: new Map(),
    routines: new Map(),
    slots: new Map(),
    accessorNames: new Set(),
    instructionCount: 0,
  };
  const lowering: Lowering = { program, resident, project, nesting: 0 };
  for (const file of project.files) {
    const scope = new Scope(lowering, new RoutineBuilder(file, "module", undefined));
    program.modules.set(file, scope.builder.routine);
    program.routines.set(file, scope.builder.routine);
    lowerBody(scope, file.statements, scope.produce(file, { op: "module", part: "namespace" }));
  }
  return program;
}

/** A name that the program does not declare. */
export function lowerFreeName(scope: Scope, node: ts.Identifier): Slot {
  if (node.text === "undefined") return NOTHING;
  if (node.text === "module" || node.text === "exports") {
    const module = scope.produce(node, { op: "module", part: "commonjs" });
    return node.text === "module" ? module : scope.load(node, { slot: module }, "exports");
  }
  return scope.load(node, { slot: scope.produce(node, { op: "global" }) }, node.text);
}

export function importedNames({ importClause: clause }: ts.ImportDeclaration): ts.Identifier[] {
  if (!clause || clause.isTypeOnly) return [];
  const names = clause.name ? [clause.name] : [];
  const { namedBindings } = clause;
  if (!namedBindings) return names;
  if (ts.isNamespaceImport(namedBindings)) return [...names, namedBindings.name];
  return [...names, ...namedBindings.elements.filter((element) => !element.isTypeOnly).map(({ name }) => name)];
}

function namespaceOf(scope: Scope, specifier: ts.Expression): Operand {
  const text = ts.isStringLiteralLike(specifier) ? specifier.text : "";
  return { slot: scope.produce(specifier, { op: "module", part: "namespace", specifier: text }) };
}

/** Lowers the statement if it only imports or exports, and says whether it did. */
export function lowerModuleStatement(scope: Scope, node: ts.Statement, exports: Slot): boolean {
  if (ts.isImportDeclaration(node)) lowerImport(scope, node);
  else if (ts.isExportDeclaration(node)) lowerExport(scope, node, exports);
  else if (ts.isImportEqualsDeclaration(node)) {
    assign(scope, node.name, { slot: lowerReference(scope, node.moduleReference) }, node);
    exportDeclared(scope, node, exports);
  } else if (ts.isExportAssignment(node)) {
    const value = lowerOperand(scope, node.expression);
    if (!node.isExportEquals) scope.store(node, exports, "default", value);
    else scope.store(node, scope.produce(node, { op: "module", part: "commonjs" }), "exports", value);
  } else if ((ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node)) && !node.name) {
    scope.emit(node, { op: "define", object: exports, key: "default", value: lowerDeclaredValue(scope, node) });
  } else return false;
  return true;
}

function lowerReference(scope: Scope, node: ts.ModuleReference): Slot {
  if (ts.isIdentifier(node)) return scope.variable(node.text) ?? lowerFreeName(scope, node);
  if (ts.isQualifiedName(node)) return scope.load(node, { slot: lowerReference(scope, node.left) }, node.right.text);
  const callee = scope.load(node, { slot: scope.produce(node, { op: "global" }) }, "require");
  return scope.produce(node, { op: "call", callee, args: { fixed: [lowerOperand(scope, node.expression)] } });
}

function lowerImport(scope: Scope, node: ts.ImportDeclaration): void {
  const namespace = namespaceOf(scope, node.moduleSpecifier);
  for (const name of importedNames(node)) {
    const { parent } = name;
    const key = ts.isImportSpecifier(parent) ? (parent.propertyName ?? name).text : "default";
    assign(scope, name, ts.isNamespaceImport(parent) ? namespace : { slot: scope.load(name, namespace, key) }, name);
  }
}

function lowerExport(scope: Scope, node: ts.ExportDeclaration, exports: Slot): void {
  if (node.isTypeOnly) return;
  const from = node.moduleSpecifier && namespaceOf(scope, node.moduleSpecifier);
  const clause = node.exportClause;
  if (clause && ts.isNamedExports(clause)) {
    for (const element of clause.elements) {
      const local = (element.propertyName ?? element.name).text;
      const slot = from ? scope.load(element, from, local) : (scope.variable(local) ?? NOTHING);
      scope.store(element, exports, element.name.text, { slot });
    }
  } else if (from) {
    scope.store(node, exports, clause ? clause.name.text : PROTOTYPE, from);
  }
}

/** Exports what the statement declares, if it is marked so. */
export function exportDeclared(scope: Scope, node: ts.Statement, exports: Slot): void {
  // The `B` of `namespace A.B` is exported with no keyword.
  if (!hasModifier(node, ts.SyntaxKind.ExportKeyword) && !ts.isModuleDeclaration(node.parent)) return;
  for (const name of declaredNames(node)) {
    const key = hasModifier(node, ts.SyntaxKind.DefaultKeyword) ? "default" : name.text;
    const slot = scope.variable(name.text) ?? NOTHING;
    const { parent } = name;
    if (ts.isFunctionDeclaration(parent) || ts.isClassDeclaration(parent)) {
      scope.emit(name, { op: "define", object: exports, key, value: slot });
    } else {
      const isConstant = ts.isVariableDeclaration(parent) && isConst(parent);
      scope.store(parent, exports, key, { slot, node: isConstant ? parent.initializer : undefined });
    }
    // Unlike a module's, a namespace's exports can be assigned from without.
    if (!ts.isSourceFile(node.parent)) scope.copy(name, slot, scope.load(name, { slot: exports }, key));
  }
}
