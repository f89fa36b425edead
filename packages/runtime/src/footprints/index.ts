import { isPendingOrigins } from "../coherence/barriers.ts";

export { shelter, shelterMark, unshelter } from "../coherence/shelters.ts";
export { link, linkMethod, receiver, rejoin } from "./chains.ts";
export { copying } from "./copying.ts";
export { cell, ranged } from "./stand-ins.ts";
export {
  first,
  freshUnlessView,
  holdsNumbers,
  isInitialized,
  isWritable,
  lengthOf,
  numeric,
  offer,
  offered,
  plain,
  primitive,
  source,
} from "./values.ts";
export { anyStale, at, bytesAt, tripsBelow, tripsThrough, walk, walkRows } from "./walk.ts";
export { watch } from "./watch.ts";

export function inPlace(action: "read" | "write", origins: readonly number[]): boolean {
  return !isPendingOrigins(action, origins);
}
