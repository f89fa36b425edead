/** Ties modules together. A specifier names a file of the project, a module of Node that has summaries, or neither. */
import type { ts } from "ts-morph";
import type { Loading } from "../../../source/find-specifiers.ts";
import { NODE_MODULES } from "../builtins/node-modules.ts";
import { PROTOTYPE, VALUES } from "../keys.ts";
import { openFrame } from "./frames.ts";
import type { Module, Solver } from "./solver.ts";
import type { Cell, Place } from "./values.ts";

export function openModules(solver: Solver): void {
  for (const [file, routine] of solver.program.modules) {
    const namespace = solver.create("namespace");
    const commonjs = solver.create("object", "object");
    const exports = solver.field(commonjs, "exports");
    const isCommonJs = routine.instructions.some(
      ({ operation }) => operation.op === "module" && operation.part === "commonjs",
    );
    if (isCommonJs) {
      solver.add(exports, solver.create("object", "object"));
      solver.flow(exports, solver.field(namespace, "default"));
      solver.flow(exports, solver.field(namespace, PROTOTYPE));
      solver.flow(solver.unknown, solver.field(commonjs, "require"));
    } else {
      solver.add(exports, namespace);
    }
    solver.modules.set(file, { frame: openFrame(solver, routine, []), namespace, commonjs });
  }
  // Plain code may import what was built.
  for (const entry of solver.project.entries) escapeExports(solver, entry);
}

function escapeExports(solver: Solver, file: ts.SourceFile): void {
  const { namespace, commonjs } = moduleOf(solver, file);
  solver.add(solver.escaped, namespace);
  if (namespace.fields.has(PROTOTYPE)) solver.add(solver.escaped, commonjs);
}

export function moduleOf(solver: Solver, file: ts.SourceFile): Module {
  const module = solver.modules.get(file);
  if (!module) throw new Error(`homp has a bug: ${file.fileName} is not in the project`);
  return module;
}

function outsideModule(solver: Solver, specifier: string, from: ts.SourceFile): Cell {
  // With a query, Node runs a file's built code once more, and its importer takes that for outside code.
  const [, plain] = /^(.[^?#]*)[?#]/.exec(specifier) ?? [];
  const twin = plain && solver.project.resolve(plain, from, "import");
  if (twin) escapeExports(solver, twin);
  const name = specifier.replace(/^node:/, "");
  if (Object.hasOwn(NODE_MODULES, name)) return solver.cellOf(solver.builtin(NODE_MODULES[name], name));
  return specifier.endsWith(".json") ? solver.cellOf(solver.importedJson) : solver.unknown;
}

export function namespaceOf(solver: Solver, specifier: string, from: ts.SourceFile): Cell {
  const file = solver.project.resolve(specifier, from, "import");
  return file ? solver.cellOf(moduleOf(solver, file).namespace) : outsideModule(solver, specifier, from);
}

/** The modules that a specifier may name. One that is computed may name any. */
function modulesNamed(
  solver: Solver,
  place: Place,
  specifier: string | undefined,
  loading: Loading,
  others: Cell,
): Module[] {
  const from = place.node.getSourceFile();
  const file = specifier === undefined ? undefined : solver.project.resolve(specifier, from, loading);
  if (file) return [moduleOf(solver, file)];
  const module = specifier === undefined ? solver.unknown : outsideModule(solver, specifier, from);
  solver.flow(module, others);
  place.leaves ||= module === solver.unknown;
  return specifier === undefined ? [...solver.modules.values()] : [];
}

export function importModule(solver: Solver, place: Place, specifier: string | undefined, result: Cell): void {
  const promise = solver.create("promise", "promise");
  const values = solver.field(promise, VALUES);
  for (const { namespace } of modulesNamed(solver, place, specifier, "import", values)) solver.add(values, namespace);
  solver.add(result, promise);
}

export function requireModule(solver: Solver, place: Place, specifier: string | undefined, result: Cell): void {
  for (const { frame, commonjs } of modulesNamed(solver, place, specifier, "require", result)) {
    solver.connect(place, frame);
    solver.flow(solver.field(commonjs, "exports"), result);
  }
}
