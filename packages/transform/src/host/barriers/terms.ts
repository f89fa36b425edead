/** Expressions without side effects, which a barrier may evaluate early or a second time. */

import type { ts } from "ts-morph";
import { READERS, RUNTIME } from "../../edits/source-edits.ts";
import { unreachable } from "../../unreachable.ts";

interface Value {
  /** It may be a BigInt, or an object from outside whose `valueOf` a barrier must not run. */
  readonly doubtful?: boolean;
  /** Where its name can't be written, the key under which its module or class offers to read it. */
  readonly key?: string;
  /** Reading it may throw: a variable in its dead zone, or a private field of a `this` that doesn't have it. */
  readonly mayBeAbsent?: boolean;
}

export type Term =
  | { readonly kind: "number"; readonly value: number }
  | ({ readonly kind: "variable"; readonly name: string; readonly declaration: ts.Declaration } & Value)
  /** Stands for an argument that has been evaluated. */
  | ({ readonly kind: "argument"; readonly position: number } & Value)
  /** It may be absent in a method that is called without its object. */
  | { readonly kind: "this"; readonly owner: ts.Node; readonly mayBeAbsent: boolean }
  | ({
      readonly kind: "member";
      readonly object: Term;
      readonly name: string;
      /** Stands for the object, for its type and its place. */
      readonly source: ts.Node;
      /** The object may be a Proxy, whose traps a barrier must not run. */
      readonly foreign: boolean;
    } & Value)
  | ({
      readonly kind: "element";
      readonly object: Term;
      readonly index: Term;
      readonly source: ts.Node;
      /** The element may be on a device, so that reading it takes a barrier too. */
      readonly guarded: boolean;
    } & Value)
  /** Unary, binary or `?:`, by the number of operands. */
  | { readonly kind: "operator"; readonly operator: string; readonly operands: readonly Term[] }
  | { readonly kind: "call"; readonly callee: string; readonly operands: readonly Term[] };

export type Variable = Extract<Term, { kind: "variable" }>;

export function constant(value: number): Term {
  return { kind: "number", value };
}

export const ZERO = constant(0);
export const ONE = constant(1);

export function isConstant(term: Term, value: number): boolean {
  return term.kind === "number" && term.value === value;
}

/** Separates the constant from a sum that `add` made. */
export function splitOffset(term: Term): [rest: Term, offset: number] {
  if (term.kind === "number") return [ZERO, term.value];
  if (term.kind !== "operator" || term.operands.length !== 2) return [term, 0];
  const [rest, last] = term.operands;
  if (last.kind !== "number" || !Number.isInteger(last.value)) return [term, 0];
  if (term.operator === "+") return [rest, last.value];
  return term.operator === "-" ? [rest, -last.value] : [term, 0];
}

function binary(operator: string, left: Term, right: Term): Term {
  return { kind: "operator", operator, operands: [left, right] };
}

function withOffset(rest: Term, offset: number): Term {
  if (rest.kind === "number") return constant(rest.value + offset);
  return offset === 0 ? rest : binary(offset > 0 ? "+" : "-", rest, constant(Math.abs(offset)));
}

export function add(left: Term, right: Term): Term {
  const [a, aOffset] = splitOffset(left);
  const [b, bOffset] = splitOffset(right);
  if (isConstant(a, 0)) return withOffset(b, aOffset + bOffset);
  return withOffset(isConstant(b, 0) ? a : binary("+", a, b), aOffset + bOffset);
}

export function subtract(left: Term, right: Term): Term {
  const [a, aOffset] = splitOffset(left);
  const [b, bOffset] = splitOffset(right);
  if (isConstant(b, 0)) return withOffset(a, aOffset - bOffset);
  return withOffset(print(a) === print(b) ? ZERO : binary("-", a, b), aOffset - bOffset);
}

export function multiply(left: Term, right: Term): Term {
  if (left.kind === "number" && right.kind === "number") return constant(left.value * right.value);
  if (isConstant(left, 0) || isConstant(right, 1)) return left;
  if (isConstant(right, 0) || isConstant(left, 1)) return right;
  return binary("*", left, right);
}

function operandsOf(term: Term): readonly Term[] {
  if (term.kind === "member") return [term.object];
  if (term.kind === "element") return [term.object, term.index];
  return "operands" in term ? term.operands : [];
}

/** Rebuilds the term from new operands, or fails if one of them does. */
export function mapOperands(term: Term, map: (operand: Term) => Term | undefined): Term | undefined {
  const operands = operandsOf(term).map(map);
  if (!operands.every((operand) => operand !== undefined)) return undefined;
  if (term.kind === "member") return { ...term, object: operands[0] };
  if (term.kind === "element") return { ...term, object: operands[0], index: operands[1] };
  return "operands" in term ? { ...term, operands } : term;
}

