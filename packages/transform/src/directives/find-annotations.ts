/** Ties every directive of a project to its code and to its label's codelet, or reports why it can't be. */
import path from "node:path";
import { ts } from "ts-morph";
import type { Report } from "../diagnostics.ts";
import { RUNTIME } from "../edits/source-edits.ts";
import type { SourceProject } from "../source/project.ts";
import { quoteAll, suggest } from "../spelling.ts";
import type { Annotations, Codelet, CodeletFunction, DataDirective, LaunchSite } from "./annotations.ts";
import {
  anchorAt,
  codeAfter,
  declarationsAfter,
  functionAfter,
  loopOrBlockAfter,
  nameOfFunction,
  nodeOfAnchor,
} from "./attach.ts";
import { checkCondition } from "./check-condition.ts";
import { calledName, callsIn, findCalls, findIndirectCalls, knownCallee } from "./find-calls.ts";
import { findPragmas, type Pragma } from "./find-pragmas.ts";
import { type Directive, type DirectiveKind, DirectiveMistake, parseDirective } from "./parse-directive.ts";

type Parsed = Pragma & Directive;
type Clauses = Omit<Codelet, "kind" | "node">;

const DATA_KINDS: readonly DirectiveKind[] = ["advancedload", "delegatedstore", "allocate", "release", "synchronize"];

const IMPORTS_RUNTIME = new RegExp(`^(import \\* as|const) \\${RUNTIME} `, "m");

export function findAnnotations(project: SourceProject, report: Report): Annotations {
  return new Linker(project, report).link();
}

class Linker {
  private readonly codelets: Codelet[] = [];
  private readonly sites = new Map<ts.Node, LaunchSite>();
  /** Labels on directives that were already refused, whose uses need no second error. */
  private readonly refusedLabels = new Set<string>();
  /** Likewise, the code under such directives. */
  private readonly refusedCode = new Set<ts.Node>();

  constructor(
    private readonly project: SourceProject,
    private readonly report: Report,
  ) {}

  link(): Annotations {
    const parsed = this.project.files.flatMap((file) => this.pragmasOf(file)).flatMap((pragma) => this.parse(pragma));
    const ofKind = (...kinds: readonly DirectiveKind[]): Parsed[] => parsed.filter(({ kind }) => kinds.includes(kind));
    for (const [node, group] of this.groupByCode(ofKind("codelet"), functionAfter)) this.addFunction(node, group);
    for (const [node, group] of this.groupByCode(ofKind("region"), loopOrBlockAfter)) this.addRegion(node, group);
    // A directive within another's statement comes later, and so has the last word on its own calls.
    for (const directive of ofKind("callsite")) this.addCallsite(directive);
    return {
      codelets: this.codelets,
      sites: [...this.sites.values()],
      dataDirectives: ofKind(...DATA_KINDS).flatMap((directive) => this.linkData(directive) ?? []),
      independent: new Set(ofKind("independent").flatMap((directive) => this.linkIndependent(directive) ?? [])),
      resident: new Set(ofKind("resident").flatMap((directive) => this.linkResident(directive))),
    };
  }

  private refuse({ span }: Pragma, code: string, cause: string, fix: string): undefined {
    this.report({ severity: "error", code, span, cause, fix });
    return undefined;
  }

  /** A built file still has its comments, but they no longer stand before the code that they meant. */
  private pragmasOf(file: ts.SourceFile): Pragma[] {
    const pragmas = findPragmas(file);
    if (pragmas.length === 0 || !IMPORTS_RUNTIME.test(file.text)) return pragmas;
    const fix =
      "import its source instead, and delete it if it lies beside that; or list it under the plugin's `exclude`";
    this.refuse(pragmas[0], "already-built", "this file is the output of `homp build`", fix);
    return [];
  }

  private misplaced(directive: Parsed, what: string): undefined {
    const cause = `\`${directive.kind}\` must stand before ${what}`;
    return this.refuse(directive, "misplaced-directive", cause, `move it to the line above ${what}, or remove it`);
  }

