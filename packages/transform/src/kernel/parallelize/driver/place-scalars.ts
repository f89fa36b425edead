/**
 * Gives each of the driver's variables a place. One that depends on array data lives in a cell, an array of one element
 * on the device, so that the next stage can use it without a round trip; the driver loads it only to steer or return.
 *
 * Afterwards every serial step runs on the host, and grids assign none of the driver's variables.
 */
import { allOf, assign, branch, constant, declare, reference, unary } from "../../../ir/build.ts";
import { copyBlock } from "../../../ir/copy.ts";
import type { Kernel, KernelOutput } from "../../../ir/kernel.ts";
import { isLoop } from "../../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, Label, Stmt, Variable } from "../../../ir/nodes.ts";
import {
  arraysTouched,
  loadsIn,
  mayBail,
  mentions,
  outerAssigned,
  variablesDeclared,
  variablesRead,
} from "../../../ir/queries.ts";
import { allStatements, expressionsOf, mapExpressions, rewriteExpr, variablesIn } from "../../../ir/walk.ts";
import type { Span } from "../../../source/span.ts";
import { aliasConditions } from "../analysis/aliases.ts";
import { growUntilStable } from "../collections.ts";
import {
  allSteps,
  type Context,
  type Control,
  type Grid,
  onHost,
  type Serial,
  type Step,
  type Steps,
} from "../steps.ts";
import { restored, save, temporaryFor } from "../syntax/build.ts";

export interface Placed {
  readonly steps: Steps;
  readonly outputs: readonly KernelOutput[];
  readonly cells: readonly ArrayVariable[];
}

/** Where a variable's latest value is. One that isn't listed is on the host alone. */
type Places = Map<Variable, "cell" | "both">;

export function placeScalars(steps: Steps, outputs: Kernel["outputs"], context: Context): Placed {
  const results = outputs.flatMap((output) => (output.kind === "scalar" ? [output.value] : []));
  const placer = new Placer(steps, results, context);
  placer.place(steps);
  const placedOutputs = outputs.map((output) =>
    output.kind === "scalar" ? { ...output, value: placer.fetch(output.value) } : output,
  );
  placer.flush();
  return { steps: placer.placed, outputs: placedOutputs, cells: [...placer.cells.values()] };
}

function statementsOf(step: Step): Block {
  if (step.kind === "control") return [];
  return step.kind === "grid" ? step.body : [step.stmt];
}

function definedBy(block: Block): Variable[] {
  return [...outerAssigned(block), ...block.flatMap((stmt) => (stmt.kind === "declare" ? [stmt.variable] : []))];
}

/**
 * The variables that the host may as well compute itself: it has to wait for those that steer it, and for results,
 * though a result that a grid uses too is better waited for afterwards.
 */
function hostVariables(steps: readonly Step[], results: readonly Expr[]): Set<Variable> {
  const steering = steps.flatMap((step) => {
    if (step.kind === "grid") return step.axes.map((axis) => axis.extent);
    return step.kind === "control" || step.stmt.kind === "allocate" ? expressionsOf(step.stmt) : [];
  });
  const definitions = steps.flatMap((step) => (step.kind === "serial" && "variable" in step.stmt ? [step.stmt] : []));
  const sourcesOf = (roots: readonly Expr[], excluded: ReadonlySet<Variable>): Set<Variable> => {
    const found = new Set<Variable>();
    return growUntilStable(found, () =>
      [...roots, ...definitions.flatMap(({ variable, value }) => (found.has(variable) ? [value] : []))]
        .flatMap((expr) => [...variablesIn(expr)])
        .filter((variable) => !excluded.has(variable)),
    );
  };
  const staged = steps.flatMap(statementsOf).filter((stmt) => !definitions.some((definition) => definition === stmt));
  const inStages = new Set([...variablesRead(staged), ...outerAssigned(staged)]);
  return new Set([...sourcesOf(steering, new Set()), ...sourcesOf(results, inStages)]);
}

