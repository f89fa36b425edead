/** Loads and stores of one element in each lane. */
import type { ElementType } from "../../ir/nodes.ts";
import { convert } from "./conversions.ts";
import { lanesPerPart, range, Value, type ValueType } from "./value.ts";
import type { FunctionWriter } from "./wat-writer.ts";

interface ElementForm {
  readonly bytes: number;
  /** What a load gives. */
  readonly type: ValueType;
  readonly load: string;
  readonly store: string;
  /** How a short integer is extended. */
  readonly sign?: "s" | "u";
}

export const ELEMENTS: Record<ElementType, ElementForm> = {
  i8: { bytes: 1, type: "i32", load: "i32.load8_s", store: "i32.store8", sign: "s" },
  u8: { bytes: 1, type: "i32", load: "i32.load8_u", store: "i32.store8", sign: "u" },
  u8c: { bytes: 1, type: "i32", load: "i32.load8_u", store: "i32.store8", sign: "u" },
  i16: { bytes: 2, type: "i32", load: "i32.load16_s", store: "i32.store16", sign: "s" },
  u16: { bytes: 2, type: "i32", load: "i32.load16_u", store: "i32.store16", sign: "u" },
  i32: { bytes: 4, type: "i32", load: "i32.load", store: "i32.store" },
  u32: { bytes: 4, type: "u32", load: "i32.load", store: "i32.store" },
  f32: { bytes: 4, type: "f32", load: "f32.load", store: "f32.store" },
  f64: { bytes: 8, type: "f64", load: "f64.load", store: "f64.store" },
};

/** The runtime leaves this much readable memory at address 0, and on either side of an array. */
export const LOW_MARGIN_BYTES = 1 << 16;
const ARRAY_MARGIN_BYTES = 256;
/** Lanes this far apart use a cache line each, which costs more than their instructions show. */
const CACHE_LINE_BYTES = 64;
const SCATTERED_LINE_COST = 2;

/** Lane `n` is at `start + offset + n * stride`, in bytes. If `start` is a vector, it has each lane's address. */
export interface Address {
  readonly element: ElementType;
  readonly lanes: number;
  readonly start: Value;
  readonly offset: number;
  readonly stride: Value | number;
}

/** The operands of a memory instruction for one lane. */
function operandsFor({ start, offset, stride }: Address, lane: number): string[] {
  let [base, constant] = [start.lane(lane), offset];
  if (typeof stride === "number" && stride >= 0 && lane * stride < LOW_MARGIN_BYTES) constant += lane * stride;
  else if (lane > 0) base = base.add(typeof stride === "number" ? (lane * stride) | 0 : stride.mul(lane));
  return constant === 0 ? [base.code] : [`offset=${constant}`, base.code];
}

function kept(address: Address): Address {
  const { start, stride, lanes } = address;
  if (lanes === 1) return address;
  if (typeof stride !== "number" || Math.abs(stride) >= CACHE_LINE_BYTES)
    start.writer.charge(lanes * SCATTERED_LINE_COST);
  return { ...address, start: start.keep("at"), stride: typeof stride === "number" ? stride : stride.keep("stride") };
}

/** A scalar straight from memory, which is spread across lanes as it is loaded. V8 doesn't see that for itself. */
class LoadedScalar extends Value {
  constructor(
    writer: FunctionWriter,
    private readonly form: ElementForm,
    private readonly operands: readonly string[],
  ) {
    super(writer, form.type, 1, [writer.instruction(form.load, ...operands)]);
  }

  protected override splat(): string {
    return this.form.sign ? super.splat() : `(v128.load${8 * this.form.bytes}_splat ${this.operands.join(" ")})`;
  }
}

function loadLane(address: Address, lane: number): Value {
  return new LoadedScalar(address.start.writer, ELEMENTS[address.element], operandsFor(address, lane));
}

/** Whether all lanes can be read if any one of them can. */
function isCompact({ start, stride, lanes }: Address): boolean {
  return start.lanes === 1 && typeof stride === "number" && Math.abs(stride) * lanes <= ARRAY_MARGIN_BYTES;
}

function startOfEachLane({ start, stride, lanes }: Address): Value {
  return start.lanes > 1 ? start : start.add(Value.constants(start.writer, "i32", range(lanes)).mul(stride));
}

/** Points the idle lanes, whose indices may be anything, at memory that can be read. */
function harmless(address: Address, mask: Value): Address {
  return isCompact(address) ? address : { ...address, start: mask.select(startOfEachLane(address), 0), stride: 0 };
}

/** Moves lanes that point outside the memory to somewhere within it. */
export function withinMemory(address: Address): Address {
  const { writer } = address.start;
  const limit = new Value(writer, "u32", 1, ["(i32.load (i32.const 0))"]);
  const isRising = isCompact(address) && Number(address.stride) >= 0;
  const start = (isRising ? address.start : startOfEachLane(address)).as("u32").keep("at");
  const inside = start.is("lt", limit).select(start, 0).as("i32");
  return { ...address, start: inside, stride: isRising ? address.stride : 0 };
}

