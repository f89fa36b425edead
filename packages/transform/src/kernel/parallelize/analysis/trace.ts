/** Runs a nest symbolically, and lists its array accesses with their subscripts and what is known where they stand. */

import { reference, unary } from "../../../ir/build.ts";
import { directionOf, isInclusive, roundedEnd } from "../../../ir/loops.ts";
import type { Access, ArrayVariable, Block, Expr, ExprOf, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import {
  arraysAllocated,
  arraysRead,
  arraysWritten,
  constantOf,
  exitsOf,
  isReferenceTo,
  loadsIn,
} from "../../../ir/queries.ts";
import { isComparison } from "../../../ir/value-facts.ts";
import { assignedIn, operandsOf } from "../../../ir/walk.ts";
import type { Span } from "../../../source/span.ts";
import { extentOf } from "../syntax/build.ts";
import { entails } from "./inequalities.ts";
import { type Atom, type Fact, newAtom, Polynomial, withAtomFacts } from "./polynomial.ts";
import { cancelledIn, cancelsNaN, implied, loadFacts, ValueTable } from "./values.ts";
import { holdsIntegers, wholenessOf, wholeVariables } from "./wholeness.ts";

/** What is known of the variables around a nest. */
export interface Scope {
  /** The kernel's scalar inputs. */
  readonly scalars: ReadonlySet<Variable>;
  readonly whole: ReadonlySet<Variable>;
  /** Of those, the ones that must not be taken to be finite. */
  readonly doubtful?: ReadonlySet<Variable>;
  /** Constants that are computed from other constants alone. */
  readonly definitions: ReadonlyMap<Variable, Expr>;
  /** The bounds of the counters around the nest, each a comparison with the counter on its left. */
  readonly assumptions: readonly Expr[];
  /** The arrays of rows, by their tables of lengths. */
  readonly rowOwners: ReadonlyMap<ArrayVariable, ArrayVariable>;
  /** A store to one array may change another. */
  readonly arraysMayOverlap?: boolean;
}

export interface TracedLoop {
  readonly stmt: StmtOf<"for" | "loop">;
  /** 1 for the outermost. */
  readonly depth: number;
  /** The atom that tells its iterations apart. */
  readonly atom: Atom;
  /** Grows by one with each iteration. */
  readonly iteration: Polynomial;
  /** For a loop that counts in whole steps to a fixed end. */
  readonly range?: CounterRange;
  /** Each is at least zero whenever its body runs. */
  readonly facts: Polynomial[];
}

export interface CounterRange {
  readonly start: Polynomial;
  readonly step: Polynomial;
  /** From the start to just past the farthest value that the test allows. */
  readonly distance: Polynomial;
}

export interface TracedAccess {
  readonly array: ArrayVariable;
  readonly node: Access;
  readonly span: Span;
  readonly kind: "load" | "store" | "scatter";
  /** The row, if there is one, then the index. */
  readonly subscripts: readonly Polynomial[];
  /** Each is at least zero whenever the access touches an element. */
  readonly facts: readonly Polynomial[];
  readonly nonZero: readonly Polynomial[];
  /** The booleans from outside the nest that must be true, and false, for the access to take place. */
  readonly switches: Readonly<Record<"true" | "false", readonly Polynomial[]>>;
  /** What a load gives. */
  readonly value?: Polynomial;
  readonly loops: readonly TracedLoop[];
  /** The statements around it, outermost first, down to its own. */
  readonly path: readonly Stmt[];
}

export interface Trace {
  /** In the order in which one pass through the text performs them. */
  readonly accesses: readonly TracedAccess[];
  readonly loops: ReadonlyMap<Stmt, TracedLoop>;
  /** The value of each allocated length, and what is known there. */
  readonly allocations: ReadonlyMap<ArrayVariable, Allocation>;
  /** Each shift, bitwise or and division by a constant, with its left operand. */
  readonly scalings: readonly Scaling[];
  /** The host's values that must be finite: they were subtracted from themselves, or a comparison with them was false. */
  readonly takenAsFinite: ReadonlySet<Atom>;
  /** The value of an expression over the scope's variables. */
  outerValue(expr: Expr): Polynomial;
}

export interface Scaling {
  readonly node: Expr;
  readonly operand: Polynomial;
  readonly facts: readonly Polynomial[];
}

export interface Allocation {
  readonly length: Polynomial;
  readonly facts: readonly Polynomial[];
}

export function traceAccesses(block: Block, scope: Scope): Trace {
  return new Tracer(block, scope);
}

function isDriversCounter(variable: Variable, { assumptions }: Scope): boolean {
  return assumptions.some((bound) => bound.kind === "binary" && isReferenceTo(bound.left, variable));
}

/** For a value of the host's. The driver has checked the inputs that count as whole. */
function isSurelyFinite(expr: Expr, scope: Scope): boolean {
  if (expr.type === "bool" || expr.kind === "extent") return true;
  if (expr.kind === "const") return Number.isFinite(expr.value);
  if (expr.kind === "variable") {
    const { variable } = expr;
    return (scope.scalars.has(variable) && scope.whole.has(variable)) || isDriversCounter(variable, scope);
  }
  const divides = expr.kind === "binary" && (expr.op === "div" || expr.op === "rem");
  const isDefined = divides ? Boolean(constantOf(expr.right)) : wholenessOf(expr) !== "unknown";
  return isDefined && operandsOf(expr).every((operand) => isSurelyFinite(operand, scope));
}

/** The tests that the host's atoms are finite, as the analysis takes them to be. */
export function finitenessOf(atoms: Iterable<Atom>, scope: Scope): Expr[] {
  return [...atoms].flatMap(({ host }) => (host && !isSurelyFinite(host, scope) ? [unary("isFinite", host)] : []));
}

/** A view's length is `max(rest, 0)`. A loop over it runs only if that is `rest`. */
function unclamped(distance: Polynomial): Polynomial[] {
  return distance.atoms.flatMap((atom) => {
    const choices = (atom.oneOf ?? []).map((choice) =>
      distance.substitute((other) => (other === atom ? choice : other)),
    );
    const running = choices.filter(({ constant = 1 }) => constant > 0);
    return running.length === 1 && running[0].whole && running[0].finite ? running : [];
  });
}

class Tracer implements Trace {
  readonly accesses: TracedAccess[] = [];
  readonly loops = new Map<Stmt, TracedLoop>();
  readonly allocations = new Map<ArrayVariable, Allocation>();
  readonly scalings: Scaling[] = [];
  readonly takenAsFinite = new Set<Atom>();
  readonly #scope: Scope;
  readonly #whole: ReadonlySet<Variable>;
  readonly #changing: ReadonlySet<ArrayVariable>;
  readonly #table = new ValueTable((operand) => operand.isCompact);
  readonly #outerValues = new Map<Variable, Polynomial>();
  readonly #enclosing: TracedLoop[] = [];
  readonly #path: Stmt[] = [];
  #values = new Map<Variable, Polynomial>();
  #facts: readonly Fact[] = [];

  constructor(block: Block, scope: Scope) {
    this.#scope = scope;
    this.#whole = wholeVariables(block, scope.whole);
    const written = arraysWritten(block);
    const read = scope.arraysMayOverlap && written.size > 0 ? [...arraysRead(block)] : [];
    const overlapping = read.filter((array) => !scope.rowOwners.has(array));
    this.#changing = new Set([...written, ...overlapping, ...arraysAllocated(block)]);
    for (const assumption of scope.assumptions) this.#assume(this.#evaluate(assumption), true);
    this.#run(block);
    this.#values = new Map();
    this.#facts = [];
  }

  outerValue(expr: Expr): Polynomial {
    return this.#evaluate(expr);
  }

  #assume(condition: Polynomial, outcome: boolean): void {
    this.#facts = [...this.#facts, ...implied(condition, outcome)];
    if (condition.soleAtom?.host?.kind === "variable")
      this.#facts = [...this.#facts, { polynomial: condition, is: `${outcome}`, unlessNaN: false }];
  }

  #know(...polynomials: Polynomial[]): void {
    this.#facts = [
      ...this.#facts,
      ...polynomials.map((polynomial): Fact => ({ polynomial, is: "nonNegative", unlessNaN: false })),
    ];
  }

  /** The facts of one kind that hold here if the polynomials `finite` are. */
  #holding(kind: Fact["is"], finite: readonly Polynomial[]): Polynomial[] {
    const atoms = new Set(finite.flatMap((polynomial) => polynomial.atoms));
    const holds = ({ polynomial, unlessNaN }: Fact): boolean =>
      !unlessNaN || polynomial.atoms.every((atom) => atom.finite || atoms.has(atom));
    const facts = this.#facts.filter((fact) => fact.is === kind && holds(fact));
    for (const { polynomial, unlessNaN } of facts) if (unlessNaN) this.#takeAsFinite(polynomial.atoms);
    return facts.map((fact) => fact.polynomial);
  }

  #takeAsFinite(atoms: readonly Atom[]): void {
    for (const atom of atoms) if (atom.host && !isSurelyFinite(atom.host, this.#scope)) this.takenAsFinite.add(atom);
  }

  #factsGiven(finite: readonly Polynomial[]): Polynomial[] {
    return withAtomFacts(this.#holding("nonNegative", finite), finite);
  }

  #unknown(properties: Partial<Atom>): Atom {
    return newAtom({ depth: this.#enclosing.length, whole: false, finite: false, ...properties });
  }

  #forget(variables: Iterable<Variable>): void {
    for (const variable of variables) {
      this.#values.set(variable, Polynomial.of(this.#unknown({ variable, whole: this.#whole.has(variable) })));
    }
  }

  #valueOf(variable: Variable, span: Span): Polynomial {
    const known = this.#values.get(variable) ?? this.#outerValues.get(variable);
    if (known) return known;
    const whole = variable.type === "bool" || this.#scope.whole.has(variable);
    const definition = this.#scope.definitions.get(variable);
    const facts = this.#facts;
    this.#facts = [];
    let value = definition && this.#evaluate(definition);
    this.#facts = facts;
    const sweeps = isDriversCounter(variable, this.#scope);
    const finite = !this.#scope.doubtful?.has(variable);
    if (!value?.whole || !value.isCompact)
      value = Polynomial.of(newAtom({ depth: 0, host: reference(variable, span), whole, finite, sweeps }));
    this.#outerValues.set(variable, value);
    return value;
  }

  #evaluateIf(condition: Polynomial, outcome: boolean, expr: Expr): Polynomial {
    const facts = this.#facts;
    this.#assume(condition, outcome);
    const value = this.#evaluate(expr);
    this.#facts = facts;
    return value;
  }

  #evaluateOperands(expr: Expr): Polynomial[] {
    if (expr.kind === "select") {
      const test = this.#evaluate(expr.condition);
      return [test, this.#evaluateIf(test, true, expr.whenTrue), this.#evaluateIf(test, false, expr.whenFalse)];
    }
    if (expr.kind === "binary" && (expr.op === "and" || expr.op === "or")) {
      const left = this.#evaluate(expr.left);
      return [left, this.#evaluateIf(left, expr.op === "and", expr.right)];
    }
    return operandsOf(expr).map((operand) => this.#evaluate(operand));
  }

  #evaluate(expr: Expr): Polynomial {
    if (expr.kind === "variable") return this.#valueOf(expr.variable, expr.span);
    const operands = this.#evaluateOperands(expr);
    if (expr.kind === "load") {
      const value = this.#load(expr, operands);
      this.#record(expr, operands, value);
      return value;
    }
    if (
      expr.kind === "binary" &&
      ["shl", "shr", "bitOr", "div"].includes(expr.op) &&
      constantOf(expr.right) !== undefined
    ) {
      this.scalings.push({ node: expr, operand: operands[0], facts: this.#factsGiven([]) });
    }
    const value = this.#table.apply(expr, operands, (other) => entails(this.#factsGiven([other]), other));
    if (expr.kind === "binary" && operands.every(({ whole }) => whole)) {
      if (isComparison(expr.op)) this.#noteCancelled(operands, operands[0].minus(operands[1]));
      else if (expr.op === "add" || expr.op === "sub") this.#noteCancelled(operands, value);
    }
    return value;
  }

  #noteCancelled(operands: readonly Polynomial[], result: Polynomial): void {
    // An atom that stands for the whole operation hides its operands, and has cancelled nothing.
    if (result.soleAtom && !operands.some(({ atoms }) => atoms.includes(result.atoms[0]))) return;
    this.#takeAsFinite(cancelledIn(operands, result));
  }

  #load(expr: ExprOf<"load">, subscripts: readonly Polynomial[]): Polynomial {
    if (this.#changing.has(expr.array)) {
      const atom = this.#unknown({ whole: holdsIntegers(expr.array) });
      atom.facts.push(...loadFacts(expr, Polynomial.of(atom)));
      return Polynomial.of(atom);
    }
    const value = this.#table.apply(expr, subscripts, () => false);
    const rows = this.#scope.rowOwners.get(expr.array);
    if (rows) value.soleAtom?.facts.push(value, this.#evaluate(extentOf(rows, "longestRow", expr.span)).minus(value));
    return value;
  }

  #record(
    node: Access & { kind: TracedAccess["kind"]; span: Span },
    subscripts: readonly Polynomial[],
    value?: Polynomial,
  ): void {
    const { array, kind, span } = node;
    const facts = this.#factsGiven(subscripts);
    this.accesses.push({
      array,
      node,
      span,
      kind,
      subscripts,
      value,
      facts,
      nonZero: this.#holding("nonZero", subscripts),
      switches: { true: this.#holding("true", []), false: this.#holding("false", []) },
      loops: [...this.#enclosing],
      path: [...this.#path],
    });
  }

  /** Returns whether control may reach the block's end. */
  #run(block: Block): boolean {
    let continues = true;
    for (const stmt of block) {
      this.#path.push(stmt);
      continues = this.#runStatement(stmt) && continues;
      this.#path.pop();
    }
    return continues;
  }

  #runStatement(stmt: Stmt): boolean {
    switch (stmt.kind) {
      case "declare":
      case "assign":
        this.#values.set(stmt.variable, this.#evaluate(stmt.value));
        return true;
      case "store":
      case "scatter": {
        const subscripts = [...(stmt.row ? [stmt.row] : []), stmt.index].map((part) => this.#evaluate(part));
        this.#evaluate(stmt.value);
        this.#record(stmt, subscripts);
        return true;
      }
      case "allocate": {
        const length = this.#evaluate(stmt.length);
        this.allocations.set(stmt.array, { length, facts: this.#factsGiven([length]) });
        return true;
      }
      case "if":
        return this.#runBranches(stmt);
      case "for":
      case "loop":
      case "block": {
        const facts = this.#facts;
        if (stmt.kind === "block") this.#run(stmt.body);
        else this.#runLoop(stmt);
        this.#facts = facts;
        this.#forget(assignedIn(stmt.body));
        return true;
      }
      default:
        return stmt.kind !== "break";
    }
  }

  #runBranches(stmt: StmtOf<"if">): boolean {
    const condition = this.#evaluate(stmt.condition);
    const [values, facts] = [this.#values, this.#facts];
    const ends = [true, false].flatMap((outcome) => {
      [this.#values, this.#facts] = [new Map(values), facts];
      this.#assume(condition, outcome);
      return this.#run(outcome ? stmt.whenTrue : stmt.whenFalse) ? [{ values: this.#values, facts: this.#facts }] : [];
    });
    if (ends.length === 1) {
      [this.#values, this.#facts] = [ends[0].values, ends[0].facts];
      return true;
    }
    [this.#values, this.#facts] = [values, facts];
    for (const variable of assignedIn([stmt])) {
      const oneOf = ends.flatMap((end) => end.values.get(variable) ?? []);
      const whole = this.#whole.has(variable);
      values.set(
        variable,
        Polynomial.of(this.#unknown({ variable, whole, oneOf: oneOf.length === 2 ? oneOf : undefined })),
      );
    }
    return ends.length > 0;
  }

  #runLoop(stmt: StmtOf<"for" | "loop">): void {
    const depth = this.#enclosing.length + 1;
    const range = stmt.kind === "for" ? this.#rangeOf(stmt) : undefined;
    const unit = range?.step.constant === 1 || range?.step.constant === -1 ? range.step.constant : undefined;
    const atom = newAtom({ depth, whole: true, finite: true, start: unit ? range?.start : undefined });
    const iteration = range && unit ? Polynomial.of(atom).minus(range.start).times(unit) : Polynomial.of(atom);
    const loop: TracedLoop = { stmt, depth, atom, iteration, range, facts: [] };
    this.loops.set(stmt, loop);

    this.#enclosing.push(loop);
    this.#forget(assignedIn(stmt.body));
    if (stmt.kind === "for") {
      this.#forget([stmt.counter]);
      if (range) this.#count(stmt, iteration, range);
      else this.#bound(stmt);
    }
    loop.facts.push(...this.#factsGiven([]));
    this.#run(stmt.body);
    this.#enclosing.pop();
  }

  #rangeOf(stmt: StmtOf<"for">): CounterRange | undefined {
    const [start, step] = [this.#evaluate(stmt.start), this.#evaluate(stmt.step)];
    const stored = arraysWritten(stmt.body);
    if (loadsIn(stmt.end).some((load) => stored.has(load.array)) || !start.whole || !step.whole) return undefined;
    const direction = directionOf(stmt);
    // A loop that steps away from its end runs for ever or not at all, unless something breaks out of it.
    const approaches = step.constant === undefined ? exitsOf(stmt.body).length === 0 : step.constant * direction > 0;
    if (!approaches) return undefined;
    const end = this.#evaluate(roundedEnd(stmt));
    const span = end.minus(start).times(direction);
    const distance = span.plus(Number(isInclusive(stmt)));
    this.#noteCancelled([start, end], distance);
    return { start, step, distance: cancelsNaN([start, end], distance) ? this.#orNaN(distance) : distance };
  }

  /** For a loop such as `k = at; k < at + 4`, which doesn't run at all if `at` is NaN. */
  #orNaN(value: Polynomial): Polynomial {
    const atom = this.#unknown({ whole: true, oneOf: [value] });
    const result = Polynomial.of(atom);
    atom.facts.push(value.minus(result), result.minus(value));
    return result;
  }

  #count(stmt: StmtOf<"for">, iteration: Polynomial, { start, step, distance }: CounterRange): void {
    const pace = step.times(directionOf(stmt));
    const travelled = iteration.times(pace);
    this.#values.set(stmt.counter, start.plus(iteration.times(step)));
    this.#know(iteration, pace.minus(1), travelled, distance.minus(1).minus(travelled));
    for (const reach of unclamped(distance)) this.#know(reach.minus(1).minus(travelled));
  }

  /** All that is known of an irregular loop's counter is that it passed the test. */
  #bound(stmt: StmtOf<"for">): void {
    const { counter, test, end, span } = stmt;
    const passes: Expr = { kind: "binary", op: test, left: reference(counter, span), right: end, type: "bool", span };
    this.#assume(this.#evaluate(passes), true);
  }
}