class Placer {
  readonly cells = new Map<Variable, ArrayVariable>();
  placed: Step[] = [];
  readonly #context: Context;
  readonly #forHost: ReadonlySet<Variable>;
  /** The variables that a stage may assign. */
  readonly #onDevice = new Set<Variable>();
  /** For each open label, the variables that must be in their cells when control reaches its end. */
  readonly #settled = new Map<Label, readonly Variable[]>();
  #places: Places = new Map();
  /** Device code that waits to share a stage with what follows. */
  #pending: Serial[] = [];

  constructor(steps: Steps, results: readonly Expr[], context: Context) {
    const all = allSteps(steps);
    this.#context = context;
    this.#forHost = hostVariables(all, results);
    growUntilStable(this.#onDevice, () =>
      all.flatMap((step) =>
        step.kind === "serial" && !this.#needsDevice(step.stmt, this.#onDevice) ? [] : definedBy(statementsOf(step)),
      ),
    );
  }

  place(steps: Steps): void {
    for (const step of steps) {
      if (step.kind === "serial") this.#placeSerial(step);
      else if (step.kind === "control") this.#placeControl(step);
      else this.#placeGrid(step);
    }
  }

  #placeGrid(grid: Grid): void {
    const { span, scope, body } = grid;
    // The scalar code that follows the merging of partial results can share its stage.
    if (grid.axes.length === 0 && [...arraysTouched(body)].every((array) => array.temporary)) {
      this.#defer(onHost({ kind: "block", label: { name: "merge" }, body, span }, scope));
      return;
    }
    const axes = grid.axes.map((axis) => ({ ...axis, extent: this.fetch(axis.extent) }));
    this.flush();
    this.placed.push(this.#bind({ ...grid, axes }));
  }

