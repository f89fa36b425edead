/** Collects the IR's statements in order, and tracks what is known, and whether anything is reached, as it goes. */

import { constant, reference, truth } from "../../ir/build.ts";
import { choose, not, readsElements } from "../../ir/fold.ts";
import type { Block, Expr, Label, Stmt, Variable } from "../../ir/nodes.ts";
import { arraysAllocated, loadsIn, mentions, writesIn } from "../../ir/queries.ts";
import { assignedIn, rewriteBlock } from "../../ir/walk.ts";
import type { Span } from "../../source/span.ts";
import { expireSlots } from "./cells.ts";
import { covers, type Flow, joinFlows } from "./flow.ts";
import { TooLarge } from "./refusals.ts";
import { mapParts, type Value } from "./values.ts";

/** Statements emitted and expressions lowered, in all. */
const MOST_STEPS = 200_000;
const MOST_LOOP_PASSES = 12;
/** Marks a block that only reserves a place for statements to come. */
const RESERVED: Label = { name: "reserved" };

/** One block of the IR under construction. */
export class Frame {
  readonly statements: Stmt[] = [];
  /** For a loop's body or the kernel's: declarations that go before all of its statements. */
  readonly preamble: Stmt[] = [];
  /** The nearest loop body, or the kernel's. */
  readonly iteration: Frame;
  /** A frame is `merged` once its statements have become its parent's. */
  state: "open" | "closed" | "merged" = "open";
  readonly #parent: Frame | undefined;

  constructor(parent?: Frame, repeats = false) {
    this.#parent = parent;
    this.iteration = parent && !repeats ? parent.iteration : this;
  }

  /** What it declares is still in scope. */
  get isOpen(): boolean {
    return this.state === "merged" ? this.#parent?.isOpen === true : this.state === "open";
  }
}

/** A block lowered apart, not yet part of the code. */
export interface Arm<Result> {
  readonly frame: Frame;
  readonly result: Result;
  flow: Flow | undefined;
}

export class Builder {
  readonly root = new Frame();
  /** Runs before the body. */
  readonly prologue = new Frame();
  frame = this.root;
  flow: Flow | undefined = { slots: new Map(), truths: new Map() };
  readonly #mutable = new Set<Variable>();
  readonly #jumps = new Map<Label, Flow | undefined>();
  #steps = 0;

  get isReachable(): boolean {
    return this.flow !== undefined;
  }

