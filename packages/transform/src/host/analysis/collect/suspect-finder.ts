/**
 * Lists the values that must prove plain for control to stay in the build. What is read out of a typed array or a
 * string needs no check of its own.
 */

import { ts } from "ts-morph";
import { isConst } from "../../../source/syntax.ts";
import { isWithin } from "../../syntax.ts";
import type { Instruction, Routine, Slot } from "../instructions.ts";
import { isIndex } from "../keys.ts";
import { SIZES } from "../solve/properties.ts";
import type { Solver } from "../solve/solver.ts";
import type { Frame, Place } from "../solve/values.ts";
import { type EffectIndex, MOST_SUSPECTS } from "./effect-index.ts";

const DEEPEST_CALL = 16;

const definitionsByRoutine = new WeakMap<Routine, Map<Slot, Instruction>>();

/** The instruction that gives each temporary and constant its value, where that is a read or a copy. */
function definitionsIn(routine: Routine): Map<Slot, Instruction> {
  let definitions = definitionsByRoutine.get(routine);
  if (definitions) return definitions;
  definitions = new Map();
  for (const instruction of routine.instructions) {
    const { node, operation } = instruction;
    const isConstant = ts.isVariableDeclaration(node) && isConst(node);
    if (operation.op === "load" || operation.op === "iterate" || (operation.op === "copy" && isConstant)) {
      definitions.set(operation.to, instruction);
    }
  }
  definitionsByRoutine.set(routine, definitions);
  return definitions;
}

/** Whether the slot is filled, within the stretch, from an element or the length of what is then a suspect itself. */
function isDerived(frame: Frame, slot: Slot, stretch: ts.Node): boolean {
  const definition = frame.routine && definitionsIn(frame.routine).get(slot);
  if (!definition || !isWithin(definition.node, stretch)) return false;
  const { operation } = definition;
  const holdsNoObjects = (holder: Slot): boolean =>
    frame.cell(holder).values.every(({ kind, buffer }) => buffer || kind === "outside" || kind === "primitive");
  // Constants are declared before the temporaries that fill them are made, so this cannot go round in a circle.
  if (operation.op === "copy") return operation.from > slot && isDerived(frame, operation.from, stretch);
  if (operation.op === "iterate") return holdsNoObjects(operation.source.slot);
  if (operation.op !== "load") return false;
  const { object, key } = operation.member;
  return (typeof key !== "string" || isIndex(key) || SIZES.has(key)) && holdsNoObjects(object.slot);
}

export class SuspectFinder {
  readonly #solver: Solver;
  readonly #index: EffectIndex;
  readonly #byFrame = new Map<Frame, ts.Expression[] | undefined>();

  constructor(solver: Solver, index: EffectIndex) {
    this.#solver = solver;
    this.#index = index;
  }

  /** The expressions to check for the places, which are all in the stretch. Absent if no check would do. */
  at(exits: readonly Place[], stretch: ts.Node, depth = 0): ts.Expression[] | undefined {
    const nodes = new Set<ts.Expression>();
    for (const { frame, leaves, suspects = [], callees = [] } of exits) {
      if (leaves) return undefined;
      for (const { cell, node } of suspects) {
        const slot = node ? this.#solver.program.slots.get(node)?.slot : frame.cells.indexOf(cell);
        if (slot !== undefined && isDerived(frame, slot, stretch)) continue;
        if (!node) return undefined;
        nodes.add(node);
      }
      for (const callee of callees) {
        const inner = this.#within(callee, depth + 1);
        if (!inner) return undefined;
        for (const node of inner) nodes.add(node);
      }
    }
    return nodes.size <= MOST_SUSPECTS ? [...nodes] : undefined;
  }

  #within(frame: Frame, depth: number): ts.Expression[] | undefined {
    if (!this.#index.leavingFrames.has(frame)) return [];
    // A generator may be resumed with values that it read before the stretch began.
    if (!frame.routine || frame.routine.isGenerator || depth > DEEPEST_CALL) return undefined;
    if (!this.#byFrame.has(frame)) {
      // Recursion finds this.
      this.#byFrame.set(frame, undefined);
      const exits = frame.places.filter((place) => !this.#index.guarded.has(place));
      this.#byFrame.set(frame, this.at(exits, frame.routine.node, depth));
    }
    return this.#byFrame.get(frame);
  }
}
