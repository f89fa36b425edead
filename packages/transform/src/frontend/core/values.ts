/**
 * What an expression of the source stands for while it is lowered. Only the `Expr`s inside a value exist at run time;
 * all the rest (which array, which function, which fields) is known while compiling.
 */
import type { ts } from "ts-morph";
import { choose } from "../../ir/fold.ts";
import type { ArrayVariable, Expr } from "../../ir/nodes.ts";
import type { Frame } from "./builder.ts";
import type { Cell } from "./cells.ts";
import type { Scope } from "./context.ts";
import type { GrowingList } from "./growing-lists.ts";

export interface Scalar {
  readonly kind: "scalar";
  readonly expr: Expr;
  /** For an element just loaded: when it is really `undefined`, which `expr` gives as NaN. */
  readonly outsideIf?: Expr;
  /** For an element of an array whose type is unknown: that array's code. It may yet turn out to be a row. */
  readonly guessedFrom?: string;
}

/** The memory behind array values: an input, or an allocation. */
export interface Storage {
  readonly array: ArrayVariable;
  /** It stands for `number[]`, which would grow where a typed array drops a store. */
  readonly plain: boolean;
  /** For an input, the code that reads it. */
  readonly code?: string;
  /** For a table of constants, the literal that makes it. */
  readonly origin?: ts.Node;
  /** Its layout is a guess. */
  readonly guessed?: boolean;
  /** For an allocation, the loop or kernel body with whose iteration it ends. */
  readonly home?: Frame;
  /** For the numbers of a list that grows, or of its rows. */
  readonly list?: GrowingList;
  /** It holds rows that the codelet makes, each of which JavaScript gives a buffer of its own. */
  readonly isPacked?: boolean;
}

export interface ArrayValue {
  readonly kind: "array";
  readonly storage: Storage;
  readonly row?: Expr;
  /** Where a view starts, never before 0. */
  readonly offset?: Expr;
  /** The most elements that a view has. The storage may end sooner. */
  readonly limit?: Expr;
}

export interface Rows {
  readonly kind: "rows";
  readonly storage: Storage;
  /** For rows that the codelet makes itself, which lie one after another. */
  readonly grid?: { readonly count: Expr; readonly width: Expr };
}

/** Stands for the objects that one place in the kernel makes, and for those that a variable holds in turn with them. */
class Identity {
  readonly #others = new Set<Identity>();

  include(other: Identity): void {
    this.#others.add(other);
  }

