/** Where the runtime's barriers go in a program's host code. */
import type { ts } from "ts-morph";
import type { LaunchSite } from "../../directives/annotations.ts";
import type { BufferSet, Touch } from "../facts.ts";

/** Where a touch's barrier ended up. */
export interface Placement {
  /**
   * - `inline`: at `node`, each time that it runs.
   * - `hoisted`: once, before the statement `node`.
   * - `watched`: set up before the statement `node`; accesses in it report themselves until all is in place.
   * - `exposed`: nowhere, since the buffer comes home after every call.
   */
  readonly kind: "inline" | "hoisted" | "watched" | "exposed";
  /** The stretch that the barrier covers. It lies in a caller if the barrier was lifted out of a helper. */
  readonly node: ts.Node;

  /** The elements that it covers, for people to read. Absent if it is all of them. */
  readonly range: string | undefined;
}

/** Once the statement has run, nothing uses the array in the variable `subject` again. */
export interface Death {
  readonly after: ts.Statement;
  readonly subject: string;
}

/** Exceptions aside, the loop reaches the site as often as `count` says just before it. */
export interface Repetition {
  readonly site: LaunchSite;
  readonly loop: ts.Statement;
  readonly count: string;
}

interface Text {
  readonly prefix: string;
  readonly suffix: string;
}

interface Skippable {
  /** The forked loops whose plain versions leave it out. */
  readonly skippedIn: readonly ts.Node[];
}

/** One edit of the source. Insertions at one node nest in their order, the first outermost. */
export type Insertion =
  | ({ readonly kind: "expression"; readonly node: ts.Node } & Text & Skippable)
  | ({ readonly kind: "statement"; readonly node: ts.Statement } & Text & Skippable)
  /** Turns `a[i]` into `cell(a, i).value`. */
  | ({ readonly kind: "cell"; readonly node: ts.ElementAccessExpression } & Skippable)
  /** The prefix, a plain version of the loop, the middle, the loop, the suffix. */
  | ({ readonly kind: "fork"; readonly node: ts.Node; readonly middle: string } & Text & Skippable)
  /** Goes around all of a call's arguments. */
  | ({ readonly kind: "arguments"; readonly node: ts.CallExpression } & Text & Skippable)
  /** Goes at the top of a file or class. */
  | { readonly kind: "first"; readonly node: ts.SourceFile | ts.ClassLikeDeclaration; readonly code: string }
  /** Goes around neighbouring statements, and around their launches. */
  | ({ readonly kind: "run"; readonly first: ts.Statement; readonly last: ts.Statement } & Text);

export interface BarrierPlan {
  /** A touch in a helper has a placement for each call that its barrier was lifted to; one that needs no barrier has none. */
  readonly placements: ReadonlyMap<Touch, readonly Placement[]>;
  readonly insertions: readonly Insertion[];
  readonly deaths: readonly Death[];
  readonly repetitions: readonly Repetition[];
  /** Origins that the facts track but that some touch can have no barrier for. Their buffers must start exposed. */
  readonly untracked: ReadonlySet<number>;
  /**
   * Whether a write barrier on one of these buffers may still be relied on just after the statement, in its function
   * or in a caller. An upload clears the barrier's marks, so none may go there.
   */
  forbidsUploadAfter(statement: ts.Statement, target: BufferSet): boolean;
}
