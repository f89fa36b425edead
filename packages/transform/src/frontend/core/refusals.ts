/** Every way in which the front end turns a codelet down. docs/diagnostics.md lists the same codes. */
import type { ts } from "ts-morph";
import { spanOf } from "../../source/project.ts";
import type { Context } from "./context.ts";
import { contains } from "./syntax.ts";
import { NONE, type Value } from "./values.ts";

interface Refusal {
  /** `subject` is the offending source text, in backquotes. */
  cause(subject: string, detail: string): string;
  readonly fix: string;
}

export const REFUSALS = {
  "impure-call": {
    cause: (subject) => `${subject} has side effects, or lies outside the project, so it can't run on a device`,
    fix: "use it before or after the codelet, and pass numbers and arrays in or out",
  },
  "impure-random": {
    cause: (subject) => `${subject} has hidden state, so a device can't give JavaScript's answer`,
    fix: "hash the loop's index with `Math.imul` and shifts, or pass in an array of random numbers",
  },
  "impure-assignment": {
    cause: (subject) => `${subject} lives outside the codelet, which may change only the elements of arrays`,
    fix: "return the new value and assign it in the caller, or use a `region`, which may assign the variables around it",
  },
  "read-only-objects": {
    cause: (subject) => `${subject} belongs to an array of objects, which a codelet may only read`,
    fix: "store the results in an array of numbers, and copy them into the objects afterwards",
  },
  recursion: {
    cause: (subject) => `${subject} is recursive, and devices have no call stack`,
    fix: "rewrite the recursion as a loop, with a local array as its stack if it needs one",
  },
  "unknown-callee": {
    cause: (subject, detail) => `homp can't tell which function ${subject} is: ${detail}`,
    fix: "call a function declaration, a `const` or a class's method by its name; to pick one of several, pass a flag",
  },
  "unreachable-variable": {
    cause: (subject, detail) => `${subject} can't be read where the codelet starts: ${detail}`,
    fix: "pass its value as a parameter",
  },
  "unsupported-syntax": {
    cause: (subject, detail) => `${detail} (${subject}) is outside the codelet language`,
    fix: "move it out of the codelet; docs/language.md lists what a codelet may contain",
  },
  "unsupported-value": {
    cause: (subject, detail) => `${subject} ${detail}`,
    fix: "keep the data in numbers, booleans, typed arrays, `number[]` or arrays of rows, and convert it outside the codelet",
  },
  "unsupported-method": {
    cause: (subject) => `${subject} is not among the built-ins that a codelet may use`,
    fix: "write it as a loop, or call it outside the codelet; docs/language.md lists the built-ins",
  },
  "unsupported-result": {
    cause: (subject, detail) => `${subject} ${detail}, which can't come back from a device`,
    fix: "give back numbers, booleans and arrays, or tuples and object literals of them",
  },
  "suspends-codelet": {
    cause: (subject, detail) => `${detail} (${subject}) would pause a codelet, which runs in one piece`,
    fix: "put the directive on a plain function or loop, and `await` or `yield` outside it",
  },
  "jump-out-of-region": {
    cause: (subject) => `${subject} jumps out of the region`,
    fix: "set a variable in the region and test it afterwards, or widen the region to hold the jump's target",
  },
  "value-outlives-block": {
    cause: (subject) => `${subject} may hold an array, object or function that was made in a block that has ended`,
    fix: "make it once, before the loop or branch, and fill it or swap it inside",
  },
  "codelet-too-large": {
    cause: (subject, detail) => `${subject} is too large to compile: ${detail}`,
    fix: "split it into several codelets, and keep large tables in typed arrays outside it",
  },
  "io-claim": {
    cause: (subject, detail) => `the directive says that ${subject} ${detail}`,
    fix: "correct the clause or remove it; homp infers what is read and written",
  },
} satisfies Record<string, Refusal>;

export type RefusalCode = keyof typeof REFUSALS;

/** Thrown to stop lowering a codelet that would take too long. */
export class TooLarge extends Error {}

const LONGEST_QUOTE = 48;

export function quote(node: ts.Node): string {
  const [line] = node.getText().split(/\r?\n/);
  return `\`${line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE)}...` : line}\``;
}

export function refuse(
  cx: Pick<Context, "report" | "codelet" | "calls">,
  code: RefusalCode,
  node: ts.Node,
  detail = "",
  subject = quote(node),
): Value {
  const { cause, fix } = REFUSALS[code];
  const { codelet } = cx;
  const isInside = (other: ts.Node): boolean => contains(codelet.node, other);
  const entry = cx.calls.findLast(isInside);
  const culprit = code === "recursion" ? `the recursive ${subject}` : subject;
  const note = {
    span: entry ? spanOf(entry) : codelet.span,
    text: `the codelet \`${codelet.label}\` reaches ${culprit} from here`,
  };
  const notes = isInside(node) ? [] : [note];
  cx.report({ severity: "error", code, span: spanOf(node), cause: cause(subject, detail), fix, notes });
  return NONE;
}
