/**
 * Mutable variables. A cell has a slot for each shape of value that it is ever given (a number, `undefined`, a view
 * of one array, an object with certain fields), and a selector that says which slot is current. Most cells only ever
 * hold numbers, so nothing reads their selector, and tidying removes it.
 */
import { assign, constant, reference } from "../../ir/build.ts";
import { apply } from "../../ir/fold.ts";
import type { Expr, Stmt, Variable } from "../../ir/nodes.ts";
import type { Span } from "../../source/span.ts";
import type { Builder, Frame } from "./builder.ts";
import { type Flow, slotsOf } from "./flow.ts";
import { choice, type Definite, mapParts, NONE, nestedValues, type Value } from "./values.ts";

export interface Slot {
  readonly index: number;
  /** The value, with the slot's variables as its run-time parts. */
  readonly value: Value;
  readonly variables: readonly Variable[];
}

/** Stands for every value whose memory has gone out of scope. */
const EXPIRED: Slot = { index: -1, value: NONE, variables: [] };

export class Cell {
  readonly kind = "cell";
  readonly home: Frame;
  readonly selector: Variable;
  /** Names the declaration alike in every lowering. */
  readonly place: string;
  /** What it holds where the flow says nothing. */
  initial: ReadonlySet<Slot> = new Set();
  readonly #name: string;
  readonly #code: Builder;
  readonly #declarations: Stmt[];
  readonly #slots: { readonly shape: readonly unknown[]; readonly slot: Slot }[] = [];

  /** Declares the cell where the builder stands. It holds nothing yet. */
  constructor(code: Builder, name: string, span: Span) {
    this.home = code.frame;
    this.place = `${span.file}:${span.start}`;
    this.#name = name;
    this.#code = code;
    this.#declarations = code.reserve(span);
    this.selector = code.variable(`${name}Kind`, constant(0, span), this.#declarations);
  }

  /** The current value, or nothing if that may be an array, object or function whose block has ended. */
  read(span: Span): Value | undefined {
    const { flow } = this.#code;
    const slots = flow ? [...slotsOf(flow, this)].sort((a, b) => a.index - b.index) : [];
    if (slots.some((slot) => hasExpired(slot))) return undefined;
    return slots.reduceRight<Value>((others, slot) => {
      const isCurrent = apply("eq", reference(this.selector, span), slot.index);
      const value = mapParts(slot.value, (part) => ({ ...part, span }));
      return choice(isCurrent, value, others);
    }, NONE);
  }

  write(value: Value, span: Span): void {
    const code = this.#code;
    // A value of several parts may be made of this cell's own variables.
    const whole = value.kind === "scalar" ? value : code.keepValue(value, this.#name);
    if (whole.kind !== "choice") this.#writeDefinite(whole, span);
    else {
      code.branch(
        whole.condition,
        () => this.write(whole.whenTrue, span),
        () => this.write(whole.whenFalse, span),
      );
    }
  }

  #writeDefinite(value: Definite, span: Span): void {
    const code = this.#code;
    if (!code.flow) return;
    const slot = this.#slotFor(value, span);
    for (const [index, part] of partsOf(value).entries()) code.emit({ ...assign(slot.variables[index], part), span });
    code.emit(assign(this.selector, constant(slot.index, span)));
    const [known] = slotsOf(code.flow, this);
    if (known === slot && slotsOf(code.flow, this).size === 1) return;
    code.flow = { ...code.flow, slots: new Map(code.flow.slots).set(this, new Set([slot])) };
  }

  #slotFor(value: Definite, span: Span): Slot {
    const shape = nestedValues(value).flatMap(shapeOf);
    const found = this.#slots.find(
      (other) => other.shape.length === shape.length && other.shape.every((item, index) => item === shape[index]),
    );
    if (found) {
      shareOrigins(value, found.slot.value);
      return found.slot;
    }
    const variables: Variable[] = [];
    const declare = (part: Expr): Expr => {
      const variable = this.#code.variable(this.#name, constant(0, span, part.type), this.#declarations);
      variables.push(variable);
      return reference(variable, span);
    };
    const slot = { index: this.#slots.length, value: mapParts(value, declare, () => undefined), variables };
    this.#slots.push({ shape, slot });
    return slot;
  }
}

export function cellHolding(code: Builder, name: string, value: Value, span: Span): Cell {
  const cell = new Cell(code, name, span);
  cell.write(value, span);
  return cell;
}

function partsOf(value: Value): Expr[] {
  const parts: Expr[] = [];
  const collect = (part: Expr): Expr => {
    parts.push(part);
    return part;
  };
  mapParts(value, collect, () => undefined);
  return parts;
}

/** What two values must agree in to share a slot, apart from the values nested in them. */
function shapeOf(value: Value): unknown[] {
  switch (value.kind) {
    case "scalar":
      return [value.kind, value.expr.type];
    case "array":
      return [value.kind, value.storage, !value.row, !value.offset, !value.limit];
    case "rows":
      return [value.kind, value.storage];
    case "record":
      return [value.kind, value.isList, value.owner, value.fields.size, ...value.fields.keys()];
    case "object":
      return [value.kind, value.cells];
    case "function":
      return [value.kind, value.node, value.closure];
    case "host":
      return [value.kind, value.code, value.within?.list.code];
    case "literal":
      return [value.kind, value.value];
    case "builtin":
      return [value.kind, value.name];
    default:
      return [value.kind];
  }
}

function shareOrigins(from: Value, to: Value): void {
  const targets = nestedValues(to);
  for (const [index, source] of nestedValues(from).entries()) {
    const target = targets[index];
    if (source.kind !== "record" || target.kind !== "record") continue;
    for (const origin of source.origins) target.origins.add(origin);
    target.identity.include(source.identity);
  }
}

function homeOf(value: Value): Frame | undefined {
  if (value.kind === "array" || value.kind === "rows") return value.storage.home;
  if (value.kind === "function") return value.closure?.home;
  return value.kind === "object" ? value.home : undefined;
}

function isOutOfScope(value: Value): boolean {
  return homeOf(value)?.isOpen === false;
}

function hasExpired(slot: Slot, isGone = isOutOfScope): boolean {
  return slot === EXPIRED || nestedValues(slot.value).some(isGone);
}

/** Forgets which expired values a loop left behind, since lowering it again would only make new ones. */
export function expireSlots(flow: Flow, isGone = isOutOfScope): Flow {
  const slots = new Map(flow.slots);
  for (const [cell, held] of slots) {
    if ([...held].some((slot) => hasExpired(slot, isGone))) slots.set(cell, new Set([EXPIRED]));
  }
  return { ...flow, slots };
}
