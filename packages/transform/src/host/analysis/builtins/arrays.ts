/** Arrays. Their methods work on anything like an array, so they use its elements as the program would. */

import { ELEMENTS, symbolKey } from "../keys.ts";
import type { BuiltinCall } from "../solve/builtin-call.ts";
import type { Cell, Source } from "../solve/values.ts";
import {
  type Builtin,
  chains,
  constructsReceiver,
  each,
  formats,
  type Summary,
  type Table,
  testsKind,
} from "./summary.ts";

/** Calls the first argument for each element, and gives what it returns. */
export function visit(call: BuiltinCall): Cell {
  call.touch(call.receiver, "read", true);
  return call.callBack(call.arg(0), [call.items(), call.number, call.receiver.cell], call.arg(1));
}

const reduce: Summary = (call) => {
  call.touch(call.receiver, "read", true);
  const items = call.items();
  // An argument that is only spread may turn out to be missing.
  const total = call.arg(1).node ? call.union(call.arg(1).cell) : call.union(call.arg(1).cell, items);
  call.solver.flow(call.callBack(call.arg(0), [total, items, call.number, call.receiver.cell]), total);
  call.return(total);
};

const join: Summary = (call) => {
  call.convert({ cell: call.items() }, "text");
  call.convertFrom(0, "text");
  call.returnText();
};

/** Elements change places, so tuples are no longer known by position. Nothing new comes in. */
function shuffle(call: BuiltinCall): void {
  call.touch(call.receiver, "update");
  call.forEach(call.receiver, (list) => {
    if (list.kind === "outside") call.leave();
    else if (!list.builtin) call.solver.flow(call.solver.items(list), call.solver.field(list, ELEMENTS));
  });
}

export function compare(call: BuiltinCall): void {
  const items = call.items();
  call.convert({ cell: call.callBack(call.arg(0), [items, items]) });
  if (!call.isFunctionLiteral(0)) call.convert({ cell: items });
  if (call.has(0)) call.touch(call.receiver, "read", true);
}

function insert(call: BuiltinCall, values: readonly Source[]): void {
  for (const value of values) call.store(call.receiver, ELEMENTS, value);
}

/** Methods that arrays and typed arrays share. */
export const SEQUENCE_METHODS: Table = {
  length: "number",
  ...each("forEach some every findIndex findLastIndex", (call) => {
    visit(call);
    call.returnNumber();
  }),
  ...each("find findLast", (call) => {
    visit(call);
    call.return(call.items());
  }),
  ...each("reduce reduceRight", reduce),
  ...each("indexOf lastIndexOf includes", (call) => {
    call.items();
    call.convertFrom(1);
    call.returnNumber();
  }),
  at: (call) => {
    call.convertFrom(0);
    call.return(call.items());
  },
  ...each("join toString", join),
  toLocaleString: (call: BuiltinCall) => {
    const items = { cell: call.items() };
    call.convert({ cell: call.invoke(call.load(items, "toLocaleString"), { receiver: items, ...call.rest(0) }) });
    formats(call);
  },
  keys: (call) => call.returnIterator(call.number, { cell: call.solver.nothing }),
  ...each(`values ${symbolKey("iterator")}`, (call) => call.returnIterator(elementsLater(call))),
  entries: (call) => call.returnIterator(call.pair(call.number, elementsLater(call))),
  reverse: chains(shuffle),
  copyWithin: chains((call) => {
    call.convertFrom(0);
    shuffle(call);
  }),
  sort: chains((call) => {
    compare(call);
    shuffle(call);
  }),
  fill: chains((call) => {
    insert(call, [call.arg(0)]);
    call.convertFrom(1);
  }),
};

/** The receiver's elements, which an iterator reads only when it is advanced. */
function elementsLater(call: BuiltinCall): Cell {
  const items = call.union();
  call.forEach(call.receiver, (list) => call.solver.flow(list.buffer ? call.number : call.solver.items(list), items));
  return items;
}

/** Replaces arrays by their elements, once or to any depth. */
function flatten(call: BuiltinCall, values: Cell, isDeep: boolean): Cell {
  const flat = call.union();
  const pending = isDeep ? call.union(values) : values;
  call.forEach({ cell: pending }, (value) => {
    if (value.kind === "outside") call.leave();
    if (value.kind !== "array" || isDeep || value.isData) call.solver.add(flat, value);
    // A subclass of Array is an escaped object, whose elements are unknown.
    if (value.kind === "array" || value.kind === "object") {
      call.solver.flow(call.solver.items(value), isDeep ? pending : flat);
    }
  });
  return flat;
}

export const ARRAY_PROTOTYPE: Builtin = {
  real: Array.prototype,
  members: {
    ...SEQUENCE_METHODS,
    push: (call) => {
      insert(call, call.from(0));
      call.returnNumber();
    },
    unshift: (call) => {
      insert(call, call.from(0));
      shuffle(call);
      call.returnNumber();
    },
    pop: (call) => {
      call.touch(call.receiver, "update");
      call.return(call.items());
    },
    shift: (call) => {
      shuffle(call);
      call.return(call.items());
    },
    splice: (call) => {
      for (const position of [0, 1]) call.convert(call.arg(position));
      insert(call, call.from(2));
      shuffle(call);
      call.returnArray(call.items());
    },
    ...each("slice toReversed", (call) => {
      call.convertFrom(0);
      call.returnArray(call.items());
    }),
    ...each("with toSpliced", (call) => {
      call.convert(call.arg(0));
      call.returnArray(call.union(call.items(), ...call.from(1).map(({ cell }) => cell)));
    }),
    toSorted: (call) => {
      compare(call);
      call.returnArray(call.items());
    },
    map: (call) => call.returnArray(visit(call)),
    filter: (call) => {
      visit(call);
      call.returnArray(call.items());
    },
    concat: (call) => {
      const parts = call.union(call.receiver.cell, ...call.from(0).map(({ cell }) => cell));
      call.returnArray(flatten(call, parts, false));
    },
    flat: (call) => call.returnArray(flatten(call, call.items(), call.has(0))),
    flatMap: (call) => call.returnArray(flatten(call, visit(call), false)),
  },
};

/** The items of `Array.from` and its kin: an iterable's or else an array-like's, through the callback if there is one. */
export function collect(call: BuiltinCall, isMapped = call.has(1)): Cell {
  const source = call.arg(0);
  const items = call.union(call.iterate(source, isMapped));
  call.forEach(source, (value) => {
    if (value.kind !== "object") return;
    const arrayLike = { cell: call.solver.cellOf(value), node: source.node };
    call.convert({ cell: call.load(arrayLike, "length") });
    call.solver.flow(call.items(arrayLike), items);
  });
  if (!isMapped) return items;
  const mapped = call.callBack(call.arg(1), [items, call.number], call.arg(2));
  // A callback that is not written in place may be `undefined`.
  return call.isFunctionLiteral(1) ? mapped : call.union(mapped, items);
}

const listArguments: Summary = (call) => call.returnArray(call.union(...call.from(0).map(({ cell }) => cell)));

export const ARRAY: Builtin = {
  call: listArguments,
  members: {
    prototype: ARRAY_PROTOTYPE,
    isArray: testsKind,
    of: constructsReceiver(listArguments),
    from: constructsReceiver((call) => call.returnArray(collect(call))),
  },
};