  countStep(): void {
    if (++this.#steps > MOST_STEPS) throw new TooLarge(`with its helpers inlined, it takes over ${MOST_STEPS} steps`);
  }

  emit(stmt: Stmt): void {
    this.countStep();
    if (this.flow) this.frame.statements.push(stmt);
  }

  /** Returns a list whose statements will stand here, whenever they are added. */
  reserve(span: Span): Stmt[] {
    const body: Stmt[] = [];
    this.emit({ kind: "block", label: RESERVED, body, span });
    return body;
  }

  /** Declares a variable that will be assigned. */
  variable(name: string, like: Expr, into?: Stmt[]): Variable {
    const variable = { name, type: like.type };
    this.#mutable.add(variable);
    const declaration: Stmt = { kind: "declare", variable, value: like, span: like.span };
    if (into) into.push(declaration);
    else this.emit(declaration);
    return variable;
  }

  /** An expression that keeps the value that this one has now. */
  keep(expr: Expr, name: string): Expr {
    if (this.#isSteady(expr)) return expr;
    const variable = { name, type: expr.type };
    this.emit({ kind: "declare", variable, value: expr, span: expr.span });
    return reference(variable, expr.span);
  }

  keepValue(value: Value, name: string): Value {
    return mapParts(lazily(value), (part) => this.keep(part, name));
  }

  #isSteady(expr: Expr): boolean {
    if (expr.kind === "unary" && expr.op === "not") return this.#isSteady(expr.operand);
    if (expr.kind === "variable") return !this.#mutable.has(expr.variable);
    return expr.kind === "const" || expr.kind === "extent";
  }

  /** Runs `action`, and returns `value` as it was before, saved in variables only where the action disturbs it. */
  preserving<Result>(value: Value, action: () => Result): [Value, Result] {
    const { statements } = this.frame;
    const position = statements.length;
    const result = action();
    if (statements.length === position) return [value, result];
    const isDisturbed = disturbedBy(statements.slice(position));
    const saved = mapParts(lazily(value), (part) => {
      if (!isDisturbed(part)) return part;
      const variable = { name: "before", type: part.type };
      statements.splice(position, 0, { kind: "declare", variable, value: part, span: part.span });
      return reference(variable, part.span);
    });
    return [saved, result];
  }

  bail(reason: string, span: Span): void {
    this.emit({ kind: "bail", reason, span });
    this.flow = undefined;
  }

  bailUnless(condition: Expr, reason: string): void {
    this.branch(not(condition), () => this.bail(reason, condition.span));
  }

  jump(label: Label, span: Span): void {
    this.emit({ kind: "break", label, span });
    this.#jumps.set(label, joinFlows(this.#jumps.get(label), this.flow));
    this.flow = undefined;
  }

  /** The condition, or a constant if the branches that lead here have settled it. */
  decide(condition: Expr): Expr {
    if (condition.kind === "unary" && condition.op === "not") return not(this.decide(condition.operand));
    const known = condition.kind === "variable" ? this.flow?.truths.get(condition.variable) : undefined;
    return known === undefined ? condition : truth(known, condition.span);
  }

  #assume(condition: Expr, holds: boolean): void {
    if (condition.kind === "unary" && condition.op === "not") {
      this.#assume(condition.operand, !holds);
    } else if (condition.kind === "binary" && condition.op === (holds ? "and" : "or")) {
      this.#assume(condition.left, holds);
      this.#assume(condition.right, holds);
    } else if (condition.kind === "variable" && this.flow && this.#isSteady(condition)) {
      this.flow = { ...this.flow, truths: new Map(this.flow.truths).set(condition.variable, holds) };
    }
  }

  /** Lowers into another frame, starting from `flow`, and comes back to where the builder stood. */
  within<Result>(frame: Frame, flow: Flow | undefined, lower: () => Result): Arm<Result> {
    const [outerFrame, outerFlow] = [this.frame, this.flow];
    [this.frame, this.flow] = [frame, flow];
    const result = lower();
    const arm = { frame, result, flow: this.flow };
    [this.frame, this.flow] = [outerFrame, outerFlow];
    return arm;
  }

  arm<Result>(condition: Expr, holds: boolean, lower: () => Result): Arm<Result> {
    return this.within(new Frame(this.frame), this.flow, () => {
      this.#assume(condition, holds);
      return lower();
    });
  }

  /** Emits the `if`. Where one arm never ends, the other follows the `if` instead, so its declarations last. */
  join(condition: Expr, yes: Arm<unknown>, no: Arm<unknown>): void {
    const { span } = condition;
    const [ended, goesOn, test] = yes.flow ? [no, yes, not(condition)] : [yes, no, condition];
    const [whenTrue, whenFalse] = [yes.frame.statements, no.frame.statements];
    yes.frame.state = no.frame.state = "closed";
    if (!ended.flow) {
      this.emit({ kind: "if", condition: test, whenTrue: ended.frame.statements, whenFalse: [], span });
      for (const stmt of goesOn.frame.statements) this.emit(stmt);
      goesOn.frame.state = "merged";
    } else if (whenTrue.length + whenFalse.length > 0) {
      this.emit({ kind: "if", condition, whenTrue, whenFalse, span });
    }
    this.flow = joinFlows(yes.flow, no.flow);
  }

