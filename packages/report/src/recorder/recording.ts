/** What the command and the recorder tell each other, through files that last only for the run. */

export const FOLDER_VARIABLE = "HOMP_REPORT_FOLDER";
export const REQUEST_FILE = "report-request.json";
export const RECORDING_FILE = "report-recording.json";

export interface Request {
  readonly parent: number;
  readonly isNaive: boolean;
  readonly counters: number;
  readonly touches: number;
  /** For each array whose every host access is marked, the numbers of those marks. */
  readonly touchesOf: Readonly<Record<string, readonly number[]>>;
}

/** A position in a built module, counted from 1. */
export type Position = readonly [file: string, line: number, column: number];

export type Direction = "upload" | "download";

/** An array input of a codelet is named as in `--stats`. Lines are indices into `positions`, or -1. */
export interface Traffic {
  readonly array: string;
  readonly direction: Direction;
  readonly line: number;
  transfers: number;
  bytes: number;
  ms: number;
}

/** As in `--stats`, partial sums and checkpoints are counted apart, under names in parentheses. */
export function isProgramData({ array }: { readonly array: string }): boolean {
  return !array.startsWith("(");
}

export type WasteKind =
  /** Uploads that no launch used. */
  | "overwritten"
  | "unused"
  /** Uploads of what the device had been given already. */
  | "rewritten"
  | "exposed"
  | "dropped"
  /** Downloads. */
  | "unread"
  | "unchanged"
  | "abandoned";

export interface Waste {
  readonly kind: WasteKind;
  readonly array: string;
  /** Where the transfer was made, and where the write was that made it vain. */
  readonly line: number;
  readonly writer: number;
  transfers: number;
  bytes: number;
}

/** One event, or in a long run, all of a lane's events in a stretch of time. */
export interface Span {
  readonly startMs: number;
  endMs: number;
  busyMs: number;
  count: number;
  bytes: number;
  wastedBytes: number;
  /** Those of the longest event. */
  name: string;
  line: number | string;
  longestMs: number;
}

export interface Lane {
  readonly category: string;
  readonly device: string;
  readonly spans: readonly Span[];
}

export interface Recording {
  /** False if the program was stopped, and this is the last of the copies that were saved as it ran. */
  readonly isWhole: boolean;
  readonly startMs: number;
  readonly endMs: number;
  /** The recorder's own share of that time. */
  readonly overheadMs: number;
  readonly positions: readonly Position[];
  readonly counts: readonly number[];
  readonly calls: readonly { codelet: string; place: string; device: string; count: number; ms: number }[];
  readonly launches: readonly { stage: number; schedule: string; count: number }[];
  readonly traffic: readonly Traffic[];
  readonly waste: readonly Waste[];
  readonly lanes: readonly Lane[];
}
