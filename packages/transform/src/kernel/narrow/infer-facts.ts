/**
 * Runs a prepared stage on facts in place of values, and records those of every expression. It adds to the version's
 * assumptions, and what it records is true whenever they are.
 */
import type { Access, ArrayVariable, Block, Expr, ExprOf, Label, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { allStatements, assignedIn, operandsOf, subexpressions } from "../../ir/walk.ts";
import { unreachable } from "../../unreachable.ts";
import { countLoop, withBounds } from "./count-loop.ts";
import { ANYTHING, type Facts, factsOfConstant, factsOfElement, integers, joinFacts } from "./facts.ts";
import { findInvariant } from "./find-invariant.ts";
import { inferOperation } from "./infer-operation.ts";
import { identitiesOf, withIdentities, withMergedExtremes } from "./partial-reductions.ts";
import { between, isBounded, range } from "./ranges.ts";
import { NO_RELATIONS, tighten, unknownForm } from "./relations.ts";
import type { Setting } from "./setting.ts";
import { assuming, type Evidence, joinStates, type State, withVariable } from "./state.ts";
import { literal, offset, type Term, ZERO } from "./terms.ts";

export interface Safety {
  readonly row: boolean;
  readonly index: boolean;
}

export interface Findings {
  /** For every number in a statement that can be reached. */
  readonly facts: ReadonlyMap<Expr, Facts>;
  readonly reached: ReadonlySet<Stmt>;
  /** Which parts of each access need no check. */
  readonly safety: ReadonlyMap<Access, Safety>;
  /** All that each variable holds. A counter also holds the value that ends its loop. */
  readonly variables: ReadonlyMap<Variable, Facts>;
}

export function inferFacts(setting: Setting): Findings {
  return new Inference(setting).run();
}

/** Each level of loops multiplies the passes over what is inside. Past this many statements, loops get one pass. */
const PATIENCE = 20_000;

class Inference implements Evidence {
  readonly #facts = new Map<Expr, Facts>();
  readonly #reached = new Set<Stmt>();
  readonly #safety = new Map<Access, Safety>();
  readonly #recorded = (expr: Expr): Facts => this.#facts.get(expr) ?? ANYTHING;
  /** What a loop's variables hold though no statement says so. */
  readonly #unwritten = new Map<Stmt, [Variable, Facts][]>();
  readonly #trips = new Map<Stmt, Term>();
  readonly #lengths = new Map<ArrayVariable, Term>();
  readonly #definitions = new Map<Variable, Expr>();
  readonly #exits = new Map<Label, State | undefined>();
  readonly #changing: ReadonlySet<Variable>;
  /** Where a bail goes on from: the end of the innermost parallel loop's body. */
  #escape: Label = { name: "stage" };
  #steps = 0;
  #unknowns = 0;

  constructor(private readonly setting: Setting) {
    this.#changing = assignedIn(setting.prepared.body);
  }

  run(): Findings {
    const { body, launch } = this.setting.prepared;
    let state: State = { variables: new Map(), relations: NO_RELATIONS };
    for (const [at, axis] of launch.stage.axes.entries()) {
      state = this.#define(state, axis, integers(range(ZERO, offset(this.setting.extentOfAxis(at), -1))));
    }
    this.#block(body, state);

    const variables = new Map<Variable, Facts>();
    const assigned = allStatements(body).flatMap((stmt) => {
      const isDefinition = (stmt.kind === "declare" || stmt.kind === "assign") && this.#reached.has(stmt);
      const facts = isDefinition ? this.#facts.get(stmt.value) : undefined;
      return isDefinition && facts ? [[stmt.variable, facts] as const] : [];
    });
    for (const [variable, facts] of [...assigned, ...[...this.#unwritten.values()].flat()]) {
      variables.set(variable, joinFacts(variables.get(variable) ?? facts, facts));
    }
    return { facts: this.#facts, reached: this.#reached, safety: this.#safety, variables };
  }

  factsOf(expr: Expr): Facts | undefined {
    return this.#facts.get(expr);
  }

  definitionOf(variable: Variable): Expr | undefined {
    return this.#definitions.get(variable);
  }

  #define(state: State, variable: Variable, facts: Facts): State {
    const hasOwnForm = facts.whole && !facts.form && isBounded(facts.range) && !this.#changing.has(variable);
    const form = hasOwnForm ? unknownForm(`${this.#unknowns++}`, facts.range) : facts.form;
    return withVariable(state, variable, { ...facts, form });
  }

  #block(block: Block, entry: State): State | undefined {
    let state: State | undefined = entry;
    for (const stmt of block) {
      if (!state) break;
      this.#reached.add(stmt);
      this.#steps++;
      state = this.#statement(stmt, state);
    }
    return state;
  }

  #statement(stmt: Stmt, state: State): State | undefined {
    switch (stmt.kind) {
      case "declare":
      case "assign":
        if (stmt.variable.type !== "bool") return this.#define(state, stmt.variable, this.#number(stmt.value, state));
        this.#condition(stmt.value, state);
        if (this.#isSettled(stmt.variable, stmt.value)) this.#definitions.set(stmt.variable, stmt.value);
        return state;
      case "store":
      case "scatter":
        this.#access(stmt, state);
        this.#number(stmt.value, state);
        return state;
      case "allocate":
        this.#lengths.set(stmt.array, this.#number(stmt.length, state).range.low);
        return state;
      case "if":
        this.#condition(stmt.condition, state);
        return joinStates(
          this.#block(stmt.whenTrue, assuming(state, stmt.condition, true, this)),
          this.#block(stmt.whenFalse, assuming(state, stmt.condition, false, this)),
        );
      case "for":
        return this.#forLoop(stmt, state);
      case "loop":
        this.#repeat(stmt, state, literal(Infinity), (head) => this.#block(stmt.body, head));
        return this.#exits.get(stmt.label);
      case "block": {
        this.#exits.delete(stmt.label);
        const end = this.#block(stmt.body, state);
        return joinStates(end, this.#exits.get(stmt.label));
      }
      case "break":
      case "bail":
        this.#leave(stmt.kind === "break" ? stmt.label : this.#escape, state);
        return undefined;
      case "launch":
        throw new Error("homp has a bug: a stage launches another");
      default:
        return unreachable(stmt);
    }
  }

  #isSettled(variable: Variable, value: Expr): boolean {
    const used = subexpressions(value).flatMap((part) => (part.kind === "variable" ? [part.variable] : []));
    return ![variable, ...used].some((each) => this.#changing.has(each));
  }

  #leave(label: Label, state: State): void {
    this.#exits.set(label, joinStates(this.#exits.get(label), state));
  }

  /** Returns the state at the end of the body. */
  #repeat(
    loop: StmtOf<"for" | "loop">,
    entry: State,
    trips: Term,
    body: (head: State) => State | undefined,
  ): State | undefined {
    const outerExits = new Map(this.#exits);
    this.#trips.set(loop, trips);
    return findInvariant({
      loop,
      entry,
      assumptions: this.setting.assumptions,
      hurried: this.#steps > PATIENCE,
      factsOf: (expr) => this.#facts.get(expr),
      tripsOf: (inner) => this.#trips.get(inner),
      pass: (head) => {
        this.#exits.clear();
        for (const [label, state] of outerExits) if (label !== loop.label) this.#exits.set(label, state);
        return body(head);
      },
    });
  }

  #forLoop(loop: StmtOf<"for">, before: State): State | undefined {
    for (const part of [loop.start, loop.end, loop.step]) this.#number(part, before);
    const { counter, held, trips } = countLoop(loop, this.#recorded, this.setting.contextOf(loop.counter));
    const reductions = loop.parallel?.reductions ?? [];
    const identities = identitiesOf(reductions, before);
    this.#unwritten.set(loop, [[loop.counter, held], ...identities]);

    let entry = this.#define(withIdentities(before, identities), loop.counter, counter);
    const form = entry.variables.get(loop.counter)?.form;
    if (form) entry = { ...entry, relations: withBounds(entry.relations, loop, form, this.#recorded) };

    const outerEscape = this.#escape;
    if (loop.parallel) this.#escape = loop.label;
    const last = this.#repeat(loop, entry, trips, (head) => {
      const end = this.#block(loop.body, head);
      return loop.parallel ? joinStates(end, this.#exits.get(loop.label)) : end;
    });
    this.#escape = outerEscape;
    const after = joinStates(joinStates(before, last), this.#exits.get(loop.label));
    return after && withMergedExtremes(after, before, reductions);
  }

  #condition(expr: Expr, state: State): void {
    if (expr.kind === "select") {
      this.#arms(expr, state, (arm, known) => this.#condition(arm, known));
    } else if (expr.kind === "binary" && (expr.op === "and" || expr.op === "or")) {
      this.#condition(expr.left, state);
      this.#condition(expr.right, assuming(state, expr.left, expr.op === "and", this));
    } else if (expr.kind === "binary" || expr.kind === "unary") {
      for (const operand of expr.kind === "binary" ? [expr.left, expr.right] : [expr.operand]) {
        if (operand.type === "bool") this.#condition(operand, state);
        else this.#number(operand, state);
      }
    }
  }

  #arms<T>(expr: ExprOf<"select">, state: State, visit: (arm: Expr, state: State) => T): [T, T] {
    this.#condition(expr.condition, state);
    return [
      visit(expr.whenTrue, assuming(state, expr.condition, true, this)),
      visit(expr.whenFalse, assuming(state, expr.condition, false, this)),
    ];
  }

  /** Relations are brought in once for a whole sum, and not for each of its parts. */
  #number(expr: Expr, state: State): Facts {
    const plain = this.#part(expr, state);
    const { ranges, nonNegative } = state.relations;
    const keys = [...(plain.form?.unknowns.keys() ?? [])];
    const isRelated = (key: string): boolean =>
      ranges.has(key) || nonNegative.some(({ unknowns }) => unknowns.has(key));
    if (!plain.form || !keys.some(isRelated)) return plain;
    const facts = { ...plain, range: tighten(plain.range, plain.form, state.relations) };
    this.#facts.set(expr, facts);
    return facts;
  }

  #part(expr: Expr, state: State): Facts {
    const facts = this.#infer(expr, state);
    this.#facts.set(expr, facts);
    return facts;
  }

  #infer(expr: Expr, state: State): Facts {
    switch (expr.kind) {
      case "const":
        return factsOfConstant(expr.value);
      case "variable": {
        const uniform = this.setting.prepared.uniforms.get(expr.variable);
        const facts = uniform ? this.setting.factsOfUniform(uniform) : state.variables.get(expr.variable);
        if (!facts) throw new Error(`homp has a bug: \`${expr.variable.name}\` is used out of its scope`);
        return facts;
      }
      case "load":
        return this.#load(expr, state);
      case "unary":
      case "binary":
      case "math": {
        const isLinear = "op" in expr && ["add", "sub", "mul", "neg"].includes(expr.op);
        for (const operand of operandsOf(expr)) {
          if (isLinear) this.#part(operand, state);
          else this.#number(operand, state);
        }
        return inferOperation(expr, this.#recorded, this.setting.contextOf(expr));
      }
      case "select":
        return joinFacts(...this.#arms(expr, state, (arm, known) => this.#number(arm, known)));
      case "convert":
        this.#condition(expr.operand, state);
        return integers(between(0, 1));
      default:
        throw new Error(`homp has a bug: a prepared stage holds a ${expr.kind}`);
    }
  }

  #load(load: ExprOf<"load">, state: State): Facts {
    const mayMiss = !this.#access(load, state).index && load.outside === "ignore";
    const rows = this.setting.prepared.launch.stage.arrays.find((array) => array.rowLengths === load.array);
    const facts = rows
      ? integers(range(this.setting.extentOf(rows, "shortestRow"), this.setting.extentOf(rows, "longestRow")))
      : (this.setting.contents.get(load.array) ?? factsOfElement(load.array.element));
    return mayMiss ? { ...facts, nan: true } : facts;
  }

  #access(access: Access, state: State): Safety {
    const { array, row, index, outside } = access;
    const isWithin = (position: Expr, length: Term): boolean => {
      const { whole, nan, range: values, loose } = this.#number(position, state);
      return whole && !nan && this.setting.assumptions.inBounds(values, length, loose);
    };
    const rowIsSafe = !row || isWithin(row, this.setting.extentOf(array, "length"));
    if (outside === "impossible") this.#number(index, state);
    const length = (): Term => this.#lengths.get(array) ?? this.setting.extentOf(array, row ? "shortestRow" : "length");
    const safety = { row: rowIsSafe, index: outside === "impossible" || isWithin(index, length()) };
    if (!safety.row || (!safety.index && outside === "bail")) this.#leave(this.#escape, state);
    this.#safety.set(access, safety);
    return safety;
  }
}
