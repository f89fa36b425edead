import { ClusterError } from "./errors.ts";

export function milliseconds(seconds: number): number {
  return Math.round(1000 * seconds);
}

/** Throws a `ClusterError` with the complaint if the promise takes longer. It goes on, unheard. */
export async function within<T>(seconds: number, promise: Promise<T>, complaint: string): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new ClusterError(complaint)), milliseconds(seconds));
  });
  try {
    return await Promise.race([promise, late]);
  } finally {
    clearTimeout(timer);
  }
}

/** Lets callers through one at a time, in the order of arrival. */
export class Line {
  #last: Promise<void> = Promise.resolve();

  /** Gives the function that lets the next one in. */
  enter(): Promise<() => void> {
    const earlier = this.#last;
    return new Promise((admit) => {
      this.#last = new Promise((leave) => void earlier.then(() => admit(() => leave())));
    });
  }

  async join<T>(action: () => Promise<T>): Promise<T> {
    const leave = await this.enter();
    return action().finally(leave);
  }
}
