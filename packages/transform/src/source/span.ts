/** A stretch of a source file, in UTF-16 offsets into its text. */
export interface Span {
  /** Absolute path. */
  readonly file: string;
  readonly start: number;
  readonly end: number;
  /** One-based position of `start`. */
  readonly line: number;
  readonly column: number;
}
