/** Lowers a codelet for one choice of its arrays' classes. */

import { ts } from "ts-morph";
import type { Diagnostic, Report } from "../diagnostics.ts";
import type { Annotations, Codelet, CodeletFunction } from "../directives/annotations.ts";
import type { KernelOutput, Precision } from "../ir/kernel.ts";
import type { Block } from "../ir/nodes.ts";
import { allExpressions, allStatements, subexpressions } from "../ir/walk.ts";
import { type SourceProject, spanOf } from "../source/project.ts";
import { Builder } from "./core/builder.ts";
import { type Context, type Hindsight, Scope } from "./core/context.ts";
import { readCell } from "./core/control.ts";
import { GrowingLists } from "./core/growing-lists.ts";
import { refuse } from "./core/refusals.ts";
import { hasBody, isReassigned, symbolOf } from "./core/syntax.ts";
import type { Host } from "./core/values.ts";
import { keepTuplesApart } from "./host/host-members.ts";
import { readHost } from "./host/host-values.ts";
import { Inputs } from "./host/inputs.ts";
import { isReadAfter } from "./host/liveness.ts";
import { typeOfArgument } from "./host/observed-types.ts";
import type { ArrayClass } from "./host/types.ts";
import { bindPattern, withDefault } from "./lower/bindings.ts";
import { lowerBody, parametersOf } from "./lower/calls.ts";
import { lowerStatement } from "./lower/statements.ts";
import { Results } from "./results.ts";
import { Undefineds } from "./tidy/guard-undefined.ts";
import { tidy } from "./tidy/tidy.ts";

export interface Job {
  readonly project: SourceProject;
  readonly annotations: Annotations;
  readonly codelet: Codelet;
  readonly hindsight: Hindsight;
  /** Is told of each error at once, unless the lowering will start again. It may throw, to save lowering the rest. */
  readonly onError?: Report;
}

export interface Variant {
  readonly diagnostics: readonly Diagnostic[];
  readonly inputs: Inputs;
  readonly precision: Precision;
  readonly body: Block;
  readonly outputs: readonly KernelOutput[];
  readonly returns: string;
  readonly assigns: readonly string[];
  readonly objects: readonly string[];
}

export function isError({ severity }: Diagnostic): boolean {
  return severity === "error";
}

export function lowerVariant(job: Job, classes: ReadonlyMap<string, ArrayClass>): Variant {
  const { codelet, hindsight } = job;
  const diagnostics: Diagnostic[] = [];
  const cx: Context = {
    ...job,
    report(diagnostic: Diagnostic): void {
      diagnostics.push(diagnostic);
      // A variant for other classes may fail without harm.
      if (!isError(diagnostic) || hindsight.isNew || classes.size > 0) return;
      // Code that a device can't run on a list's numbers is no error if the list stays with the original.
      for (const { origin } of cx.lists.all) hindsight.learn(origin, "fixed");
      if (!hindsight.isNew) job.onError?.(diagnostic);
    },
    code: new Builder(),
    inputs: new Inputs(classes),
    undefineds: new Undefineds(),
    doubles: new Set(),
    shared: new Map(),
    rowCopies: [],
    rowReads: new Map(),
    lists: new GrowingLists(),
    scope: new Scope(),
    receiver: undefined,
    inlining: [],
    calls: [],
    jumpTargets: [],
    leave: undefined,
  };
  hindsight.isNew = false;
  const results = new Results(cx);
  const ending =
    codelet.kind === "function" ? lowerFunction(cx, codelet.node, results) : lowerRegion(cx, codelet.node, results);
  if (hindsight.isNew) return lowerVariant(job, classes);
  results.keepIdentities(spanOf(codelet.node));
  keepTuplesApart(cx);

  const { inputs } = cx;
  const { objects } = results;
  if (diagnostics.some(isError))
    return { diagnostics, inputs, precision: "f64", body: [], outputs: [], objects, ...ending };
  const { body, outputs } = tidy(cx, results.outputs);
  noteUnusedRowReads(cx, body, outputs);
  if (hindsight.isNew) return lowerVariant(job, classes);
  const hasDoubles = [...allStatements(body), ...allExpressions(body)].some(
    (node) => (node.kind === "load" || node.kind === "store") && cx.doubles.has(node.array),
  );
  return {
    diagnostics,
    inputs,
    precision: codelet.precision ?? (hasDoubles ? "f64" : "f32"),
    body,
    outputs,
    objects,
    ...ending,
  };
}

function noteUnusedRowReads({ rowReads, hindsight }: Context, body: Block, outputs: readonly KernelOutput[]): void {
  const results = outputs.flatMap((output) => (output.kind === "scalar" ? subexpressions(output.value) : []));
  const kept = new Set([...allExpressions(body), ...results].map(({ span }) => span));
  for (const [span, node] of rowReads) if (!kept.has(span)) hindsight.learn(node, "unused");
}

type Ending = Pick<Variant, "returns" | "assigns">;

/** The names that `gather` gives the codelet's parameters. Patterns and defaults are left to the kernel. */
export function gatheredNames(node: CodeletFunction): string[] {
  return parametersOf(node).map(({ name }, index) => (ts.isIdentifier(name) ? name.text : `$argument${index}`));
}

function lowerFunction(outer: Context, node: CodeletFunction, results: Results): Ending {
  if (!hasBody(node)) {
    refuse(outer, "unsupported-syntax", node, "a function with no body");
    return { returns: "undefined", assigns: [] };
  }
  const cx = { ...outer, inlining: [node] };
  const names = gatheredNames(node);
  for (const [index, parameter] of parametersOf(node).entries()) {
    const { name, initializer } = parameter;
    const host = parameterOf(cx, parameter, index, names[index]);
    const symbol =
      ts.isIdentifier(name) && !initializer && !isReassigned(cx.project, name) && symbolOf(cx.project, name);
    if (symbol) cx.scope.bind(symbol, { kind: "lazy", read: () => readHost(cx, host) });
    else bindPattern(cx, name, withDefault(cx, readHost(cx, host, initializer !== undefined), initializer));
  }
  const subject = node.name ?? node;
  return { returns: results.describe(lowerBody(cx, node, subject), subject), assigns: [] };
}

function parameterOf(cx: Context, declaration: ts.ParameterDeclaration, position: number, code: string): Host {
  const { checker } = cx.project;
  const observed = cx.annotations.sites.flatMap(({ codelet, node }) => {
    if (codelet !== cx.codelet || !ts.isCallExpression(node)) return [];
    return [declaration.dotDotDotToken ? undefined : typeOfArgument(cx.project, node, position)];
  });
  const name = ts.isIdentifier(declaration.name) ? code : `arguments[${position}]`;
  const declared = checker.getTypeAtLocation(declaration);
  return {
    kind: "host",
    name,
    code,
    absences: [],
    declared,
    observed,
    declaration,
    node: declaration.name,
    parameter: position,
  };
}

function lowerRegion(cx: Context, node: ts.Statement, results: Results): Ending {
  lowerStatement(cx, node);
  const live = [...cx.inputs.assigned].filter(([, { host }]) => isReadAfter(cx.project, host, node));
  const values = live.map(([, { host, cell }]) => results.describe(readCell(cx, cell, host.node), host.node));
  return { returns: `[${values.join(", ")}]`, assigns: live.map(([target]) => target) };
}
