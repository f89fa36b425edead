/**
 * Chooses between `read`, `write` and `overwrite` for each guard. An overwrite skips the download, so from its barrier
 * until the last store nothing may read the old values, and nothing may throw.
 */
import { ts } from "ts-morph";
import type { Touch } from "../facts.ts";
import { remembered } from "../maps.ts";
import { isOperation, storeTo, withWrapping } from "../syntax.ts";
import { type Condition, conditionsOfCompletion, printCondition } from "./completion.ts";
import type { Guard } from "./hoist-accesses.ts";
import type { HostCode } from "./host-code.ts";
import { mayOverlap } from "./stretches.ts";
import { print } from "./terms.ts";

export interface Mode {
  readonly name: "read" | "write" | "overwrite";
  /** An overwrite is only a write unless these hold at its barrier. */
  readonly conditions: readonly Condition[];
}

const READ: Mode = { name: "read", conditions: [] };
const WRITE: Mode = { name: "write", conditions: [] };

export function printMode({ name, conditions }: Mode): string {
  return conditions.length === 0 ? `"${name}"` : `${conditions.map(printCondition).join(" && ")} ? "${name}" : "write"`;
}

/** The code during which a guard's barrier must hold. At a store, that includes the value's evaluation. */
export function spanOfGuard({ place, stretch }: Guard): ts.Node {
  return (place === "access" && storeTo(stretch)) || stretch;
}

function isPlainStore({ node, mode }: Touch): boolean {
  const store = storeTo(node);
  return mode === "write" && store === withWrapping(node).parent && isOperation(store, ts.SyntaxKind.EqualsToken);
}

/** For a ranged call, whose own barrier finds out what it overwrites. */
export function modeOfCall({ touch }: Guard): Mode {
  return touch.mode === "read" ? READ : { name: "overwrite", conditions: [] };
}

/** `others` are the touches that have no guard. */
export function chooseModes(code: HostCode, guards: readonly Guard[], others: readonly Touch[]): Map<Guard, Mode> {
  const readersDuring = code.stretches.index(
    guards.filter(({ touch }) => !isPlainStore(touch)),
    ({ stretch }) => stretch,
  );
  const othersDuring = code.stretches.index(others, ({ node }) => node);
  const mayOverwrite = (guard: Guard): boolean => {
    const { touch, stretch, place } = guard;
    if (!guard.certain || !isPlainStore(touch)) return false;
    const span = spanOfGuard(guard);
    // The barriers before one loop go in the order read, write, overwrite.
    const later = readersDuring(span).filter((reader) => place !== "loop" || reader.stretch !== stretch);
    return ![...later.map((reader) => reader.touch), ...othersDuring(span)].some(({ target }) =>
      mayOverlap(touch.target, target),
    );
  };
  const completions = new Map<ts.Node, Condition[] | undefined>();
  const modeOf = (guard: Guard): Mode => {
    if (guard.touch.mode === "read") return READ;
    const span = spanOfGuard(guard);
    const all = mayOverwrite(guard) && remembered(completions, span, () => conditionsOfCompletion(code, span));
    if (!all) return WRITE;
    // If the subject is no typed array of numbers, its barrier overwrites nothing.
    const subject = guard.subject && print(guard.subject);
    const conditions = all.filter(
      ({ term, is, key }) => print(term) !== subject || is === "number" || key !== undefined,
    );
    return { name: "overwrite", conditions };
  };
  return new Map(guards.map((guard) => [guard, modeOf(guard)]));
}
