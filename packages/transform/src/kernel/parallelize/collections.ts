export function uniqueBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[] {
  const firsts = new Map<unknown, Item>();
  for (const item of items) {
    const key = keyOf(item);
    if (!firsts.has(key)) firsts.set(key, item);
  }
  return [...firsts.values()];
}

export function growUntilStable<Item>(items: Set<Item>, more: () => Iterable<Item>): Set<Item> {
  let size: number;
  do {
    size = items.size;
    for (const item of more()) items.add(item);
  } while (items.size > size);
  return items;
}
