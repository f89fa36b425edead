/**
 * Finds dead objects without a turn of the event loop. A `WeakRef` can't, since it keeps its target until then, but
 * `util.inspect` can list what is left in a `WeakMap`.
 */
import { createRequire } from "node:module";
import { inspect } from "node:util";
import type * as V8 from "node:v8";
import type * as Vm from "node:vm";

/** A strong reference that its owner can do without for a moment. */
export interface Reference {
  target: object | undefined;
}

let collector: (() => void) | undefined;

function loadCollector(): (() => void) | undefined {
  const require = createRequire(import.meta.url);
  const [v8, vm]: [typeof V8, typeof Vm] = [require("node:v8"), require("node:vm")];
  const ofNewContext = (): (() => void) | undefined => vm.runInNewContext("globalThis.gc");
  const exposed = ofNewContext();
  if (exposed) return exposed;
  // Only contexts that are made meanwhile get it, so the program sees no change.
  v8.setFlagsFromString("--expose-gc");
  const collect = ofNewContext();
  v8.setFlagsFromString("--no-expose-gc");
  return collect;
}

/** Collects garbage as if the references were weak: those whose targets nothing else holds are left empty. */
export function clearUnreachable(references: readonly Reference[]): void {
  collector ??= loadCollector();
  if (!collector) return;
  let restored = 0;
  const restorers = new WeakMap<object, object>();
  const register = (reference: Reference): void => {
    const { target } = reference;
    const restore = (): string => {
      reference.target = target;
      restored++;
      return "";
    };
    if (target) restorers.set(target, { [inspect.custom]: restore });
  };
  const restoreAll = (): string =>
    inspect(restorers, { showHidden: true, customInspect: true, depth: 0, maxArrayLength: null, compact: false });
  references.forEach(register);
  // A live target that went unlisted would be lost, so first see that all are listed.
  restoreAll();
  if (restored !== references.length) return;
  for (const reference of references) reference.target = undefined;
  try {
    collector();
  } finally {
    restoreAll();
  }
}
