/**
 * Dawn and the drivers print their notes with C's `stdout` and `stderr`, and have no setting against it. Node's own
 * streams bypass those two variables, so pointing them at the null device for a moment silences only the noise.
 */

/** Runs a synchronous action with native output discarded. */
export type Quietly = <T>(action: () => T) => T;

const LAST_STANDARD_DESCRIPTOR = 2;

/** Where it can't be done, the notes are merely a nuisance. */
export async function loadQuietly(): Promise<Quietly> {
  const noisily: Quietly = (action) => action();
  return process.platform === "linux" ? loadSilencer().catch(() => noisily) : noisily;
}

async function loadSilencer(): Promise<Quietly> {
  const { default: koffi } = await import("koffi");
  const libc = koffi.load(null);
  const descriptorOf = libc.func("int fileno(void *)");
  const variables = ["stdout", "stderr"].map((name) => libc.symbol(name, "void *"));
  const nullDevice = libc.func("void *fopen(const char *, const char *)")("/dev/null", "we");
  if (!nullDevice) throw new Error("there is no null device");
  return (action) => {
    const streams = variables.map((variable) => ({ variable, stream: koffi.decode(variable, "void *") }));
    // Another thread may have swapped one already, and will put it back.
    const swapped = streams.filter(({ stream }) => descriptorOf(stream) <= LAST_STANDARD_DESCRIPTOR);
    for (const { variable } of swapped) koffi.encode(variable, "void *", nullDevice);
    try {
      return action();
    } finally {
      for (const { variable, stream } of swapped) koffi.encode(variable, "void *", stream);
    }
  };
}
