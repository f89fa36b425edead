import type { ts } from "ts-morph";

/** Statements and expressions may nest this deep. */
export const MAX_NESTING = 500;
/** The solver may take this many steps for each instruction of the program, and `BASE_STEPS` besides. */
export const STEPS_PER_INSTRUCTION = 400;
export const BASE_STEPS = 5_000_000;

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
