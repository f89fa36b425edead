/**
 * An array made in a loop ends with its iteration. Where a variable keeps it for the next one, as in `x = step(x)`,
 * its elements move to an array that the whole loop shares, and the variable to that array.
 */
import type { ts } from "ts-morph";
import type { ArrayVariable, Label } from "../../ir/nodes.ts";
import { spanOf } from "../../source/project.ts";
import type { Frame } from "../core/builder.ts";
import { type Cell, expireSlots } from "../core/cells.ts";
import type { Context } from "../core/context.ts";
import { distributeEffect } from "../core/control.ts";
import type { ArrayValue, Storage } from "../core/values.ts";
import { kindOf } from "./arrays.ts";
import { copyElements } from "./new-arrays.ts";
import { sizeOf } from "./sequences.ts";

export class Carrier {
  readonly #loop: ts.Node;
  readonly #outside: Frame;
  readonly #homes = new Map<Cell, Storage[]>();

  /** To be made where the loop starts. */
  constructor(cx: Context, loop: ts.Node) {
    this.#loop = loop;
    this.#outside = cx.code.frame.iteration;
  }

  /** To be called wherever an iteration of the loop ends. */
  carry(cx: Context, label: Label, iteration: Frame): void {
    const { code } = cx;
    // A loop over a list is unrolled, so what it makes lasts.
    if (iteration === this.#outside) return;
    const span = spanOf(this.#loop);
    const moved = new Set<Storage>();
    for (const cell of [...(code.flow?.slots.keys() ?? [])]) {
      const isWanted =
        cx.hindsight.knows(cell.place, "carried") && cell.home.isOpen && cell.home.iteration !== iteration;
      const value = isWanted ? cell.read(span) : undefined;
      if (!value) continue;
      distributeEffect(cx, this.#loop, value, (one) => {
        if (one.kind !== "array" || one.storage.home !== iteration || one.offset || moved.has(one.storage)) return;
        moved.add(one.storage);
        const kept = this.#homeFor(cx, cell, one, label);
        code.emit({ kind: "allocate", array: kept.storage.array, length: sizeOf(one, this.#loop), span });
        copyElements(cx, one, kept, this.#loop);
        // Whatever else still names the shared array has lost the elements that it meant.
        code.flow =
          code.flow && expireSlots(code.flow, (held) => held.kind === "array" && held.storage === kept.storage);
        cell.write(kept, span);
      });
    }
  }

  #homeFor(cx: Context, cell: Cell, value: ArrayValue, label: Label): ArrayValue {
    const made = value.storage;
    // A table of integers may be given fractions once it has moved.
    const { element } = kindOf(value);
    const homes = this.#homes.get(cell) ?? [];
    let storage = homes.find(({ array, plain }) => array.element === element && plain === made.plain);
    if (!storage) {
      const array: ArrayVariable = { ...made.array, element };
      storage = { array, plain: made.plain, home: this.#outside };
      this.#homes.set(cell, [...homes, storage]);
      cx.shared.set(array, label);
    }
    if (cx.doubles.has(made.array)) cx.doubles.add(storage.array);
    if (cx.undefineds.hasHoles(made.array)) cx.undefineds.addHoles(storage.array);
    return { kind: "array", storage };
  }
}
