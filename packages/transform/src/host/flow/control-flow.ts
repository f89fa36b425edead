/**
 * Builds the control-flow graph of one function or file, a node for each simple statement or test. Jumps go straight
 * past `finally`, and a `catch` is entered from its `try`'s start, so the graph guides speed and never safety.
 */

import { Graph } from "@dagrejs/graphlib";
import { ts } from "ts-morph";
import { remembered } from "../maps.ts";
import { isFunction } from "../syntax.ts";

/** Code that runs as one unit, with a graph of its own. */
export type Routine = ts.SourceFile | ts.FunctionLikeDeclaration | ts.ClassStaticBlockDeclaration;

export interface FlowNode {
  /** What is evaluated here. */
  readonly code?: ts.Node;
}

/** Where a counter for an edge can go in the source. */
export type Probe =
  | { readonly kind: "test"; readonly test: ts.Expression; readonly outcome: boolean }
  | { readonly kind: "before"; readonly statement: ts.Statement }
  | { readonly kind: "inside"; readonly block: ts.Node };

export interface FlowEdge {
  /** Set where the program chooses, and on the edge from the exit back to the entry, which counts the calls. */
  readonly choice?: { readonly node: ts.Node; readonly name: string };
  readonly probe?: Probe;
  /** The number of loops around it. */
  readonly depth: number;
}

type FlowGraph = Graph<undefined, FlowNode, FlowEdge>;

export interface ControlFlow {
  readonly routine: Routine;
  readonly graph: FlowGraph;
  /** The node of each edge's `choice`. */
  readonly choices: readonly ts.Node[];
  readonly entry: string;
  readonly exit: string;
  /** The node at which a piece of the routine's code is evaluated. */
  nodeOf(code: ts.Node): string | undefined;
  /** The node that control reaches when the statement starts. */
  before(statement: ts.Node): string | undefined;
  /** The node that control reaches when the statement completes. */
  after(statement: ts.Node): string | undefined;
}

export function isRoutine(node: ts.Node): node is Routine {
  return ts.isSourceFile(node) || ts.isClassStaticBlockDeclaration(node) || isFunction(node);
}

export function routineOf(node: ts.Node): Routine {
  return ts.findAncestor(node.parent ?? node, isRoutine) ?? node.getSourceFile();
}

const graphs = new WeakMap<Routine, ControlFlow>();

export function controlFlowOf(routine: Routine): ControlFlow {
  return remembered(graphs, routine, () => new FlowBuilder(routine));
}

interface JumpTarget {
  readonly statement: ts.Statement;
  readonly onBreak: string;
  readonly onContinue?: string;
}

class FlowBuilder implements ControlFlow {
  private readonly nodes: FlowNode[] = [];
  private readonly edges: [from: string, to: string, label: FlowEdge][] = [];
  private indexed: FlowGraph | undefined;
  readonly entry = this.node();
  readonly exit = this.node();
  private readonly evaluatedAt = new Map<ts.Node, string>();
  private readonly startedAt = new Map<ts.Node, string>();
  private readonly completedAt = new Map<ts.Node, string>();
  private readonly targets: JumpTarget[] = [];
  private readonly handlers: string[] = [];
  private depth = 0;

  constructor(readonly routine: Routine) {
    const body = ts.isSourceFile(routine) ? routine : (routine.body ?? routine);
    const hasStatements = ts.isSourceFile(body) || ts.isBlock(body);
    this.edge(hasStatements ? this.sequence(body.statements, this.entry) : this.run(body, this.entry), this.exit);
    this.edge(this.exit, this.entry, {
      choice: { node: routine, name: "called" },
      probe: { kind: "inside", block: body },
    });
  }

  /** Made on demand, since a build with a profile asks most routines only for their `choices`. */
  get graph(): FlowGraph {
    if (this.indexed) return this.indexed;
    this.indexed = new Graph({ multigraph: true });
    for (const [at, label] of this.nodes.entries()) this.indexed.setNode(`n${at}`, label);
    for (const [at, [from, to, label]] of this.edges.entries()) this.indexed.setEdge(from, to, label, `e${at}`);
    return this.indexed;
  }

  get choices(): ts.Node[] {
    return this.edges.flatMap(([, , { choice }]) => choice?.node ?? []);
  }

  nodeOf(code: ts.Node): string | undefined {
    const holder = ts.findAncestor(code, (node) => (node === this.routine ? "quit" : this.evaluatedAt.has(node)));
    return holder && this.evaluatedAt.get(holder);
  }

  before(statement: ts.Node): string | undefined {
    return this.startedAt.get(statement);
  }

  after(statement: ts.Node): string | undefined {
    return this.completedAt.get(statement);
  }

  private node(code?: ts.Node): string {
    const id = `n${this.nodes.length}`;
    this.nodes.push({ code });
    if (code) this.evaluatedAt.set(code, id);
    return id;
  }

  private edge(from: string, to: string, label: Omit<FlowEdge, "depth"> = {}): string {
    this.edges.push([from, to, { ...label, depth: this.depth }]);
    return to;
  }

  private run(code: ts.Node | undefined, from: string): string {
    return this.edge(from, this.node(code));
  }

  private sequence(statements: readonly ts.Statement[], from: string): string {
    return statements.reduce((at, statement) => this.statement(statement, at), from);
  }

