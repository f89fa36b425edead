/** The host's part of Petit's benchmark, shared by the annotated and the hand-written version. */

export interface PetitResult {
  /** From the program's data being ready to its first result: opening the device, compiling, and the first upload. */
  readonly startupMs: number;
  readonly loopMs: number;
  /** The loop without its first eighth, in which V8 is still compiling. */
  readonly warmMs: number;
  /** The sum of each iteration's product. Every update changes its scale, so a stale matrix shows. */
  readonly totals: number[];
}

/** A period of 0 is never. */
export function isDue(step: number, period: number, phase: number): boolean {
  return period > 0 && step % period === phase % period;
}

export function refresh(matrix: Float32Array, step: number): void {
  const scale = (1 + (step % 7)) / 1024;
  for (let k = 0; k < matrix.length; k++) matrix[k] = ((k + (k >> 9) + step) & 1023) * scale;
}

export function disturb(target: Float32Array): void {
  for (let k = 0; k < target.length; k++) target[k] *= 1.25;
}

export function normalize(y: Float32Array, x: Float32Array): number {
  let total = 0;
  for (let i = 0; i < y.length; i++) total += y[i];
  for (let i = 0; i < y.length; i++) x[i] = y[i] / total;
  return total;
}
