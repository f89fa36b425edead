/**
 * Prints a point's body for a team of threads, its lanes. Outside the shared loops every lane computes the same values,
 * so all take the same branches. WGSL accepts a barrier only where it can see that too.
 */

import { assign, constant, declare, reference, select } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import { isLoop } from "../../../ir/loops.ts";
import type { Block, Expr, Label, Reduction, Stmt, StmtOf, Variable } from "../../../ir/nodes.ts";
import { arraysRead, isWrite, writesIn } from "../../../ir/queries.ts";
import { applyFold, carriedVariables, combinePartials, foldIdentity } from "../../../ir/reductions.ts";
import { substitute } from "../../../ir/substitute.ts";
import { allStatements, subexpressions } from "../../../ir/walk.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { accessesIn } from "../../../kernel/analysis/strides.ts";
import type { Span } from "../../../source/span.ts";
import { UNROLLED } from "../light-code.ts";
import { callRoutine, UnsupportedOnGpu } from "../link-routines.ts";
import { StatementPrinter } from "../print-statements.ts";
import type { ShaderBuilder } from "../shader-builder.ts";
import { repeat } from "../text.ts";
import { wgslType } from "../types.ts";
import { bodyWithHeld, HELD_COUNTER, type HeldValue, withHeld } from "./held-values.ts";
import { LINKED_THREADS, mergeBySubgroups } from "./subgroup-merge.ts";
import type { TeamPlan } from "./team-plan.ts";

export interface Team {
  readonly lanes: number;
  /** Teams in a workgroup. */
  readonly points: number;
  /** From one lane's thread to the next's: 1, or `points` if neighbouring threads work on neighbouring points. */
  readonly spacing: number;
  /** Lanes merge their results by shuffles where they can. */
  readonly bySubgroups?: boolean;
  /** Each lane keeps these in registers, for its first `HELD_TURNS` iterations. */
  readonly held?: readonly HeldValue[];
}

const HELD_TURNS = 16;

/** Partial results that a lane merges between two barriers. */
const MERGED_AT_ONCE = 8;

const AGREE = `var<workgroup> agreed: bool;

  // Every thread has the same answer already. This lets WGSL know.
  fn agree(thread: u32, holds: bool) -> bool {
    if (thread == 0u) { agreed = holds; }
    return workgroupUniformLoad(&agreed);
  }`;

/** Its code sees `thread`, `lane`, and `is_real`, which is false in a spare team, past the last point. */
export class TeamPrinter extends StatementPrinter {
  readonly declarations = new Set<string>();
  workgroupBytes = 16;
  readonly #plan: TeamPlan;
  readonly #team: Team;
  readonly #definitions: Definitions;
  /** Variables that WGSL knows to be the same in the whole workgroup. */
  readonly #uniform: Set<Variable>;
  /** Loops and blocks with barriers in them, which all threads must leave together. */
  readonly #inStep = new Set<Label>();
  /** Copies of the shared loops, whose accumulators are each lane's own, and the originals. */
  readonly #prepared = new Map<Stmt, StmtOf<"for">>();
  /** The array in which a lane keeps each held value. */
  readonly #holders: ReadonlyMap<HeldValue, string>;
  /** The plan's tail as one statement. */
  readonly #tail: Stmt;
  #isAlone = false;
  /** Whether spare teams can reach the code being printed. */
  #hasSpares: boolean;

  constructor(shader: ShaderBuilder, plan: TeamPlan, team: Team) {
    super(shader);
    const { uniforms, axes, body, span } = shader.stage;
    this.#plan = plan;
    this.#team = team;
    this.#holders = new Map(team.held?.map((held) => [held, shader.names.fresh("held")]));
    this.#hasSpares = team.points > 1;
    this.#tail = { kind: "block", label: { name: "tail" }, body: plan.tail, span };
    this.#definitions = new Definitions(body);
    this.#uniform = new Set(team.points === 1 ? [...uniforms, ...axes] : uniforms);
  }

