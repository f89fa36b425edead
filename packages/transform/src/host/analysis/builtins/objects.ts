/** Object, Reflect, functions, errors and JSON. */
import { ANY, boundKey, ELEMENTS, PROTOTYPE, symbolKey } from "../keys.ts";
import type { BuiltinCall } from "../solve/builtin-call.ts";
import type { Cell, Source } from "../solve/values.ts";
import { type Builtin, computesText, each, formats, type Summary, testsKind } from "./summary.ts";

/** Asks an object about its keys, which a Proxy answers with code. */
function asksKeys(subject: (call: BuiltinCall) => Source, keyPosition: number): Summary {
  return (call) => {
    call.forEach(subject(call), ({ kind }) => kind === "outside" && call.leave());
    call.convertFrom(keyPosition);
    call.returnNumber();
  };
}

const asksArgument = asksKeys((call) => call.arg(0), 1);

const listsKeys: Summary = (call) => {
  call.forEach(call.arg(0), ({ kind }) => kind === "outside" && call.leave());
  call.returnArray(call.text);
};

const returnsFirst: Summary = (call) => call.return(call.arg(0).cell);

function ownValues(call: BuiltinCall): Cell {
  const values = call.union();
  call.readOwn(call.arg(0), (_, value) => call.solver.flow(value, values));
  return values;
}

function keyAt(call: BuiltinCall, position: number): string | Cell {
  call.convert(call.arg(position));
  return call.literal(position) ?? call.arg(position).cell;
}

const getPrototype: Summary = (call) => call.return(call.load(call.arg(0), PROTOTYPE));

const setPrototype: Summary = (call) => {
  call.store(call.arg(0), PROTOTYPE, call.arg(1));
  returnsFirst(call);
};

const defineProperty: Summary = (call) => {
  const descriptor = call.arg(2);
  call.store(call.arg(0), keyAt(call, 1), { cell: call.load(descriptor, "value") });
  const accessors = call.union(call.load(descriptor, "get"), call.load(descriptor, "set"));
  call.forEach({ cell: accessors }, () => {
    call.asOutsideCode();
    call.forEach(
      call.arg(0),
      (target) => target.builtin && call.store(call.arg(0), keyAt(call, 1), { cell: call.solver.unknown }),
    );
  });
  returnsFirst(call);
};

export const OBJECT_PROTOTYPE: Builtin = {
  real: Object.prototype,
  members: {
    ...each(
      "hasOwnProperty propertyIsEnumerable",
      asksKeys((call) => call.receiver, 0),
    ),
    isPrototypeOf: testsKind,
    ...each("__defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__", "unknownMethod"),
    toString: (call: BuiltinCall) => {
      call.runGetters(call.receiver, symbolKey("toStringTag"));
      call.returnText();
    },
    toLocaleString: (call: BuiltinCall) => {
      call.convert(call.receiver, "text");
      call.returnText();
    },
    valueOf: (call: BuiltinCall) => call.return(call.receiver.cell),
  },
};

export const OBJECT: Builtin = {
  call: (call) => {
    returnsFirst(call);
    if (call.kind !== "super") call.return(call.make("object"));
  },
  isExtensible: true,
  members: {
    prototype: OBJECT_PROTOTYPE,
    is: testsKind,
    ...each("hasOwn isFrozen isSealed isExtensible", asksArgument),
    ...each("keys getOwnPropertyNames getOwnPropertySymbols", listsKeys),
    ...each("freeze seal preventExtensions", returnsFirst),
    values: (call) => call.returnArray(ownValues(call)),
    entries: (call) => call.returnArray(call.pair(call.text, ownValues(call))),
    fromEntries: (call) => {
      const entries = { cell: call.iterate(call.arg(0)) };
      call.convert({ cell: call.load(entries, "0") });
      call.return(call.make("object", { [ANY]: call.load(entries, "1") }));
    },
    assign: (call) => {
      for (const source of call.from(1)) {
        call.readOwn(source, (key, cell) => call.store(call.arg(0), key === ANY ? call.text : key, { cell }));
      }
      returnsFirst(call);
    },
    create: (call) => {
      const object = call.make("object");
      call.store({ cell: call.solver.cellOf(object) }, PROTOTYPE, call.arg(0));
      if (call.has(1)) call.asOutsideCode();
      call.return(object);
    },
    getPrototypeOf: getPrototype,
    setPrototypeOf: setPrototype,
    defineProperty,
  },
};

