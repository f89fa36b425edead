/** Turns a call's inputs into what its driver takes, and afterwards gives the program its results. */
import { type Column, GATHER, isColumn } from "../abi/column.ts";
import type { TypedArray } from "../abi/elements.ts";
import type { ArrayShape, DriverValue, KernelVariant } from "../abi/kernel.ts";
import { forgetDead } from "../coherence/device-memory.ts";
import { requireHome } from "../coherence/movement.ts";
import { track, trackedView } from "../coherence/registry.ts";
import { mayStay, sendHome } from "../coherence/residence.ts";
import { noteFirstCall } from "../coherence/small-arrays.ts";
import type { TrackedBuffer } from "../coherence/tracked-buffer.ts";
import { isVolatile } from "../coherence/views.ts";
import { recovering } from "../recovery/recover.ts";
import type { Account } from "../report/stats.ts";
import { BoundArray } from "./bound-array.ts";
import { findAlias, type Use } from "./find-aliases.ts";
import type { ArrayInput, Shape } from "./fit-inputs.ts";
import { PackedArray } from "./packed-array.ts";
import { Shadow } from "./shadow.ts";

/** An input that the call can't use in place. */
interface Indirect {
  readonly at: number;
  readonly input: ArrayInput;
}

export class Bindings {
  readonly values: DriverValue[];
  readonly #variant: KernelVariant;
  readonly #inputs: readonly unknown[];
  /** The program's own buffers, and those made for this call. */
  readonly #direct: TrackedBuffer[] = [];
  readonly #copies: TrackedBuffer[] = [];
  readonly #shadows: Shadow[] = [];
  /** By the input's position. */
  readonly #packed: (PackedArray | undefined)[] = [];

  constructor(variant: KernelVariant, inputs: readonly unknown[]) {
    this.#variant = variant;
    this.#inputs = inputs;
    this.values = inputs.slice() as DriverValue[];
  }

