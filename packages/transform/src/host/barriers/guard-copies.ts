/** Lets a device make a copy of an array that only it holds, as in `previous.set(current)`. */
import { RUNTIME } from "../../edits/source-edits.ts";
import type { Copy, Touch } from "../facts.ts";
import type { Draft } from "./draft.ts";
import type { HostCode } from "./host-code.ts";

/** The stand-in for the receiver sees to the source and the target, so their touches need no other barrier. */
export function touchesOfCopy(code: HostCode, { node, source, target }: Copy): Touch[] {
  return code.touches.get(node)?.filter(({ subject }) => subject === source || subject === target) ?? [];
}

/** Comes once it is settled which origins are tracked. */
export function guardCopies(code: HostCode, draft: Draft): void {
  const privateOrigins = new Map(
    code.facts.creations.flatMap(({ id, node, call, tracked }) =>
      tracked && !call && !draft.untracked.has(id) ? [[node, id]] : [],
    ),
  );
  for (const copy of code.facts.copies) {
    const origin = privateOrigins.get(copy.node);
    draft.passThrough(copy.receiver, `${RUNTIME}.copying`, { after: origin === undefined ? [] : [`${origin}`] });
    for (const touch of touchesOfCopy(code, copy)) {
      draft.place(touch, { kind: "inline", node: copy.node, range: undefined });
      if (touch.mode !== "read") draft.marked.push({ stretch: copy.node, target: touch.target });
    }
  }
}
