/**
 * Writes the IR's statements. Within a vector loop, a branch that differs between lanes becomes a mask: both sides run,
 * and assignments and stores take effect only in the active lanes.
 */
import { reference } from "../../ir/build.ts";
import { constantTrips, isLoop } from "../../ir/loops.ts";
import type { ArrayVariable, Block, Expr, ForLoop, Label, Stmt, StmtOf, Variable } from "../../ir/nodes.ts";
import { isReferenceTo } from "../../ir/queries.ts";
import { allExpressions, allStatements, assignedIn, operandsOf } from "../../ir/walk.ts";
import { unreachable } from "../../unreachable.ts";
import { ExpressionWriter, isHarmless, valueTypeOf } from "./expression-writer.ts";
import { LaneAnalysis } from "./lane-analysis.ts";
import { lanesOf } from "./loops.ts";
import { ELEMENTS, store, update, type WriteMask } from "./memory.ts";
import { applyFoldOp } from "./operations.ts";
import { withPartials } from "./partial-results.ts";
import { type Local, type Place, Value } from "./value.ts";
import type { FunctionWriter } from "./wat-writer.ts";
import type { Workspace } from "./workspace.ts";

/** For weighing the cost of a loop whose bounds aren't constants. */
const USUAL_TRIPS = 256;
/** Bounds that are read from an array mostly belong to the short rows of a sparse structure. */
const LOADED_TRIPS = 11;
/** More than a half, since the longer arm of a branch is mostly the usual one. */
const ARM_SHARE = 0.75;
/** Each loop that a vector loop is cut into may end where the processor doesn't expect it. */
const MISPREDICTION_COST = 40;
const NARROWEST_VECTOR = 4;
/** Past this, one `memory.fill` beats a store for each 16 bytes. */
const UNROLLED_CLEAR_BYTES = 256;

/** How to leave a loop or block: by a branch, or if lanes leave it one by one, by noting which have. */
interface Exit {
  readonly name: string;
  readonly departed?: Local;
}

function expectedTrips(loop: ForLoop): number {
  return constantTrips(loop) ?? (isHarmless(loop.end) ? USUAL_TRIPS : LOADED_TRIPS);
}

export class StatementWriter {
  readonly expressions: ExpressionWriter;
  private readonly exits = new Map<Label, Exit>();
  private readonly assigned: ReadonlySet<Variable>;
  private loopDepth = 0;
  /** The iterations left over from a vector loop run in scalar code throughout, to get the same bits as the others. */
  private isRemainder = false;

  constructor(
    private readonly writer: FunctionWriter,
    readonly workspace: Workspace,
    whole: Block,
    exact: boolean,
  ) {
    this.expressions = new ExpressionWriter(writer, exact);
    this.assigned = assignedIn(whole);
  }

  block(block: Block): void {
    for (const [index, stmt] of block.entries()) {
      this.statement(stmt);
      if (stmt.kind === "break") return;
      if (stmt.kind === "declare" && this.mightSink(stmt, block.slice(index + 1))) {
        this.workspace.pin(this.expressions.binding(stmt.variable).local);
      }
      const staying = index + 1 < block.length && this.stayingLanes([stmt]);
      if (staying) {
        this.expressions.under(staying, true, () => this.block(block.slice(index + 1)));
        return;
      }
    }
  }

  bind(variable: Variable, local: Place): Place {
    const depth = this.assigned.has(variable) ? Number.MAX_SAFE_INTEGER : this.loopDepth;
    this.expressions.variables.set(variable, { local, mask: this.expressions.mask, depth });
    return local;
  }

  /** Places an array in the thread's workspace, and returns its address. */
  reserve(array: ArrayVariable, length: number): Value {
    const start = this.workspace.reserve(array.name, length * ELEMENTS[array.element].bytes);
    this.expressions.arrays.set(array, start);
    return start;
  }

