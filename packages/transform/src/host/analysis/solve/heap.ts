/** Abstract objects, their fields and their prototype chains. */
import { PROTOTYPES, type PrototypeName } from "../builtins/prototypes.ts";
import { type Builtin, type Entry, memberOf, UNKNOWN_METHOD } from "../builtins/summary.ts";
import { ANY, ELEMENTS, getterKey, isHidden, isIndex, isPrivate, PROTOTYPE, setterKey, symbolKey } from "../keys.ts";
import { Propagator } from "./cells.ts";
import { type Allocation, type Cell, newCell, Value, type ValueKind, type ViewKind } from "./values.ts";

const ITEMS = "\0items";
const MEMBERS = "\0members";
const OWN_VALUES = "\0own values";

/** Where a failed assertion keeps its arguments. They come back in a `catch`, without having escaped. */
export const ASSERTION_FIELDS = ["actual", "expected"];

export abstract class Heap extends Propagator<Value> {
  readonly #builtins = new Map<Builtin, Value>();
  readonly number = this.create("primitive", "primitive");
  readonly label = this.create("primitive", "primitive");
  readonly text = this.create("primitive", "primitive");
  readonly outside = this.create("outside");
  readonly nothing = this.constant();
  /** Whatever may come from outside: `outside`, and `resident` arrays that went there and so still need barriers. */
  readonly unknown = newCell();

  create(kind: ValueKind, prototype?: PrototypeName): Value {
    const value = new Value(kind);
    if (prototype) this.add(this.field(value, PROTOTYPE), this.builtin(PROTOTYPES[prototype], ""));
    return value;
  }

  builtin(definition: Builtin, name: string): Value {
    let value = this.#builtins.get(definition);
    if (!value) {
      value = this.create("builtin");
      value.builtin = { name: definition.real ? "" : name, definition };
      this.#builtins.set(definition, value);
      const parent = definition.call ? PROTOTYPES.function : PROTOTYPES.object;
      if (definition !== parent) this.add(this.field(value, PROTOTYPE), this.builtin(parent, ""));
    }
    return value;
  }

  view(buffer: Allocation, kind: ViewKind): Value {
    let view = buffer.views.get(kind);
    if (!view) {
      view = this.create(kind, kind);
      view.buffer = buffer;
      buffer.views.set(kind, view);
    }
    return view;
  }

  /** Nested arrays and records of primitives, such as JSON. */
  createData(): Value {
    const data = this.create("array", "array");
    data.isData = true;
    for (const value of [data, this.number, this.text]) this.add(this.field(data, ANY), value);
    return data;
  }

  cellOf(value: Value): Cell {
    value.self ??= this.constant(value);
    return value.self;
  }

  field(object: Value, key: string): Cell {
    let cell = object.fields.get(key);
    if (!cell) {
      cell = newCell();
      object.fields.set(key, cell);
      this.#initialize(object, key, cell);
      // An observer that is added meanwhile finds the field by itself.
      for (const observer of object.fieldObservers?.slice() ?? []) observer(key, cell);
    }
    return cell;
  }

  /** Calls `observer` for each field that the object has or gets. */
  forEachField(object: Value, observer: (key: string, cell: Cell) => void): void {
    const present = [...object.fields];
    object.fieldObservers ??= [];
    object.fieldObservers.push(observer);
    for (const [key, cell] of present) observer(key, cell);
  }

