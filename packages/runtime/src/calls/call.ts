/** The entry points of `Calls` in `abi/host.ts`. */
import type { Readers, Site } from "../abi/host.ts";
import type { CodeletDefinition } from "../abi/kernel.ts";
import { outOfLine } from "../platform/out-of-line.ts";
import { stats, tally } from "../report/stats.ts";
import { Attempt, checkAbi, isObserved, isWatched } from "./attempt.ts";
import { staysInJs } from "./pace.ts";

interface Definition {
  readonly codelet: CodeletDefinition;
  readonly gather: (this: never, ...args: never[]) => unknown[];
  readonly finish: (outputs: unknown[]) => unknown;
}

const definitions = new WeakMap<object, Definition>();
const regionAttempts = new WeakMap<Site, Attempt>();
const NO_INPUTS: readonly unknown[] = [];

export function define<T>(
  original: T,
  codelet: CodeletDefinition,
  gather: Definition["gather"],
  finish: Definition["finish"],
): T {
  checkAbi(codelet);
  if (typeof original === "function") definitions.set(original, { codelet, gather, finish });
  return original;
}

export function call(site: Site, wanted: unknown, callee: unknown, receiver: unknown, ...args: unknown[]): unknown {
  const known = definitions.get(callee as object);
  const definition = known?.codelet === site.codelet ? known : undefined;
  const inputs = definition && (wanted || isObserved()) ? gathered(definition, receiver, args) : undefined;
  if (inputs && staysInJs(site, inputs, isWatched())) return Reflect.apply(callee as () => unknown, receiver, args);
  return attemptCall(site, wanted, definition, inputs, callee, receiver, args);
}

const attemptCall = outOfLine(
  (
    site: Site,
    wanted: unknown,
    definition: Definition | undefined,
    inputs: unknown[] | undefined,
    callee: unknown,
    receiver: unknown,
    args: unknown[],
  ): unknown => {
    const attempt = new Attempt(site, inputs ?? NO_INPUTS);
    if (wanted && !definition) {
      // An override is ordinary code, and no cause for a warning.
      tally(stats.fallbacks, `${site.place}: the function called is not the codelet`);
    } else if (wanted && definition) {
      if (!inputs) attempt.declined("an input is missing, or lies behind a getter or a Proxy");
      const outputs = inputs && attempt.tryDevice();
      if (outputs) return definition.finish(outputs);
    }
    attempt.beforeOriginal();
    const returned = Reflect.apply(callee as () => unknown, receiver, args);
    attempt.ranOriginal(returned, definition?.finish);
    return returned;
  },
);

export function region(site: Site, inputs: unknown[] | undefined): unknown[] | undefined {
  if (!inputs || !staysInJs(site, inputs, isWatched())) return attemptRegion(site, inputs);
  // An earlier one may have thrown.
  regionAttempts.delete(site);
  return undefined;
}

const attemptRegion = outOfLine((site: Site, inputs: unknown[] | undefined): unknown[] | undefined => {
  checkAbi(site.codelet);
  const attempt = new Attempt(site, inputs ?? NO_INPUTS);
  const outputs = inputs && attempt.tryDevice();
  if (outputs) return outputs;
  attempt.beforeOriginal();
  regionAttempts.set(site, attempt);
  return undefined;
});

export function ranOriginal(site: Site, assigned: unknown[], finish?: Definition["finish"]): void {
  regionAttempts.get(site)?.ranOriginal(assigned, finish);
  regionAttempts.delete(site);
}

export function peek(evaluate: () => unknown): unknown {
  try {
    return evaluate();
  } catch {
    return undefined;
  }
}

export function capture(readers: Readers, key: string, evaluate: () => unknown): void {
  readers.set(key, readers.has(key) ? ambiguous : evaluate);
}

/** A module that was loaded twice has two of each variable, and only the original knows which it means. */
function ambiguous(): never {
  throw new ReferenceError("its module was loaded twice");
}

export function captured(readers: Readers, key: string): unknown {
  const evaluate = readers.get(key);
  if (!evaluate) throw new ReferenceError(`${key} has not been declared yet`);
  return evaluate();
}

function gathered({ gather }: Definition, receiver: unknown, args: unknown[]): unknown[] | undefined {
  try {
    return Reflect.apply(gather, receiver, args);
  } catch {
    return undefined;
  }
}
