/** Reads the facts that barriers and placement need off the solved constraints. */

import { ts } from "ts-morph";
import type { Diagnostic } from "../../../diagnostics.ts";
import type { Annotations, Codelet, LaunchSite } from "../../../directives/annotations.ts";
import type { LoweredCodelet } from "../../../frontend/lowered.ts";
import { spanOf } from "../../../source/project.ts";
import { constructorOf } from "../../../source/syntax.ts";
import type {
  AbstractBuffer,
  BufferSet,
  BuiltinStore,
  Copy,
  Creation,
  Effects,
  Escape,
  HostFacts,
  Touch,
} from "../../facts.ts";
import { append, remembered } from "../../maps.ts";
import type { Routine } from "../instructions.ts";
import type { Solver } from "../solve/solver.ts";
import type { Allocation, Origin, Value } from "../solve/values.ts";
import { EffectIndex } from "./effect-index.ts";
import { findCopies } from "./find-copies.ts";
import { type FoundEscape, findEscapes } from "./find-escapes.ts";
import { type DeviceWork, findLaunches, type Launch, Targets, valuesAt } from "./find-launches.ts";
import { surelyRunsGetter } from "./find-sure-getters.ts";
import { allPlaces, expandInspections, type FoundTouch, findTouches } from "./find-touches.ts";
import { orderEscapes } from "./order-escapes.ts";
import { closureOf } from "./reach.ts";
import { splitOrigin } from "./split-origins.ts";
import { SuspectFinder } from "./suspect-finder.ts";

type Callers = ReturnType<HostFacts["callersOf"]>;

function uniteTargets(all: Iterable<Targets>): Targets {
  const united = new Targets();
  for (const targets of all) united.addAll(targets);
  return united;
}

function targetsOf(launches: Iterable<DeviceWork>): Targets {
  return uniteTargets([...launches].map(({ targets }) => targets));
}

/** Why wrapping the origin's node could mark a buffer that is not new, if it could. */
function impurityOf({ node, makers }: Origin, index: EffectIndex): string | undefined {
  const isPure = (index.placesAt.get(node) ?? []).every(
    ({ called = [], makesView }) => !makesView && called.every(({ builtin }) => builtin && makers.has(builtin.name)),
  );
  return isPure || makers.size === 0 ? undefined : "comes from a call that may also give an array that is not new";
}

/** The escapes that no barrier can mark, besides those that have no operand. */
function findObstacles(launched: Targets, touches: readonly FoundTouch[], index: EffectIndex): FoundEscape[] {
  const obstacles: FoundEscape[] = [];
  const note = (node: ts.Node, buffers: readonly Allocation[], reason: string | undefined): void => {
    if (reason === undefined || buffers.length === 0) return;
    obstacles.push({ node, operand: undefined, isDirect: false, buffers: new Set(buffers), way: "given", reason });
  };
  for (const origin of new Set([...launched.buffers].map((buffer) => buffer.origin))) {
    note(origin.node, origin.buffers, origin.obstacle ?? impurityOf(origin, index));
  }
  for (const { node, subject, lasting, targets } of touches) {
    if (subject || !lasting) continue;
    const moved = targetsOf(index.of(node).launches).buffers;
    const reason = "may be launched on while an iterator or a built-in is in the middle of reading it";
    note(
      node,
      [...targets.buffers].filter((buffer) => moved.has(buffer)),
      reason,
    );
  }
  return obstacles;
}

function warnOfUnclaimed(name: ts.Node): Diagnostic {
  return {
    severity: "warning",
    code: "resident-ignored",
    span: spanOf(name),
    cause: `\`${name.getText()}\` may get an array from outside as a parameter or through a pattern, where it can't be made resident`,
    fix: "assign it to a variable of its own, and put the directive before that",
  };
}

function functionOf({ node }: Routine): ts.FunctionLikeDeclaration | undefined {
  if (ts.isSourceFile(node)) return undefined;
  return ts.isClassLike(node) ? constructorOf(node) : node;
}

