import { coreCount, environment } from "../platform/process.ts";

const MOST_THREADS = 256;
/** Each thread costs about 10 MB, and few kernels gain from more than this many. */
const MOST_BY_DEFAULT = 64;

/** How many threads the CPU device uses, the calling one included: `HOMP_THREADS`, or one for each core. */
export function threadCount(setting: string | undefined = environment.HOMP_THREADS): number {
  if (setting === undefined || setting === "") return Math.min(coreCount(), MOST_BY_DEFAULT);
  const threads = Number(setting);
  if (Number.isInteger(threads) && threads >= 1 && threads <= MOST_THREADS) return threads;
  throw new Error(
    `homp: HOMP_THREADS is ${JSON.stringify(setting)}. Set it to a whole number from 1 to ${MOST_THREADS}.`,
  );
}
