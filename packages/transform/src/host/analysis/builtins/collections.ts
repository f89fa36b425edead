/** Maps, Sets, their weak kinds, and iterators. */
import { KEYS, SENT, symbolKey, VALUES } from "../keys.ts";
import { type Builtin, chains, each, type Summary, testsKind } from "./summary.ts";

const ITERATOR = symbolKey("iterator");

export const MAP_PROTOTYPE: Builtin = {
  real: Map.prototype,
  members: {
    size: "number",
    ...each("has delete clear", testsKind),
    get: (call) => call.return(call.slot(VALUES)),
    set: chains((call) => {
      call.putInSlot(KEYS, call.arg(0));
      call.putInSlot(VALUES, call.arg(1));
    }),
    forEach: (call) =>
      void call.callBack(call.arg(0), [call.slot(VALUES), call.slot(KEYS), call.receiver.cell], call.arg(1)),
    keys: (call) => call.returnIterator(call.slot(KEYS)),
    values: (call) => call.returnIterator(call.slot(VALUES)),
    ...each(`entries ${ITERATOR}`, (call) => call.returnIterator(call.pair(call.slot(KEYS), call.slot(VALUES)))),
    ...each("getOrInsert getOrInsertComputed", "unknownMethod"),
  },
};

/** Also WeakMap. */
export const MAP: Builtin = {
  call: (call) => {
    const entries = { cell: call.iterate(call.arg(0)) };
    call.return(call.make("map", { [KEYS]: call.load(entries, "0"), [VALUES]: call.load(entries, "1") }));
  },
  members: { prototype: MAP_PROTOTYPE },
};

export const SET_PROTOTYPE: Builtin = {
  real: Set.prototype,
  members: {
    size: "number",
    ...each("has delete clear", testsKind),
    add: chains((call) => call.putInSlot(VALUES, call.arg(0))),
    deref: (call) => call.return(call.slot(VALUES)),
    forEach: (call) => {
      const values = call.slot(VALUES);
      call.callBack(call.arg(0), [values, values, call.receiver.cell], call.arg(1));
    },
    ...each(`keys values ${ITERATOR}`, (call) => call.returnIterator(call.slot(VALUES))),
    entries: (call) => call.returnIterator(call.pair(call.slot(VALUES), call.slot(VALUES))),
    ...each(
      "union intersection difference symmetricDifference isSubsetOf isSupersetOf isDisjointFrom",
      "unknownMethod",
    ),
  },
};

/** Also WeakSet. */
export const SET: Builtin = {
  call: (call) => call.return(call.make("set", { [VALUES]: call.iterate(call.arg(0)) })),
  members: { prototype: SET_PROTOTYPE },
};

export const WEAK_REF: Builtin = {
  call: (call) => call.return(call.make("set", { [VALUES]: call.arg(0).cell })),
};

const resume: Summary = (call) =>
  call.forEach(call.receiver, (iterator) => {
    if (iterator.kind !== "iterator") {
      call.asOutsideCode();
      return;
    }
    const step = call.make("object", { value: call.advance(iterator), done: call.number });
    if (iterator.frame?.routine?.isAsync) call.return(call.make("promise", { [VALUES]: call.solver.cellOf(step) }));
    else call.return(step);
  });

/** Of generators too, async or not. */
export const ITERATOR_PROTOTYPE: Builtin = {
  real: Object.prototype,
  members: {
    ...each(`${ITERATOR} ${symbolKey("asyncIterator")}`, (call) => call.return(call.receiver.cell)),
    next: (call) => {
      call.putInSlot(SENT, call.arg(0));
      resume(call);
    },
    return: (call) => {
      call.putInSlot(VALUES, call.arg(0));
      resume(call);
    },
    throw: (call) => {
      call.escape(call.arg(0), "is thrown");
      resume(call);
    },
    ...each("map filter take drop flatMap reduce toArray forEach some every find", "unknownMethod"),
  },
};
