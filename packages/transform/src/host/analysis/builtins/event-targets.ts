/** The web's EventTarget and events, so that a class which extends it, or an event's `detail`, can keep its arrays. */
import { KEYS } from "../keys.ts";
import type { Source } from "../solve/values.ts";
import { type Builtin, each, type Summary, testsKind } from "./summary.ts";

const EVENT_PROTOTYPE: Builtin = {
  real: Object.prototype,
  members: {
    type: "text",
    ...each("bubbles cancelable composed defaultPrevented eventPhase isTrusted timeStamp", "number"),
    ...each("preventDefault stopPropagation stopImmediatePropagation", testsKind),
    ...each("composedPath initEvent initCustomEvent", "unknownMethod"),
  },
};

/** One stands for `Event` and `CustomEvent`. */
export const EVENT: Builtin = {
  call: (call) => {
    call.convert(call.arg(0), "text");
    for (const key of ["bubbles", "cancelable", "composed"]) call.load(call.arg(1), key);
    const detail = call.load(call.arg(1), "detail");
    if (call.kind === "super") {
      call.store(call.receiver, "detail", { cell: detail });
      return;
    }
    const event = call.makeInstance(EVENT_PROTOTYPE);
    call.solver.flow(detail, call.solver.field(event, "detail"));
    call.return(event);
  },
  isExtensible: true,
  members: { prototype: EVENT_PROTOTYPE },
};

/** `KEYS` holds the listeners of all events. */
const changesListeners: Summary = (call) => {
  call.convert(call.arg(0), "text");
  call.putInSlot(KEYS, call.arg(1));
  for (const key of ["capture", "once", "passive"]) call.load(call.arg(2), key);
  // A signal is given a function that removes the listener, and nothing of the program's.
  call.forEach({ cell: call.load(call.arg(2), "signal") }, () => call.leave());
};

const dispatch: Summary = (call) => {
  const event = call.arg(0);
  for (const key of ["target", "currentTarget", "srcElement"]) call.store(event, key, call.receiver);
  const listeners: Source = { cell: call.slot(KEYS) };
  const results = [
    call.invoke(listeners.cell, { receiver: call.receiver, args: [event] }),
    call.invoke(call.load(listeners, "handleEvent"), { receiver: listeners, args: [event] }),
  ];
  // Node listens for the rejection of what a listener returns.
  call.settled({ cell: call.union(...results) });
  call.returnNumber();
};

const TARGET_PROTOTYPE: Builtin = {
  real: EventTarget.prototype,
  members: { ...each("addEventListener removeEventListener", changesListeners), dispatchEvent: dispatch },
};

export const EVENT_TARGET: Builtin = {
  call: (call) => call.kind !== "super" && call.return(call.makeInstance(TARGET_PROTOTYPE)),
  isExtensible: true,
  members: { prototype: TARGET_PROTOTYPE },
};