/** With a mask, at least one lane must be active. */
export function load(requested: Address, mask: Value | undefined): Value {
  if (requested.lanes === 1) return loadLane(requested, 0);
  const address = kept(mask ? harmless(requested, mask) : requested);
  const { type } = ELEMENTS[address.element];
  const size = lanesPerPart(type);
  const parts = range(address.lanes / size).map((part) => loadPart(address, part * size));
  return new Value(address.start.writer, type, address.lanes, parts);
}

function loadPart(address: Address, firstLane: number): string {
  const { writer } = address.start;
  const { bytes, type, sign } = ELEMENTS[address.element];
  const whole = (name: string): Value =>
    new Value(writer, type, 4, [writer.instruction(name, ...operandsFor(address, firstLane))]);

  if (address.stride === bytes) {
    if (!sign) return whole("v128.load").code;
    if (bytes === 2) return whole(`v128.load16x4_${sign}`).code;
    return whole("v128.load32_zero").apply(`i16x8.extend_low_i8x16_${sign}`).apply(`i32x4.extend_low_i16x8_${sign}`)
      .code;
  }
  // One channel of interleaved pixels.
  if (address.stride === 4 && sign === "u") return whole("v128.load").and(2 ** (8 * bytes) - 1).code;
  if (sign) return Value.gather(range(4).map((lane) => loadLane(address, firstLane + lane))).code;

  let vector = whole(`v128.load${8 * bytes}_splat`).code;
  for (let lane = 1; lane < lanesPerPart(type); lane++) {
    vector = laneInstruction("load", address, firstLane + lane, vector);
  }
  return vector;
}

function laneInstruction(kind: "load" | "store", address: Address, lane: number, vector: string): string {
  const { bytes, type } = ELEMENTS[address.element];
  const position = (lane % lanesPerPart(type)) * Math.max(1, 4 / bytes);
  const operands = operandsFor(address, lane).toSpliced(-1, 0, `${position}`);
  return address.start.writer.instruction(`v128.${kind}${8 * bytes}_lane`, ...operands, vector);
}

function storeLane(address: Address, lane: number, value: Value): void {
  const { writer } = value;
  const { store, type } = ELEMENTS[address.element];
  if (value.lanes === 1) writer.line(writer.instruction(store, ...operandsFor(address, lane), value.code));
  else writer.line(laneInstruction("store", address, lane, value.parts[Math.floor(lane / lanesPerPart(type))]));
}

/** Idle lanes may not even write their old values back, since their cells may be another thread's. */
export interface WriteMask {
  readonly active: Value;
  /** Where they write instead, which is cheaper than a branch for each. */
  readonly sink: Value;
}

function diverted(address: Address, mask: WriteMask | undefined): Address {
  if (!mask) return kept(address);
  const start = mask.active.select(startOfEachLane(address).add(address.offset), mask.sink);
  return kept({ ...address, start, offset: 0, stride: 0 });
}

export function store(requested: Address, stored: Value, mask: WriteMask | undefined): void {
  const { element, lanes } = requested;
  const converted = convert(stored, ELEMENTS[element].type);
  if (lanes === 1) {
    storeLane(requested, 0, converted);
    return;
  }
  const value = converted.keep();
  const { writer } = value;
  const storeLanes = (): void => {
    const address = diverted(requested, mask);
    for (const lane of range(lanes)) storeLane(address, lane, value);
  };
  const storeAll = (): void => storeAdjacent(kept(requested), value.spread(lanes));
  if (requested.stride !== ELEMENTS[element].bytes) storeLanes();
  else if (mask) writer.when(mask.active.all().code, storeAll, () => writer.weigh(0.5, storeLanes));
  else storeAll();
}

function storeAdjacent(address: Address, value: Value): void {
  const { writer } = value;
  const { bytes, type, sign } = ELEMENTS[address.element];
  for (const [index, part] of value.parts.entries()) {
    const operands = operandsFor(address, index * lanesPerPart(type));
    if (!sign) {
      writer.line(writer.instruction("v128.store", ...operands, part));
      continue;
    }
    const lowBytes = range(16).map((byte) => (4 * Math.floor(byte / bytes) + (byte % bytes)) % 16);
    const packed = writer.instruction("i8x16.shuffle", lowBytes.join(" "), part, part);
    writer.line(writer.instruction(`v128.store${32 * bytes}_lane`, ...operands.toSpliced(-1, 0, "0"), packed));
  }
}

/** Folds each lane into its cell, one after another, since two lanes may have the same cell. */
export function update(
  requested: Address,
  operand: Value,
  mask: WriteMask | undefined,
  fold: (old: Value, operand: Value) => Value,
): void {
  const value = operand.keep();
  const cells = diverted(requested, mask);
  for (const lane of range(cells.lanes)) {
    const cell = { ...cells, start: cells.start.lane(lane).keep("at") };
    storeLane(cell, lane, fold(loadLane(cell, lane), value.lane(lane)));
  }
}
