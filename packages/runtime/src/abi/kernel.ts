/** The shape of a compiled codelet. The compiler writes these as plain data and functions; the runtime runs them. */

import type { TilingDefinition } from "./tiling.ts";

/** Raised by any change to what generated code calls. A build that a runtime doesn't serve fails at load, and says to rebuild. */
export const ABI_VERSION = 3;
export const OLDEST_ABI_VERSION = 1;

export type ElementType = "i8" | "u8" | "u8c" | "i16" | "u16" | "i32" | "u32" | "f32" | "f64";
/** A `df64` is the sum of two `f32`s; the CPU computes it as an `f64`. */
export type ScalarType = "bool" | "i32" | "u32" | "f32" | "df64" | "f64";
/** `plain` is `number[]`. All but `typed` are packed into a flat array for each call, and unpacked when it ends. */
export type ArrayLayout = "typed" | "plain" | "typedRows" | "plainRows";
export type DeviceKind = "webgpu" | "cpu";

export interface CodeletDefinition {
  readonly abi: number;
  readonly name: string;
  /** `file:line`, relative to the project. */
  readonly place: string;
  /** In order of preference. */
  readonly targets: readonly DeviceKind[];
  /** The first whose inputs fit the call runs; if none does, the original runs. */
  readonly variants: readonly KernelVariant[];
}

export type InputDefinition =
  | { readonly name: string; readonly kind: "number" | "boolean" }
  | {
      readonly name: string;
      readonly kind: ArrayLayout;
      readonly element: ElementType;
      readonly written: boolean;
      /** A `number[]` whose elements the code never looks at, so that they may be holes. */
      readonly unread?: boolean;
    };

export type DriverValue = number | boolean | CallArray;

export interface KernelVariant {
  readonly inputs: readonly InputDefinition[];
  /** How the driver's results reach the program. */
  readonly outputs: readonly ("scalar" | "typed" | "plain")[];
  /** The driver may bail after a launch, so its writes must be undoable. */
  readonly bailsLate: boolean;
  readonly stages: readonly StageDefinition[];
  /** A rough count of the call's operations. */
  work(...inputs: (number | boolean | ArrayShape)[]): number;
  /** The driver. It returns its outputs, or the reason why the original must run instead. */
  run(call: KernelCall, ...inputs: DriverValue[]): DriverValue[] | string;
}

export interface ArrayShape {
  /** For an array of rows, their number. */
  readonly length: number;
  readonly shortestRow?: number;
  readonly longestRow?: number;
}

/** An array as a driver sees it: a shape, with the data wherever the runtime keeps it. */
export interface CallArray extends ArrayShape {
  readonly rowLengths?: CallArray;
}

/** `[start, count, stride, count, stride, ...]`, in elements. Strides have any sign; what lies outside is clipped. */
export type StridedBox = readonly number[];

/** A box with a number that isn't whole stands for the whole array, or in `mustWrite`, for nothing. */
export type Region = readonly [
  mayRead: readonly StridedBox[],
  mayWrite: readonly StridedBox[],
  mustWrite: readonly StridedBox[],
];

/** The region of each of a stage's arrays that the points `from <= axis < to` touch. */
export type FootprintFunction = (from: readonly number[], to: readonly number[]) => readonly Region[];

export interface KernelCall {
  /** Returns at once. Launches take effect in order. Booleans among the uniforms are 0 or 1. */
  launch(
    stage: StageDefinition,
    arrays: readonly CallArray[],
    uniforms: readonly number[],
    extents: readonly number[],
    workPerPoint: number,
    footprint: FootprintFunction,
  ): void;
  /** A zeroed array that lasts until the call ends, or for good if it is returned. */
  allocate(element: ElementType, length: number): CallArray;
  /** Ends an allocated array's life early. */
  free(array: CallArray): void;
  /** Waits for the launches that write this element. Outside the array it gives NaN. */
  read(array: CallArray, index: number): number;
  /** Bytes from the start of one array to the start of another, or Infinity if they share no buffer. */
  distance(from: CallArray, to: CallArray): number;
}

export interface StageDefinition {
  readonly place: string;
  readonly axes: number;
  readonly uniforms: readonly ScalarType[];
  readonly arrays: readonly { readonly element: ElementType; readonly written: boolean }[];
  /**
   * Arrays that overlap must really share memory. In any other stage the driver has checked that an array may be
   * replaced by a copy made before the launch, whose written region is copied back after it.
   */
  readonly sequential: boolean;
  /** The driver can't bail after launching it, so its writes need not be undoable. */
  readonly final?: boolean;
  /** Alternatives, best first; the last always applies. Empty if the stage isn't legal on a GPU. */
  readonly shaders: readonly ShaderDefinition[];
  /** A hash of the shaders, if there are several, and what a profile found fastest among them. */
  readonly tuningKey?: string;
  readonly tuned?: TunedSchedules[string];
  readonly wasm?: WasmDefinition;
  /** For a launch that doesn't fit its device. A function, so that other programs don't pay to load it. */
  tiling?(): TilingDefinition;
}

