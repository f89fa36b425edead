/** One call of a built-in, with the words in which a summary says what it does. */

import { ts } from "ts-morph";
import type { Builtin, Summary } from "../builtins/summary.ts";
import type { Conversion } from "../instructions.ts";
import { ELEMENTS, isIndex, PROTOTYPE, SOURCES, VALUES } from "../keys.ts";
import { ASSERTION_FIELDS } from "./heap.ts";
import { type Call, invokeAll, invokeOutside } from "./invoke.ts";
import { requireModule } from "./modules.ts";
import { loadAll, type PropertyKey, readOwn, store } from "./properties.ts";
import { advance, convert, inspect, iterate, resolve, runGetters, settled } from "./protocols.ts";
import type { Solver } from "./solver.ts";
import { type Access, type Cell, newCell, type Origin, type Source, Value, type ViewKind } from "./values.ts";

export type Invocation = Partial<Pick<Call, "kind" | "receiver" | "args" | "spread" | "result">>;

export class BuiltinCall {
  readonly solver: Solver;
  readonly receiver: Source;
  readonly #name: string;
  readonly #call: Call;

  constructor(solver: Solver, name: string, call: Call) {
    this.solver = solver;
    this.receiver = call.receiver;
    this.#name = name;
    this.#call = call;
  }

  get number(): Cell {
    return this.solver.cellOf(this.solver.number);
  }

  get text(): Cell {
    return this.solver.cellOf(this.solver.text);
  }

  get kind(): Call["kind"] {
    return this.#call.kind;
  }

  has(position: number): boolean {
    return position < this.#call.args.length || this.#call.spread !== undefined;
  }

  arg(position: number): Source {
    return this.#call.args[position] ?? { cell: this.#call.spread ?? this.solver.nothing };
  }

  from(position: number): Source[] {
    const { args, spread } = this.#call;
    return spread ? [...args.slice(position), { cell: spread }] : args.slice(position);
  }

