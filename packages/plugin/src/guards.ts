/** Code that gives up a speed-up at run time, in a program that the analysis has not seen whole. */

import { FileEdits } from "@homp/transform/edits/source-edits";
import { loadStatement } from "@homp/transform/output/emit-modules";
import type { MappedCode } from "@homp/transform/output/transpile-edited";
import { digestOf } from "@homp/transform/source/file-inputs";
import remapping from "@jridgewell/remapping";
import { ts } from "ts-morph";
import { RUNTIME_SPECIFIER, VIRTUAL_PREFIX } from "./build-graph.ts";

/** `copy` brings every array home after each call. `original` leaves the devices alone. */
export type Guard = "copy" | "original";

const specifierOf = (guard: Guard): string => `${VIRTUAL_PREFIX}guards/${guard}.js`;
const runtime = `import * as runtime from "${RUNTIME_SPECIFIER}";`;

/** Each guard is a module, so that it acts before the other imports of the file that has it. */
export const GUARD_MODULES: ReadonlyMap<string, string> = new Map([
  [specifierOf("copy"), `${runtime} runtime.stopKeepingArrays();`],
  [specifierOf("original"), `${runtime} runtime.stopKeepingArrays(); runtime.stopOffloading();`],
]);

function parse(file: string, text: string): ts.SourceFile {
  return ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
}

function isCommonJs(source: ts.SourceFile): boolean {
  return !ts.isExternalModule(source) && /\brequire\s*\(|\bexports\b/.test(source.text);
}

function load(guard: Guard, source: ts.SourceFile): string {
  return loadStatement(specifierOf(guard), isCommonJs(source) ? "commonjs" : "module");
}

/** The file, with the guard before its first statement. */
export function guardCode(guard: Guard, file: string, text: string, edited: MappedCode | undefined): MappedCode {
  const source = parse(file, edited?.code ?? text);
  const edits = new FileEdits(source);
  edits.import(load(guard, source));
  const { code, map } = edits.apply();
  return { code, map: edited ? remapping([map, edited.map], () => null).toString() : map };
}

/** A module that stands in for the file, and has the guard `copy`. */
export function guardModule(file: string, text: string): { specifier: string; code: string } {
  const source = parse(file, text);
  const quoted = JSON.stringify(file);
  const forwarding = isCommonJs(source)
    ? `module.exports = require(${quoted});`
    : `export * from ${quoted};${source.statements.some(exportsDefault) ? ` export { default } from ${quoted};` : ""}`;
  const code = `${load("copy", source)}\n${forwarding}\n`;
  return { specifier: `${VIRTUAL_PREFIX}${digestOf(code).slice(0, 12)}/guarded.js`, code };
}

function exportsDefault(statement: ts.Statement): boolean {
  if (ts.isExportAssignment(statement)) return true;
  if (ts.isExportDeclaration(statement) && statement.exportClause && !statement.isTypeOnly) {
    const clause = statement.exportClause;
    return (ts.isNamedExports(clause) ? clause.elements : [clause]).some(({ name }) => name.text === "default");
  }
  const modifiers = ts.isFunctionDeclaration(statement) || ts.isClassDeclaration(statement) ? statement.modifiers : [];
  return modifiers?.some(({ kind }) => kind === ts.SyntaxKind.DefaultKeyword) ?? false;
}