  private statement(stmt: Stmt): void {
    const { expressions, writer } = this;
    switch (stmt.kind) {
      case "declare":
        this.declare(stmt.variable, stmt.value);
        break;
      case "assign": {
        const { local, mask } = expressions.binding(stmt.variable);
        const value = expressions.value(stmt.value);
        const isPartial = local.lanes > 1 && expressions.mask !== mask;
        local.set(isPartial && expressions.mask ? expressions.mask.select(value, local) : value);
        break;
      }
      case "store": {
        const lanes = expressions.varies(stmt.index) || expressions.varies(stmt.value) ? this.laneCount : 1;
        store(expressions.address(stmt, lanes), expressions.value(stmt.value), this.writeMask());
        break;
      }
      case "scatter": {
        const address = expressions.address(stmt, this.laneCount);
        update(address, expressions.value(stmt.value), this.writeMask(), (old, value) =>
          applyFoldOp(stmt.op, old, value),
        );
        break;
      }
      case "allocate":
        this.allocate(stmt);
        break;
      case "if":
        this.branch(stmt);
        break;
      case "for":
        if (lanesOf(stmt) > 1 && !this.isRemainder) this.vectorLoop(stmt);
        else this.countedLoop(stmt, this.declare(stmt.counter, stmt.start, 1), expectedTrips(stmt));
        break;
      case "loop":
        this.repeat(stmt, USUAL_TRIPS);
        break;
      case "block": {
        const { name, departed } = this.openExit(stmt.label);
        if (departed) this.block(stmt.body);
        else writer.block(name, () => this.block(stmt.body));
        this.exits.delete(stmt.label);
        break;
      }
      case "break": {
        const { name, departed } = this.exits.get(stmt.label) as Exit;
        if (departed) departed.set(departed.or(expressions.mask ?? 1));
        else writer.line(writer.instruction("br", name));
        break;
      }
      case "bail":
      case "launch":
        throw new Error(`homp has a bug: a stage has a ${stmt.kind}`);
      default:
        unreachable(stmt);
    }
  }

  /** Whether a value that takes some computing is used in a later loop. */
  private mightSink({ variable, value }: StmtOf<"declare">, later: Block): boolean {
    if (this.assigned.has(variable) || operandsOf(value).length === 0 || value.kind === "load") return false;
    const loops = allStatements(later).filter(isLoop);
    return allExpressions(loops).some((expr) => isReferenceTo(expr, variable));
  }

  private writeMask(): WriteMask | undefined {
    const { mask } = this.expressions;
    return mask && { active: mask, sink: this.workspace.sink };
  }

  private get laneCount(): number {
    return this.expressions.lanes?.count ?? 1;
  }

  /** `nesting` is 1 for a counter, which changes within its loop. */
  private declare(variable: Variable, value: Expr, nesting = 0): Place {
    const { expressions } = this;
    const analysis = expressions.lanes?.analysis;
    const hasStride = analysis?.strideOfVariable(variable) !== undefined;
    const lanes = analysis?.isVarying(variable) && !hasStride ? this.laneCount : 1;
    const local = this.workspace.placeFor(variable, valueTypeOf(variable.type), lanes);
    local.set(hasStride ? expressions.firstLane(value) : expressions.value(value));
    this.loopDepth += nesting;
    this.bind(variable, local);
    this.loopDepth -= nesting;
    return local;
  }

  private allocate({ array, length }: StmtOf<"allocate">): void {
    if (length.kind !== "const") throw new Error("homp has a bug: a stage allocates an array of no fixed length");
    const { writer } = this;
    const bytes = length.value * ELEMENTS[array.element].bytes;
    const start = this.reserve(array, length.value);
    if (bytes > UNROLLED_CLEAR_BYTES) {
      writer.line(writer.instruction("memory.fill", start.code, start.like(0).code, start.like(bytes).code));
      return;
    }
    const zeros = start.like(0).spread(4).code;
    for (let offset = 0; offset < bytes; offset += 16) {
      writer.line(writer.instruction("v128.store", `offset=${offset}`, start.code, zeros));
    }
  }

  private branch({ condition, whenTrue, whenFalse }: StmtOf<"if">): void {
    const { expressions, writer } = this;
    const holds = expressions.value(condition);
    if (holds.lanes === 1) {
      const arm = (block: Block) => () => writer.weigh(ARM_SHARE, () => this.block(block));
      writer.when(holds.code, arm(whenTrue), whenFalse.length > 0 ? arm(whenFalse) : undefined);
      return;
    }
    const chosen = holds.copy("chosen");
    const needsLane = (block: Block): boolean =>
      block.some((stmt) => stmt.kind !== "break" && !(stmt.kind === "assign" && isHarmless(stmt.value)));
    if (whenTrue.length > 0) expressions.under(chosen, needsLane(whenTrue), () => this.block(whenTrue));
    if (whenFalse.length > 0) expressions.under(chosen.not(), needsLane(whenFalse), () => this.block(whenFalse));
  }

  private openExit(label: Label): Exit {
    const { writer } = this;
    const isDivergent = this.expressions.lanes?.analysis.isDivergent(label);
    const departed = isDivergent
      ? Value.constant(writer, "bool", 0).spread(this.laneCount).copy("departed")
      : undefined;
    const exit = { name: writer.name(label.name), departed };
    this.exits.set(label, exit);
    return exit;
  }

