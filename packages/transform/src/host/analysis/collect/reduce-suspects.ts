/** Shortens the list of values that must prove plain: what is read out of a typed array or a string needs no check. */
import { ts } from "ts-morph";
import type { Instruction, Routine, Slot } from "../instructions.ts";
import { isIndex } from "../keys.ts";
import { SIZES } from "../solve/properties.ts";
import type { Solver } from "../solve/solver.ts";
import type { Frame, Source } from "../solve/values.ts";
import { contains } from "./find-launches.ts";

export interface Suspect {
  readonly source: Source;
  readonly frame: Frame;
}

const definitionsByRoutine = new WeakMap<Routine, Map<Slot, Instruction>>();

/** The instruction that gives each temporary and constant its value, where that is a read or a copy. */
function definitionsIn(routine: Routine): Map<Slot, Instruction> {
  let definitions = definitionsByRoutine.get(routine);
  if (definitions) return definitions;
  definitions = new Map();
  for (const instruction of routine.instructions) {
    const { node, operation } = instruction;
    const isConstant = ts.isVariableDeclaration(node) && (node.parent.flags & ts.NodeFlags.Const) !== 0;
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
  if (!definition || !contains(stretch, definition.node)) return false;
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

/** The expressions to check, or nothing if some suspect has none. */
export function reduceSuspects(
  solver: Solver,
  suspects: readonly Suspect[],
  stretch: ts.Node,
): ts.Expression[] | undefined {
  const nodes = new Set<ts.Expression>();
  for (const { source, frame } of suspects) {
    const slot = source.node ? solver.program.slots.get(source.node)?.slot : frame.cells.indexOf(source.cell);
    if (slot !== undefined && isDerived(frame, slot, stretch)) continue;
    if (!source.node) return undefined;
    nodes.add(source.node);
  }
  return [...nodes];
}
