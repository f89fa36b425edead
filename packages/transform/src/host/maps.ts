/** Adds a value to its key's list. */
export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

interface Memory<K, V> {
  has(key: K): boolean;
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The key's value, which is computed the first time. */
export function remembered<K, V>(values: Memory<K, V>, key: K, compute: () => V): V {
  if (!values.has(key)) values.set(key, compute());
  return values.get(key) as V;
}
