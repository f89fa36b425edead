/** Node's EventEmitter, so that a class which extends it can keep its arrays. */
import { EventEmitter } from "node:events";
import { ELEMENTS, KEYS, VALUES } from "../keys.ts";
import { type Builtin, chains, each, type Summary, testsKind } from "./summary.ts";

/** Listeners are kept by event. `VALUES` has those of an event that is not spelled out, and `KEYS` all of them. */
function slotOf(event: string | undefined): string {
  return event === undefined ? VALUES : `\0listeners ${event}`;
}

const listen: Summary = chains((call) => {
  const event = call.literal(0);
  // Node emits these two itself.
  if (event === "newListener" || event === "removeListener") call.asOutsideCode();
  for (const slot of [slotOf(event), KEYS]) call.putInSlot(slot, call.arg(1));
});

/** Node adds and removes such a listener through the emitter's own methods, which a subclass may override. */
const listenOnce: Summary = (call) => {
  listen(call);
  for (const name of ["on", "prependListener", "removeListener"]) {
    call.forEach({ cell: call.load(call.receiver, name) }, ({ closure }) => closure && call.asOutsideCode());
  }
};

const emit: Summary = (call) => {
  const event = call.literal(0);
  const listeners = call.union(call.slot(VALUES), call.slot(event === undefined ? KEYS : slotOf(event)));
  call.invoke(listeners, { receiver: call.receiver, ...call.rest(1) });
  if (event === undefined || event === "error") call.escape(call.arg(1), "is thrown if nothing listens for errors");
  call.returnNumber();
};

/** `once(emitter, event)` gives a promise of the event's arguments. */
const awaitEvent: Summary = (call) => {
  if (call.has(2)) call.asOutsideCode();
  const emitter = call.arg(0);
  const promise = call.make("promise");
  const listener = call.makeFunction((later) => {
    const items = later.union(...later.from(0).map(({ cell }) => cell));
    later.resolve(promise, { cell: later.solver.cellOf(later.make("array", { [ELEMENTS]: items })) });
  }, "listener");
  const args = [call.arg(1), { cell: call.solver.cellOf(listener) }];
  call.invoke(call.load(emitter, "once"), { receiver: emitter, args });
  call.return(promise);
};

const EMITTER_PROTOTYPE: Builtin = {
  real: EventEmitter.prototype,
  members: {
    ...each("on addListener prependListener", listen),
    ...each("once prependOnceListener", listenOnce),
    ...each("off removeListener removeAllListeners setMaxListeners", (call) => call.return(call.receiver.cell)),
    listenerCount: testsKind,
    emit,
  },
};

export const EVENT_EMITTER: Builtin = {
  call: (call) => call.kind !== "super" && call.return(call.makeInstance(EMITTER_PROTOTYPE)),
  isExtensible: true,
  get members() {
    return { prototype: EMITTER_PROTOTYPE, default: EVENT_EMITTER, EventEmitter: EVENT_EMITTER, once: awaitEvent };
  },
};
