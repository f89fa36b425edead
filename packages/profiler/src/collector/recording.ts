/** What passes between `homp profile` and the collector in the program's process. Places go by number. */
import type { Extremes, MemorySet, Profile, SiteRecord } from "../format.ts";

export const REQUEST_VARIABLE = "HOMP_PROFILER";

export interface ProbeCounts {
  readonly references: number;
  readonly counters: number;
}

export interface RecordingRequest extends ProbeCounts {
  readonly file: string;
  /** Processes that the program starts inherit the request, and must not answer it. */
  readonly parent: number;
}

/** `set` is -1 for a block whose creation wasn't seen. */
export interface BlockId {
  readonly set: number;
  readonly block: number;
}

export interface RecordedSet extends Pick<MemorySet, "content" | "blocks"> {
  readonly set: number;
  /** The free points seen. */
  readonly freedAt: readonly number[];
  readonly live: number;
}

export interface RecordedRange extends BlockId {
  count: number;
  offset: Extremes;
}

export interface RecordedSite extends Pick<SiteRecord, "times" | "scalars"> {
  readonly site: number;
  readonly arrays: readonly (BlockId & Omit<SiteRecord["arrays"][number], "set">)[];
  readonly workingSet: readonly number[];
}

export interface Recording {
  readonly sets: readonly RecordedSet[];
  readonly references: readonly (readonly RecordedRange[])[];
  readonly counts: readonly number[];
  readonly sites: readonly RecordedSite[];
  readonly schedules: Profile["schedules"];
}
