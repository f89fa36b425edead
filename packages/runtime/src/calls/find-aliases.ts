import type { Row } from "./fit-inputs.ts";

/** Memory of the program that a call uses. Those of one `group` share memory during the call as they really do. */
export interface Use {
  readonly name: string;
  readonly row: Row;
  readonly written: boolean;
  readonly group: unknown;
}

interface Stretch extends Use {
  readonly from: number;
  readonly to: number;
}

/** Finds memory that is written, and that packing would part from another use of it. */
export function findAlias(uses: readonly Use[]): Use | undefined {
  const byOwner = new Map<object, Stretch[]>();
  for (const use of uses) {
    const { row } = use;
    const [owner, from, size] = Array.isArray(row)
      ? [row, 0, row.length]
      : [row.buffer, row.byteOffset, row.byteLength];
    const stretches = byOwner.get(owner) ?? [];
    stretches.push({ ...use, from, to: from + size });
    byOwner.set(owner, stretches);
  }
  for (const stretches of byOwner.values()) {
    if (stretches.length === 1 || !stretches.some(({ written }) => written)) continue;
    let open: Stretch[] = [];
    for (const next of stretches.sort((left, right) => left.from - right.from)) {
      open = open.filter(({ to }) => to > next.from);
      const clashes = (other: Stretch): boolean =>
        (other.written || next.written) && (!next.group || other.group !== next.group);
      if (next.to > next.from && open.some(clashes)) return next;
      open.push(next);
    }
  }
  return undefined;
}
