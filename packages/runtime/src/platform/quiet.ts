/**
 * Dawn and the drivers print their notes with C's `stdout` and `stderr`, and have no setting against it. Node's own
 * streams bypass those two variables, so pointing them at the null device for a moment silences only the noise.
 */

import { loadNative } from "./native.ts";

/** Runs a synchronous action with native output discarded. */
export type Quietly = <T>(action: () => T) => T;

const LAST_STANDARD_DESCRIPTOR = 2;
const MAX_WAIT_MS = 3000;
const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(4));

const noisily: Quietly = (action) => action();

/** Where it can't be done, the notes are merely a nuisance. */
export function loadQuietly(): Quietly {
  const native = loadNative();
  if (!native) return noisily;
  const { koffi, libc } = native;
  const descriptorOf = libc.func("int fileno(void *)");
  const variables = ["stdout", "stderr"].map((name) => libc.symbol(name));
  const nullDevice = libc.func("void *fopen(const char *, const char *)")("/dev/null", "we");
  if (!nullDevice) return noisily;
  const currentStreams = (): unknown[] => variables.map((variable) => koffi.decode(variable, "void *"));
  const point = (streams: readonly unknown[]): void => {
    for (const [at, variable] of variables.entries()) koffi.encode(variable, "void *", streams[at]);
  };
  // Nothing else uses C's `stdin`, so its lock can stand for one that all threads share.
  const lock = koffi.decode(libc.symbol("stdin"), "void *");
  const [acquire, release] = ["flockfile", "funlockfile"].map((name) => libc.func(`void ${name}(void *)`));
  /** Gives the streams to put back. Nothing if another GPU's thread has them, and would put them back too soon for us. */
  const trySilencing = (): unknown[] | undefined => {
    acquire(lock);
    try {
      const streams = currentStreams();
      if (streams.some((stream) => descriptorOf(stream) > LAST_STANDARD_DESCRIPTOR)) return undefined;
      point([nullDevice, nullDevice]);
      return streams;
    } finally {
      release(lock);
    }
  };
  return (action) => {
    let streams = trySilencing();
    for (let waitedMs = 0; !streams && waitedMs < MAX_WAIT_MS; waitedMs++) {
      Atomics.wait(NEVER_NOTIFIED, 0, 0, 1);
      streams = trySilencing();
    }
    try {
      return action();
    } finally {
      if (streams) point(streams);
    }
  };
}