  /** The arguments from `position` on, to be passed along. */
  rest(position: number): Pick<Call, "args" | "spread"> {
    return { args: this.#call.args.slice(position), spread: this.#call.spread };
  }

  /** The argument, if it is written as a string. */
  literal(position: number): string | undefined {
    const { node } = this.arg(position);
    return node && ts.isStringLiteralLike(node) ? node.text : undefined;
  }

  isFunctionLiteral(position: number): boolean {
    const { node } = this.arg(position);
    return node !== undefined && ts.isFunctionLike(node);
  }

  forEach(source: Source, visit: (value: Value) => void): void {
    this.solver.watch(source.cell, visit);
  }

  union(...cells: Cell[]): Cell {
    const all = newCell();
    for (const cell of cells) this.solver.flow(cell, all);
    return all;
  }

  return(value: Cell | Value): void {
    if (value instanceof Value) this.solver.add(this.#call.result, value);
    else this.solver.flow(value, this.#call.result);
  }

  returnNumber(): void {
    this.return(this.solver.number);
  }

  returnText(): void {
    this.return(this.solver.text);
  }

  /** Reads or writes the bytes of the source, if it is a buffer or a view. */
  touch(source: Source, mode: Access["mode"], lasting = false): void {
    const { place } = this.#call;
    if (mode !== "read") this.#noteStore(source, ELEMENTS);
    this.forEach(source, (target) => {
      if (target.kind === "outside") this.solver.suspect(place, source);
      if (target.kind !== "outside" && !target.buffer) return;
      this.solver.access(place, { target, subject: source.node, mode, lasting });
    });
  }

  convert(source: Source, into: Conversion = "number"): void {
    convert(this.solver, this.#call.place, source, into);
  }

  convertFrom(position: number, into: Conversion = "number"): void {
    for (const arg of this.from(position)) this.convert(arg, into);
  }

  inspect(source: Source): void {
    inspect(this.solver, this.#call.place, source);
  }

  iterate(source: Source, lasting = false): Cell {
    return iterate(this.solver, this.#call.place, source, { lasting });
  }

  advance(iterator: Value): Cell {
    const items = newCell();
    advance(this.solver, this.#call.place, iterator, false, items);
    return items;
  }

  load(source: Source, key: PropertyKey): Cell {
    return loadAll(this.solver, this.#call.place, source, key);
  }

  store(target: Source, key: PropertyKey, value: Source): void {
    const { solver } = this;
    const { place } = this.#call;
    solver.uses.push({ place, objects: target.cell });
    this.#noteStore(target, key);
    this.forEach(target, (object) => store(solver, place, { object, node: target.node, key }, value));
  }

  #noteStore(target: Source, key: PropertyKey): void {
    const { node } = this.#call.place;
    if (typeof key !== "string" || key === PROTOTYPE)
      this.solver.noteStore({ node, object: undefined, member: undefined });
    else this.solver.noteStore({ node, object: target.node, member: isIndex(key) ? undefined : key });
  }

  readOwn(source: Source, take: (key: string, value: Cell) => void): void {
    readOwn(this.solver, this.#call.place, source, take);
  }

  /** The elements of an array, or of anything like one. */
  items(source = this.receiver): Cell {
    this.runGetters(source, "length");
    return this.load(source, ELEMENTS);
  }

  runGetters(source: Source, key: string): void {
    runGetters(this.solver, this.#call.place, source, key);
  }

  /** An internal slot of the receiver, such as a Map's values. */
  slot(key: string): Cell {
    const cell = newCell();
    this.forEach(this.receiver, (object) => {
      this.solver.flow(object.kind === "outside" ? this.solver.unknown : this.solver.field(object, key), cell);
    });
    return cell;
  }

  putInSlot(key: string, value: Source): void {
    this.forEach(this.receiver, (object) => {
      if (object.kind === "outside") this.escape(value);
      else this.solver.put(this.#call.place, object, key, value);
    });
  }

  /** A new object, with what it holds from the start. Each tag makes one for each place. */
  make(kind: "object" | "array" | "map" | "set" | "promise", fields: Record<string, Cell> = {}, tag = ""): Value {
    const { solver } = this;
    const value = solver.once(this.#call.place, kind + tag, () => solver.create(kind, kind));
    for (const [key, cell] of Object.entries(fields)) solver.flow(cell, solver.field(value, key));
    return value;
  }

  returnArray(items: Cell): void {
    this.return(this.make("array", { [ELEMENTS]: items }));
  }

  pair(first: Cell, second: Cell): Cell {
    return this.solver.cellOf(this.make("array", { 0: first, 1: second }, "pair"));
  }

  makeData(): Value {
    return this.solver.once(this.#call.place, "data", () => this.solver.createData());
  }

  makeInstance(prototype: Builtin): Value {
    const { solver } = this;
    const value = solver.once(this.#call.place, prototype, () => solver.create("object"));
    solver.add(solver.field(value, PROTOTYPE), solver.builtin(prototype, ""));
    return value;
  }

  /** A function that closes over the program's values. It must be the same for each call at this place. */
  makeFunction(call: Summary, tag: string): Value {
    const { solver } = this;
    return solver.once(this.#call.place, tag, () =>
      solver.builtin({ call, isMadeByProgram: true, others: "number" }, ""),
    );
  }

  /** An iterator that reads `over` as it goes. */
  returnIterator(items: Cell, over = this.receiver): void {
    const { solver } = this;
    const { place, depth } = this.#call;
    const iterator = solver.once(place, "iterator", () => solver.create("iterator", "iterator"));
    iterator.madeBy = { node: place.node, receiver: depth === 0 ? over.node : undefined };
    solver.flow(items, solver.field(iterator, VALUES));
    solver.flow(over.cell, solver.field(iterator, SOURCES));
    this.return(iterator);
  }

  /** Gives a view of a new buffer. An `obstacle` says why it cannot be taken as private. */
  returnBuffer(kind: ViewKind, obstacle?: string): Origin {
    const { solver } = this;
    const { place, depth } = this.#call;
    const first = solver.once(place, "buffer", () =>
      solver.view(solver.allocate(place.node as ts.Expression, place.frame), kind),
    );
    const buffer = first.buffer as NonNullable<Value["buffer"]>;
    const { origin } = buffer;
    origin.makers.add(this.#name);
    origin.obstacle ??= depth === 0 ? obstacle : "is made by a built-in that is called indirectly";
    this.return(solver.view(buffer, kind));
    return origin;
  }

  /** Gives another view of the buffer that `value` is on. */
  returnView(value: Value, kind: ViewKind): void {
    if (value.buffer) this.return(this.solver.view(value.buffer, kind));
    else if (value.kind === "outside") this.return(this.solver.unknown);
  }

  /** Says that the result may be on an old buffer, whatever else is called here. */
  mayAlias(): void {
    this.#call.place.makesView = true;
  }

  invoke(callees: Cell, how: Invocation, place = this.#call.place): Cell {
    const { kind = "call", receiver = { cell: this.solver.nothing }, args = [], spread, result = newCell() } = how;
    invokeAll(this.solver, callees, { place, kind, receiver, args, spread, result, depth: this.#call.depth + 1 });
    return result;
  }

  callBack(callee: Source, args: readonly Cell[], receiver?: Source): Cell {
    return this.invoke(callee.cell, {
      args: args.map((cell) => ({ cell })),
      receiver: receiver && { cell: receiver.cell },
    });
  }

  /** Has the event loop make the call. By then no operand can be wrapped. */
  schedule(callee: Source, args: readonly Cell[], spread?: Cell, receiver = this.solver.unknown): Cell {
    const how = { args: args.map((cell) => ({ cell })), spread, receiver: { cell: receiver } };
    return this.invoke(callee.cell, how, this.solver.afterwards(this.#call.place));
  }

  settled(value: Source): Cell {
    return settled(this.solver, this.#call.place, value);
  }

  resolve(promise: Value, value: Source): void {
    resolve(this.solver, this.#call.place, promise, value);
  }

  require(): void {
    requireModule(this.solver, this.#call.place, this.literal(0), this.#call.result);
  }

  escape(source: Source, reason = "is passed to code outside the build"): void {
    this.solver.escape(this.#call.place, source, reason);
  }

  throwsWith(source: Source): void {
    const { solver } = this;
    for (const key of ASSERTION_FIELDS) solver.flow(source.cell, solver.field(solver.outside, key));
  }

  leave(): void {
    this.#call.place.leaves = true;
  }

  /** For arguments that the summary does not cover. */
  asOutsideCode(): void {
    this.mayAlias();
    invokeOutside(this.solver, this.#call);
  }

  /** Runs the task if, in the end, nothing is known to reach the source. */
  whenEmpty(source: Source, task: () => void): void {
    this.solver.lastly(() => source.cell.values.length === 0 && task());
  }
}
