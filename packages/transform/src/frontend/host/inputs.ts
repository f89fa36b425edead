/** The inputs, captures and assigned host variables that one lowering of a codelet has met. */

import type { ts } from "ts-morph";
import type { RowLengths } from "../../ir/fold.ts";
import type { KernelInput } from "../../ir/kernel.ts";
import type { ArrayVariable, Variable } from "../../ir/nodes.ts";
import type { Cell } from "../core/cells.ts";
import type { Host, Storage } from "../core/values.ts";
import type { Capture, InputSource, MethodOwner } from "../lowered.ts";
import { type ArrayClass, classNameOf, hasRows, isPlain } from "./types.ts";

export interface Input {
  readonly source: InputSource;
  readonly input: KernelInput;
  /** The input only starts off a variable that the region assigns, so it may be dropped if that value is dead. */
  readonly droppable: boolean;
}

/** The classes that an array input may have, for each callsite. */
export type ClassOptions = readonly (readonly ArrayClass[])[];

export class Inputs {
  /** By the host value's code, or a test's. */
  readonly all = new Map<string, Input>();
  readonly options = new Map<string, ClassOptions>();
  readonly captures = new Map<ts.Declaration, Capture>();
  readonly methodOwners = new Set<MethodOwner>();
  /** By the code that assigns them. */
  readonly assigned = new Map<string, { readonly host: Host; readonly cell: Cell }>();
  /** The objects through which each property name has been reached, since two of them may be one. */
  readonly owners = new Map<string, Map<string, Host>>();
  /** The tuples whose elements are read once, at the call, by their codes. */
  readonly tuples = new Map<string, Host>();
  /** The codes of the plain arrays, and arrays of plain rows, that are stored to. */
  readonly written = new Set<string>();
  /** The codes of the arrays whose elements are looked at, even if only to see whether they are there. */
  readonly read = new Set<string>();
  /** The arrays of bytes from which `map` or `filter` has made others. */
  readonly mappedBytes = new Set<Storage>();
  readonly guards = new Set<Variable>();
  readonly #storages = new Map<string, Storage>();
  readonly #chosen: ReadonlyMap<string, ArrayClass>;

  /** An array that `chosen` doesn't list takes its first option. */
  constructor(chosen: ReadonlyMap<string, ArrayClass>) {
    this.#chosen = chosen;
  }

  scalar(host: Host, type: "f64" | "bool", droppable = false): Variable {
    const code = unlessAbsent(host, host.code, type === "bool" ? "false" : "0");
    return this.#variable(`${type} ${host.code}`, { ...sourceOf(host), code }, type, droppable);
  }

  /** A boolean that gathering computes. `phrase` gives its text from the host value's name, or from its code. */
  test(host: Host, phrase: (subject: string) => string, droppable = false, ifAbsent = false): Variable {
    const code = unlessAbsent(host, phrase(host.code), String(ifAbsent));
    const name = phrase(host.name).replace(/\$homp\.field\(([^,]*), "(\w+)"\)/g, "$1.$2");
    return this.#variable(code, { ...sourceOf(host), name, code }, "bool", droppable);
  }

  #variable(key: string, source: InputSource, type: "f64" | "bool", droppable: boolean): Variable {
    const known = this.all.get(key)?.input;
    if (known?.kind === "scalar") return known.variable;
    const variable = { name: source.name, type };
    this.all.set(key, { source, input: { kind: "scalar", variable }, droppable });
    return variable;
  }

  array(host: Host, options: ClassOptions, guessed: boolean, droppable: boolean): Storage {
    const known = this.#storages.get(host.code);
    if (known) return known;
    const [[usual]] = options;
    const { layout, element } = this.#chosen.get(host.code) ?? usual;
    const rowLengths: RowLengths = { name: `${host.name}.lengths`, element: "i32", isRowLengths: true };
    const array: ArrayVariable = { name: host.name, element, ...(hasRows(layout) && { rowLengths }) };
    const empty = usual.layout === "typed" ? `new ${classNameOf(usual.element, false)}(0)` : "[]";
    const code = unlessAbsent(host, host.code, empty);
    const storage = { array, plain: isPlain(layout), code: host.code, guessed };
    this.#storages.set(host.code, storage);
    this.options.set(host.code, options);
    const input = { kind: "array", array, layout } as const;
    this.all.set(host.code, { source: { ...sourceOf(host), code }, input, droppable });
    return storage;
  }

  /** A boolean that gathering computes from two array inputs, given by their storages' codes. */
  relate(first: string, second: string, phrase: (a: string, b: string) => string): Variable {
    const [a, b] = [first, second].flatMap((key) => this.all.get(key)?.source ?? []);
    const code = phrase(a.code, b.code);
    return this.#variable(code, { ...a, name: phrase(a.name, b.name), code }, "bool", false);
  }
}

function sourceOf({ name, code, node, parameter }: Host): InputSource {
  return { name, code, node, parameter };
}

export function unlessAbsent(host: Host, code: string, standIn: string): string {
  return host.absences.length === 0 ? code : `(${host.absences.join(" || ")} ? ${standIn} : ${code})`;
}
