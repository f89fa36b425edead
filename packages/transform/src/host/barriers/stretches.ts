/** What may happen while a stretch of host code runs. Every answer errs towards "it may". */
import { ts } from "ts-morph";
import type { Annotations, DataDirective } from "../../directives/annotations.ts";
import type { SourceProject } from "../../source/project.ts";
import type { BufferSet, HostFacts } from "../facts.ts";
import { append, remembered } from "../maps.ts";
import { hasType, isNumberType, isTypedArrayType } from "../symbols.ts";
import { isFunction, isWithin, ownerOf, someEvaluated, withLabels } from "../syntax.ts";
import { type Owners, Reach } from "./reach.ts";

export function mayBeExposed(set: BufferSet): boolean {
  if (set.outside) return true;
  for (const { escapes, creation } of set.buffers) if (escapes || !creation.tracked) return true;
  return false;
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

export function isSuspension(node: ts.Node): boolean {
  if (ts.isForOfStatement(node)) return node.awaitModifier !== undefined;
  return ts.isAwaitExpression(node) || ts.isYieldExpression(node);
}

export class Stretches {
  private readonly regions: ReadonlySet<ts.Node>;
  private readonly reach: Reach;
  /** Sites, and the places of data directives. */
  private readonly launchesByOwner = new Map<ts.Node, ts.Node[]>();
  private readonly launching = new Map<Owners, boolean>();
  /** The nodes that hold a `synchronize, await`. */
  private readonly awaiting: readonly ts.Node[];
  private readonly suspending = new Map<ts.Node, boolean>();
  private readonly sheltering = new Map<ts.Node, boolean>();
  private readonly handingOver = new Map<ts.Node | Owners, boolean>();
  private readonly copies: ReadonlySet<ts.Node>;

  constructor(
    private readonly project: SourceProject,
    { codelets, sites, dataDirectives }: Annotations,
    private readonly facts: HostFacts,
  ) {
    const placeOf = ({ anchor }: DataDirective): ts.Node =>
      anchor.kind === "before" ? anchor.statement : anchor.block;
    this.regions = new Set(codelets.filter(({ kind }) => kind === "region").map(({ node }) => withLabels(node)));
    this.copies = new Set(facts.copies.map(({ node }) => node));
    this.reach = new Reach(project, facts);
    for (const launch of [...sites.map(({ node }) => node), ...dataDirectives.map(placeOf)])
      append(this.launchesByOwner, ownerOf(launch), launch);
    this.awaiting = dataDirectives.filter(({ awaits }) => awaits).map(placeOf);
  }

  /** A region's own code runs only if it does not launch, so barriers for it must stay inside. */
  isRegion(node: ts.Node): boolean {
    return this.regions.has(withLabels(node));
  }

  /** Whether a barrier on these buffers that is put just before the node holds to its end. */
  isQuiet(node: ts.Node, target: BufferSet): boolean {
    if (this.isRegion(node)) return !ts.forEachChild(node, (child) => !this.isQuiet(child, target));
    if (this.suspends(node)) return false;
    if (!mayOverlap(target, this.facts.effectsOf(node).launches)) return true;
    // Exposed buffers are at home whenever outside code runs, so what that code launches does not matter to them.
    return originsOf(target.buffers).length === 0 && !this.launchesItself(node);
  }

  /** Whether it is a statement that could launch only by way of a `valueOf`, a getter or a trap from outside. */
  suitsShelter(node: ts.Node): boolean {
    const suits = (): boolean =>
      this.facts.effectsOf(node).leaves &&
      !this.suspends(node) &&
      !this.launchesItself(node) &&
      ![node, ...this.reach.of(node)].some((code) => this.handsOver(code));
    return ts.isStatement(node) && !this.isRegion(node) && remembered(this.sheltering, node, suits);
  }

  /** Whether the node may launch other than through outside code that calls back. */
  launchesItself(node: ts.Node): boolean {
    const launches = (owners: Owners): boolean =>
      remembered(this.launching, owners, () => [...owners].some((owner) => this.launchesByOwner.has(owner)));
    const own = this.launchesByOwner.get(ownerOf(node)) ?? [];
    return own.some((launch) => isWithin(launch, node)) || this.reach.of(node).some(launches);
  }

  /**
   * Whether outside code may run, other than for an operand that is declared to be a number or a typed array. What
   * relies on a no, while the node `leaves`, must check those operands at run time.
   */
  callsOut(node: ts.Node): boolean {
    const { leaves, suspects } = this.facts.effectsOf(node);
    const isPlain = (type: ts.Type): boolean => isNumberType(type) || isTypedArrayType(type);
    return leaves && !suspects?.every((suspect) => hasType(this.project.checker, suspect, isPlain));
  }

  /** Whether the node may run while the stretch does. */
  runsDuring(node: ts.Node, stretch: ts.Node): boolean {
    return isWithin(node, stretch) || this.ownersDuring(stretch).some((owners) => owners.has(ownerOf(node)));
  }

  /** Whether the stretch may go on after the statement has ended. */
  endsDuring(statement: ts.Node, stretch: ts.Node): boolean {
    const { parent } = withLabels(statement);
    return this.runsDuring(parent, stretch) || (this.runsFromOutside(parent) && this.facts.effectsOf(stretch).leaves);
  }

  runsFromOutside(node: ts.Node): boolean {
    return this.reach.calledFromOutside.has(ownerOf(node));
  }

  /** Sorts items by the code that they are part of, to list quickly those that may run during a stretch. */
  index<T>(items: readonly T[], nodeOf: (item: T) => ts.Node): (stretch: ts.Node) => T[] {
    const byOwner = new Map<ts.Node, T[]>();
    for (const item of items) append(byOwner, ownerOf(nodeOf(item)), item);
    const byOwners = new Map<Owners, T[]>();
    const itemsOf = (owners: Owners): T[] =>
      remembered(byOwners, owners, () => [...owners].flatMap((owner) => byOwner.get(owner) ?? []));
    return (stretch) => {
      const own = byOwner.get(ownerOf(stretch))?.filter((item) => isWithin(nodeOf(item), stretch)) ?? [];
      return own.concat(...this.ownersDuring(stretch).map(itemsOf));
    };
  }

  /** Whether it calls outside code, or makes a copy that a device may carry out: either may well launch. */
  private handsOver(code: ts.Node | Owners): boolean {
    const does = (node: ts.Node): boolean =>
      this.copies.has(node) || (ts.isCallLikeExpression(node) && this.facts.leavesItself(node));
    const search = (): boolean =>
      "kind" in code ? someEvaluated(code, does) : [...code].some((owner) => this.handsOver(owner));
    return remembered(this.handingOver, code, search);
  }

  private ownersDuring(stretch: ts.Node): Owners[] {
    return [...this.reach.of(stretch), ...(this.callsOut(stretch) ? [this.reach.calledFromOutside] : [])];
  }

  private suspends(node: ts.Node): boolean {
    const search = (): boolean =>
      this.awaiting.some((place) => isWithin(place, node)) || someEvaluated(node, isSuspension);
    return !isFunction(node) && remembered(this.suspending, node, search);
  }
}
