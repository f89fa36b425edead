export const CblasRowMajor = 101;
export const CblasColMajor = 102;

export const CblasNoTrans = 111;
export const CblasTrans = 112;
/** The same as `CblasTrans`, since the numbers are real. */
export const CblasConjTrans = 113;

export type Layout = typeof CblasRowMajor | typeof CblasColMajor | "row-major" | "column-major";

export type Transpose =
  | typeof CblasNoTrans
  | typeof CblasTrans
  | typeof CblasConjTrans
  | "no-transpose"
  | "transpose"
  | "conjugate-transpose"
  | "N"
  | "T"
  | "C";
