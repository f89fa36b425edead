/**
 * A list that starts as a literal and grows is an array with room to spare, and a variable for its length. Its room is
 * chosen once the loops are counted. Every store checks it, so a wrong choice only leaves the call to the original.
 */
import type { ts } from "ts-morph";
import type { ArrayVariable, Block, Label, Variable } from "../../ir/nodes.ts";
import { allExpressions, allStatements } from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";

/** Stands for a list's room until that is chosen. */
export const UNCHOSEN_ROOM = 2 ** 31;

export interface GrowingList {
  readonly origin: ts.Node;
  readonly size: Variable;
  /** Has an element for each of the list's: the number itself, or the length of the row. */
  readonly array: ArrayVariable;
  /** It grows by `list[i] = x`, and not by `push`. */
  readonly isIndexed: boolean;
  /** The spans of the stores that may add an element. */
  readonly appends: Set<Span>;
  readonly rows?: GrowingRows;
}

/** Row `i` starts at `i * width` in `cells`. The variable `width` is declared when the room is chosen. */
export interface GrowingRows {
  readonly cells: ArrayVariable;
  readonly width: Variable;
  /** The arrays that became rows, each with the loop that copied it. */
  readonly adopted: { readonly row: ArrayVariable; readonly size?: Variable; readonly copy: Label }[];
}

export class GrowingLists {
  readonly all: GrowingList[] = [];
  readonly #walked: ArrayVariable[] = [];

  /** While `action` is lowered, the array must keep its length, which a walk reads only once. */
  walking<Result>(array: ArrayVariable | undefined, action: () => Result): Result {
    if (!array) return action();
    this.#walked.push(array);
    const result = action();
    this.#walked.pop();
    return result;
  }

  isWalked(array: ArrayVariable): boolean {
    return this.#walked.includes(array);
  }

  /** The lists with a row that is still used by its old name, under which the copy would show. */
  withSharedRows(body: Block, outputs: ReadonlySet<ArrayVariable>): GrowingList[] {
    const statements = this.all.some(({ rows }) => rows) ? allStatements(body) : [];
    return this.all.filter(({ rows }) =>
      rows?.adopted.some(({ row, size, copy }) => {
        const at = statements.findIndex((stmt) => stmt.kind === "for" && stmt.label === copy);
        if (at < 0) return false;
        const later = statements.slice(at + allStatements([statements[at]]).length);
        const isUse = (node: object): boolean =>
          ("array" in node && node.array === row) || ("variable" in node && node.variable === size);
        return outputs.has(row) || [...later, ...allExpressions(later)].some(isUse);
      }),
    );
  }
}