export function partsOf(term: Term): Term[] {
  return [term, ...operandsOf(term).flatMap(partsOf)];
}

export function mentions(term: Term, variables: Pick<ReadonlySet<ts.Declaration>, "has">): boolean {
  if (term.kind === "variable") return variables.has(term.declaration);
  return operandsOf(term).some((operand) => mentions(operand, variables));
}

/** The value `start + step * t` in a loop's iteration `t`. */
export interface Progression {
  readonly start: Term;
  readonly step: Term;
}

/** How a term advances with a loop's counters, if it does so evenly. */
export function progressionOf(term: Term, counters: ReadonlyMap<ts.Declaration, Progression>): Progression | undefined {
  if (term.kind === "variable") return counters.get(term.declaration) ?? { start: term, step: ZERO };
  if (!mentions(term, counters)) return { start: term, step: ZERO };
  if (term.kind !== "operator" || term.operands.length !== 2) return undefined;
  const [left, right] = term.operands.map((operand) => progressionOf(operand, counters));
  if (!left || !right) return undefined;
  if (term.operator === "+") return { start: add(left.start, right.start), step: add(left.step, right.step) };
  if (term.operator === "-") return { start: subtract(left.start, right.start), step: subtract(left.step, right.step) };
  if (term.operator !== "*" || !(isConstant(left.step, 0) || isConstant(right.step, 0))) return undefined;
  const step = add(multiply(left.step, right.start), multiply(left.start, right.step));
  return { start: multiply(left.start, right.start), step };
}

const ARITHMETIC_RANK: Readonly<Record<string, number>> = { "+": 1, "-": 1, "*": 2, "/": 2, "%": 2 };

function rankOf(term: Term): number {
  if (term.kind === "number" && term.value < 0) return 0;
  if (term.kind !== "operator") return Infinity;
  return term.operands.length === 2 ? (ARITHMETIC_RANK[term.operator] ?? 0) : 0;
}

function printOperand(term: Term, rankToBeat: number): string {
  return rankOf(term) > rankToBeat ? print(term) : `(${print(term)})`;
}

function asNumber(term: Term): Term {
  const isDoubtful = "doubtful" in term && term.doubtful;
  return isDoubtful ? { kind: "call", callee: `${RUNTIME}.numeric`, operands: [{ ...term, doubtful: false }] } : term;
}

function printOperator(operator: string, operands: readonly Term[]): string {
  const enclosed = operands.map((operand) => printOperand(operand, 2));
  if (operands.length === 1) return operator + enclosed[0];
  if (operands.length === 3) return `${enclosed[0]} ? ${enclosed[1]} : ${enclosed[2]}`;
  const rank = ARITHMETIC_RANK[operator];
  if (rank === undefined) return enclosed.join(` ${operator} `);
  return `${printOperand(operands[0], rank - 1)} ${operator} ${printOperand(operands[1], rank)}`;
}

/** A private field that may not be absent is on a `this` that is there. */
function isOfSureThis({ object, name }: Extract<Term, { kind: "member" }>): boolean {
  return object.kind === "this" && (!object.mayBeAbsent || name.startsWith("#"));
}

/** The text gives `undefined` where the program, which may never get that far, would throw for a missing object. */
export function print(term: Term): string {
  switch (term.kind) {
    case "number":
      return String(term.value);
    case "variable":
      if (term.key) return `${RUNTIME}.offered(${READERS}, ${JSON.stringify(term.key)})`;
      return term.mayBeAbsent ? `${RUNTIME}.peek(() => ${term.name})` : term.name;
    case "argument":
      return `${RUNTIME}_${term.position}`;
    case "this":
      return "this";
    case "member":
      if (term.key) return `${RUNTIME}.offered(${READERS}, ${JSON.stringify(term.key)}, ${print(term.object)})`;
      if (term.mayBeAbsent) return `(${term.name} in Object(this) ? this.${term.name} : undefined)`;
      if (term.foreign) return `${RUNTIME}.lengthOf(${print(term.object)})`;
      return `${printOperand(term.object, 2)}${isOfSureThis(term) ? "." : "?."}${term.name}`;
    case "element": {
      const [object, index] = [printOperand(term.object, 2), print(term.index)];
      return `${object}?.[${term.guarded ? `${RUNTIME}.at("read", ${object}, ${index})` : index}]`;
    }
    case "operator":
      return printOperator(term.operator, term.operands.map(asNumber));
    case "call":
      return `${term.callee}(${term.operands.map(asNumber).map(print).join(", ")})`;
    default:
      return unreachable(term);
  }
}

/** For people: without the runtime's helpers that make it safe to evaluate. */
export function asWritten(term: Term): Term {
  const plain = { doubtful: false, key: undefined, foreign: false, guarded: false, mayBeAbsent: false };
  return { ...(mapOperands(term, asWritten) ?? term), ...plain };
}
