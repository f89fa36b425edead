/** Everything that holds bytes: typed arrays, ArrayBuffer, DataView, Node's Buffer, and Atomics. */

import type { BuiltinCall } from "../solve/builtin-call.ts";
import type { Access, Value } from "../solve/values.ts";
import { collect, compare, SEQUENCE_METHODS, visit } from "./arrays.ts";
import {
  type Builtin,
  chains,
  computesNumber,
  constructsReceiver,
  each,
  type Summary,
  type Table,
  testsKind,
} from "./summary.ts";

export const POOLED = "may share Node's pool of small buffers";
const SHARED = "is shared between threads";

/** Touches the receiver, converts the arguments, and gives a number. */
function touches(mode: Access["mode"]): Summary {
  return (call) => {
    call.touch(call.receiver, mode);
    computesNumber(call);
  };
}

/** Reads the receiver into a new buffer of the same class. */
function copies(alsoDoes: Summary): Summary {
  return (call) => {
    call.touch(call.receiver, "read");
    alsoDoes(call);
    call.forEach(call.receiver, ({ kind }) => {
      if (kind === "typedArray" || kind === "arrayBuffer") call.returnBuffer(kind);
      else if (kind === "nodeBuffer") call.returnBuffer(kind, POOLED);
      else if (kind === "outside") call.asOutsideCode();
    });
  };
}

const convertsArguments: Summary = (call) => call.convertFrom(0);

const viewsPart: Summary = (call) => {
  call.convertFrom(0);
  call.mayAlias();
  call.return(call.receiver.cell);
};

/** `new Float32Array(x)` is a view if `x` is an ArrayBuffer, and otherwise new. */
function constructTypedArray(call: BuiltinCall): void {
  const kind = "typedArray";
  const source = call.arg(0);
  const mayBeBuffer = ({ kind }: Value): boolean => kind === "arrayBuffer" || kind === "outside";
  call.convertFrom(1);
  call.convert({ cell: collect(call, false) });
  call.whenEmpty(source, () => call.returnBuffer(kind));
  call.forEach(source, (value) => {
    if (mayBeBuffer(value)) call.returnView(value, kind);
    if (value.kind === "arrayBuffer") return;
    const origin = call.returnBuffer(kind);
    call.forEach(source, (other) => {
      if (!mayBeBuffer(other)) return;
      origin.mayView = source.node;
      if (!source.node) origin.obstacle ??= "may be a view of another buffer";
    });
  });
}

const VIEW_MEMBERS: Table = each("byteLength byteOffset", "number");

const TYPED_ARRAY_METHODS: Table = {
  ...SEQUENCE_METHODS,
  ...VIEW_MEMBERS,
  BYTES_PER_ELEMENT: "number",
  subarray: viewsPart,
  set: (call) => {
    call.touch(call.receiver, "write");
    call.convert({ cell: call.items(call.arg(0)) });
    call.convertFrom(1);
  },
  ...each("slice with toReversed", copies(convertsArguments)),
  toSorted: copies(compare),
  filter: copies(visit),
  map: copies((call) => call.convert({ cell: visit(call) })),
};

const TYPED_ARRAY_STATICS: Table = {
  BYTES_PER_ELEMENT: "number",
  of: constructsReceiver((call) => {
    call.convertFrom(0);
    call.returnBuffer("typedArray");
  }),
  from: constructsReceiver((call) => {
    call.convert({ cell: collect(call) });
    call.returnBuffer("typedArray");
  }),
};

/** One stands for all the classes. */
export const TYPED_ARRAY: Builtin = {
  call: constructTypedArray,
  get members(): Table {
    return { ...TYPED_ARRAY_STATICS, prototype: TYPED_ARRAY_PROTOTYPE };
  },
};

export const TYPED_ARRAY_PROTOTYPE: Builtin = {
  real: Uint8Array.prototype,
  members: {
    ...TYPED_ARRAY_METHODS,
    constructor: TYPED_ARRAY,
    ...each("toBase64 toHex setFromBase64 setFromHex", "unknownMethod"),
  },
};

export const ARRAY_BUFFER_PROTOTYPE: Builtin = {
  real: ArrayBuffer.prototype,
  members: {
    ...each("byteLength maxByteLength resizable growable detached", "number"),
    slice: copies(convertsArguments),
    ...each("resize grow", touches("update")),
    ...each("transfer transferToFixedLength", (call) => {
      call.touch(call.receiver, "update");
      copies(convertsArguments)(call);
    }),
  },
};

