/**
 * Converting a value from outside, or reading its fields, may run outside code, which may call back and launch. That
 * hardly ever happens, so such a loop gets its barriers as if it couldn't, and the runtime shelters its buffers.
 */
import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import type { AbstractBuffer } from "../facts.ts";
import { remembered } from "../maps.ts";
import { type Draft, printOrigins, runtimeCall } from "./draft.ts";
import type { Guard } from "./hoist-accesses.ts";
import type { HostCode } from "./host-code.ts";

/** Its insertions go around those of the guards, which are to come after. */
export function shelterLoops(code: HostCode, guards: readonly Guard[], draft: Draft): void {
  const sheltered = new Map<ts.Statement, AbstractBuffer[]>();
  for (const { touch, gate, watch, place, stretch } of guards) {
    const loop = gate ?? watch?.loop ?? (place === "loop" ? stretch : undefined);
    if (loop && ts.isStatement(loop) && !code.stretches.isQuiet(loop, touch.target))
      remembered(sheltered, loop, () => []).push(...touch.target.buffers);
  }
  for (const [loop, buffers] of sheltered)
    unshelterAfter(loop, runtimeCall("shelter", printOrigins(new Set(buffers))), draft);
}

/** `mark` is evaluated before the statement. */
export function unshelterAfter(node: ts.Statement, mark: string, draft: Draft): void {
  const name = `${RUNTIME}_mark`;
  const [prefix, suffix] = [`{ const ${name} = ${mark}; try {`, `} finally { ${runtimeCall("unshelter", name)}; } }`];
  draft.insertions.push({ kind: "statement", node, prefix, suffix, skippedIn: [] });
}
