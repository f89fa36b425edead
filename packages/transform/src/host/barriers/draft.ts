/** A plan while it is being made. */

import { ts } from "ts-morph";
import { RUNTIME } from "../../edits/source-edits.ts";
import { isMemberAccess } from "../../source/syntax.ts";
import type { BufferSet, Touch } from "../facts.ts";
import { append } from "../maps.ts";
import { continuesOptionalChain, isOperation } from "../syntax.ts";
import { offersFor } from "./offer-names.ts";
import type { Death, Insertion, Placement } from "./plan.ts";
import { originsOf } from "./stretches.ts";
import { print, type Term } from "./terms.ts";

/** A call of the runtime. */
export function runtimeCall(name: string, ...args: readonly string[]): string {
  return `${RUNTIME}.${name}(${args.join(", ")})`;
}

export function printOrigins(buffers: BufferSet["buffers"]): string {
  return `[${originsOf(buffers).join(", ")}]`;
}

/** Whether `new` would take a call that is put around the node for its own. */
function startsConstructor(node: ts.Node): boolean {
  const { parent } = node;
  if (ts.isNewExpression(parent)) return parent.expression === node;
  return (
    (isMemberAccess(parent) || ts.isNonNullExpression(parent)) &&
    parent.expression === node &&
    startsConstructor(parent)
  );
}

function withAssertions(node: ts.Node): ts.Node {
  return ts.isNonNullExpression(node.parent) ? withAssertions(node.parent) : node;
}

export class Draft {
  readonly insertions: Insertion[] = [];
  readonly placements = new Map<Touch, Placement[]>();
  /** Stretches that rely on the marks of a write barrier from before them. */
  readonly marked: { readonly stretch: ts.Node; readonly target: BufferSet }[] = [];
  /** Touches for which no barrier can go anywhere, so that their buffers must come home after every call. */
  readonly unguarded: Touch[] = [];
  readonly untracked = new Set<number>();
  readonly deaths: Death[] = [];

  /** The names that barriers read from afar. */
  readonly offers = new Map<string, Insertion>();

  /** The parts of optional chains that have text around them. */
  readonly cuts = new Set<ts.OptionalChain>();

  /** Prints a term that goes into the program. */
  use(term: Term): string {
    for (const [key, offer] of offersFor(term)) this.offers.set(key, offer);
    return print(term);
  }

  place(touch: Touch, placement: Placement): void {
    append(this.placements, touch, placement);
  }

  /** Passes an expression's value through `callee(...before, value, ...after)`. */
  passThrough(
    value: ts.Node,
    callee: string,
    args: { readonly before?: readonly string[]; readonly after?: readonly string[] } = {},
    skippedIn: readonly ts.Node[] = [],
  ): void {
    const node = withAssertions(ts.isSpreadElement(value) ? value.expression : value);
    const { parent } = node;
    const [open, close] = isOperation(node, ts.SyntaxKind.CommaToken) ? ["(", ")"] : ["", ""];
    let prefix = `${callee}(${[...(args.before ?? []), open].join(", ")}`;
    let suffix = `${[close, ...(args.after ?? [])].join(", ")})`;
    if (startsConstructor(node)) [prefix, suffix] = [`(${prefix}`, `${suffix})`];
    if (ts.isShorthandPropertyAssignment(parent) && parent.name === node) prefix = `${parent.name.text}: ${prefix}`;
    if (continuesOptionalChain(node) && ts.isOptionalChain(node)) this.cuts.add(node);
    this.insertions.push({ kind: "expression", node, prefix, suffix, skippedIn });
  }

  /** Runs the code as soon as the expression has its value. */
  after(value: ts.Node, code: string): void {
    this.passThrough(value, `${RUNTIME}.first`, { after: [code] });
  }

  /** Runs the code just before a statement, or an expression that stands for a value. */
  before(node: ts.Node, code: string, skippedIn: readonly ts.Node[] = []): void {
    if (ts.isStatement(node))
      this.insertions.push({ kind: "statement", node, prefix: `${code};`, suffix: "", skippedIn });
    else this.insertions.push({ kind: "expression", node, prefix: `(${code}, `, suffix: ")", skippedIn });
  }

  /** Runs code that names the call's arguments as `argument` terms do, once they are all evaluated. */
  afterArguments(node: ts.CallExpression, code: string, skippedIn: readonly ts.Node[]): void {
    const names = node.arguments.map((_, position) => print({ kind: "argument", position })).join(", ");
    this.insertions.push({
      kind: "arguments",
      node,
      prefix: `...((${names}) => (${code}, [${names}]))(`,
      suffix: ")",
      skippedIn,
    });
  }

  /** Gives up on keeping the touch's buffers on a device. */
  giveUp(touch: Touch): void {
    this.unguarded.push(touch);
    for (const origin of originsOf(touch.target.buffers)) this.untracked.add(origin);
    this.place(touch, { kind: "exposed", node: touch.node, range: undefined });
  }
}
