/** The parts of Node that programs use around their arrays. Whatever has no entry is outside code. */
import { NODE_BUFFER, POOLED, returnsNodeBuffer } from "./buffers.ts";
import { EVENT_EMITTER } from "./events.ts";
import { returnPromise } from "./promises.ts";
import {
  type Builtin,
  chains,
  computesNumber,
  computesText,
  each,
  formats,
  inspects,
  makesOpaque,
  queries,
  type Summary,
  type Table,
  testsKind,
} from "./summary.ts";

/** A module whose default export is itself. */
function moduleOf(members: Table, call?: Summary): Builtin {
  const table = { ...members };
  const module: Builtin = call ? { call, members: table } : { members: table };
  return Object.assign(module, { members: Object.assign(table, { default: module }) });
}

/** With a callback, the function goes on after it returns. */
function unlessGivenCallback(summary: Summary): Summary {
  return (call) => {
    summary(call);
    for (const arg of call.from(0))
      call.forEach(arg, ({ closure, builtin }) => (closure || builtin) && call.asOutsideCode());
  };
}

/** An option makes Node print what the getters of a class give, which reaches further than any other printing. */
function unlessRunningGetters(summary: Summary): Summary {
  return (call) => {
    summary(call);
    call.forEach({ cell: call.load(call.arg(1), "getters") }, () => call.asOutsideCode());
  };
}

const TIMER: Builtin = {
  real: Object.prototype,
  members: { ...each("ref unref refresh close", (call) => call.return(call.receiver.cell)), hasRef: testsKind },
};

function schedules(firstArgument: number): Summary {
  return (call) => {
    const { args, spread } = call.rest(firstArgument);
    const timer = call.makeInstance(TIMER);
    const receiver = call.union(call.solver.unknown, call.solver.cellOf(timer));
    call.schedule(
      call.arg(0),
      args.map(({ cell }) => cell),
      spread,
      receiver,
    );
    if (firstArgument === 2) call.convert(call.arg(1));
    call.return(timer);
  };
}

export const TIMERS: Table = {
  ...each("setTimeout setInterval", schedules(2)),
  ...each("setImmediate queueMicrotask", schedules(1)),
  ...each("clearTimeout clearInterval clearImmediate", testsKind),
};

export const CONSOLE = moduleOf({
  ...each("log info warn error debug trace table assert", inspects),
  ...each("count countReset group groupCollapsed groupEnd time timeLog timeEnd clear", inspects),
  dir: unlessRunningGetters(inspects),
});

export const PERFORMANCE: Builtin = { members: { now: computesNumber, timeOrigin: "number" } };

/** A stream may write the bytes after `write` has returned, so they escape. */
const OUTPUT_STREAM: Builtin = {
  members: {
    ...each("isTTY columns rows fd", "number"),
    write: (call) => {
      for (const arg of call.from(0)) call.escape(arg, "is written to a stream, which may read it later");
      call.returnNumber();
    },
  },
};

const listens: Summary = chains((call) => {
  const isExit = call.literal(0) === "exit" || call.literal(0) === "beforeExit";
  call.schedule(call.arg(1), [], isExit ? call.number : call.solver.unknown);
  // `process.emit` and `process.listeners` can reach it too.
  if (!isExit) call.escape(call.arg(1));
});

export const PROCESS = moduleOf({
  ...each("argv execArgv env versions", "data"),
  ...each("platform arch version execPath", "text"),
  ...each("pid ppid exitCode", "number"),
  ...each("cwd memoryUsage cpuUsage resourceUsage", queries),
  uptime: computesNumber,
  hrtime: { call: queries, members: { bigint: computesNumber } },
  nextTick: schedules(1),
  ...each("on once addListener prependListener", listens),
  ...each("off removeListener", (call) => call.return(call.receiver.cell)),
  ...each("stdout stderr", OUTPUT_STREAM),
});

/** Gives a Buffer, or a string if it is told an encoding. */
const returnsBytesOrText: Summary = (call) => {
  formats(call);
  call.returnBuffer("nodeBuffer", POOLED);
};

function returnsTextIfLiteral(position: number): Summary {
  return (call) => (call.literal(position) === undefined ? returnsBytesOrText(call) : formats(call));
}

/** Like outside code, except that the module is not handed over, and so can't come back patched. */
function takesArguments(reason?: string): Summary {
  return (call) => {
    for (const arg of call.from(0)) call.escape(arg, reason);
    call.leave();
    call.mayAlias();
    call.return(call.solver.unknown);
  };
}

const FS_PROMISES = moduleOf({
  ...each("writeFile appendFile", takesArguments("is read by a write to a file, until that is done")),
  ...each("access copyFile mkdir mkdtemp open readFile readdir realpath rename rm stat unlink", takesArguments()),
});