export const REFLECT: Builtin = {
  members: {
    ...each("has isExtensible preventExtensions", asksArgument),
    deleteProperty: (call) => {
      call.store(call.arg(0), keyAt(call, 1), { cell: call.solver.nothing });
      call.forEach(call.arg(0), (object) => call.solver.remove(object, call.literal(1) ?? ANY));
      call.returnNumber();
    },
    ownKeys: listsKeys,
    get: (call) => (call.has(2) ? call.asOutsideCode() : call.return(call.load(call.arg(0), keyAt(call, 1)))),
    set: (call) => {
      if (call.has(3)) call.asOutsideCode();
      else call.store(call.arg(0), keyAt(call, 1), call.arg(2));
      call.returnNumber();
    },
    apply: (call) => call.return(call.invoke(call.arg(0).cell, { receiver: call.arg(1), ...listed(call, 2) })),
    construct: (call) => {
      if (call.has(2)) call.asOutsideCode();
      else call.return(call.invoke(call.arg(0).cell, { kind: "new", ...listed(call, 1) }));
    },
    getPrototypeOf: getPrototype,
    setPrototypeOf: setPrototype,
    defineProperty,
  },
};

const LISTED_ARGUMENTS = ["0", "1", "2", "3"];

/** The arguments that an array holds. The first few are kept apart. */
function listed(call: BuiltinCall, position: number): { args: Source[]; spread: Cell } {
  const list = call.arg(position);
  return { args: LISTED_ARGUMENTS.map((key) => ({ cell: call.load(list, key) })), spread: call.load(list, ELEMENTS) };
}

const BOUND_TARGET = boundKey("target");
const BOUND_THIS = boundKey("this");
const BOUND_ARGUMENTS = boundKey("arguments");

const bind: Summary = (call) => {
  const { solver } = call;
  const { args, spread } = call.rest(1);
  const keys = args.map((_, position) => `${BOUND_ARGUMENTS} ${position}`);
  const callBound: Summary = (later) => {
    const [target, receiver] = [solver.field(bound, BOUND_TARGET), { cell: solver.field(bound, BOUND_THIS) }];
    const fixed = keys.map((key) => ({ cell: solver.field(bound, key) }));
    const rest = later.rest(0);
    const loose = [solver.field(bound, BOUND_ARGUMENTS), ...later.from(0).map(({ cell }) => cell)];
    const passed = spread
      ? { args: fixed, spread: later.union(...loose) }
      : { ...rest, args: [...fixed, ...rest.args] };
    if (later.kind === "call") later.return(later.invoke(target, { receiver, ...passed }));
    else later.return(later.invoke(target, { kind: "new", ...passed }));
  };
  const bound = call.makeFunction(callBound, `bound ${keys.length} ${spread !== undefined}`);
  solver.flow(call.receiver.cell, solver.field(bound, BOUND_TARGET));
  solver.flow(call.arg(0).cell, solver.field(bound, BOUND_THIS));
  for (const [position, { cell }] of args.entries()) solver.flow(cell, solver.field(bound, keys[position]));
  if (spread) solver.flow(spread, solver.field(bound, BOUND_ARGUMENTS));
  call.return(bound);
};

export const FUNCTION_PROTOTYPE: Builtin = {
  real: Function.prototype,
  members: {
    length: "number",
    name: "text",
    toString: computesText,
    call: (call) => call.return(call.invoke(call.receiver.cell, { receiver: call.arg(0), ...call.rest(1) })),
    apply: (call) => call.return(call.invoke(call.receiver.cell, { receiver: call.arg(0), ...listed(call, 1) })),
    bind,
  },
};

const ERROR_PROTOTYPE: Builtin = {
  real: Error.prototype,
  members: each("name message stack", "text"),
};

/** One stands for all the classes. */
export const ERROR: Builtin = {
  call: (call) => {
    call.convert(call.arg(0));
    const cause = { cell: call.load(call.arg(1), "cause") };
    if (call.kind === "super") {
      call.store(call.receiver, "cause", cause);
      return;
    }
    const error = call.makeInstance(ERROR_PROTOTYPE);
    call.solver.flow(cause.cell, call.solver.field(error, "cause"));
    call.return(error);
  },
  isExtensible: true,
  members: { prototype: ERROR_PROTOTYPE, captureStackTrace: testsKind, stackTraceLimit: "number" },
};

/** A replacer or reviver sees everything in the value, and a list of keys reaches inherited ones too. */
function unlessGivenReplacer(summary: Summary): Summary {
  return (call) => {
    summary(call);
    call.forEach(call.arg(1), ({ kind }) => kind !== "primitive" && call.asOutsideCode());
  };
}

export const JSON_OBJECT: Builtin = {
  members: {
    stringify: unlessGivenReplacer(formats),
    parse: unlessGivenReplacer((call) => {
      computesText(call);
      call.returnNumber();
      call.return(call.makeData());
    }),
  },
};

export const structuredClone: Summary = (call) => {
  // A view's whole buffer is cloned, so a barrier on the operand would be too narrow.
  call.inspect({ cell: call.arg(0).cell });
  // What is transferred is emptied.
  call.touch({ cell: call.iterate({ cell: call.load(call.arg(1), "transfer") }) }, "update");
  call.forEach(call.arg(0), (value) => {
    if (value.kind === "primitive" || value.isData) call.return(value.isData ? call.makeData() : value);
    else if (value.kind === "typedArray" || value.kind === "arrayBuffer") call.returnBuffer(value.kind);
    else call.return(call.solver.unknown);
  });
};