export class CollectedFacts implements HostFacts {
  readonly creations: Creation[] = [];
  readonly touches: readonly Touch[];
  readonly escapes: readonly Escape[];
  readonly copies: readonly Copy[];
  readonly builtinStores: readonly BuiltinStore[];
  readonly diagnostics: readonly Diagnostic[];
  readonly #solver: Solver;
  readonly #launchesBySite = new Map<LaunchSite, Launch[]>();
  readonly #index: EffectIndex;
  readonly #suspects: SuspectFinder;
  readonly #published = new Map<Allocation, AbstractBuffer>();
  readonly #bufferSets = new Map<ts.Node, BufferSet>();
  readonly #inputs = new Map<LaunchSite, ReadonlyMap<string, BufferSet>>();
  readonly #callers = new Map<ts.Node, Callers>();
  readonly #effects = new Map<ts.Node, Effects>();
  readonly #launchSets = new Map<ReadonlySet<DeviceWork>, BufferSet>();

  constructor(solver: Solver, annotations: Annotations, lowered: ReadonlyMap<Codelet, LoweredCodelet>) {
    this.#solver = solver;
    this.diagnostics = [...solver.unclaimed].map(warnOfUnclaimed);
    const launches = findLaunches(solver, annotations, lowered);
    for (const launch of launches) append(this.#launchesBySite, launch.site, launch);
    const launched = targetsOf(launches);
    const movable = uniteTargets([launched]);
    const origins = this.#inSourceOrder([...solver.origins.values()]);
    // What escapes may come back as an argument of a launch.
    for (const buffer of launched.outside ? origins.flatMap(({ buffers }) => buffers) : []) {
      if (buffer.escapes) movable.buffers.add(buffer);
    }
    movable.outside ||= [...launched.buffers].some(({ escapes }) => escapes);

    const places = allPlaces(solver);
    expandInspections(solver, places, movable);
    const copies = findCopies(solver, places, launched, new Set(annotations.codelets.map(({ node }) => node)));
    this.copies = [...new Map(copies.map((copy) => [copy.node, copy])).values()];
    this.builtinStores = [...solver.builtinStores.values()].flat();
    this.#index = new EffectIndex(solver, places, launches, copies, annotations);
    this.#suspects = new SuspectFinder(solver, this.#index);
    const touches = findTouches(solver, places, movable);
    const escapes = [
      ...orderEscapes(
        solver,
        findEscapes(solver, movable.buffers, (node) => this.#builtinAt(node)),
      ),
      ...findObstacles(launched, touches, this.#index),
    ];

    const lost = new Set(
      escapes.flatMap(({ operand, way, buffers }) => (operand || way === "later" ? [] : [...buffers])),
    );
    for (const origin of origins) {
      const { node, mayView } = origin;
      const isWorthSplitting = origin.buffers.some((buffer) => buffer.escapes || lost.has(buffer));
      const whole = { call: undefined, buffers: origin.buffers };
      for (const { call, buffers } of (isWorthSplitting && splitOrigin(solver, origin, this.#index)) || [whole]) {
        const isLaunched = buffers.some((buffer) => launched.buffers.has(buffer));
        const tracked = isLaunched && !buffers.some((buffer) => lost.has(buffer));
        const creation = { id: this.creations.length, node, call, mayView, tracked };
        this.creations.push(creation);
        for (const buffer of buffers) this.#published.set(buffer, { creation, escapes: buffer.escapes });
      }
    }
    this.touches = this.#inSourceOrder(touches).map(({ targets, ...touch }) => {
      return { ...touch, builtin: this.#builtinAt(touch.node), target: this.#publish(targets) };
    });
    this.escapes = this.#inSourceOrder(escapes).map(({ isDirect, buffers, ...found }) => {
      return { ...found, subject: isDirect ? found.operand : undefined, buffers: this.#publishAll(buffers) };
    });
  }

  buffersOf(node: ts.Node): BufferSet {
    return remembered(this.#bufferSets, node, () => {
      const targets = new Targets();
      for (const value of valuesAt(this.#solver, node)) targets.add(value);
      return this.#publish(targets);
    });
  }

  isPrimitive(node: ts.Node): boolean {
    return valuesAt(this.#solver, node).every(({ kind }) => kind === "primitive");
  }

  callsOnlyFunctions(call: ts.CallExpression): boolean {
    return this.#calledAt(call).every(({ closure }) => closure && closure.routine.kind !== "class");
  }

  readsOnlyGetters(read: ts.PropertyAccessExpression): boolean {
    const objects = valuesAt(this.#solver, read.expression);
    return objects.length > 0 && objects.every((object) => surelyRunsGetter(object, read.name.text));
  }

  inputsOf(site: LaunchSite): ReadonlyMap<string, BufferSet> {
    return remembered(this.#inputs, site, () => this.#findInputs(site));
  }

  #findInputs(site: LaunchSite): ReadonlyMap<string, BufferSet> {
    const inputs = new Map<string, Targets>();
    for (const [name, targets] of this.#launchesAt(site).flatMap((launch) => [...launch.inputs])) {
      inputs.set(name, uniteTargets([targets, inputs.get(name) ?? targets]));
    }
    return new Map([...inputs].map(([name, targets]) => [name, this.#publish(targets)]));
  }

  resultOrigins(site: LaunchSite): readonly number[] | undefined {
    const { buffers } = this.#publish(uniteTargets(this.#launchesAt(site).map(({ results }) => results)));
    const creations = [...new Set([...buffers].map(({ creation }) => creation))];
    return creations.length > 0 && creations.every(({ tracked }) => tracked)
      ? creations.map(({ id }) => id)
      : undefined;
  }

  effectsOf(node: ts.Node): Effects {
    return remembered(this.#effects, node, () => {
      const { launches, exits } = this.#index.of(node);
      const suspects = exits === undefined || exits.length === 0 ? undefined : this.#suspects.at(exits, node);
      return { launches: this.#launchSet(launches), leaves: exits?.length !== 0, suspects };
    });
  }

  launchesOfOperation(node: ts.Node): BufferSet | undefined {
    return this.#launchSet(this.#index.ofOperation(node).launches);
  }

  leavesItself(node: ts.Node): boolean {
    return this.#index.ofOperation(node).exits === undefined;
  }

  calleesOf(node: ts.Node): readonly ts.FunctionLikeDeclaration[] {
    const direct = (this.#index.placesAt.get(node) ?? []).flatMap(({ callees }) => [...(callees ?? [])]);
    // A class with no constructor, or the frame for printing, stands for what it calls.
    const frames = closureOf(direct, ({ routine, places }) =>
      routine && functionOf(routine) ? [] : places.flatMap(({ callees }) => [...(callees ?? [])]),
    );
    return [...new Set([...frames].flatMap(({ routine }) => (routine && functionOf(routine)) ?? []))];
  }

  callersOf(callee: ts.FunctionLikeDeclaration): Callers {
    return remembered(this.#callers, callee, () => {
      const routine = this.#solver.program.routines.get(callee);
      const frames = (routine && this.#solver.frames.get(routine)) ?? [];
      const places = frames.flatMap((frame) => this.#index.callers.get(frame) ?? []);
      const known = places.filter(({ frame }) => frame.routine);
      return { nodes: [...new Set(known.map(({ node }) => node))], unknown: known.length < places.length };
    });
  }

  #launchesAt(site: LaunchSite): Launch[] {
    return this.#launchesBySite.get(site) ?? [];
  }

  #launchSet(launches: ReadonlySet<DeviceWork>): BufferSet | undefined {
    if (launches.size === 0) return undefined;
    return remembered(this.#launchSets, launches, () => this.#publish(targetsOf(launches)));
  }

  #calledAt(node: ts.Node): Value[] {
    return (this.#index.placesAt.get(node) ?? []).flatMap((place) => place.called ?? []);
  }

  #builtinAt(node: ts.Node): string | undefined {
    const names = new Set(this.#calledAt(node).map(({ builtin }) => builtin?.name));
    const [name] = names;
    return names.size === 1 && name ? name : undefined;
  }

  #publishAll(buffers: Iterable<Allocation>): Set<AbstractBuffer> {
    return new Set([...buffers].flatMap((buffer) => this.#published.get(buffer) ?? []));
  }

  #publish({ buffers, outside }: Targets): BufferSet {
    return { buffers: this.#publishAll(buffers), outside };
  }

  #inSourceOrder<Item extends { readonly node: ts.Node }>(items: readonly Item[]): Item[] {
    const ranks = new Map(this.#solver.project.files.map((file, rank) => [file, rank]));
    return items
      .map((item) => ({ item, rank: ranks.get(item.node.getSourceFile()) ?? 0 }))
      .sort((a, b) => a.rank - b.rank || a.item.node.pos - b.item.node.pos || a.item.node.end - b.item.node.end)
      .map(({ item }) => item);
  }
}