  /** What reading the key gives, accessors aside. */
  lookup(object: Value, key: string): Cell {
    if (object.kind === "outside") {
      return isPrivate(key) || ASSERTION_FIELDS.includes(key) ? this.field(object, key) : this.unknown;
    }
    if (key === PROTOTYPE) return this.field(object, key);
    return this.#derive(object, key, (cell) => {
      this.flow(key === ELEMENTS ? this.items(object) : this.field(object, key), cell);
      if (!isHidden(key) && !isFixedMember(object, key)) this.flow(this.field(object, ANY), cell);
      if (key !== ELEMENTS && isIndex(key)) this.flow(this.field(object, ELEMENTS), cell);
      this.#inherit(object, key, cell);
    });
  }

  #inherit(object: Value, key: string, cell: Cell): void {
    this.watch(this.field(object, PROTOTYPE), (prototype) => {
      if (object.keeps(key) || (prototype.builtin && (isHidden(key) || isIndex(key)))) return;
      this.flow(this.lookup(prototype, key), cell);
    });
  }

  /** Deleting a property, or with `ANY` whichever, uncovers what the prototypes have under its name. */
  remove(object: Value, name: string): void {
    if (object.builtin || object.kind === "outside" || object.kind === "primitive") return;
    const kept = [...(object.ownKeys ?? [])].filter((key) => object.keeps(key));
    object.deletedKeys ??= new Set();
    for (const key of [name, getterKey(name), setterKey(name)]) object.deletedKeys.add(key);
    for (const key of kept) {
      const cell = object.derived?.get(key);
      if (cell && !object.keeps(key)) this.#inherit(object, key, cell);
    }
  }

  /** Everything that a number may select. */
  items(object: Value): Cell {
    return this.#gather(object, ITEMS, (key) => key === ANY || isIndex(key));
  }

  ownValues(object: Value): Cell {
    return this.#gather(object, OWN_VALUES, isEnumerable);
  }

  /** Everything that a string may select, built-in members aside. */
  members(object: Value): Cell {
    if (object.kind === "outside") return this.unknown;
    return this.#derive(object, MEMBERS, (cell) => {
      this.flow(this.ownValues(object), cell);
      this.watch(this.field(object, PROTOTYPE), (prototype) => {
        if (!prototype.builtin) this.flow(this.members(prototype), cell);
      });
    });
  }

  #gather(object: Value, name: string, includes: (key: string) => boolean): Cell {
    if (object.kind === "outside" || object.builtin) return this.unknown;
    return this.#derive(object, name, (cell) =>
      this.forEachField(object, (key, field) => {
        if (includes(key)) this.flow(field, cell);
      }),
    );
  }

  #derive(object: Value, name: string, connect: (cell: Cell) => void): Cell {
    object.derived ??= new Map();
    let cell = object.derived.get(name);
    if (!cell) {
      cell = newCell();
      object.derived.set(name, cell);
      connect(cell);
    }
    return cell;
  }

  /** Supplies the fields that an object has without the program storing them. */
  #initialize(object: Value, key: string, cell: Cell): void {
    if (isHidden(key) || key === PROTOTYPE) return;
    if (object.builtin) {
      const { name, definition } = object.builtin;
      const entry = memberOf(definition, key);
      if (entry === undefined) return;
      this.#supply(cell, entry, name ? `${name}.${key}` : key);
    } else if (object.buffer && (key === "buffer" || key === "parent")) {
      this.add(cell, this.view(object.buffer, "arrayBuffer"));
    } else if (object.closure && key === "prototype") {
      const prototype = this.create("object", "object");
      prototype.declare("constructor");
      this.add(this.field(prototype, "constructor"), object);
      this.add(cell, prototype);
    } else {
      return;
    }
    object.declare(key);
  }

  #supply(cell: Cell, entry: Entry, name: string): void {
    if (entry === "number" || entry === "text") this.add(cell, this[entry]);
    else if (entry === "data") this.add(cell, this.createData());
    else if (entry === "outside") this.flow(this.unknown, cell);
    else if (entry === "unknownMethod") this.add(cell, this.builtin(UNKNOWN_METHOD, ""));
    else this.add(cell, this.builtin(typeof entry === "function" ? { call: entry } : entry, name));
  }
}

export function isEnumerable(key: string): boolean {
  return key === ANY || key === ELEMENTS || (!isHidden(key) && key !== PROTOTYPE);
}

/** Neither a store under a computed key nor outside code is taken to hide a member of an array, view or collection. */
function isFixedMember({ kind, isData }: Value, key: string): boolean {
  if (kind === "object" || isData || !Object.hasOwn(PROTOTYPES, kind)) return false;
  return key.startsWith(symbolKey("")) || key in (PROTOTYPES[kind as PrototypeName].real ?? {});
}
