/** The stand-in for an array on which `set(source, offset)` or `slice()` is called, which leaves the copy to a device if it can. */
import { fresh, isPending, read } from "../coherence/barriers.ts";
import { copyArray, holderOf } from "../coherence/copy-array.ts";
import { trackedView } from "../coherence/registry.ts";
import { ranged } from "./stand-ins.ts";
import { holdsNumbers } from "./values.ts";

function isOfOneClass(source: unknown, target: Uint8Array): source is Uint8Array {
  return holdsNumbers(source) && Object.getPrototypeOf(source) === Object.getPrototypeOf(target);
}

function copiedOnDevice(source: Uint8Array, target: Uint8Array, offset = 0): boolean {
  const [from, to] = [trackedView(source), trackedView(target)];
  if (!from || !to || !Number.isInteger(offset) || offset < 0 || offset + from.elements > to.elements) return false;
  return copyArray(from, {
    ...to,
    byteOffset: to.byteOffset + offset * to.elementBytes,
    elements: to.elements - offset,
  });
}

class Copying {
  constructor(
    private readonly view: Uint8Array,
    private readonly origin: number | undefined,
  ) {}

  set(source: ArrayLike<number>, offset?: number): void {
    const { view } = this;
    if (isPending("read", source) && isOfOneClass(source, view) && copiedOnDevice(source, view, offset)) return;
    ranged(view).set(read(source), offset);
  }

  slice(): Uint8Array {
    const { view, origin } = this;
    const source = trackedView(view);
    if (origin === undefined || !source || !holderOf(source)) return read(view).slice();
    const copy = fresh(new (view.constructor as Uint8ArrayConstructor)(view.length), origin);
    if (!copiedOnDevice(view, copy)) copy.set(read(view));
    return copy;
  }
}

export function copying<T>(value: T, origin?: number): T {
  return ArrayBuffer.isView(value) ? (new Copying(value as unknown as Uint8Array, origin) as T) : read(value);
}