  mayBe(other: Identity): boolean {
    const own = this.#all();
    return [...other.#all()].some((one) => own.has(one));
  }

  #all(): Set<Identity> {
    const all = new Set<Identity>([this]);
    for (const one of all) for (const other of one.#others) all.add(other);
    return all;
  }
}

/** An object or array literal that nothing changes, so it may be copied freely. */
export interface RecordValue {
  readonly kind: "record";
  readonly isList: boolean;
  readonly fields: ReadonlyMap<string, Value>;
  /** The literals, or `new`s, that it may come from. */
  readonly origins: Set<ts.Node>;
  readonly identity: Identity;
  /** For an instance, its class. */
  readonly owner?: ts.ClassDeclaration;
}

/** A literal whose fields are assigned. */
export interface ObjectValue {
  readonly kind: "object";
  readonly isList: boolean;
  readonly cells: ReadonlyMap<string, Cell>;
  readonly origins: Set<ts.Node>;
  readonly home: Frame;
  readonly owner?: ts.ClassDeclaration;
  /** A record has taken this instance's place, though a closure that its constructor made may still name it. */
  isCopied?: boolean;
}

export type FunctionNode = ts.FunctionLikeDeclaration & { readonly body: ts.ConciseBody };

export interface FunctionValue {
  readonly kind: "function";
  readonly node: FunctionNode;
  /** For a function made inside the codelet, what it closes over. */
  readonly closure?: { readonly scope: Scope; readonly receiver: Value | undefined; readonly home: Frame };
}

/** Something of the program outside the codelet, before its type is looked at, or because it isn't number or array. */
export interface Host {
  readonly kind: "host";
  readonly name: string;
  /** Reads it, provided that none of `absences` holds. */
  readonly code: string;
  /** Code that tests, outermost first, whether it or an object on the way to it is missing. */
  readonly absences: readonly string[];
  /** Code that assigns it, for a region. */
  readonly target?: string;
  readonly declared: ts.Type;
  /** Its type at each callsite, where that is known. */
  readonly observed: readonly (ts.Type | undefined)[];
  readonly declaration: ts.Declaration | undefined;
  readonly node: ts.Node;
  readonly parameter: number | undefined;
  /** For an element of an array of objects, or a part of one: where it is. The index lies within the array. */
  readonly within?: { readonly list: Host; readonly index: Expr };
}

export type Item = Host & Required<Pick<Host, "within">>;

/** An array of objects that the code walks or indexes. */
export type ObjectList = Host & { readonly count: Expr };

export interface Choice {
  readonly kind: "choice";
  readonly condition: Expr;
  readonly whenTrue: Value;
  readonly whenFalse: Value;
}

export type Value =
  | Scalar
  | ArrayValue
  | Rows
  | RecordValue
  | ObjectValue
  | FunctionValue
  | Host
  | Choice
  | { readonly kind: "literal"; readonly value: string | null | undefined }
  /** A string built only to be handed to a helper, which may throw it. */
  | { readonly kind: "message" }
  /** A global of JavaScript, by its dotted name. */
  | { readonly kind: "builtin"; readonly name: string }
  /** What refused or unreachable code gives. Any operation on it gives it back, and says nothing. */
  | { readonly kind: "none" };

export type Definite = Exclude<Value, Choice>;

export const NONE: Definite = { kind: "none" };
export const UNDEFINED: Definite = literal(undefined);

export function literal(value: string | null | undefined): Definite {
  return { kind: "literal", value };
}

export function scalar(expr: Expr): Scalar {
  return { kind: "scalar", expr };
}

export function record(fields: ReadonlyMap<string, Value>, isList: boolean, origin?: ts.Node): RecordValue {
  return { kind: "record", isList, fields, origins: new Set(origin && [origin]), identity: new Identity() };
}

export function list(items: readonly Value[], origin?: ts.Node): RecordValue {
  return record(new Map(items.map((item, index) => [String(index), item])), true, origin);
}

export function choice(condition: Expr, whenTrue: Value, whenFalse: Value): Value {
  if (condition.kind === "const") return condition.value ? whenTrue : whenFalse;
  if (whenTrue.kind === "none" || whenTrue === whenFalse) return whenFalse;
  if (whenFalse.kind === "none") return whenTrue;
  if (whenTrue.kind === "scalar" && whenFalse.kind === "scalar" && whenTrue.expr.type === whenFalse.expr.type) {
    return scalar(choose(condition, whenTrue.expr, whenFalse.expr));
  }
  return { kind: "choice", condition, whenTrue, whenFalse };
}

/** Computes an expression from whichever alternative the value turns out to be. */
export function overAlternatives(value: Value, compute: (alternative: Definite) => Expr): Expr {
  if (value.kind !== "choice") return compute(value);
  return choose(value.condition, overAlternatives(value.whenTrue, compute), overAlternatives(value.whenFalse, compute));
}

/** Rewrites the run-time parts of a value. `mapOutside` may drop a scalar's `outsideIf`. */
export function mapParts(
  value: Value,
  map: (part: Expr) => Expr,
  mapOutside: (part: Expr) => Expr | undefined = map,
): Value {
  const inner = (nested: Value): Value => mapParts(nested, map, mapOutside);
  switch (value.kind) {
    case "scalar":
      return { ...value, expr: map(value.expr), outsideIf: value.outsideIf && mapOutside(value.outsideIf) };
    case "array": {
      const [row, offset, limit] = [value.row, value.offset, value.limit].map((part) => part && map(part));
      return { ...value, row, offset, limit };
    }
    case "rows":
      return { ...value, grid: value.grid && { count: map(value.grid.count), width: map(value.grid.width) } };
    case "record":
      return { ...value, fields: new Map([...value.fields].map(([key, field]) => [key, inner(field)])) };
    case "host":
      return value.within ? { ...value, within: { ...value.within, index: map(value.within.index) } } : value;
    case "choice": {
      const condition = map(value.condition);
      return { ...value, condition, whenTrue: inner(value.whenTrue), whenFalse: inner(value.whenFalse) };
    }
    default:
      return value;
  }
}

/** The value and all that it holds by copy, parents first. */
export function nestedValues(value: Value): Value[] {
  if (value.kind === "choice") return [value, ...nestedValues(value.whenTrue), ...nestedValues(value.whenFalse)];
  return value.kind === "record" ? [value, ...[...value.fields.values()].flatMap(nestedValues)] : [value];
}

/** For the user: "a string", "an array". */
export function describe(value: Definite): string {
  switch (value.kind) {
    case "scalar":
      return value.expr.type === "bool" ? "a boolean" : "a number";
    case "literal":
      return typeof value.value === "string" ? "a string" : String(value.value);
    case "message":
      return "a string";
    case "array":
    case "rows":
      return "an array";
    case "record":
    case "object":
      if (value.owner) return `an instance of \`${value.owner.name?.text}\``;
      return value.isList ? "an array" : "an object";
    case "function":
    case "builtin":
      return "a function";
    default:
      return "neither a number nor an array of numbers";
  }
}

export function isList(value: Value): value is (RecordValue | ObjectValue) & { readonly isList: true } {
  return (value.kind === "record" || value.kind === "object") && value.isList;
}

/** An object literal or an instance, as against an array literal. */
export function hasFields(value: Value): value is (RecordValue | ObjectValue) & { readonly isList: false } {
  return (value.kind === "record" || value.kind === "object") && !value.isList;
}
