/**
 * Everything that rewritten host code calls, as exports of `homp/runtime`.
 *
 * A buffer is private, if `fresh` saw it made and nothing has exposed it since, or else exposed. A private buffer stays
 * on a device between calls, and relies on the barriers. An exposed one is brought home after each call and distrusted
 * before the next, except within a `hold`.
 *
 * Barriers take any value, ignore all but buffers and their views, never throw on a bad range, and return the value.
 * Ranges are `from <= index < to` in the view's elements; a bound that is absent or not a number means that end of it.
 */
import type { Column } from "./column.ts";
import type { CodeletDefinition } from "./kernel.ts";

export interface Barriers {
  /** The value's buffer is new, and only transformed code can reach it. `origin` numbers the expression that made it. */
  fresh<T>(value: T, origin: number): T;
  /** The host is about to read the range. */
  read<T>(value: T, from?: number, to?: number): T;
  /** The host is about to read or write any part of the range. Holds until the next launch or upload. */
  write<T>(value: T, from?: number, to?: number): T;
  /** The host will write the whole range before anything can read it or throw, so nothing need be fetched. */
  overwrite<T>(value: T, from?: number, to?: number): T;
  /** Code outside the build may keep this buffer from now on. */
  expose<T>(value: T): T;
  /**
   * Outside code may keep this object. Exposes the buffers in it or, if it hides them, all of these origins. From now
   * on, no buffer of the origins `forGood` is private.
   */
  exposeWithin<T>(value: T, origins: readonly number[], forGood?: readonly number[]): T;
  /** For a buffer or object that can escape here only after some `exposeWithin`. Until then, it puts the origins off. */
  exposeLater<T>(value: T, origins: readonly number[]): T;
  /** Goes around the argument of a call that reads it until its promise settles, and `lentUntil` around the call. */
  lend<T>(value: T): T;
  lentUntil<T>(done: Promise<T>): Promise<T>;
  /** For buffers that no expression at hand names: does the same to every live buffer of these origins. */
  touchOrigins(action: "read" | "write" | "expose", origins: readonly number[]): void;
  /** Control stays in transformed code until the matching `settle`, so exposed buffers may stay on a device. Nests. */
  hold(): void;
  settle(): void;
  /** Nothing will touch this buffer again: frees its device memory without a download. */
  discard(value: unknown): void;
}

/** These change only when bytes move, and where `auto` runs a call. */
export interface Hints {
  /** Exceptions aside, the site is about to be reached this many times. */
  foresee(site: Site, calls: number): void;
  /** Starts copying the buffer's dirty ranges to the device that last used it. `policy` is what placement chose. */
  upload(value: unknown, policy: "ASAP" | "LATE"): void;
  /** Starts fetching the range without waiting for it. */
  prefetch(value: unknown, from?: number, to?: number): void;
  /**
   * A data directive. Each entry names a parameter of the label's codelet, with its array if one is in scope; without
   * one it means the array last passed at `site`.
   */
  directive(
    kind: "advancedload" | "delegatedstore" | "allocate" | "release",
    site: Site,
    args: readonly (readonly [parameter: string, value?: unknown])[],
  ): void;
  /** The value of this input when the site last ran on a device. */
  lastPassed(site: Site, input: string): unknown;
  synchronize(): void;
  /** Like `synchronize`, but the event loop runs meanwhile. */
  synchronized(): Promise<void>;
}

/** A callsite or region: one object for the life of the program. */
export interface Site {
  readonly place: string;
  readonly codelet: CodeletDefinition;
  readonly asynchronous: boolean;
  /** Makes the arrays that a call returns private, as if `fresh` had seen them made at each of these origins. */
  readonly resultOrigins?: readonly number[];
}

/** How to read what only one module can name, by key. Each build has its own, since several may share a process. */
export type Readers = Map<string, (object?: unknown) => unknown>;

export interface Calls {
  /**
   * Ties a function to its compiled form. `gather` takes the function's own receiver and arguments and lists the
   * kernel's inputs; if it throws, the original runs. `finish` builds the return value from the kernel's outputs.
   */
  define<T>(
    original: T,
    codelet: CodeletDefinition,
    gather: (this: never, ...args: never[]) => unknown[],
    finish: (outputs: unknown[]) => unknown,
  ): T;
  /** Runs on a device if `wanted` and `callee` is the site's codelet; otherwise calls it. */
  call(site: Site, wanted: unknown, callee: unknown, receiver: unknown, ...args: unknown[]): unknown;
  /** Runs a region and returns its outputs. If it returns nothing, the caller runs the original, then `ranOriginal`. */
  region(site: Site, inputs: unknown[] | undefined): unknown[] | undefined;
  /** `finish` builds the list `assigned` from a kernel's outputs, so that `--verify` can compare the two. */
  ranOriginal(site: Site, assigned: unknown[], finish?: (outputs: unknown[]) => unknown): void;
  /** Evaluates an expression of a directive, which must not be able to throw. */
  peek(evaluate: () => unknown): unknown;
  /** For `gather`: reads a data property, and throws rather than run a getter or a Proxy's trap. */
  field(object: unknown, key: string | number): unknown;
  /** What `pick` gives for each element of an array of objects. It throws at a hole. */
  gather(objects: unknown, pick: (item: unknown) => unknown): unknown[];
  /** The same, put off until a device needs it. If `numbered`, it holds numbers that are equal where the values are. */
  column(objects: unknown, pick: (item: unknown) => unknown, numbered?: boolean): Column;
  /** Takes a class or an object literal as soon as it is made, and returns it. */
  noteMembers<T extends object>(owner: T): T;
  /** The method or getter that it, or its prototype, had then. */
  declaredMember(holder: object, key: string): unknown;
  /** Lets a `gather` in another module read a variable that a helper function captures. */
  capture(readers: Readers, key: string, read: () => unknown): void;
  captured(readers: Readers, key: string): unknown;
}

/** Told of every call at a site; the profiler is one. */
export interface CallObserver {
  /** `inputs` are named by the site's codelet. `ranOn` is absent where the original ran. */
  called(site: Site, inputs: readonly unknown[], ranOn: string | undefined, elapsedMs: number): void;
}