const FS = moduleOf({
  promises: FS_PROMISES,
  ...each("writeFileSync appendFileSync writeSync writevSync openSync closeSync existsSync fsyncSync", inspects),
  ...each("mkdirSync mkdtempSync rmSync rmdirSync unlinkSync renameSync copyFileSync realpathSync", formats),
  ...each("readdirSync statSync fstatSync", queries),
  readFileSync: returnsTextIfLiteral(1),
  readSync: (call) => {
    call.touch(call.arg(1), "write");
    for (const arg of [call.arg(0), ...call.from(2)]) call.inspect(arg);
    call.returnNumber();
  },
  constants: "data",
});

const HASH: Builtin = {
  real: Object.prototype,
  members: {
    update: chains((call) => {
      for (const arg of call.from(0)) call.inspect(arg);
    }),
    digest: returnsTextIfLiteral(0),
    ...each("copy write end pipe on once read setEncoding", "unknownMethod"),
  },
};

const fillsRandomly: Summary = (call) => {
  call.touch(call.arg(0), "write");
  call.convertFrom(1);
  call.return(call.arg(0).cell);
};

export const WEB_CRYPTO: Builtin = { members: { getRandomValues: fillsRandomly, randomUUID: formats } };

const CRYPTO = moduleOf({
  ...WEB_CRYPTO.members,
  ...each("createHash createHmac", makesOpaque(HASH)),
  hash: returnsBytesOrText,
  randomFillSync: fillsRandomly,
  randomBytes: unlessGivenCallback(returnsNodeBuffer),
  randomInt: unlessGivenCallback(computesNumber),
  timingSafeEqual: inspects,
  webcrypto: WEB_CRYPTO,
});

const ZLIB = moduleOf({
  ...each("gzipSync gunzipSync deflateSync inflateSync deflateRawSync inflateRawSync unzipSync", returnsNodeBuffer),
  ...each("brotliCompressSync brotliDecompressSync", returnsNodeBuffer),
  crc32: inspects,
  constants: "data",
});

const ENCODER: Builtin = {
  real: Object.prototype,
  members: {
    encode: (call) => {
      call.convertFrom(0);
      call.returnBuffer("typedArray");
    },
    encodeInto: (call) => {
      call.convert(call.arg(0));
      call.touch(call.arg(1), "write");
      call.return(call.makeData());
    },
    decode: formats,
  },
};

export const ENCODERS: Table = each("TextEncoder TextDecoder", makesOpaque(ENCODER));

const UTIL = moduleOf({
  ...ENCODERS,
  ...each("format formatWithOptions styleText", formats),
  inspect: { call: unlessRunningGetters(formats), members: { custom: "text" } },
  isDeepStrictEqual: inspects,
  parseArgs: queries,
  types: { others: testsKind },
});

/** A failed assertion throws an error that holds its arguments, and with them whatever they reach. */
function assertsFrom(position: number): Summary {
  return (call) => {
    for (const arg of call.from(position)) {
      call.inspect(arg);
      call.throwsWith(arg);
    }
    call.returnNumber();
  };
}

/** It fails for no object, so it never looks into one. */
const assertsTruth = assertsFrom(1);

const ASSERTIONS: Table = {
  ok: assertsTruth,
  ...each("equal notEqual strictEqual notStrictEqual match fail", assertsFrom(0)),
  ...each("deepEqual notDeepEqual deepStrictEqual notDeepStrictEqual", assertsFrom(0)),
};
const STRICT_ASSERT = moduleOf(ASSERTIONS, assertsTruth);

const PATH = moduleOf({
  ...each("join resolve relative normalize dirname basename extname", computesText),
  ...each("parse format isAbsolute", queries),
  ...each("sep delimiter", "text"),
});

export const requires: Summary = (call) => call.require();

export const NODE_MODULES: Readonly<Record<string, Builtin>> = {
  assert: moduleOf({ ...ASSERTIONS, strict: STRICT_ASSERT }, assertsTruth),
  "assert/strict": STRICT_ASSERT,
  buffer: moduleOf({ Buffer: NODE_BUFFER }),
  console: CONSOLE,
  crypto: CRYPTO,
  events: EVENT_EMITTER,
  fs: FS,
  "fs/promises": FS_PROMISES,
  module: moduleOf({ createRequire: (call) => call.return(call.solver.builtin({ call: requires }, "require")) }),
  os: moduleOf({ ...each("tmpdir homedir cpus availableParallelism totalmem freemem platform", queries), EOL: "text" }),
  path: PATH,
  perf_hooks: moduleOf({ performance: PERFORMANCE }),
  process: PROCESS,
  timers: moduleOf(TIMERS),
  "timers/promises": moduleOf({
    setTimeout: (call) => returnPromise(call, call.arg(1)),
    setImmediate: (call) => returnPromise(call, call.arg(0)),
  }),
  url: moduleOf({ fileURLToPath: formats }),
  util: UTIL,
  zlib: ZLIB,
};