  /** The expression as the host can evaluate it, once the steps that this adds have run. */
  fetch(expr: Expr): Expr {
    const { span } = expr;
    const loads = loadsIn(expr).filter((load) => !this.#context.rowOwners.has(load.array));
    if (loads.some(mayBail)) {
      const variable = { name: "value", type: expr.type };
      this.#defer(onHost(declare(variable, expr), this.#context));
      return this.fetch(reference(variable, span));
    }
    const awaited = new Set(definedBy(this.#pendingBlock()));
    if (loads.length > 0 || mentions(expr, awaited)) this.flush();
    for (const variable of variablesIn(expr)) {
      if (this.#places.get(variable) !== "cell") continue;
      this.#emit(assign(variable, restored(variable, this.#cellOf(variable), constant(0, span))));
      this.#places.set(variable, "both");
    }
    return rewriteExpr(expr, (part) => {
      if (part.kind !== "load" || part.outside !== "bail") return part;
      const length = { ...part, outside: "ignore" } as const;
      this.#emit(branch(unary("isNaN", length), [{ kind: "bail", reason: "a row is missing", span }]));
      return length;
    });
  }

  flush(): void {
    const [first] = this.#pending;
    if (!first) return;
    const body = this.#pendingBlock();
    const sequential = this.#pending.some((step) => step.sequential);
    this.#pending = [];
    const { span } = first.stmt;
    const grid = this.#bind({ kind: "grid", span, axes: [], body, sequential, scope: first.scope, roles: [] });
    const checks = sequential ? [] : aliasConditions(body, this.#context.inputs);
    if (checks.length === 0) this.placed.push(grid);
    else
      this.placed.push({
        kind: "control",
        stmt: branch(allOf(checks, span), []),
        blocks: [[grid], [{ ...grid, sequential: true }]],
      });
  }

  #pendingBlock(): Block {
    return this.#pending.map((step) => step.stmt);
  }

  #emit(stmt: Stmt): void {
    this.placed.push(onHost(stmt, this.#context));
  }

  #cellOf(variable: Variable): ArrayVariable {
    const cell = this.cells.get(variable) ?? { ...temporaryFor(variable), name: `${variable.name}Cell` };
    this.cells.set(variable, cell);
    return cell;
  }

  #needsDevice(stmt: Stmt, remote: ReadonlySet<Variable>): boolean {
    if (stmt.kind === "allocate" || ("variable" in stmt && this.#forHost.has(stmt.variable))) return false;
    const hasBlocks = allStatements([stmt]).length > 1;
    if ([...arraysTouched([stmt])].some((array) => hasBlocks || !this.#context.rowOwners.has(array))) return true;
    const used = [...variablesRead([stmt]), ...(hasBlocks ? outerAssigned([stmt]) : [])];
    return used.some((variable) => remote.has(variable));
  }

  #defer(step: Serial): void {
    const { stmt } = step;
    if (stmt.kind === "declare") this.#emit(declare(stmt.variable, constant(0, stmt.span, stmt.variable.type)));
    this.#pending.push(stmt.kind === "declare" ? { ...step, stmt: { ...stmt, kind: "assign" } } : step);
  }

  #placeSerial(step: Serial): void {
    const { stmt } = step;
    if (stmt.kind === "break") {
      this.#settle(this.#settled.get(stmt.label) ?? [], stmt.span);
      this.#emit(stmt);
      return;
    }
    const waiting = this.#pendingBlock();
    const inCells = [...this.#places].flatMap(([variable, place]) => (place === "cell" ? [variable] : []));
    if (this.#needsDevice(stmt, new Set([...inCells, ...definedBy(waiting)]))) {
      this.#defer(step);
      return;
    }
    const hostStmt = mapExpressions(stmt, (expr) => this.fetch(expr));
    const inUse = new Set([...variablesRead(waiting), ...definedBy(waiting)]);
    if (definedBy([stmt]).some((variable) => inUse.has(variable))) this.flush();
    this.#emit(hostStmt);
    for (const variable of definedBy([stmt])) this.#places.delete(variable);
  }

  /** Runs what is pending, and leaves these variables' values in their cells. */
  #settle(variables: readonly Variable[], span: Span): void {
    for (const variable of variables) {
      if (!this.#places.has(variable)) this.#defer(onHost(assign(variable, reference(variable, span)), this.#context));
    }
    this.flush();
  }

  /** Paths through the statement meet with every variable that a stage may assign in its cell. */
  #placeControl(step: Control): void {
    const stmt = mapExpressions(step.stmt, (expr) => this.fetch(expr));
    const inside = allSteps([step]).flatMap(statementsOf);
    const local = variablesDeclared(inside);
    const shared = definedBy(inside).filter((variable) => this.#onDevice.has(variable) && !local.has(variable));
    const repeats = isLoop(stmt);
    this.#settle(repeats ? shared : [], stmt.span);
    if ("label" in stmt) this.#settled.set(stmt.label, shared);

    const after: Places = new Map([...this.#places, ...shared.map((variable) => [variable, "cell"] as const)]);
    const before = repeats ? after : this.#places;
    const outer = this.placed;
    const blocks = step.blocks.map((block) => {
      [this.placed, this.#places] = [[], new Map(before)];
      this.place(block);
      const last = block.at(-1);
      if (last?.kind !== "serial" || (last.stmt.kind !== "break" && last.stmt.kind !== "bail"))
        this.#settle(shared, stmt.span);
      this.#pending = [];
      return this.placed;
    });
    [this.placed, this.#places] = [outer, after];
    this.placed.push({ ...step, stmt, blocks });
  }

  /** Gives the grid its own copies of the variables that are in cells, or that it assigns. */
  #bind(grid: Grid): Grid {
    const { span } = grid;
    const zero = constant(0, span);
    const assigned = outerAssigned(grid.body);
    const inCells = [...variablesRead(grid.body)].filter((variable) => this.#places.get(variable) === "cell");
    const copies = new Map([...new Set([...inCells, ...assigned])].map((variable) => [variable, { ...variable }]));
    const prologue = [...copies].map(([variable, copy]) =>
      declare(
        copy,
        this.#places.get(variable) === "cell"
          ? restored(variable, this.#cellOf(variable), zero)
          : reference(variable, span),
      ),
    );
    const epilogue = [...copies].flatMap(([variable, copy]) =>
      assigned.has(variable) ? [save(copy, this.#cellOf(variable), zero)] : [],
    );
    for (const variable of assigned) this.#places.set(variable, "cell");
    return { ...grid, body: [...prologue, ...copyBlock(grid.body, copies), ...epilogue] };
  }
}
