/** Every piece of code that a directive could be meant for, lowered as if it had one. */
import { BuildError, type Diagnostic, type Report } from "@homp/transform/diagnostics";
import type { Annotations, Codelet, CodeletFunction } from "@homp/transform/directives/annotations";
import { functionOf, nameOfFunction, nodeOfAnchor } from "@homp/transform/directives/attach";
import { findAnnotations } from "@homp/transform/directives/find-annotations";
import { calledName, callsIn, findCalls } from "@homp/transform/directives/find-calls";
import { lowerCodelet } from "@homp/transform/frontend/lower-codelet";
import type { LoweredCodelet } from "@homp/transform/frontend/lowered";
import { forEachNode, isWithin } from "@homp/transform/host/syntax";
import type { Precision } from "@homp/transform/ir/kernel";
import { libraryName } from "@homp/transform/source/library";
import { type SourceProject, spanOf } from "@homp/transform/source/project";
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

  /** All that speaks against the code as a codelet, or as a region with braces around it. */
  refusalsOf(node: CodeletFunction | ts.Statement): readonly Diagnostic[] {
    return this.lowerFully(codeletOf(node), []).refusals;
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

  /** Most loops of a large program are refused, so only the first reason is looked for. */
  private lower(codelet: Codelet, calls: readonly ts.CallExpression[], isMarked = false): Candidate {
    const found = { node: codelet.node, codelet, isMarked, calls };
    try {
      const { lowered, refusals } = this.lowerFully(codelet, calls, isMarked ? undefined : giveUp);
      // Its warnings say that calls would run as the original.
      return { ...found, refusals, lowered: isMarked || refusals.length === 0 ? lowered : undefined };
    } catch (error) {
      if (!(error instanceof BuildError)) throw error;
      return { ...found, refusals: error.diagnostics, lowered: undefined };
    }
  }

  private lowerFully(
    codelet: Codelet,
    calls: readonly ts.CallExpression[],
    onError?: Report,
  ): Pick<Candidate, "lowered" | "refusals"> {
    const sites = calls.map((node) => ({ codelet, node, condition: undefined, asynchronous: false }));
    const annotations = { ...this.annotations, sites: [...this.annotations.sites, ...sites] };
    const refusals: Diagnostic[] = [];
    const report: Report = (diagnostic) => void refusals.push(diagnostic);
    return { lowered: lowerCodelet(codelet, { project: this.project, annotations, report, onError }), refusals };
  }

  /** By name first, since resolving every call would type-check the whole project. */
  private indexCalls(): (codelet: Codelet) => ts.CallExpression[] {
    const { checker } = this.project;
    const index = new Map<string | undefined, ts.CallExpression[]>();
    for (const call of this.files.flatMap((file) => callsIn(file))) {
      if (ts.isOptionalChain(call) || !callsiteAnchor(call)) continue;
      const name = importedName(call, checker) ?? calledName(call);
      index.get(name)?.push(call) ?? index.set(name, [call]);
    }
    return (codelet) => {
      const likely = codelet.kind === "function" ? index.get(nameOfFunction(codelet.node) ?? "default") : [];
      return likely?.filter((call) => findCalls(call, [codelet], checker, false)[0]?.call === call) ?? [];
    };
  }
}

function giveUp(diagnostic: Diagnostic): never {
  throw new BuildError([diagnostic]);
}

/** What a function that may have been imported under another name is declared as. */
function importedName({ expression }: ts.CallExpression, checker: ts.TypeChecker): string | undefined {
  const symbol = ts.isIdentifier(expression) ? checker.getSymbolAtLocation(expression) : undefined;
  const isImport = symbol && (symbol.flags & ts.SymbolFlags.Alias) !== 0;
  const declaration = isImport ? checker.getAliasedSymbol(symbol).valueDeclaration : undefined;
  const declared = declaration && functionOf(declaration);
  return declared && (nameOfFunction(declared) ?? "default");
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