  point(): string {
    const { together, tail } = this.#plan;
    const holders = [...this.#holders].map(
      ([{ value }, name]) => `var ${name}: array<${wgslType(value.type)}, ${HELD_TURNS}>;`,
    );
    return [...holders, this.block(tail.length > 0 ? [...together, this.#tail] : together)].join("\n");
  }

  protected override statement(stmt: Stmt, rest: Block): string {
    if (this.#isAlone) return super.statement(stmt, rest);
    if (stmt === this.#tail) {
      return `${this.#barrierFor([stmt])}\n${this.#alone("lane == 0u && is_real", () => this.block(this.#plan.tail))}`;
    }
    if (stmt.kind === "for" && this.#prepared.has(stmt)) return this.#share(stmt);
    if (stmt.kind === "for" && this.#plan.loops.includes(stmt)) return this.#prepare(stmt);
    if (isWrite(stmt) && this.scope.bindings.of(stmt.array)) {
      const barrier = this.#plan.exchanged.has(stmt.array) ? "storageBarrier();" : "";
      return `${barrier}\n${this.#alone("lane == 0u && is_real", () => this.write(stmt))}\n${barrier}`;
    }
    if (!this.#needsStep(stmt)) return this.#withoutBarriers(stmt, rest);
    if (stmt.kind === "if") {
      return this.using([stmt.condition], (holds) => this.branch(this.#agree(holds, [stmt.condition]), stmt));
    }
    if (isLoop(stmt) || stmt.kind === "block") this.#inStep.add(stmt.label);
    if (stmt.kind !== "for") return super.statement(stmt, rest);
    const head = [stmt.start, stmt.end, stmt.step];
    if (head.every((expr) => this.#isUniform(expr))) this.#uniform.add(stmt.counter);
    return this.repeatedLoop(stmt, (holds) => this.#agree(holds, head));
  }

  /** A spare team skips the shared loops, so its values are none of a real point's: it may neither load nor loop by them. */
  #withoutBarriers(stmt: Stmt, rest: Block): string {
    const isRisky = this.#hasSpares && (arraysRead([stmt]).size > 0 || allStatements([stmt]).some(isLoop));
    if (!isRisky) return stmt.kind === "for" ? this.repeatedLoop(stmt) : super.statement(stmt, rest);
    if (stmt.kind === "declare") {
      const { value, span } = stmt;
      const isReal = reference(this.scope.names.standIn("is_real", "bool"), span);
      return super.statement({ ...stmt, value: select(isReal, value, constant(0, span, value.type)) }, rest);
    }
    this.#hasSpares = false;
    const code = this.#withoutBarriers(stmt, rest);
    this.#hasSpares = true;
    return `if (is_real) {\n${code}\n}`;
  }

  #needsStep(stmt: Stmt): boolean {
    const { loops, exchanged } = this.#plan;
    const waits = (inner: Stmt): boolean =>
      inner.kind === "break" ? this.#inStep.has(inner.label) : inner.kind === "for" && loops.includes(inner);
    return allStatements([stmt]).some(waits) || writesIn([stmt]).some(({ array }) => exchanged.has(array));
  }

  /** Floats don't count, as their routines read a private variable. */
  #isUniform(expr: Expr): boolean {
    return subexpressions(this.#definitions.inline(expr)).every((part) => {
      if (part.kind === "load" || part.type.includes("f")) return false;
      return part.kind !== "variable" || this.#uniform.has(part.variable);
    });
  }

  #agree(condition: string, dependsOn: readonly Expr[]): string {
    if (dependsOn.every((expr) => this.#isUniform(expr))) return condition;
    if (this.#team.points > 1) throw new UnsupportedOnGpu("a barrier that only some of a workgroup's teams reach");
    this.declarations.add(AGREE);
    return `agree(thread, ${condition})`;
  }

  #alone(condition: string, print: () => string): string {
    this.#isAlone = true;
    const code = print();
    this.#isAlone = false;
    return `if (${condition}) {\n${code}\n}`;
  }

  #barrierFor(block: Block): string {
    return accessesIn(block).some(({ array }) => this.#plan.exchanged.has(array)) ? "storageBarrier();" : "";
  }

  /** Each lane folds its iterations into a variable of its own, so that the start value counts once. */
  #prepare(loop: StmtOf<"for">): string {
    const { span } = loop;
    const folds = (loop.parallel?.reductions ?? []).filter((reduction) => reduction.kind === "fold");
    const parts = folds.map(({ accumulator: { name, type } }) => ({ name: `${name}_of_lane`, type }));
    const [prepared] = copyBlock([loop], new Map(folds.map((fold, at) => [fold.accumulator, parts[at]])));
    this.#prepared.set(prepared, loop);
    return this.block([
      ...folds.map(({ op }, at) => declare(parts[at], foldIdentity(op, parts[at].type, span))),
      prepared,
      ...folds.map(({ op, accumulator }, at) =>
        assign(accumulator, applyFold(op, reference(accumulator, span), reference(parts[at], span))),
      ),
    ]);
  }

  #share(loop: StmtOf<"for">): string {
    const barrier = writesIn(loop.body).length > 0 ? this.#barrierFor([loop]) : "";
    const share = this.#alone("is_real", () => this.#iterate(loop));
    return [barrier, share, barrier, this.#merge(loop, loop.parallel?.reductions ?? [])].join("\n");
  }

  /** Held values serve in runs of turns that every lane has, so no turn needs a test. The rest goes the usual way. */
  #iterate(loop: StmtOf<"for">): string {
    const { names } = this.scope;
    const { lanes } = this.#team;
    const original = this.#prepared.get(loop) as StmtOf<"for">;
    const holders = [...this.#holders].filter(([{ loops }]) => loops.includes(original));
    if (holders.length === 0) return this.countedLoop(loop, { first: "lane", stride: lanes });

    const { setup, count, counterAt } = this.numberIterations(loop);
    const turns = (code: string): string =>
      repeat(HELD_TURNS / UNROLLED, (run) => {
        const turn = (at: number): string =>
          `{\nconst turn = ${run * UNROLLED + at}u;\n${counterAt(`lane + turn * ${lanes}u`)}\n${code}\n}`;
        return `if (${count} >= ${(run + 1) * UNROLLED * lanes}u) {\n${repeat(UNROLLED, turn)}\n}`;
      });
    const known = new Map<HeldValue, Variable>();
    const isNew = ([{ loops }]: [HeldValue, string]): boolean => loops[0] === original;
    const fills = [...holders.filter((one) => !isNew(one)), ...holders.filter(isNew)].map(([held, name]) => {
      const value = substitute(withHeld(held.value, known), HELD_COUNTER, reference(loop.counter, loop.span));
      known.set(held, names.standIn(`${name}[turn]`, value.type));
      if (!isNew([held, name])) return "";
      // Unsafe folds are found in the original code, so the driver must not see into the value.
      const isClear = value.type === "f32" && value.kind !== "load" && value.kind !== "math";
      return turns(this.using([value], (code) => `${name}[turn] = ${isClear ? callRoutine("opaque", code) : code};`));
    });
    const run = UNROLLED * lanes;
    return `${setup}
      ${fills.join("\n")}
      ${this.folding(loop, bodyWithHeld(loop, known), turns)}
      ${this.countedLoop(loop, { first: `lane + min(${count} / ${run}u * ${run}u, ${HELD_TURNS * lanes}u)`, stride: lanes })}`;
  }

  /** Leaves the whole team's result in every lane. The order is fixed, so the bits are the same every run. */
  #merge({ span }: Stmt, reductions: readonly Reduction[]): string {
    if (reductions.length === 0) return "";
    const { names } = this.scope;
    const { lanes, points, bySubgroups } = this.#team;
    const length = lanes * points * (bySubgroups ? 2 : 1);
    const carried = reductions.flatMap(carriedVariables);
    const slots = new Map(carried.map((variable) => [variable, names.fresh(`partial_${names.of(variable)}`)]));
    for (const [{ type }, name] of slots) {
      this.declarations.add(`var<workgroup> ${name}: array<${wgslType(type)}, ${length}>;`);
      this.workgroupBytes += length * (type.endsWith("f64") ? 8 : 4);
    }
    const merge = bySubgroups ? this.#shuffle(reductions, slots, span) : this.#gather(reductions, slots, span);
    return `${merge}\n${this.#inStep.size > 0 ? "workgroupBarrier();" : ""}`;
  }

  #shuffle(reductions: readonly Reduction[], slots: ReadonlyMap<Variable, string>, span: Span): string {
    this.declarations.add(LINKED_THREADS);
    const { code, results } = mergeBySubgroups(this.scope, this.#team, reductions, slots, span);
    return `${code}\n${this.block([...results].map(([variable, result]) => assign(variable, reference(result, span))))}`;
  }

  #gather(reductions: readonly Reduction[], slots: ReadonlyMap<Variable, string>, span: Span): string {
    const { names } = this.scope;
    const { lanes, spacing } = this.#team;
    const slot = (variable: Variable, thread: string): Expr =>
      reference(names.standIn(`${slots.get(variable)}[${thread}]`, variable.type), span);
    const publish = [...slots].map(([variable, name]) => `${name}[thread] = ${names.of(variable)};`).join("\n");
    const combine = reductions.flatMap((reduction) =>
      combinePartials(reduction, (variable) => slot(variable, `thread + ahead * ${spacing}u`), span),
    );
    const lines = [publish, "workgroupBarrier();"];
    for (let holders = lanes; holders > 1; holders = Math.ceil(holders / MERGED_AT_ONCE)) {
      const mergers = Math.ceil(holders / MERGED_AT_ONCE);
      const merge = (): string => `for (var ahead = ${mergers}u; ahead < ${holders}u; ahead += ${mergers}u) {
          ${this.block(combine)}
        }
        ${publish}`;
      lines.push(this.#alone(`lane < ${mergers}u`, merge), "workgroupBarrier();");
    }
    const takeResult = [...slots.keys()].map((variable) =>
      assign(variable, slot(variable, `thread - lane * ${spacing}u`)),
    );
    return [...lines, this.block(takeResult)].join("\n");
  }
}