  private statement(statement: ts.Statement, previous: string): string {
    const [from, end] = [this.run(undefined, previous), this.node()];
    this.startedAt.set(statement, from);
    this.completedAt.set(statement, end);
    if (ts.isBlock(statement)) this.edge(this.sequence(statement.statements, from), end);
    else if (ts.isIfStatement(statement)) this.branch(statement, from, end);
    else if (ts.isIterationStatement(statement, false)) this.loop(statement, from, end);
    else if (ts.isSwitchStatement(statement)) this.cases(statement, from, end);
    else if (ts.isTryStatement(statement)) this.attempt(statement, from, end);
    else if (ts.isLabeledStatement(statement)) {
      this.within({ statement, onBreak: end }, () => this.edge(this.statement(statement.statement, from), end));
    } else if (ts.isThrowStatement(statement)) {
      const handler = this.handlers.at(-1) ?? this.exit;
      this.edge(this.run(statement, from), handler, { probe: { kind: "before", statement } });
    } else this.edge(this.run(statement, from), this.destination(statement) ?? end);
    return end;
  }

  private destination(statement: ts.Statement): string | undefined {
    if (ts.isReturnStatement(statement)) return this.exit;
    if (!ts.isBreakOrContinueStatement(statement)) return undefined;
    const label = statement.label?.text;
    const at = this.targets.findLastIndex(({ statement: around, onContinue }) =>
      ts.isLabeledStatement(around)
        ? around.label.text === label
        : label === undefined && (ts.isBreakStatement(statement) || onContinue !== undefined),
    );
    if (ts.isBreakStatement(statement)) return this.targets[at]?.onBreak;
    return this.targets.slice(at).find(({ onContinue }) => onContinue)?.onContinue;
  }

  private within(target: JumpTarget, build: () => void): void {
    this.targets.push(target);
    build();
    this.targets.pop();
  }

  private outcome(owner: ts.Statement, test: ts.Expression, outcome: boolean): Omit<FlowEdge, "depth"> {
    return { choice: { node: owner, name: `${outcome}` }, probe: { kind: "test", test, outcome } };
  }

  private branch(statement: ts.IfStatement, from: string, end: string): void {
    const test = this.run(statement.expression, from);
    for (const [outcome, arm] of [
      [true, statement.thenStatement],
      [false, statement.elseStatement],
    ] as const) {
      const start = this.edge(test, this.node(), this.outcome(statement, statement.expression, outcome));
      this.edge(arm ? this.statement(arm, start) : start, end);
    }
  }

  private loop(loop: ts.IterationStatement, from: string, end: string): void {
    const counted = ts.isForStatement(loop) ? loop : undefined;
    const iterates = ts.isForOfStatement(loop) || ts.isForInStatement(loop) ? loop : undefined;
    const condition = ts.isWhileStatement(loop) || ts.isDoStatement(loop) ? loop.expression : counted?.condition;
    const [test, body, next] = [
      this.node(condition),
      this.node(iterates?.initializer),
      this.node(counted?.incrementor),
    ];
    this.edge(this.run(counted?.initializer ?? iterates?.expression, from), ts.isDoStatement(loop) ? body : test);
    if (condition) this.edge(test, end, this.outcome(loop, condition, false));
    else if (iterates) this.edge(test, end, { choice: { node: loop, name: "false" } });

    this.depth++;
    // A counter in the body is cheaper than one in the test, but a `do` loop's body is entered from above too.
    const probe: Probe = ts.isDoStatement(loop)
      ? { kind: "test", test: loop.expression, outcome: true }
      : { kind: "before", statement: loop.statement };
    this.edge(test, body, { choice: { node: loop, name: "true" }, probe });
    this.within({ statement: loop, onBreak: end, onContinue: next }, () =>
      this.edge(this.statement(loop.statement, body), next),
    );
    this.edge(next, test);
    this.depth--;
  }

  private cases(statement: ts.SwitchStatement, from: string, end: string): void {
    const dispatch = this.run(statement.expression, from);
    const { clauses } = statement.caseBlock;
    this.within({ statement, onBreak: end }, () => {
      let previous: string | undefined;
      for (const clause of clauses) {
        const start = this.edge(dispatch, this.node(), { choice: { node: clause, name: "taken" } });
        if (previous) this.edge(previous, start);
        previous = this.sequence(
          clause.statements,
          this.edge(start, this.node(), { probe: { kind: "inside", block: clause } }),
        );
      }
      if (previous) this.edge(previous, end);
    });
    if (!clauses.some(ts.isDefaultClause)) this.edge(dispatch, end, { choice: { node: statement, name: "unmatched" } });
  }

  private attempt(statement: ts.TryStatement, from: string, end: string): void {
    const { tryBlock, catchClause, finallyBlock } = statement;
    const [start, joined] = [this.run(undefined, from), this.node()];
    const handler = catchClause && this.edge(start, this.node(), { choice: { node: statement, name: "caught" } });
    if (handler) this.handlers.push(handler);
    const tried = this.edge(start, this.node(), handler ? { choice: { node: statement, name: "tried" } } : {});
    this.edge(this.sequence(tryBlock.statements, tried), joined);
    if (handler) {
      this.handlers.pop();
      const caught = this.edge(handler, this.node(), { probe: { kind: "inside", block: catchClause.block } });
      this.edge(this.sequence(catchClause.block.statements, caught), joined);
    }
    this.edge(this.sequence(finallyBlock?.statements ?? [], joined), end);
  }
}