function allocatesBuffer(obstacle?: string): Builtin {
  const call: Summary = (call) => {
    call.convert(call.arg(0));
    call.inspect(call.arg(1));
    call.returnBuffer("arrayBuffer", obstacle);
  };
  return { call, members: { isView: testsKind, prototype: ARRAY_BUFFER_PROTOTYPE } };
}

export const ARRAY_BUFFER = allocatesBuffer();
export const SHARED_ARRAY_BUFFER = allocatesBuffer(SHARED);

/** The names in a real prototype that match. */
function namesIn(prototype: object, pattern: RegExp): string {
  return Object.getOwnPropertyNames(prototype)
    .filter((name) => pattern.test(name))
    .join(" ");
}

export const DATA_VIEW_PROTOTYPE: Builtin = {
  real: DataView.prototype,
  members: {
    ...VIEW_MEMBERS,
    ...each(`${namesIn(DataView.prototype, /^get/)} getFloat16`, touches("read")),
    ...each(`${namesIn(DataView.prototype, /^set/)} setFloat16`, touches("write")),
  },
};

export const DATA_VIEW: Builtin = {
  call: (call) => {
    call.convertFrom(1);
    call.forEach(call.arg(0), (value) => call.returnView(value, "dataView"));
  },
  members: { prototype: DATA_VIEW_PROTOTYPE },
};

/** Touches the receiver, and reads any buffer among the arguments. */
function touchesWithArguments(mode: Access["mode"]): Summary {
  return (call) => {
    touches(mode)(call);
    for (const arg of call.from(0)) call.touch(arg, "read");
  };
}

export const NODE_BUFFER_PROTOTYPE: Builtin = {
  real: Buffer.prototype,
  members: {
    ...TYPED_ARRAY_METHODS,
    slice: viewsPart,
    ...each(namesIn(Buffer.prototype, /^read/), touches("read")),
    ...each(namesIn(Buffer.prototype, /^write/), touches("write")),
    ...each("swap16 swap32 swap64", chains(touches("update"))),
    ...each("equals compare indexOf lastIndexOf includes", touchesWithArguments("read")),
    fill: chains(touchesWithArguments("write")),
    copy: (call) => {
      call.touch(call.receiver, "read");
      call.touch(call.arg(0), "write");
      call.convertFrom(1);
      call.returnNumber();
    },
    toJSON: (call) => {
      call.touch(call.receiver, "read");
      call.return(call.makeData());
    },
  },
};

/** Reads its arguments to any depth, and gives a Buffer. */
export const returnsNodeBuffer: Summary = (call) => {
  for (const arg of call.from(0)) call.inspect(arg);
  call.returnBuffer("nodeBuffer", POOLED);
};

export const NODE_BUFFER: Builtin = {
  call: (call) => call.asOutsideCode(),
  members: {
    prototype: NODE_BUFFER_PROTOTYPE,
    ...each("isBuffer isEncoding byteLength", testsKind),
    compare: touchesWithArguments("read"),
    ...each("concat allocUnsafe allocUnsafeSlow copyBytesFrom", returnsNodeBuffer),
    alloc: (call) => {
      call.convertFrom(0);
      call.returnBuffer("nodeBuffer");
    },
    from: (call) => {
      const source = call.arg(0);
      call.convertFrom(1);
      call.mayAlias();
      call.forEach(source, (value) => {
        if (value.kind === "arrayBuffer") {
          call.returnView(value, "nodeBuffer");
        } else if (value.kind === "object" || value.kind === "outside") {
          // Node asks such an object for `valueOf`, `buffer` and more.
          call.asOutsideCode();
        } else {
          call.inspect({ cell: call.solver.cellOf(value), node: source.node });
          call.returnBuffer("nodeBuffer", POOLED);
        }
      });
    },
  },
};

function atomic(mode: Access["mode"]): Summary {
  return (call) => {
    call.touch(call.arg(0), mode);
    call.convertFrom(1);
    call.returnNumber();
  };
}

export const ATOMICS: Builtin = {
  members: {
    ...each("load wait notify", atomic("read")),
    store: atomic("write"),
    ...each("add sub and or xor exchange compareExchange", atomic("update")),
    ...each("isLockFree pause", computesNumber),
  },
};
