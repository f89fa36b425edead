/** Every piece of code that a directive could be meant for, lowered as if it had one. */
import { BuildError, type Diagnostic } from "@homp/transform/diagnostics";
import type { Annotations, Codelet, CodeletFunction } from "@homp/transform/directives/annotations";
import { functionOf, nameOfFunction, nodeOfAnchor } from "@homp/transform/directives/attach";
import { findAnnotations } from "@homp/transform/directives/find-annotations";
import { calledName, callsIn, findCalls, knownCallee } from "@homp/transform/directives/find-calls";
import { lowerCodelet } from "@homp/transform/frontend/lower-codelet";
import type { LoweredCodelet } from "@homp/transform/frontend/lowered";
import { forEachNode, isWithin } from "@homp/transform/host/barriers/syntax";
import type { Precision } from "@homp/transform/ir/kernel";
import { libraryName } from "@homp/transform/library";
import { type SourceProject, spanOf } from "@homp/transform/project";
import { ts } from "ts-morph";
import { isCountedLoop, loopsOf } from "./find-loops.ts";
import { callsiteAnchor } from "./place-comments.ts";

export interface Candidate {
  /** A loop, a call of an array method, a function, or a block that is a region already. */
  readonly node: ts.Node;
  /** Absent for an array method, before which no directive can stand, and for code inside a codelet. */
  readonly codelet: Codelet | undefined;
  /** Absent if it is refused. */
  readonly lowered: LoweredCodelet | undefined;
  readonly refusals: readonly Diagnostic[];
  /** The source has its `codelet` or `region` already. */
  readonly isMarked: boolean;
  /** For a function, the calls that a `callsite` could cover. */
  readonly calls: readonly ts.CallExpression[];
}

export class Candidates {
  /** A recording names a candidate by its position here. */
  readonly all: readonly Candidate[];
  /** And a call by its position here. */
  readonly calls: readonly ts.CallExpression[];
  readonly annotations: Annotations;
  readonly files: readonly ts.SourceFile[];

  /** Throws a `BuildError` if the program, or a directive that it has, is wrong. */
  constructor(readonly project: SourceProject) {
    const mistakes = [...project.syntaxErrors];
    if (mistakes.length > 0) throw new BuildError(mistakes);
    this.annotations = findAnnotations(project, (diagnostic) => void mistakes.push(diagnostic));
    this.files = project.files.filter((file) => !libraryName(file.fileName));
    const nodes: ts.Node[] = [];
    for (const file of this.files) forEachNode(file, (node) => void nodes.push(node));
    const callsTo = this.indexCalls();

    const marked = new Map(this.annotations.codelets.map((codelet) => [codelet.node as ts.Node, codelet]));
    const found = new Map<ts.Node, Candidate>();
    for (const node of nodes) {
      const own = marked.get(node);
      if (own) found.set(node, this.lower(own, callsTo(own), true));
      else if (isCountedLoop(node)) found.set(node, this.ofLoop(node));
    }
    for (const node of nodes) {
      if (functionOf(node) !== node || found.has(node) || this.meetsDirective(node)) continue;
      const loops = loopsOf(node);
      // One region is less to add than a codelet and its callsites.
      if (loops.length === 0 || (loops.length === 1 && found.get(loops[0])?.lowered)) continue;
      const codelet = codeletOf(node as CodeletFunction);
      found.set(node, this.lower(codelet, callsTo(codelet)));
    }
    this.all = [...found.values()];
    this.calls = [...new Set(this.all.flatMap(({ lowered, calls }) => (lowered ? calls : [])))];

    mistakes.push(...this.all.flatMap(({ isMarked, refusals }) => (isMarked ? refusals : [])));
    if (mistakes.some(({ severity }) => severity === "error")) throw new BuildError(mistakes);
  }

  withPrecision(candidate: Candidate, precision: Precision): Candidate {
    const { codelet, calls } = candidate;
    return codelet ? this.lower({ ...codelet, precision }, calls) : candidate;
  }

  /** Why the statement could be no region even with braces around it. */
  refusalsOf(statement: ts.Statement): readonly Diagnostic[] {
    return this.lower(codeletOf(statement), []).refusals;
  }

  private ofLoop(node: ts.IterationStatement | ts.CallExpression): Candidate {
    if (!ts.isCallExpression(node) && !this.meetsDirective(node)) return this.lower(codeletOf(node), []);
    return { node, codelet: undefined, lowered: undefined, refusals: [], isMarked: false, calls: [] };
  }

  /** Whether the user has settled how a part of this code runs, or the code around it. */
  private meetsDirective(node: ts.Node): boolean {
    const { codelets, sites, dataDirectives } = this.annotations;
    return (
      codelets.some((codelet) => isWithin(node, codelet.node)) ||
      sites.some((site) => isWithin(site.node, node)) ||
      dataDirectives.some(({ anchor }) => nodeOfAnchor(anchor) !== node && isWithin(nodeOfAnchor(anchor), node))
    );
  }

  private lower(codelet: Codelet, calls: readonly ts.CallExpression[], isMarked = false): Candidate {
    const sites = calls.map((node) => ({ codelet, node, condition: undefined, asynchronous: false }));
    const annotations = { ...this.annotations, sites: [...this.annotations.sites, ...sites] };
    const refusals: Diagnostic[] = [];
    const report = (diagnostic: Diagnostic): void => void refusals.push(diagnostic);
    const lowered = lowerCodelet(codelet, { project: this.project, annotations, report });
    // Its warnings say that calls would run as the original.
    const isUsable = isMarked || refusals.length === 0;
    return { node: codelet.node, codelet, lowered: isUsable ? lowered : undefined, refusals, isMarked, calls };
  }

  private indexCalls(): (codelet: Codelet) => ts.CallExpression[] {
    const { checker } = this.project;
    const index = new Map<unknown, ts.CallExpression[]>();
    for (const call of this.files.flatMap((file) => callsIn(file))) {
      if (ts.isOptionalChain(call) || !callsiteAnchor(call)) continue;
      for (const key of [knownCallee(call, checker), calledName(call)]) {
        if (key) index.get(key)?.push(call) ?? index.set(key, [call]);
      }
    }
    return (codelet) => {
      if (codelet.kind === "region") return [];
      const likely = new Set([codelet.node, nameOfFunction(codelet.node)].flatMap((key) => index.get(key) ?? []));
      return [...likely].filter((call) => findCalls(call, [codelet], checker, false)[0]?.call === call);
    };
  }
}

function codeletOf(node: CodeletFunction | ts.Statement): Codelet {
  const span = spanOf(node);
  const clauses = {
    span,
    targets: ["webgpu", "cpu"],
    precision: undefined,
    handwritten: undefined,
    claims: [],
  } as const;
  return ts.isFunctionLike(node)
    ? { ...clauses, kind: "function", node, label: nameOfFunction(node) ?? "default" }
    : { ...clauses, kind: "region", node, label: `region${span.line}` };
}