  branch(test: Expr, whenTrue: () => void, whenFalse: () => void = () => {}): void {
    const condition = this.decide(test);
    if (condition.kind === "const") (condition.value ? whenTrue : whenFalse)();
    else this.join(condition, this.arm(condition, true, whenTrue), this.arm(condition, false, whenFalse));
  }

  /** A block that `lower` may jump out of. If it doesn't, its statements join the enclosing block. */
  labelled(name: string, span: Span, lower: (label: Label) => void): void {
    const label = { name };
    const { frame, flow } = this.within(new Frame(this.frame), this.flow, () => lower(label));
    const jumped = this.#jumps.get(label);
    frame.state = jumped ? "closed" : "merged";
    if (jumped) this.emit({ kind: "block", label, body: frame.statements, span });
    else for (const stmt of frame.statements) this.emit(stmt);
    this.flow = joinFlows(flow, jumped);
  }

  /** A loop that repeats until `lower` jumps out of it. */
  loop(label: Label, span: Span, lower: () => void): void {
    const { body } = this.#repeat(label, lower);
    this.emit({ kind: "loop", label, body, span });
    this.flow = this.#jumps.get(label);
  }

  /** A loop over `0 <= index < count`, in order. */
  counted(label: Label, count: Expr, promised: boolean, lower: (index: Expr) => void): void {
    const { span } = count;
    const end = this.keep(count, "count");
    const counter: Variable = { name: "index", type: "f64" };
    const { body, head } = this.#repeat(label, () => lower(reference(counter, span)));
    const [start, step] = [constant(0, span), constant(1, span)];
    this.emit({ kind: "for", label, counter, start, test: "lt", end, step, body, promised, span });
    this.flow = joinFlows(head, this.#jumps.get(label));
  }

  /** Lowers a loop's body again until its start allows for every kind of value that its end leaves in a variable. */
  #repeat(label: Label, lower: () => void): { body: Block; head: Flow | undefined } {
    let head = this.flow;
    for (let pass = 0; pass < MOST_LOOP_PASSES; pass++) {
      this.#jumps.delete(label);
      const { frame, flow } = this.within(new Frame(this.frame, true), head, lower);
      frame.state = "closed";
      const end = flow && expireSlots(flow);
      if (!head || !end || covers(head, end)) return { body: [...frame.preamble, ...frame.statements], head };
      head = joinFlows(head, end);
    }
    throw new TooLarge("a variable holds a new kind of value at each turn of a loop");
  }

  finish(): Block {
    return rewriteBlock([...this.root.preamble, ...this.prologue.statements, ...this.root.statements], (stmt) =>
      stmt.kind === "block" && stmt.label === RESERVED ? stmt.body : stmt,
    );
  }
}

/** Readies a value for all of its parts to be evaluated: a load in an alternative that wasn't chosen could bail. */
function lazily(value: Value): Value {
  if (value.kind === "record") {
    return { ...value, fields: new Map([...value.fields].map(([key, field]) => [key, lazily(field)])) };
  }
  if (value.kind !== "choice") return value;
  const only = (condition: Expr, arm: Value): Value =>
    mapParts(lazily(arm), (part) =>
      loadsIn(part).length > 0 ? choose(condition, part, constant(0, part.span, part.type)) : part,
    );
  const { condition, whenTrue, whenFalse } = value;
  return { ...value, whenTrue: only(condition, whenTrue), whenFalse: only(not(condition), whenFalse) };
}

/** Whether the block stores to an array that it doesn't make. */
export function storesOutside(block: Block): boolean {
  const allocated = arraysAllocated(block);
  return writesIn(block).some(({ array }) => !allocated.has(array));
}

/** Tests whether running the block may change the value of an expression. */
export function disturbedBy(block: Block): (expr: Expr) => boolean {
  const assigned = assignedIn(block);
  const stores = storesOutside(block);
  return (expr) => (stores && readsElements(expr)) || mentions(expr, assigned);
}