  private parse(pragma: Pragma): Parsed[] {
    const directive = parseDirective(pragma.text);
    if (directive instanceof DirectiveMistake) {
      this.refuse(pragma, directive.code, directive.cause, directive.fix);
      // The code under a bad clause may have mistakes of its own to report.
      const { understood } = directive;
      if (understood?.kind === "codelet" || understood?.kind === "region") return [{ ...pragma, ...understood }];
      this.refusedLabels.add(pragma.text.trim().split(/[\s,]/)[0]);
      const code = functionAfter(pragma.next) ?? loopOrBlockAfter(pragma.next);
      if (code) this.refusedCode.add(code);
      return [];
    }
    const opens = /[{(:=>,]/.test(pragma.next.getSourceFile().text[pragma.next.pos - 1]);
    const unambiguous =
      DATA_KINDS.includes(directive.kind) || (opens && ["callsite", "codelet"].includes(directive.kind));
    if (!pragma.trailing || unambiguous) return [{ ...pragma, ...directive }];
    const cause = `\`${directive.kind}\` ends a line of code, but a directive applies to what follows it`;
    this.refuse(
      pragma,
      "misplaced-directive",
      cause,
      "put it on a line of its own, above the code that it is meant for",
    );
    return [];
  }

  private groupByCode<Code>(directives: Parsed[], find: (token: ts.Node) => Code | undefined): Map<Code, Parsed[]> {
    const groups = new Map<Code, Parsed[]>();
    for (const directive of directives) {
      const code = find(directive.next);
      if (code) groups.set(code, [...(groups.get(code) ?? []), directive]);
      else {
        this.misplaced(directive, directive.kind === "codelet" ? "a function or method" : "a loop or block");
        if (directive.label) this.refusedLabels.add(directive.label);
      }
    }
    return groups;
  }

  private addFunction(node: CodeletFunction, group: readonly Parsed[]): void {
    const clauses = this.mergeClauses(group, nameOfFunction(node) ?? "default");
    const twin = this.codelets.find(({ label, span }) => label === clauses.label && span.file === clauses.span.file);
    if (twin && group.some(({ label }) => label !== undefined)) {
      const cause = `the label \`${clauses.label}\` already names the codelet at line ${twin.span.line}`;
      this.refuse(group[0], "duplicate-label", cause, "give each codelet a label of its own");
    }
    this.codelets.push({ ...clauses, kind: "function", node });
  }

  private addRegion(node: ts.Statement, group: readonly Parsed[]): void {
    const codelet: Codelet = { ...this.mergeClauses(group, `region${group[0].span.line}`), kind: "region", node };
    this.codelets.push(codelet);
    const condition = this.conditionOf(group.find(({ cond }) => cond !== undefined) ?? group[0], node);
    this.sites.set(node, { codelet, node, condition, asynchronous: group.some(({ asynchronous }) => asynchronous) });
  }

  /** Repeated directives add targets and claims, and must agree on the rest. */
  private mergeClauses(group: readonly Parsed[], defaultLabel: string): Clauses {
    const agreed = <Key extends "label" | "precision" | "wgsl">(key: Key): Parsed | undefined => {
      const [first, ...others] = group.filter((directive) => directive[key] !== undefined);
      for (const other of others.filter((directive) => directive[key] !== first[key])) {
        const cause = `the ${key} \`${other[key]}\` contradicts \`${first[key]}\` at line ${first.span.line}`;
        this.refuse(other, "conflicting-directives", cause, `give one ${key} for the whole codelet`);
      }
      return first;
    };
    const targets = [...new Set(group.flatMap((directive) => directive.targets))];
    const handwritten = agreed("wgsl");
    return {
      label: agreed("label")?.label ?? defaultLabel,
      span: group[0].span,
      targets: targets.length > 0 ? targets : ["webgpu", "cpu"],
      precision: agreed("precision")?.precision,
      handwritten: handwritten && this.readShader(handwritten),
      claims: group.flatMap(({ claims, span }) => claims.map((claim) => ({ ...claim, span }))),
    };
  }

  private readShader(directive: Parsed): Codelet["handwritten"] {
    const file = path.resolve(path.dirname(directive.span.file), directive.wgsl ?? "");
    const source = this.project.inputs.readFile(file);
    if (source !== undefined) return { path: file, source };
    const fix = "give its path relative to this source file";
    return this.refuse(directive, "missing-wgsl", `the file \`${directive.wgsl}\` can't be read`, fix);
  }

  private conditionOf(directive: Parsed, place: ts.Node): string | undefined {
    if (directive.cond === undefined) return undefined;
    const checked = checkCondition(directive.cond, place, this.project.checker);
    return typeof checked === "string" ? checked : this.refuse(directive, checked.code, checked.cause, checked.fix);
  }

  /** The codelets that the directive's label may mean; those of its own file come first. */
  private codeletsOf(directive: Parsed): Codelet[] | undefined {
    const { label, span } = directive;
    if (label === undefined) return this.codelets;
    const labelled = this.codelets.filter((codelet) => codelet.label === label);
    const named = this.codelets.filter((one) => one.kind === "function" && nameOfFunction(one.node) === label);
    const found = labelled.length > 0 ? labelled : named;
    if (found.length > 0)
      return found.toSorted((a, b) => Number(b.span.file === span.file) - Number(a.span.file === span.file));
    if (this.refusedLabels.has(label)) return undefined;
    const labels = [...new Set(this.codelets.map((codelet) => codelet.label))];
    const fix =
      labels.length > 0 ? suggest(label, labels) : `put \`// #pragma homp ${label} codelet\` above the function`;
    return this.refuse(directive, "unknown-label", `no codelet has the label \`${label}\``, fix);
  }

  private addCallsite(directive: Parsed): void {
    const codelets = this.codeletsOf(directive)?.filter(({ kind }) => kind === "function");
    if (!codelets) return;
    const code = codeAfter(directive.next);
    if (!code || callsIn(code).length === 0 || ts.isFunctionDeclaration(code)) {
      this.misplaced(directive, "a statement that calls a codelet");
      return;
    }
    const covered = findCalls(
      code,
      codelets,
      this.project.checker,
      directive.label !== undefined && codelets.length > 0,
    );
    const callsRefused = (): boolean => this.calleesIn(code).some((callee) => this.refusedCode.has(callee));
    if (covered.length === 0 && !callsRefused()) {
      const called = quoteAll(new Set(callsIn(code).flatMap((call) => calledName(call) ?? [])));
      const wanted = directive.label === undefined ? "a codelet" : `the codelet \`${directive.label}\``;
      const [indirect] = findIndirectCalls(code, codelets);
      const fix = indirect
        ? `call \`${indirect.name}\` directly, without \`.${indirect.method}\``
        : "put `// #pragma homp codelet` above the function that is called, or correct the label or the place";
      this.refuse(directive, "no-codelet-call", `the statement calls ${called || "a value"}, but not ${wanted}`, fix);
    }
    const condition = this.conditionOf(directive, covered[0]?.call ?? code);
    for (const { call, codelet } of covered) {
      this.sites.set(call, { codelet, node: call, condition, asynchronous: directive.asynchronous });
    }
  }

  private enclosingCodelet(node: ts.Node): ts.Node | undefined {
    return ts.findAncestor(node, (ancestor) => this.codelets.some((codelet) => codelet.node === ancestor));
  }

  private linkData(directive: Parsed): DataDirective | undefined {
    const anchor = anchorAt(directive.next);
    if (!anchor) return this.misplaced(directive, "a statement or the end of a block");
    const place = nodeOfAnchor(anchor);
    if (this.enclosingCodelet(anchor.kind === "before" ? place.parent : place)) {
      const cause = `\`${directive.kind}\` stands inside a codelet or region`;
      return this.refuse(directive, "misplaced-directive", cause, "move it to the code that makes the call");
    }
    if (directive.awaits && !mayAwait(anchor.kind === "before" ? place.parent : place)) {
      const fix = "make the function `async`, or remove `await`";
      return this.refuse(directive, "misplaced-directive", "`await` stands in a function that is not async", fix);
    }
    const codelets = this.codeletsOf(directive);
    if (!codelets) return undefined;
    const site = this.nearestSite(directive, codelets);
    const codelet = site?.codelet ?? codelets[0];
    if (!codelet && directive.kind !== "synchronize") {
      const fix = "mark a function with `codelet`, or a loop with `region`";
      return this.refuse(directive, "unknown-label", `\`${directive.kind}\` has no codelet to refer to`, fix);
    }
    const kind = directive.kind as DataDirective["kind"];
    return { kind, span: directive.span, anchor, codelet, site, parameters: directive.args, awaits: directive.awaits };
  }

  private nearestSite({ kind, span }: Parsed, codelets: readonly Codelet[]): LaunchSite | undefined {
    const sites = [...this.sites.values()].filter((site) => codelets.includes(site.codelet));
    const here = sites.filter(({ node }) => node.getSourceFile().fileName === span.file);
    here.sort((a, b) => a.node.getStart() - b.node.getStart());
    const next = here.find(({ node }) => node.getStart() > span.start);
    const last = here.findLast(({ node }) => node.getStart() < span.start);
    return (kind === "allocate" || kind === "advancedload" ? (next ?? last) : (last ?? next)) ?? sites[0];
  }

  private linkIndependent(directive: Parsed): ts.Node | undefined {
    const loop = loopOrBlockAfter(directive.next);
    if (!loop || ts.isBlock(loop)) return this.misplaced(directive, "a loop");
    // A loop in any other function may yet be reached from a codelet, as part of a helper.
    if (this.isReachedByCodelet(loop)) return loop;
    const fix = "add `// #pragma homp region` above the loop, or make its function a codelet";
    return this.refuse(directive, "misplaced-directive", "`independent` stands outside any codelet or region", fix);
  }

  /** Whether the node is in a codelet, or in a function that one calls, by name and at any depth. */
  private isReachedByCodelet(node: ts.Node): boolean {
    const reached = new Set([...this.codelets.map((codelet) => codelet.node), ...this.refusedCode]);
    for (const code of reached) for (const callee of this.calleesIn(code)) reached.add(callee);
    return ts.findAncestor(node, (ancestor) => reached.has(ancestor)) !== undefined;
  }

  private calleesIn(code: ts.Node): ts.Node[] {
    return callsIn(code).flatMap((call) => knownCallee(call, this.project.checker) ?? []);
  }

  private linkResident(directive: Parsed): readonly ts.Declaration[] {
    const declarations = declarationsAfter(directive.next);
    if (declarations.length === 0) this.misplaced(directive, "an array's declaration");
    return declarations;
  }
}

function mayAwait(node: ts.Node): boolean {
  const owner = ts.findAncestor(node, (one) => ts.isFunctionLike(one) || ts.isClassStaticBlockDeclaration(one));
  return !owner || (ts.getCombinedModifierFlags(owner) & ts.ModifierFlags.Async) !== 0;
}
