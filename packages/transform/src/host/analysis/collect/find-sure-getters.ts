/** Tells a read that always runs a getter from one that may find a plain field of that name instead. */

import { ANY, getterKey, PROTOTYPE, setterKey } from "../keys.ts";
import type { Value } from "../solve/values.ts";

function valuesIn(object: Value, key: string): readonly Value[] {
  return object.fields.get(key)?.values ?? [];
}

/** Whether reading the name from the object is sure to run a getter of the project's. */
export function surelyRunsGetter(object: Value, name: string, heirs: readonly Value[] = []): boolean {
  if (object.escapes || object.builtin || heirs.includes(object)) return false;
  if (object.ownKeys?.has(name) || object.definedKeys?.has(name) || object.definedKeys?.has(ANY)) return false;
  const chain = [...heirs, object];
  const hasSetter = object.ownKeys?.has(setterKey(name)) === true;
  if (object.ownKeys?.has(getterKey(name))) {
    // With no setter to take it, a store makes sense only if the getter is gone.
    const isStored = (link: Value): boolean => valuesIn(link, name).length + valuesIn(link, ANY).length > 0;
    return object.keeps(getterKey(name)) && (hasSetter || !chain.some(isStored));
  }
  const prototypes = valuesIn(object, PROTOTYPE);
  if (hasSetter || object.mayLosePrototype) return false;
  return prototypes.length > 0 && prototypes.every((each) => surelyRunsGetter(each, name, chain));
}
