/** Ends a `switch` over a union, so that a new case fails the type check. */
export function unreachable(value: never): never {
  throw new Error(`homp has a bug: unexpected ${JSON.stringify(value)}`);
}
