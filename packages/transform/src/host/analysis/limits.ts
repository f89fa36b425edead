import type { ts } from "ts-morph";

/** Statements and expressions may nest this deep. */
export const MAX_NESTING = 500;

/** The solver's effort is its steps for each instruction of the program, counting this many more to spare small ones. */
export const BASE_INSTRUCTIONS = 30_000;
/** Past this effort, a variable or field takes no more than `CROWDED_CAPACITY` objects; the rest escape. */
export const EXACT_EFFORT = 60;
export const CROWDED_CAPACITY = 8;
export const MAX_EFFORT = 200;

/** Ends the analysis. The program is still built, with every array copied at every call. */
export class CannotAnalyze extends Error {
  readonly node: ts.Node;
  readonly fix: string;

  constructor(node: ts.Node, cause: string, fix: string) {
    super(cause);
    this.node = node;
    this.fix = fix;
  }
}