/** For each stage's `tuningKey`, and each adapter and size of launch, the name of a schedule. */
export type TunedSchedules = Record<string, Readonly<Record<string, string>>>;

/** The numbers that a launch passes to a stage's code. Devices hold arrays byte for byte as the host does. */
export interface LaunchShape {
  readonly from: readonly number[];
  readonly to: readonly number[];
  /** For each array, where its element 0 lies in the memory that holds it, in elements. It may be negative. */
  readonly origins: readonly number[];
  readonly uniforms: readonly number[];
}

/**
 * WGSL with the entry point `main`, and all bindings in group 0. Binding 0 is a uniform block of 32-bit words:
 * `from` and `to` of each axis in turn, each array's origin, then each uniform. An `f64` takes two words, low first;
 * a `df64` takes two, the larger part first. Nothing is padded.
 */
export interface ShaderDefinition {
  readonly schedule: string;
  readonly code: string;
  /**
   * Storage bindings 1 and up, as indices into the stage's arrays. One is `read_write` if any of its arrays is
   * written. The arrays of a binding that has several are packed into one buffer for the launch.
   * Buffers are padded to 16 bytes.
   */
  readonly bindings: readonly (readonly number[])[];
  readonly features?: readonly string[];
  /** If past WebGPU's default of 16 KiB. */
  readonly workgroupBytes?: number;
  /** A shader that must write only non-zero words to its one `u32` array before this one is trusted on a device. */
  readonly proof?: string;
  /** Boolean overrides, by id, that turn on quicker arithmetic. Each is set if this proof's word at its id is non-zero. */
  readonly shortcuts?: { readonly ids: readonly number[]; readonly proof: string };
  readonly preparation?: ShaderPreparation;
  /** A launch takes it only where a profile found it fastest. Its `applies` then says whether it can run at all. */
  readonly onlyIfTuned?: boolean;
  applies?(shape: LaunchShape): boolean;
  /** They are dispatched as rows of `num_workgroups.x`, so the shader may see a few more, and must idle in those. */
  workgroups(shape: LaunchShape): number;
}

/** An array that a stage only folds values into, so that each thread may fold into a copy of its own. */
export interface ScatteredArray {
  /** An index into the stage's arrays. */
  readonly array: number;
  readonly op: "add" | "min" | "max" | "bitAnd" | "bitOr" | "bitXor";
}

/**
 * Work that a shader needs done first, which may be none, or all of it. Scratch buffers are bound after the arrays, for the
 * passes and for the shader, which only reads them. Such a launch is never cut, runs only where the shader applies,
 * and goes to the next shader if there is no room for the scratch.
 */
export interface ShaderPreparation {
  /** The size of each scratch buffer. The first starts as zeros. */
  scratchBytes(shape: LaunchShape): number[];
  /** Whether the passes have no need of those zeros. */
  overwritesScratch?(shape: LaunchShape): boolean;
  readonly passes: readonly ShaderPass[];
}

export interface ShaderPass extends Pick<ShaderDefinition, "code" | "workgroups"> {
  readonly writesScratch: boolean;
}

/** Of each slot in the arguments of a `WasmDefinition`. */
export const SLOT_BYTES = 8;

/**
 * A module that imports `homp.memory` and exports `run(arguments, workspace, from0, to0, from1, to1, ...)`.
 * `arguments` is the address of 8-byte slots: for each array the address of its element 0, then each uniform in its
 * own type, with a `df64` as an `f64`. The code may read, and ignore, the first 64 KiB of memory and 256 bytes on either side of an array.
 * The `u32` at address 0 is the end of the memory that may hold arrays, after which another 64 KiB may be read.
 * Only under `precision=exact` does it import anything else: functions of `Math`.
 */
export interface WasmDefinition {
  /** In base 64. */
  readonly code: string;
  /** The memory that each thread needs for itself. */
  readonly workspaceBytes: number;
  /**
   * How a launch may be shared among threads: cut along the outer axes first, in `blocks` that are near square in the
   * two axes given, or not at all.
   */
  readonly tiling: "slabs" | "whole" | { readonly blocks: readonly [number, number] };
  /** Its scatters are not atomic. */
  readonly scattered: readonly ScatteredArray[];
}
