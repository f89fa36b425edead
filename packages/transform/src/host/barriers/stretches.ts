/** What may happen while a stretch of host code runs. Every answer errs towards "it may". */
import { ts } from "ts-morph";
import type { Annotations } from "../../directives/annotations.ts";
import type { SourceProject } from "../../project.ts";
import type { BufferSet, HostFacts } from "../facts.ts";
import { append } from "./append.ts";
import { hasType, isNumberType, isTypedArrayType } from "./symbols.ts";
import { forEachNode, isFunction, isWithin, ownerOf, someEvaluated, withLabels } from "./syntax.ts";

export function mayBeExposed(set: BufferSet): boolean {
  return set.outside || [...set.buffers].some((buffer) => buffer.escapes || !buffer.creation.tracked);
}

export function mayOverlap(a: BufferSet, b: BufferSet | undefined): boolean {
  if (!b) return false;
  if ((a.outside && mayBeExposed(b)) || (b.outside && mayBeExposed(a))) return true;
  return [...a.buffers].some((buffer) => b.buffers.has(buffer));
}

/** Ids in ascending order, of the creations that the runtime is told about. */
export function originsOf(buffers: BufferSet["buffers"]): number[] {
  const tracked = [...buffers].filter(({ creation }) => creation.tracked);
  return [...new Set(tracked.map(({ creation }) => creation.id))].sort((a, b) => a - b);
}

function isSuspension(node: ts.Node): boolean {
  if (ts.isForOfStatement(node)) return node.awaitModifier !== undefined;
  return ts.isAwaitExpression(node) || ts.isYieldExpression(node);
}

const PROTOCOL_METHODS = new Set(["next", "return", "valueOf", "toString", "toJSON"]);

/** Whether the language may run or resume the function where no call of it is written. */
function runsImplicitly({ asteriskToken, name }: ts.FunctionLikeDeclaration): boolean {
  if (asteriskToken) return true;
  return name !== undefined && (ts.isComputedPropertyName(name) || PROTOCOL_METHODS.has(name.text));
}

export class Stretches {
  private readonly regions: ReadonlySet<ts.Node>;
  private readonly implicit: ts.Node[] = [];
  private readonly calledFromOutside: ts.Node[] = [];
  private readonly fields: ts.Node[] = [];
  private readonly calledDirectly = new Map<ts.Node, readonly ts.Node[]>();
  private readonly reached = new Map<ts.Node, ReadonlySet<ts.Node>>();
  private readonly suspending = new Map<ts.Node, boolean>();

  constructor(
    private readonly project: SourceProject,
    private readonly annotations: Annotations,
    private readonly facts: HostFacts,
  ) {
    const regions = annotations.codelets.filter(({ kind }) => kind === "region");
    this.regions = new Set(regions.map(({ node }) => withLabels(node)));
    for (const file of project.files) forEachNode(file, (node) => this.classify(node));
  }

  /** A region's own code runs only if it does not launch, so barriers for it must stay inside. */
  isRegion(node: ts.Node): boolean {
    return this.regions.has(withLabels(node));
  }

  /** Whether a barrier on these buffers that is put just before the node holds to its end. */
  isQuiet(node: ts.Node, target: BufferSet): boolean {
    if (this.isRegion(node)) return !ts.forEachChild(node, (child) => !this.isQuiet(child, target));
    return !mayOverlap(target, this.facts.effectsOf(node).launches) && !this.suspends(node);
  }

  /** Whether outside code may run, other than for an operand that is declared to be a number or a typed array. */
  callsOut(node: ts.Node): boolean {
    const { leaves, suspects } = this.facts.effectsOf(node);
    const isPlain = (type: ts.Type): boolean => isNumberType(type) || isTypedArrayType(type);
    return leaves && !suspects?.every((suspect) => hasType(this.project.checker, suspect, isPlain));
  }

  /** Whether the node may run while the stretch does. */
  runsDuring(node: ts.Node, stretch: ts.Node): boolean {
    return isWithin(node, stretch) || this.reachOf(stretch).has(ownerOf(node));
  }

  /** Sorts items by the code that they are part of, to list quickly those that may run during a stretch. */
  index<T>(items: readonly T[], nodeOf: (item: T) => ts.Node): (stretch: ts.Node) => T[] {
    const byOwner = new Map<ts.Node, T[]>();
    for (const item of items) append(byOwner, ownerOf(nodeOf(item)), item);
    return (stretch) => {
      const own = byOwner.get(ownerOf(stretch))?.filter((item) => isWithin(nodeOf(item), stretch)) ?? [];
      return [...own, ...[...this.reachOf(stretch)].flatMap((owner) => byOwner.get(owner) ?? [])];
    };
  }

  /** Whether the stretch may go on after the statement has ended. */
  endsDuring(statement: ts.Node, stretch: ts.Node): boolean {
    return this.runsDuring(withLabels(statement).parent, stretch);
  }

  /** The functions and fields whose code may run during the stretch. */
  private reachOf(stretch: ts.Node): ReadonlySet<ts.Node> {
    const known = this.reached.get(stretch);
    if (known) return known;
    const reach = new Set([...this.calledBy(stretch), ...this.implicit]);
    if (this.callsOut(stretch)) for (const owner of this.calledFromOutside) reach.add(owner);
    for (const owner of reach) for (const callee of this.calledBy(owner)) reach.add(callee);
    this.reached.set(stretch, reach);
    return reach;
  }

  private suspends(node: ts.Node): boolean {
    let suspends = this.suspending.get(node);
    if (suspends === undefined) {
      const awaitsInside = this.annotations.dataDirectives.some(({ awaits, anchor }) => {
        return awaits && isWithin(anchor.kind === "before" ? anchor.statement.parent : anchor.block, node);
      });
      suspends = awaitsInside || (!isFunction(node) && someEvaluated(node, isSuspension));
      this.suspending.set(node, suspends);
    }
    return suspends;
  }

  private calledBy(code: ts.Node): readonly ts.Node[] {
    const known = this.calledDirectly.get(code);
    if (known) return known;
    const callees = new Set<ts.Node>();
    someEvaluated(code, (node) => {
      for (const callee of this.facts.calleesOf(node)) callees.add(callee);
      if (ts.isNewExpression(node)) for (const field of this.fields) callees.add(field);
      return false;
    });
    this.calledDirectly.set(code, [...callees]);
    return [...callees];
  }

  private classify(node: ts.Node): void {
    if (ts.isPropertyDeclaration(node) && node.initializer && !ts.isLiteralExpression(node.initializer)) {
      this.fields.push(node);
    }
    if (!isFunction(node)) return;
    if (runsImplicitly(node)) this.implicit.push(node);
    if (this.facts.callersOf(node).unknown) this.calledFromOutside.push(node);
  }
}
