/** The form of the tables that say what built-ins do, and the summaries that many of them share. */
import type { BuiltinCall } from "../solve/builtin-call.ts";

export type Summary = (call: BuiltinCall) => void;

/** A function, a namespace or a prototype. */
export interface Builtin {
  readonly call?: Summary;
  readonly members?: Table;
  /** For a prototype: the real one, to tell a method that has no summary from a key that does not exist. */
  readonly real?: object;
  /** What a member is that has no entry. */
  readonly others?: Entry;
  /** A class may extend it without its instances being treated as escaped. */
  readonly isExtensible?: boolean;
  /** A bound function or a promise's resolver, which holds the program's values. */
  readonly isMadeByProgram?: boolean;
  readonly isGlobal?: boolean;
}

/** `data` is nested arrays and records of primitives. */
export type Entry = Summary | Builtin | "number" | "text" | "data" | "outside" | "unknownMethod";

export type Table = Readonly<Record<string, Entry>>;

export function memberOf({ members, real, others, call }: Builtin, key: string): Entry | undefined {
  if (members && Object.hasOwn(members, key)) return members[key];
  if (real && key === "constructor") return "outside";
  if (real && key in Object.prototype) return undefined;
  if (real) return key in real ? (others ?? "unknownMethod") : undefined;
  // What every function has comes from its prototype.
  if (call && (key in Function.prototype || key.startsWith("@@"))) return undefined;
  return others ?? "outside";
}

/** Gives each of the names, which are separated by white space, the same entry. */
export function each(names: string, entry: Entry): Table {
  return Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, entry]),
  );
}

export const UNKNOWN_METHOD: Builtin = { call: (call) => call.asOutsideCode(), others: "number" };

/** Converts its arguments to primitives, and gives a number or a boolean. */
export const computesNumber: Summary = (call) => {
  call.convertFrom(0);
  call.returnNumber();
};

export const computesText: Summary = (call) => {
  call.convertFrom(0, "text");
  call.returnText();
};

/** Looks only at what kind of value it is given. */
export const testsKind: Summary = (call) => call.returnNumber();

/** Reads its arguments to any depth, and keeps nothing. */
export const inspects: Summary = (call) => {
  for (const arg of call.from(0)) call.inspect(arg);
  call.returnNumber();
};

export const formats: Summary = (call) => {
  inspects(call);
  call.returnText();
};

/** Reads its arguments and gives primitives, alone or in arrays and records. */
export const queries: Summary = (call) => {
  formats(call);
  call.return(call.makeData());
};

/** Does what `summary` does, and gives its receiver back. */
export function chains(summary: Summary): Summary {
  return (call) => {
    summary(call);
    call.return(call.receiver.cell);
  };
}

/** For a static method such as `Array.from`, whose result is an instance of a subclass if it is called on one. */
export function constructsReceiver(summary: Summary): Summary {
  return (call) => {
    summary(call);
    call.forEach(call.receiver, ({ builtin }) => builtin || call.asOutsideCode());
  };
}

/** An object of Node's or the language's that holds no references and no bytes that the program can reach. */
export function makesOpaque(prototype: Builtin): Summary {
  return (call) => {
    for (const arg of call.from(0)) call.inspect(arg);
    call.return(call.makeInstance(prototype));
  };
}
