/**
 * Barriers for what rewritten host code is about to touch, which work out the ranges and pass them on to `Barriers`.
 * Like those, they take any value and ignore all but views. A `DataView`'s elements are its bytes.
 */

import type { Readers } from "./host.ts";

/** `overwrite` promises that every element named is written before anything can read it or throw. */
export type AccessMode = "read" | "write" | "overwrite";

/** A loop's trips, to be rounded up, and how far each moves the index. */
export type Axis = readonly [count: number, stride: number];

/** Follows one array through a loop whose accesses can't be told in advance. */
export interface Watch {
  /** All that the loop may touch is in place, so it need not report anything. */
  readonly idle: boolean;
  at<T>(index: T, width?: number): T;
  walk(mode: AccessMode, base: number, ...axes: Axis[]): void;
}

export interface FootprintBarriers {
  /** For one element. Returns the index. */
  at<T>(mode: AccessMode, value: unknown, index: T): T;
  /** For one number of a `DataView` or a `Buffer`. Returns the offset. */
  bytesAt<T>(mode: AccessMode, value: unknown, offset: T, width: number): T;
  /** For the indices `base + t0 * stride0 + ...`. Where one of the numbers is not what it should be, for all. */
  walk(mode: AccessMode, value: unknown, base: number, ...axes: Axis[]): void;
  /** The same with two axes, from each of the bases. */
  walkRows(
    mode: AccessMode,
    value: unknown,
    rows: number,
    pitch: number,
    columns: number,
    step: number,
    ...bases: number[]
  ): void;
  /** If not, no read needs a barrier. */
  anyStale(): boolean;
  /** How often a counter that starts at 0 and goes up by `step` is below the limit. */
  tripsBelow(limit: number, step: number): number;
  tripsThrough(limit: number, step: number): number;
  /** The value if arithmetic on it runs no code and can't throw, and otherwise NaN. */
  numeric(value: unknown): unknown;
  /** Whether the variable that `read` names is past its dead zone. */
  isInitialized(read: () => unknown): boolean;
  /** The length of a typed array, and NaN for anything else. Runs no Proxy's trap. */
  lengthOf(value: unknown): number;
  /**
   * Before a loop, which `key` stands for, that makes at least so many accesses and stays within the extent, if that
   * is given. `overwrite` means here that the accesses would fetch nothing.
   */
  watch(key: string, mode: AccessMode, value: unknown, accesses: number, base?: number, ...axes: Axis[]): Watch;
  /** Whether barriers on the buffers of these origins, and on exposed ones, have nothing to do. */
  inPlace(action: "read" | "write", origins: readonly number[]): boolean;
  /** Stands for `object[key]`, with a barrier at the very moment of each load and store. */
  cell(object: unknown, key: PropertyKey): { value: unknown };
  /** Stands for a view in one call of a method whose arguments say what it touches, such as `fill`. In a loop it reports to the view's watch. */
  ranged<T>(value: T, watch?: Watch): T;
  /** Likewise for `set(source)` or `slice()`, which a device may carry out. `origin` is that of the slice. */
  copying<T>(value: T, origin?: number): T;
  /** Returns its first argument, so that a barrier can go after the evaluation of an expression. */
  first<T>(value: T, ...barriers: unknown[]): T;
  /** Lets a barrier in a caller read a module's variable or an object's private field, by `offered`. */
  offer(readers: Readers, key: string, read: (object: unknown) => unknown): void;
  /** Gives nothing where reading it would throw. */
  offered(readers: Readers, key: string, object?: unknown): unknown;
  /** Goes around the `x` of `new Float32Array(x)`, and `freshUnlessView` around the whole. */
  source<T>(value: T): T;
  freshUnlessView<T>(value: T, origin: number): T;
  /**
   * Unless converting or indexing the value runs no code: lifts the current hold or, given origins, readies all their
   * buffers for writes.
   */
  plain<T>(value: T, origins?: readonly number[]): T;
  /** Does so for a typed array too, which would be read without a barrier. */
  primitive<T>(value: T, origins?: readonly number[]): T;
  /** Until `unshelter`, these origins' buffers and the exposed ones come home after any launch. Returns the mark from before. */
  shelter(origins: readonly number[]): number;
  shelterMark(): number;
  /** Ends the shelters that began after the mark. Returns the value. */
  unshelter<T>(mark: number, value?: T): T | undefined;
  /** Whether it is a typed array of a built-in class, and not of BigInts. */
  holdsNumbers(value: unknown): boolean;
  /** Whether a store to the field, or with no key to an element, can't throw. The object must be no Proxy. */
  isWritable(object: unknown, key?: string): boolean;
  /** Goes around what stands before the last `?.` of a part of a chain, and `rejoin` around the whole part. */
  link<T>(value: T): T;
  /** Like `link`, for a method that is called. `receiver` goes around its object. */
  linkMethod(method: unknown): unknown;
  receiver<T>(value: T): T;
  /** Gives nothing only if the link skipped. Any other missing value becomes an object that throws when it is used. */
  rejoin<T>(value: T, isCutAgain?: boolean): T;
}
