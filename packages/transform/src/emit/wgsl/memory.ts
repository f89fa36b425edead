/** Loads, stores and scatters. Buffers hold the host's bytes, and WGSL reaches them only as 32-bit words. */
import { isIntegerType } from "../../ir/build.ts";
import type { ArrayVariable, ElementType, ScalarType, StmtOf } from "../../ir/nodes.ts";
import { type Binding, type Bindings, ELEMENT_BITS } from "./bindings.ts";
import { callRoutine, UnsupportedOnGpu } from "./link-routines.ts";
import type { ShaderNames } from "./shader-names.ts";
import { reinterpret } from "./types.ts";
import type { UnsafeFolds } from "./unsafe-folds.ts";

export type ScatterOp = StmtOf<"scatter">["op"];

export const ATOMICS: Readonly<Record<ScatterOp, string>> = {
  add: "atomicAdd",
  min: "atomicMin",
  max: "atomicMax",
  bitAnd: "atomicAnd",
  bitOr: "atomicOr",
  bitXor: "atomicXor",
};

function isSigned(element: ElementType): boolean {
  return element === "i8" || element === "i16";
}

/** The value that a short element has once `value`, an `i32`, is stored in it. */
export function wrapShort(value: string, element: ElementType): string {
  const bits = ELEMENT_BITS[element];
  if (bits >= 32) return value;
  return isSigned(element) ? `extractBits(${value}, 0u, ${bits}u)` : `(${value} & ${2 ** bits - 1}i)`;
}

/** One element of a bound array. `position` counts elements from the start of the buffer, and is cheap to repeat. */
export class Element {
  readonly #binding: Binding;
  readonly #element: ElementType;
  readonly #bits: number;
  readonly #position: string;

  constructor(binding: Binding, array: ArrayVariable, position: string) {
    this.#binding = binding;
    this.#element = array.element;
    this.#bits = ELEMENT_BITS[array.element];
    this.#position = position;
  }

  load(type: ScalarType): string {
    if (this.#bits === 64) {
      return callRoutine("f64_from_bits", `vec2u(${this.#read(this.#word(0))}, ${this.#read(this.#word(1))})`);
    }
    return this.#unpack(this.#read(this.#word()), type);
  }

  store(value: string, type: ScalarType): string {
    if (this.#bits === 32) return this.#write(this.#word(), reinterpret(value, type, this.#binding.word));
    if (this.#bits === 64) {
      return `{
        let bits = ${callRoutine("f64_to_bits", value)};
        ${this.#write(this.#word(0), "bits.x")}
        ${this.#write(this.#word(1), "bits.y")}
      }`;
    }
    // Neither step disturbs the word's other elements, nor this one if it already has the value.
    const bits = `${reinterpret(value, type, "u32")}, ${this.#shift()}, ${this.#bits}u`;
    return `atomicAnd(&${this.#word()}, insertBits(0xffffffffu, ${bits}));
      atomicOr(&${this.#word()}, insertBits(0u, ${bits}));`;
  }

  /** `value` is cheap to repeat. `combine` gives the element's new value from its old one. */
  scatter(op: ScatterOp, value: string, type: ScalarType, combine: (old: string) => string): string {
    if (this.#bits === 64) throw new UnsupportedOnGpu("64-bit atomics");
    const { word } = this.#binding;
    const signMatters = op === "min" || op === "max";
    if (this.#bits === 32 && isIntegerType(type) && (type === word || !signMatters)) {
      return `${ATOMICS[op]}(&${this.#word()}, ${reinterpret(value, type, word)});`;
    }
    if (type === "f32" && op === "add") return addFloatAtomically(this.#word(), value);
    const combined = combine(this.#unpack("old", type));
    const bits = reinterpret(this.#element === "u8c" ? `clamp(${combined}, 0i, 255i)` : combined, type, word);
    const updated = this.#bits === 32 ? bits : `insertBits(old, ${bits}, ${this.#shift()}, ${this.#bits}u)`;
    return `loop {
      let old = atomicLoad(&${this.#word()});
      let updated = ${updated};
      if (updated == old || atomicCompareExchangeWeak(&${this.#word()}, old, updated).exchanged) { break; }
    }`;
  }

  #word(half = 0): string {
    const { name, inQuads } = this.#binding;
    if (inQuads) return `${name}[${this.#position} / 4u][${this.#position} % 4u]`;
    if (this.#bits === 64) return `${name}[2u * ${this.#position} + ${half}u]`;
    return this.#bits === 32 ? `${name}[${this.#position}]` : `${name}[${this.#position} / ${32 / this.#bits}u]`;
  }

  #shift(): string {
    return `${this.#position} % ${32 / this.#bits}u * ${this.#bits}u`;
  }

  #unpack(word: string, type: ScalarType): string {
    if (this.#bits === 32) return reinterpret(word, this.#binding.word, type);
    const as = isSigned(this.#element) ? "i32" : "u32";
    return reinterpret(`extractBits(${reinterpret(word, "u32", as)}, ${this.#shift()}, ${this.#bits}u)`, as, type);
  }

  #read(word: string): string {
    return this.#binding.atomic ? `atomicLoad(&${word})` : word;
  }

  #write(word: string, value: string): string {
    return this.#binding.atomic ? `atomicStore(&${word}, ${value});` : `${word} = ${value};`;
  }
}

/**
 * Takes the word's value away, adds to it and puts it back, carrying on with whatever another thread left meanwhile.
 * Unlike retries, this merges rivals' terms, so it stays fast when many meet.
 */
export function addFloatAtomically(word: string, value: string): string {
  return `for (var carried = ${value}; ; ) {
    let sum = bitcast<f32>(atomicExchange(&${word}, 0u)) + carried;
    let displaced = atomicExchange(&${word}, bitcast<u32>(sum));
    if (displaced == 0u) { break; }
    carried = bitcast<f32>(displaced);
  }`;
}

export interface Locator {
  readonly bindings: Bindings;
  readonly names: ShaderNames;
  readonly unsafeFolds: UnsafeFolds;
  /** Set while printing loads that the original might not perform. They are kept within their buffer. */
  readonly speculative: boolean;
}

/** Nothing for an array that the stage allocates. Statements that must come first are added to `setup`. */
export function locate(array: ArrayVariable, index: string, scope: Locator, setup: string[]): Element | undefined {
  const binding = scope.bindings.of(array);
  if (!binding) return undefined;
  const bits = ELEMENT_BITS[array.element];
  let position = `u32(${scope.bindings.origin(array)} + ${index})`;
  if (scope.speculative) {
    const perItem = (binding.inQuads ? 128 : 32) / bits;
    const length = `arrayLength(&${binding.name})${perItem === 1 ? "" : perItem < 1 ? " / 2u" : ` * ${perItem}u`}`;
    position = `min(${position}, ${length} - 1u)`;
  }
  if (bits === 32 && !binding.atomic && !binding.inQuads) return new Element(binding, array, position);
  const name = scope.names.fresh("position");
  setup.push(`let ${name} = ${position};`);
  return new Element(binding, array, name);
}
