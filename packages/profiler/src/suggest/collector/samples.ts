/** Keeps the inputs of each candidate's longest call, so that its kernel can be tried after the program has ended. */
import fs from "node:fs";
import path from "node:path";
import v8 from "node:v8";
import { GATHER } from "@homp/runtime/abi/column";
import { bytesOf, isGathered } from "./describe-arrays.ts";
import { sampleFile } from "./loop-recording.ts";

/** The arrays aren't copied, but they can't be collected while they are kept. */
const MOST_KEPT_BYTES = 2 ** 28;
const MOST_SAVED_BYTES = 2 ** 29;

interface Sample {
  readonly inputs: readonly unknown[];
  readonly work: number;
}

export class Samples {
  private readonly kept = new Map<number, Sample>();

  offer(candidate: number, inputs: readonly unknown[], work: number): void {
    if (work <= this.workOf(candidate)) return;
    const bytes = inputs.reduce((sum: number, input) => sum + bytesOf(input), 0);
    if (bytes <= MOST_KEPT_BYTES) this.kept.set(candidate, { inputs, work });
  }

  workOf(candidate: number): number {
    return this.kept.get(candidate)?.work ?? 0;
  }

  /** As many as fit, in the order given. */
  save(folder: string, candidates: readonly number[]): void {
    let room = MOST_SAVED_BYTES;
    for (const candidate of candidates) {
      const bytes = room > 0 ? serialized(this.kept.get(candidate)) : undefined;
      if (!bytes) continue;
      fs.writeFileSync(path.join(folder, sampleFile(candidate)), bytes);
      room -= bytes.length;
    }
  }
}

/** Unlike `v8.serialize`, this keeps views of one buffer together. */
function serialized(sample: Sample | undefined): Buffer | undefined {
  if (!sample) return undefined;
  const serializer = new v8.Serializer();
  serializer.writeHeader();
  try {
    serializer.writeValue(sample.inputs.map((input) => (isGathered(input) ? input[GATHER]() : input)));
  } catch {
    // Shared or detached memory: the gain is then estimated with no trial.
    return undefined;
  }
  return serializer.releaseBuffer();
}
