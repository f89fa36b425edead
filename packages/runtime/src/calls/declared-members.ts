/** Remembers the methods and getters that codelets inline, so that a call can tell if one has been replaced since. */
const declarations = new WeakMap<object, PropertyDescriptorMap>();

export function noteMembers<T extends object>(owner: T): T {
  for (const holder of typeof owner === "function" ? [owner, Reflect.get(owner, "prototype")] : [owner]) {
    declarations.set(holder, Object.getOwnPropertyDescriptors(holder));
  }
  return owner;
}

export function declaredMember(holder: object, key: string): unknown {
  const property = declarations.get(holder)?.[key];
  if (!property) throw new TypeError(`\`${key}\` has not been declared`);
  return property.get ?? property.value;
}
