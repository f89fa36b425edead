/** Picks the combinations of array classes that a codelet is compiled for. */
import type { ClassOptions } from "./host/inputs.ts";
import type { ArrayClass } from "./host/types.ts";

/** Each variant costs a compilation for every back end. */
const MOST_VARIANTS = 9;

type Combination = readonly ArrayClass[];

function sameClass(a: ArrayClass, b: ArrayClass): boolean {
  return a.element === b.element && a.layout.startsWith("plain") === b.layout.startsWith("plain");
}

/** Most likely first. The first gives every array its first option. */
export function chooseClasses(options: ReadonlyMap<string, ClassOptions>): Map<string, ArrayClass>[] {
  const arrays = [...options.values()];
  const siteCount = Math.max(1, ...arrays.map((bySite) => bySite.length));
  const sites = Array.from({ length: siteCount }, (_, site) => arrays.map((bySite) => bySite[site] ?? bySite[0]));
  const candidates = [
    ...sites.map((choices) => choices.map(([usual]) => usual)),
    ...sites.flatMap(alike),
    ...sites.flatMap((choices) => (countOf(choices) <= MOST_VARIANTS ? everyCombination(choices) : [])),
  ];
  const distinct = new Map(candidates.map((combination) => [JSON.stringify(combination), combination]));
  return [...distinct.values()]
    .slice(0, MOST_VARIANTS)
    .map((combination) => new Map([...options.keys()].map((key, index) => [key, combination[index]])));
}

/** The combinations in which every array that can has one and the same class. */
function alike(choices: readonly Combination[]): Combination[] {
  const open = choices.filter((classes) => classes.length > 1).flat();
  return open.map((wanted) => choices.map((classes) => classes.find((one) => sameClass(one, wanted)) ?? classes[0]));
}

function countOf(choices: readonly Combination[]): number {
  return choices.reduce((count, classes) => count * classes.length, 1);
}

function everyCombination(choices: readonly Combination[]): Combination[] {
  return choices.reduce<Combination[]>(
    (partial, classes) => partial.flatMap((some) => classes.map((one) => [...some, one])),
    [[]],
  );
}