  /** Returns why the original must run, if so. With `onCopies`, the program's memory changes only on `commit`. */
  bind(shapes: readonly Shape[], accounts: readonly Account[], onCopies: boolean): string | undefined {
    const { inputs } = this.#variant;
    const indirect: Indirect[] = [];
    for (let at = 0; at < inputs.length; at++) {
      const input = inputs[at];
      if ("element" in input && (onCopies || input.kind !== "typed" || !this.#bindDirect(at, input)))
        indirect.push({ at, input });
    }
    if (indirect.length > 0) {
      const refusal =
        this.#bindShadows(indirect.filter(({ input }) => input.kind === "typed")) ??
        this.#bindPacked(
          indirect.filter(({ input }) => input.kind !== "typed"),
          shapes,
        );
      if (refusal) return refusal;
    }
    for (let at = 0; at < inputs.length; at++) {
      const array = this.values[at];
      if (!(array instanceof BoundArray)) continue;
      array.value = this.#inputs[at];
      array.tracked.account = accounts[at];
    }
    return undefined;
  }

  get isDirect(): boolean {
    return this.#copies.length === 0;
  }

  /** Brings home what the call wrote to copies. */
  fetchCopies(): void {
    for (const tracked of this.#copies) recovering(() => requireHome(tracked, tracked.stale));
  }

  /** After `fetchCopies`, puts what was written to them in the program's own memory. */
  commit(): void {
    for (const shadow of this.#shadows) shadow.commit();
    if (this.#packed.length === 0) return;
    const written = this.#variant.inputs.map((input, at) =>
      "written" in input && input.written ? this.#packed[at] : undefined,
    );
    for (const packed of new Set(written)) packed?.unpack();
  }

  /** After `fetchCopies`, what the call left in an input that was bound to a copy. */
  resultOf(at: number): TypedArray | TypedArray[] {
    const array = this.values[at] as BoundArray;
    return array.rowLengths ? (this.#packed[at] as PackedArray).results() : array.hostView();
  }

  /** Takes off the devices whatever may not stay there. */
  release(): void {
    for (const tracked of this.#copies) recovering(() => forgetDead(tracked));
    const leaving = this.#direct.filter((tracked) => !mayStay(tracked));
    if (leaving.length > 0) sendHome(leaving);
  }

  #bindDirect(at: number, input: ArrayInput): boolean {
    const view = this.#inputs[at] as TypedArray;
    let tracked = trackedView(view)?.tracked;
    if (!tracked && isVolatile(view.buffer)) return false;
    tracked ??= track(view.buffer);
    if (!tracked.account) noteFirstCall(tracked);
    const array = new BoundArray(tracked, input.element, view.byteOffset, view.length);
    array.isDirect = true;
    this.values[at] = array;
    this.#direct.push(tracked);
    return true;
  }

  #bindShadows(inputs: readonly Indirect[]): string | undefined {
    const viewOf = ({ at }: Indirect): TypedArray => this.#inputs[at] as TypedArray;
    const buffers = new Set(inputs.map((indirect) => viewOf(indirect).buffer));
    for (const buffer of buffers) {
      const sharing = inputs.filter((indirect) => viewOf(indirect).buffer === buffer);
      const written = sharing.find(({ input }) => input.written);
      if (written && [...buffers].some((other) => other !== buffer && Shadow.mayAlias(buffer, other))) {
        return `\`${written.input.name}\` may be the same shared memory as another argument`;
      }
      if (!Shadow.canHold(sharing.map(viewOf)))
        return `\`${sharing[0].input.name}\` must be copied, and spans over 4 GiB`;
      const shadow = new Shadow(sharing.map(viewOf));
      this.#shadows.push(shadow);
      this.#copies.push(shadow.tracked);
      for (const { at, input } of sharing)
        this.values[at] = shadow.bind(this.#inputs[at] as TypedArray, input.element, input.written);
    }
    return undefined;
  }

  #bindPacked(inputs: readonly Indirect[], shapes: readonly Shape[]): string | undefined {
    if (inputs.length === 0) return undefined;
    const uses = this.#typedUses();
    for (const { at, input } of inputs) {
      const value = this.#inputs[at];
      const same = inputs.filter(
        (other) =>
          this.#inputs[other.at] === value && other.input.kind === input.kind && other.input.element === input.element,
      );
      if (same[0].at !== at) continue;
      const elements = isColumn(value) ? gathered(value) : value;
      if (!elements) return `\`${input.name}\` is missing somewhere, or lies behind a getter or a Proxy`;
      const packed = new PackedArray(
        elements,
        input.element,
        input.kind === "plain" ? undefined : (shapes[at] as ArrayShape),
      );
      const refusal = packed.pack(same.every((other) => other.input.unread));
      if (refusal) return `\`${input.name}\` ${refusal}`;
      const { array } = packed;
      const written = same.some((other) => other.input.written);
      if (written && packed.rows.some((row) => !Array.isArray(row) && !(row.buffer instanceof ArrayBuffer))) {
        return `\`${input.name}\` has rows in shared memory`;
      }
      for (const row of packed.rows) uses.push({ name: input.name, row, written, group: undefined });
      this.#copies.push(array.tracked, ...(array.rowLengths ? [array.rowLengths.tracked] : []));
      for (const other of same) {
        this.values[other.at] = array;
        this.#packed[other.at] = packed;
      }
    }
    const alias = findAlias(uses);
    return alias && `\`${alias.name}\` shares memory with another row or argument`;
  }

  #typedUses(): Use[] {
    return this.#variant.inputs.flatMap((input, at) => {
      const row = this.#inputs[at] as TypedArray;
      return input.kind === "typed" ? [{ name: input.name, row, written: input.written, group: row.buffer }] : [];
    });
  }
}

function gathered(column: Column): unknown[] | undefined {
  try {
    return column[GATHER]();
  } catch {
    return undefined;
  }
}
