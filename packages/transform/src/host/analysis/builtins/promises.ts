/** Promises. A reason for rejection is like a thrown value: it escapes, and a handler gets a value from outside. */

import { ELEMENTS, VALUES } from "../keys.ts";
import type { BuiltinCall } from "../solve/builtin-call.ts";
import type { Cell, Source, Value } from "../solve/values.ts";
import { type Builtin, constructsReceiver, type Summary } from "./summary.ts";

export function returnPromise(call: BuiltinCall, ...outcomes: Source[]): void {
  const promise = call.make("promise");
  for (const outcome of outcomes) call.resolve(promise, outcome);
  call.return(promise);
}

const reject: Summary = (call) => call.escape(call.arg(0), "is thrown");

function resolversOf(call: BuiltinCall, promise: Value): [resolve: Cell, reject: Cell] {
  const resolve = call.makeFunction((later) => later.resolve(promise, later.arg(0)), "resolve");
  return [call.solver.cellOf(resolve), call.solver.cellOf(call.makeFunction(reject, "reject"))];
}

function onRejected(call: BuiltinCall, position: number): Source {
  return { cell: call.schedule(call.arg(position), [call.solver.unknown]) };
}

export const PROMISE_PROTOTYPE: Builtin = {
  real: Promise.prototype,
  members: {
    // biome-ignore lint/suspicious/noThenProperty: this is the summary of `then`
    then: (call) => {
      const outcomes = [{ cell: call.schedule(call.arg(0), [call.slot(VALUES)]) }, onRejected(call, 1)];
      // A handler that is not written in place may be `undefined`, which passes the value on.
      returnPromise(call, ...outcomes, ...(call.isFunctionLiteral(0) ? [] : [call.receiver]));
    },
    catch: (call) => returnPromise(call, call.receiver, onRejected(call, 0)),
    finally: (call) => {
      call.settled({ cell: call.schedule(call.arg(0), []) });
      returnPromise(call, call.receiver);
    },
  },
};

function outcomesOf(call: BuiltinCall): Cell {
  return call.settled({ cell: call.iterate(call.arg(0)) });
}

function returnFirst(call: BuiltinCall): void {
  returnPromise(call, { cell: outcomesOf(call) });
}

function returnListed(call: BuiltinCall, items: Cell): void {
  returnPromise(call, { cell: call.solver.cellOf(call.make("array", { [ELEMENTS]: items })) });
}

const STATICS: Readonly<Record<string, Summary>> = {
  resolve: (call) => returnPromise(call, call.arg(0)),
  reject: (call) => {
    reject(call);
    returnPromise(call);
  },
  race: returnFirst,
  any: returnFirst,
  all: (call) => returnListed(call, outcomesOf(call)),
  allSettled: (call) => {
    const record = call.make("object", { status: call.text, value: outcomesOf(call), reason: call.solver.unknown });
    returnListed(call, call.solver.cellOf(record));
  },
  withResolvers: (call) => {
    const promise = call.make("promise");
    const [resolve, reject] = resolversOf(call, promise);
    call.return(call.make("object", { promise: call.solver.cellOf(promise), resolve, reject }));
  },
};

export const PROMISE: Builtin = {
  call: (call) => {
    const promise = call.make("promise");
    call.callBack(call.arg(0), resolversOf(call, promise));
    call.return(promise);
  },
  members: {
    prototype: PROMISE_PROTOTYPE,
    ...Object.fromEntries(Object.entries(STATICS).map(([name, summary]) => [name, constructsReceiver(summary)])),
  },
};