  /** The lanes that have not left by a `break` in `block` to a label around it, if some may have. */
  private stayingLanes(block: Block, ...alsoDeparted: Value[]): Value | undefined {
    if (!this.expressions.lanes) return undefined;
    const labels = new Set(allStatements(block).flatMap((stmt) => (stmt.kind === "break" ? [stmt.label] : [])));
    const byBreaks = [...labels].flatMap((label) => this.exits.get(label)?.departed ?? []);
    const departures = [...new Set([...byBreaks, ...alsoDeparted])];
    return departures.length > 0 ? departures.reduce((all, next) => all.or(next)).not() : undefined;
  }

  private countedLoop(loop: StmtOf<"for">, counter: Place, trips: number): void {
    const { expressions } = this;
    const test = (): Value =>
      expressions.value(reference(loop.counter, loop.span)).is(loop.test, expressions.value(loop.end));
    this.repeat(loop, trips, test, () => counter.set(counter.add(expressions.value(loop.step))));
  }

  private repeat(loop: StmtOf<"for" | "loop">, trips: number, test?: () => Value, advance?: () => void): void {
    const { expressions, writer } = this;
    const { name, departed } = this.openExit(loop.label);
    const outer = expressions.mask;
    const leaveUnless = (condition: Value): void =>
      writer.line(writer.instruction("br_if", name, condition.any().not().code));
    const keepOnly = (condition: Value): void => {
      const lanes = condition.maskFor("bool").spread(this.laneCount);
      expressions.mask = (expressions.mask?.and(lanes) ?? lanes).copy("running");
      leaveUnless(expressions.mask);
    };
    const iterate = ({ before, after }: { before?(): void; after?(): void }): void =>
      writer.loop(name, trips, () => {
        before?.();
        this.block(loop.body);
        advance?.();
        after?.();
      });

    this.loopDepth++;
    if (departed) {
      const before = (): void => {
        keepOnly(this.stayingLanes(loop.body, departed) as Value);
        if (!test) return;
        const passes = test().keep("passes");
        departed.set(departed.or(passes.not()));
        keepOnly(passes);
      };
      iterate({ before });
    } else if (test) {
      // V8 lifts code out of a loop only from the part before its first exit, so the test goes last.
      writer.when(test().code, () => iterate({ after: () => leaveUnless(test()) }));
    } else iterate({});
    this.loopDepth--;
    expressions.mask = outer;
    this.exits.delete(loop.label);
  }

  /** Runs as many iterations as fill the widest vectors, then the narrowest, then the rest one by one. */
  private vectorLoop(loop: StmtOf<"for">): void {
    const { expressions, writer } = this;
    const counter = this.declare(loop.counter, loop.start, 1);
    const end = expressions.value(loop.end).keep("end");
    const step = expressions.value(loop.step).keep("step");
    const isFixed = constantTrips(loop) !== undefined;
    let trips = expectedTrips(loop);

    for (const lanes of new Set([lanesOf(loop), NARROWEST_VECTOR])) {
      const vectors = Math.floor(trips / lanes);
      trips %= lanes;
      if (isFixed) {
        const stop = vectors > 1 ? counter.add(step.mul(vectors * lanes)).keep("stop") : undefined;
        if (vectors > 0) this.vectorRun(loop, lanes, vectors, stop);
        continue;
      }
      writer.charge(MISPREDICTION_COST);
      writer.when(counter.is(loop.test, end).code, () => {
        const isRising = loop.test === "lt" || loop.test === "le";
        const distance = (isRising ? end.sub(counter) : counter.sub(end)).sub(Number(loop.test.endsWith("t")));
        const iterations = (
          Math.abs(Number(step.known)) === 1 ? distance : distance.binary("div_u", isRising ? step : step.neg())
        ).add(1);
        const stop = counter.add(iterations.and(-lanes).mul(step)).keep("stop");
        writer.when(counter.is("ne", stop).code, () => this.vectorRun(loop, lanes, Math.max(1, vectors), stop));
      });
    }
    if (isFixed && trips === 0) return;
    this.isRemainder = true;
    this.countedLoop(loop, counter, Math.max(1, trips));
    this.isRemainder = false;
  }

  /** Runs vectors of iterations until the counter is at `stop`, or without one, a single vector. */
  private vectorRun(loop: StmtOf<"for">, lanes: number, vectors: number, stop: Value | undefined): void {
    const { expressions, writer } = this;
    const counter = expressions.binding(loop.counter).local;
    const vector = (): void => {
      expressions.lanes = { count: lanes, analysis: new LaneAnalysis(loop) };
      this.loopDepth++;
      this.block(loop.body);
      this.loopDepth--;
      expressions.lanes = undefined;
      counter.set(counter.add(expressions.value(loop.step).mul(lanes)));
    };
    withPartials(this, loop, lanes, () => {
      if (!stop) return vector();
      const done = writer.name("done");
      writer.loop(done, vectors, () => {
        vector();
        writer.line(writer.instruction("br_if", done, counter.is("eq", stop).code));
      });
    });
  }
}
