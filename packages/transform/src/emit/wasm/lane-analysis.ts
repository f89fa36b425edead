/**
 * When each lane of a vector runs one iteration of a parallel loop: which values differ from lane to lane, which of
 * those grow by a fixed stride, and which loops and blocks the lanes may leave at different times.
 */
import { binary, constant, unary } from "../../ir/build.ts";
import type { Block, Expr, ForLoop, Label, Stmt, Variable } from "../../ir/nodes.ts";
import { carriedVariables } from "../../ir/reductions.ts";
import { assignedIn, operandsOf, subexpressions } from "../../ir/walk.ts";

interface OpenLabel {
  readonly label: Label;
  /** How many regions around its body may have idle lanes. */
  readonly depth: number;
}

export class LaneAnalysis {
  private readonly varying = new Set<Variable>();
  private readonly divergent = new Set<Label>();
  private readonly strides = new Map<Variable, Expr | undefined>();
  private readonly depths = new Map<Variable, number>();
  /** What `varies` has answered since the analysis ended. */
  private readonly settled: Map<Expr, boolean> | undefined;
  private readonly assigned: ReadonlySet<Variable>;

  constructor(loop: ForLoop) {
    this.assigned = assignedIn(loop.body);
    this.varying.add(loop.counter);
    this.strides.set(loop.counter, loop.step);
    for (const variable of loop.parallel?.reductions.flatMap(carriedVariables) ?? []) this.varying.add(variable);
    for (let facts = 0; facts < this.varying.size + this.divergent.size; ) {
      facts = this.varying.size + this.divergent.size;
      this.visit(loop.body, 0, []);
    }
    this.settled = new Map();
  }

  varies(expr: Expr): boolean {
    if (expr.kind === "variable") return this.varying.has(expr.variable);
    const known = this.settled?.get(expr) ?? operandsOf(expr).some((operand) => this.varies(operand));
    this.settled?.set(expr, known);
    return known;
  }

  isVarying(variable: Variable): boolean {
    return this.varying.has(variable);
  }

  isDivergent(label: Label): boolean {
    return this.divergent.has(label);
  }

  /** Set for a variable of which the first lane is all that need be kept. */
  strideOfVariable(variable: Variable): Expr | undefined {
    return this.varying.has(variable) ? this.strides.get(variable) : undefined;
  }

  /** What an integer gains from one lane to the next, modulo 2^32, if that is the same for all. */
  strideOf(expr: Expr): Expr | undefined {
    if (expr.type !== "i32" && expr.type !== "u32") return undefined;
    if (!this.varies(expr)) return constant(0, expr.span, "i32");
    if (expr.kind === "variable") return this.strides.get(expr.variable);
    if (expr.kind === "convert") return this.strideOf(expr.operand);
    if (expr.kind === "unary") return this.scaled(expr.operand, constant(-1, expr.span, "i32"));
    if (expr.kind !== "binary") return undefined;
    const { op, left, right } = expr;
    if (op === "mul") return this.varies(left) ? this.scaled(left, right) : this.scaled(right, left);
    if (op === "shl" && right.kind === "const") return this.scaled(left, constant(1 << right.value, expr.span, "i32"));
    if (op !== "add" && op !== "sub") return undefined;
    const [first, second] = [this.strideOf(left), this.strideOf(right)];
    return first && second && folded(op, first, second);
  }

  private scaled(expr: Expr, factor: Expr): Expr | undefined {
    const stride = this.isSteady(factor) ? this.strideOf(expr) : undefined;
    return stride && folded("mul", stride, factor);
  }

  /** Whether it is the same in all lanes, and again whenever it is evaluated later. */
  private isSteady(expr: Expr): boolean {
    const changes = (part: Expr): boolean =>
      part.kind === "load" || (part.kind === "variable" && this.assigned.has(part.variable));
    return !this.varies(expr) && !subexpressions(expr).some(changes);
  }

  private visit(block: Block, depth: number, open: readonly OpenLabel[]): void {
    for (const stmt of block) this.visitStatement(stmt, depth, open);
  }

  private visitStatement(stmt: Stmt, depth: number, open: readonly OpenLabel[]): void {
    switch (stmt.kind) {
      case "declare":
        this.depths.set(stmt.variable, depth);
        if (this.varies(stmt.value)) this.varying.add(stmt.variable);
        if (!this.assigned.has(stmt.variable)) this.strides.set(stmt.variable, this.strideOf(stmt.value));
        break;
      case "assign":
        if (this.varies(stmt.value) || depth > (this.depths.get(stmt.variable) ?? 0)) this.varying.add(stmt.variable);
        break;
      case "if":
        this.visit([...stmt.whenTrue, ...stmt.whenFalse], depth + Number(this.varies(stmt.condition)), open);
        break;
      case "for":
        if (this.varies(stmt.start) || this.varies(stmt.step)) this.varying.add(stmt.counter);
        this.strides.set(stmt.counter, this.varies(stmt.step) ? undefined : this.strideOf(stmt.start));
        if (this.varying.has(stmt.counter) || this.varies(stmt.end)) this.divergent.add(stmt.label);
        this.visitLabelled(stmt.label, stmt.body, depth, open);
        break;
      case "loop":
      case "block":
        this.visitLabelled(stmt.label, stmt.body, depth, open);
        break;
      case "break": {
        const left = open.slice(open.findIndex(({ label }) => label === stmt.label));
        const isPartial = depth > left[0].depth || this.divergent.has(stmt.label);
        if (isPartial) for (const { label } of left) this.divergent.add(label);
        break;
      }
    }
  }

  private visitLabelled(label: Label, body: Block, depth: number, open: readonly OpenLabel[]): void {
    const inner = depth + Number(this.divergent.has(label));
    this.visit(body, inner, [...open, { label, depth: inner }]);
  }
}

function folded(op: "add" | "sub" | "mul", left: Expr, right: Expr): Expr {
  const [a, b] = [left, right].map((side) => (side.kind === "const" ? side.value : undefined));
  if (a !== undefined && b !== undefined) {
    return constant(op === "mul" ? Math.imul(a, b) : (op === "add" ? a + b : a - b) | 0, left.span, "i32");
  }
  const neutral = op === "mul" ? 1 : 0;
  if (b === neutral) return left;
  if (a === neutral) return op === "sub" ? unary("neg", right) : right;
  return binary(op, left, right);
}
