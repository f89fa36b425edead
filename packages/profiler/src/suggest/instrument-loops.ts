/** Builds the program as plain JavaScript, with the calls of the loop collector. They change no value and no order. */

import type { CodeletFunction } from "@homp/transform/directives/annotations";
import { type FileEdits, Layer, ProjectEdits, READERS_EXPORT, RUNTIME } from "@homp/transform/edits/source-edits";
import { parametersOf } from "@homp/transform/frontend/lower/calls";
import { forEachNode } from "@homp/transform/host/syntax";
import { emitModules, importStatement, type OutputModule } from "@homp/transform/output/emit-modules";
import type { Layout } from "@homp/transform/output/layout";
import { registerCaptures } from "@homp/transform/rewrite/register-codelets";
import { ts } from "ts-morph";
import { inputsOf, passedArrays } from "./array-operands.ts";
import type { Candidates } from "./candidates.ts";
import { methodLoopOf } from "./find-loops.ts";
import { Scales } from "./weigh.ts";

const COLLECTOR = `${RUNTIME}Loops`;

export function emitCountingProgram(candidates: Candidates, layout: Layout): Promise<OutputModule[]> {
  const { project } = candidates;
  const { checker } = project;
  const scales = new Scales(checker);
  const edits = new ProjectEdits();
  const editsOf = (node: ts.Node): FileEdits => {
    const format = project.formats.get(node.getSourceFile()) ?? "module";
    edits.of(node).import(importStatement(COLLECTOR, layout.packageSpecifier("loop-collector", format), format));
    return edits.of(node);
  };
  // A program with no loop is still timed.
  editsOf(project.entry);

  for (const [id, candidate] of candidates.all.entries()) {
    const { node, codelet, lowered } = candidate;
    if (codelet?.kind === "function" && !lowered) continue;
    if (lowered) registerCaptures(lowered, edits);
    const inputs = `[${inputsOf(candidate, checker).map(({ code }) => code)}]`;
    if (codelet?.kind === "function") {
      probeFunction(codelet.node, id, `((${lowered?.parameters}) => ${inputs})`, editsOf(node));
    } else if (ts.isStatement(node)) probeStatement(node, id, inputs, scales.ofIteration(node), editsOf(node));
    else probeMethod(node, id, inputs, scales.ofIteration(node), editsOf(node));
  }
  for (const [id, call] of candidates.calls.entries()) {
    editsOf(call).wrap(call, Layer.launch, `${COLLECTOR}.called(${id}, ${COLLECTOR}.clock[0], `, ")");
  }
  let places = 0;
  // Finding these takes the type of every argument, so it is done only where arrays are likely.
  const looping = new Set(
    candidates.all
      .flatMap(({ node, lowered, calls }) => (lowered ? [node, ...calls] : []))
      .map((node) => node.getSourceFile()),
  );
  for (const file of looping.add(project.entry)) {
    forEachNode(file, (node) => {
      for (const { array, writes } of passedArrays(node, checker)) {
        editsOf(array).wrap(array, Layer.directive, `${COLLECTOR}.passed(${places++}, ${writes}, `, ")");
      }
    });
  }
  return emitModules(project, edits, READERS_EXPORT, layout);
}

/** The two halves of a statement that goes around a block. It has no closure, which would slow the code inside. */
function probeAround(id: number, inputs: string, ownWork: string): [string, string] {
  const [given, start] = [`${RUNTIME}Given${id}`, `${RUNTIME}Start${id}`];
  const gather = `try { ${given} = ${inputs}; } catch { ${given} = []; }`;
  return [
    `let ${given}; if (${COLLECTOR}.watched[${id}] > 0) ${gather} const ${start} = ${COLLECTOR}.began(${id}, ${given}); try`,
    `finally { if (${COLLECTOR}.ended(${id}, ${start}, ${ownWork})) { ${gather} ${COLLECTOR}.missed(${id}, ${start}, ${given}); } }`,
  ];
}

function probeStatement(statement: ts.Statement, id: number, inputs: string, weight: number, file: FileEdits): void {
  const trips = `${RUNTIME}Trips${id}`;
  const [before, after] = probeAround(id, inputs, `${trips} * ${weight}`);
  file.surround(statement, Layer.profile, `{ let ${trips} = 0; ${before} {`, `} ${after} }`);
  if (ts.isIterationStatement(statement, false)) file.wrap(statement.statement, Layer.braces, `{ ${trips}++; `, " }");
}

function probeFunction(node: CodeletFunction, id: number, gather: string, file: FileEdits): void {
  const args = parametersOf(node).map(({ name, dotDotDotToken }) => (dotDotDotToken ? "..." : "") + rebuilt(name));
  const [before, after] = probeAround(id, `${gather}(${args})`, "0");
  if (!node.body) return;
  if (ts.isBlock(node.body)) file.wrap(node.body, Layer.braces, `{ ${before} `, ` ${after} }`);
  else file.wrap(node.body, Layer.braces, `{ ${before} { return (`, `); } ${after} }`);
}

/** A value from which the pattern would take what it took from the argument. */
function rebuilt(name: ts.BindingName): string {
  if (ts.isIdentifier(name)) return name.text;
  const isObject = ts.isObjectBindingPattern(name);
  const parts = name.elements.map((element) => {
    if (!ts.isBindingElement(element)) return "undefined";
    if (element.dotDotDotToken) return `...${rebuilt(element.name)}`;
    return (isObject ? `${(element.propertyName ?? element.name).getText()}: ` : "") + rebuilt(element.name);
  });
  return isObject ? `{ ${parts} }` : `[${parts}]`;
}

function probeMethod(call: ts.Node, id: number, inputs: string, weight: number, file: FileEdits): void {
  const began = `${COLLECTOR}.began(${id}, ${COLLECTOR}.watched[${id}] > 0 ? ${inputs} : undefined)`;
  file.wrap(call, Layer.probe, `${COLLECTOR}.methodEnded(${id}, ${began}, `, ")");
  const source = methodLoopOf(call)?.source;
  if (source) file.wrap(source, Layer.profile, `${COLLECTOR}.iterated(${weight}, `, ")");
}
