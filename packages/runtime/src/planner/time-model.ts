/**
 * How long a streamed launch takes. The host packs pieces and unpacks results, the device takes the pieces off the bus and
 * computes, and the two overlap as far as the staging buffers let the host get ahead.
 */
import type { DeviceKind } from "../abi/kernel.ts";

/** What moves in one direction. */
export interface Traffic {
  readonly bytes: number;
  readonly rows: number;
  readonly pieces: number;
}

/** What a plan, or a part of one, asks of the host and of a device. */
export interface Effort {
  readonly launches: number;
  readonly operations: number;
  /** Partial results that are read and written again, between the parts of a reduction. */
  readonly partials: number;
  readonly uploads: Traffic;
  readonly downloads: Traffic;
}

/** The phases that can be timed apart. The bus works while the host packs. */
export type Phase = "pack" | "compute" | "unpack";
/** A number for each phase: its milliseconds, or how many times its usual time it takes. */
export type Phases = Readonly<Record<Phase, number>>;

export const NO_TRAFFIC: Traffic = { bytes: 0, rows: 0, pieces: 0 };
export const NO_EFFORT: Effort = {
  launches: 0,
  operations: 0,
  partials: 0,
  uploads: NO_TRAFFIC,
  downloads: NO_TRAFFIC,
};
export const USUAL_PACE: Phases = { pack: 1, compute: 1, unpack: 1 };

/** One core's copy of rows that aren't in its cache. */
const COPY_MS = { byte: 1e-7, row: 3e-4 };
/** An H100 on PCIe, and 16 cores, on the textbook product. */
const DEVICE_MS: Readonly<Record<DeviceKind, Record<"piece" | "byte" | "launch" | "operation" | "partial", number>>> = {
  webgpu: { piece: 0.04, byte: 2.5e-8, launch: 0.04, operation: 6e-12, partial: 3e-9 },
  cpu: { piece: 0.01, byte: 0, launch: 0.02, operation: 1e-9, partial: 2e-7 },
};

export function usualMs({ launches, operations, partials, uploads, downloads }: Effort, kind: DeviceKind): Phases {
  const device = DEVICE_MS[kind];
  const copyMs = ({ bytes, rows, pieces }: Traffic): number =>
    bytes * COPY_MS.byte + rows * COPY_MS.row + pieces * device.piece;
  return {
    pack: copyMs(uploads),
    compute: launches * device.launch + operations * device.operation + partials * device.partial,
    unpack: copyMs(downloads),
  };
}

/** A device as the model sees it. */
export interface Machine {
  readonly kind: DeviceKind;
  /** What the host can send while a launch runs. */
  readonly aheadBytes: number;
  readonly pace: Phases;
}

/** The whole time, and the part of it in which the program's thread is busy. */
export function predictMs(effort: Effort, { kind, aheadBytes, pace }: Machine): { totalMs: number; hostMs: number } {
  const usual = usualMs(effort, kind);
  const [pack, compute, unpack] = [usual.pack * pace.pack, usual.compute * pace.compute, usual.unpack * pace.unpack];
  const bus = Math.min(pack, effort.uploads.bytes * DEVICE_MS[kind].byte);
  // Every launch but the last has the next one's pieces to hide.
  const overlaps = Math.max(0, effort.launches - 1);
  const aheadShare = Math.min(overlaps / effort.launches, (overlaps * aheadBytes) / Math.max(1, effort.uploads.bytes));
  const totalMs = Math.max(pack, compute + aheadShare * bus + (1 - aheadShare) * pack) + unpack;
  return { totalMs, hostMs: kind === "cpu" ? totalMs : pack + unpack };
}

/** Each sample counts for this much of the one after it. */
const MEMORY = 0.75;

/** How one stage has fared on one device, against the usual times. */
export class PaceRecord {
  readonly #sums = new Map<Phase, { usualMs: number; measuredMs: number }>();

  /** Until results have come home, they are taken to move as pieces do. */
  get pace(): Phases {
    const of = (phase: Phase): number | undefined => {
      const sums = this.#sums.get(phase);
      return sums && sums.measuredMs / sums.usualMs;
    };
    const pack = of("pack") ?? 1;
    return { pack, compute: of("compute") ?? 1, unpack: of("unpack") ?? pack };
  }

  record(phase: Phase, usual: Phases, measuredMs: number): void {
    if (usual[phase] === 0) return;
    const earlier = this.#sums.get(phase) ?? { usualMs: 0, measuredMs: 0 };
    this.#sums.set(phase, {
      usualMs: MEMORY * earlier.usualMs + usual[phase],
      measuredMs: MEMORY * earlier.measuredMs + measuredMs,
    });
  }
}

export function addTraffic(a: Traffic, b: Traffic, times = 1): Traffic {
  return { bytes: a.bytes + times * b.bytes, rows: a.rows + times * b.rows, pieces: a.pieces + times * b.pieces };
}
