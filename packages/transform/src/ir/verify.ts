/**
 * The IR's rules of scope and type, as checks. What `verifyPlan(plan, "narrowed")` accepts is all that a back end
 * can meet. A failure is a bug in the pass that ran last.
 */
import type { Span } from "../source/span.ts";
import { unreachable } from "../unreachable.ts";
import { isIntegerType, typeOfElement } from "./build.ts";
import type { Kernel } from "./kernel.ts";
import type { Access, ArrayVariable, Block, Expr, ExprOf, Label, ScalarType, Stmt, StmtOf, Variable } from "./nodes.ts";
import type { Launch, Plan, Stage } from "./plan.ts";
import { carriedVariables } from "./reductions.ts";
import { assignedIn, operandsOf, variablesIn } from "./walk.ts";

export type Phase = "wide" | "narrowed";

interface Scope {
  readonly place: "kernel" | "driver" | "stage";
  /** The phase of the stages. Kernels and drivers are never narrowed. */
  readonly phase: Phase;
  readonly visible: Set<Variable | ArrayVariable | Label>;
  readonly readOnly: Set<Variable>;
}

const INTEGER_MATH: ReadonlySet<string> = new Set(["abs", "min", "max", "clz32"]);
const NOT_ON_FLOATS: ReadonlySet<string> = new Set(["clz32", "imul", "fround"]);
const TWO_ARGUMENTS: ReadonlySet<string> = new Set(["min", "max", "imul", "hypot", "pow", "atan2"]);

export function verifyKernel(kernel: Kernel): void {
  verifyProgram(kernel, "kernel", "wide");
}

export function verifyPlan(plan: Plan, phase: Phase): void {
  verifyProgram(plan.driver, "driver", phase);
  verifyTyped(plan.work, "f64", inputScope(plan.driver, "driver", phase));
}

export function verifyStage(stage: Stage, phase: Phase): void {
  const given = [...stage.axes, ...stage.uniforms];
  const rowTables = phase === "wide" ? stage.arrays.flatMap((array) => array.rowLengths ?? []) : [];
  const visible = new Set([...given, ...stage.arrays, ...rowTables]);
  const scope: Scope = { place: "stage", phase, visible, readOnly: new Set(given) };
  const axisType = phase === "narrowed" ? "i32" : "f64";
  const axesTyped = stage.axes.every((axis) => axis.type === axisType);
  check(axesTyped, stage, `axes are ${axisType}`);
  check(new Set(given).size === given.length, stage, "axes and uniforms are distinct");
  check(new Set(stage.arrays).size === stage.arrays.length, stage, "a stage lists each array once");
  check(!stage.sequential || stage.axes.length === 0, stage, "a sequential stage has no axes");
  verifyBlock(stage.body, scope);
}

function check(holds: boolean, node: { readonly span: Span }, rule: string): void {
  if (holds) return;
  const { file, line, column } = node.span;
  throw new Error(`homp has a bug: the IR for ${file}:${line}:${column} breaks a rule: ${rule}`);
}

function isNarrow(scope: Scope): boolean {
  return scope.place === "stage" && scope.phase === "narrowed";
}

function nested(scope: Scope, ...visible: (Variable | Label)[]): Scope {
  return { ...scope, visible: new Set([...scope.visible, ...visible]), readOnly: new Set(scope.readOnly) };
}

function inputScope(kernel: Kernel, place: Scope["place"], phase: Phase): Scope {
  const scope: Scope = { place, phase, visible: new Set(), readOnly: new Set() };
  for (const input of kernel.inputs) {
    if (input.kind === "scalar") {
      scope.visible.add(input.variable);
      scope.readOnly.add(input.variable);
    } else {
      scope.visible.add(input.array);
      if (input.array.rowLengths) scope.visible.add(input.array.rowLengths);
    }
  }
  return scope;
}

function verifyProgram(kernel: Kernel, place: Scope["place"], phase: Phase): void {
  const scope = inputScope(kernel, place, phase);
  for (const stmt of kernel.body) verifyStatement(stmt, scope);
  for (const output of kernel.outputs) {
    if (output.kind === "scalar") verifyExpr(output.value, scope);
    else check(scope.visible.has(output.array), kernel, `the output \`${output.array.name}\` is in scope`);
  }
}

function verifyBlock(block: Block, outer: Scope): void {
  const scope = nested(outer);
  for (const stmt of block) verifyStatement(stmt, scope);
}

function verifyStatement(stmt: Stmt, scope: Scope): void {
  switch (stmt.kind) {
    case "declare":
      verifyTyped(stmt.value, stmt.variable.type, scope);
      check(!scope.visible.has(stmt.variable), stmt, `\`${stmt.variable.name}\` is declared once`);
      scope.visible.add(stmt.variable);
      break;
    case "assign":
      verifyTyped(stmt.value, stmt.variable.type, scope);
      check(scope.visible.has(stmt.variable), stmt, `\`${stmt.variable.name}\` is in scope`);
      check(!scope.readOnly.has(stmt.variable), stmt, `\`${stmt.variable.name}\` is not assigned here`);
      break;
    case "store":
    case "scatter":
      check(scope.place !== "driver", stmt, "a driver stores nothing");
      verifyAccess(stmt, scope);
      verifyTyped(stmt.value, isNarrow(scope) ? typeOfElement(stmt.array.element) : "f64", scope);
      break;
    case "allocate":
      verifyTyped(stmt.length, isNarrow(scope) ? "i32" : "f64", scope);
      check(scope.place !== "stage" || stmt.length.kind === "const", stmt, "a stage allocates constant lengths");
      scope.visible.add(stmt.array);
      break;
    case "if":
      verifyTyped(stmt.condition, "bool", scope);
      verifyBlock(stmt.whenTrue, scope);
      verifyBlock(stmt.whenFalse, scope);
      break;
    case "for":
      verifyFor(stmt, scope);
      break;
    case "loop":
    case "block":
      verifyBlock(stmt.body, nested(scope, stmt.label));
      break;
    case "break":
      check(scope.visible.has(stmt.label), stmt, "a break names an enclosing statement, and leaves no parallel loop");
      break;
    case "bail":
      check(!isNarrow(scope), stmt, "a narrowed stage has no `bail`");
      break;
    case "launch":
      verifyLaunch(stmt, scope);
      break;
    default:
      unreachable(stmt);
  }
}

/** A narrowed counter is an `i32` wherever it can be. A back end may ignore the `parallel` mark of any other. */
function verifyFor(loop: StmtOf<"for">, scope: Scope): void {
  const head = [loop.start, loop.end, loop.step];
  for (const expr of head) verifyTyped(expr, loop.counter.type, scope);
  check(loop.counter.type !== "bool", loop, "a counter is a number");
  const assigned = assignedIn(loop.body);
  const changed = [loop.end, loop.step].flatMap((expr) => [...variablesIn(expr)]).find((used) => assigned.has(used));
  check(changed === undefined, loop, `the body does not assign \`${changed?.name}\`, which the loop's head uses`);

  const inner = nested(scope, loop.counter, loop.label);
  inner.readOnly.add(loop.counter);
  if (loop.parallel) {
    const carried = loop.parallel.reductions.flatMap(carriedVariables);
    for (const variable of carried) check(scope.visible.has(variable), loop, `\`${variable.name}\` is in scope`);
    for (const item of inner.visible) {
      if ("type" in item) {
        if (!carried.includes(item)) inner.readOnly.add(item);
      } else if (!("element" in item)) inner.visible.delete(item);
    }
  }
  verifyBlock(loop.body, inner);
}

function verifyLaunch(launch: Launch & { readonly span: Span }, scope: Scope): void {
  const { stage, footprint } = launch;
  check(scope.place === "driver", launch, "only a driver launches");
  check(launch.extents.length === stage.axes.length, launch, "each axis has an extent");
  check(footprint.axes.length === stage.axes.length, launch, "each axis is in the footprint");
  check(launch.args.length === stage.uniforms.length, launch, "each uniform has an argument");
  check(footprint.regions.length === stage.arrays.length, launch, "each array has a region");
  for (const array of stage.arrays) check(scope.visible.has(array), launch, `\`${array.name}\` is in scope`);
  for (const expr of [...launch.extents, launch.workPerPoint]) verifyTyped(expr, "f64", scope);
  for (const [at, arg] of launch.args.entries()) {
    verifyTyped(arg, stage.uniforms[at].type === "bool" ? "bool" : "f64", scope);
  }

  const inFootprint = nested(scope, ...footprint.axes.flatMap(({ from, to }) => [from, to]));
  for (const box of footprint.regions.flatMap((region) => [
    ...region.mayRead,
    ...region.mayWrite,
    ...region.mustWrite,
  ])) {
    const parts = [box.start, ...box.dimensions.flatMap(({ count, stride }) => [count, stride])];
    for (const part of parts) verifyTyped(part, "f64", inFootprint);
  }
  verifyStage(stage, scope.phase);
}

/** After narrowing, an array of rows is indexed as the flat array that holds it. */
function verifyAccess(access: Access & { readonly span: Span }, scope: Scope): void {
  const { array, row, index, outside } = access;
  check(scope.visible.has(array), access, `\`${array.name}\` is in scope`);
  if (isNarrow(scope)) {
    check(row === undefined && outside === "impossible", access, "a narrowed access is flat and in bounds");
    verifyTyped(index, "i32", scope);
    return;
  }
  check(
    (row === undefined) === (array.rowLengths === undefined),
    access,
    "an array of rows, and no other, takes a row",
  );
  for (const expr of row ? [row, index] : [index]) verifyTyped(expr, "f64", scope);
}

function verifyTyped(expr: Expr, type: ScalarType, scope: Scope): void {
  check(expr.type === type, expr, `this ${expr.kind} must be ${type}, and is ${expr.type}`);
  verifyExpr(expr, scope);
}

function verifyExpr(expr: Expr, scope: Scope): void {
  const narrow = isNarrow(scope);
  check(narrow || expr.type === "f64" || expr.type === "bool", expr, "a number that is not narrowed is an f64");
  if (expr.kind === "load") {
    verifyAccess(expr, scope);
    check(expr.type === (narrow ? typeOfElement(expr.array.element) : "f64"), expr, "a load has its element's type");
    return;
  }
  for (const operand of operandsOf(expr)) verifyExpr(operand, scope);
  const types = operandsOf(expr).map((operand) => operand.type);
  const what = "op" in expr ? expr.op : "name" in expr ? expr.name : expr.kind;
  check(isWellTyped(expr, narrow), expr, `\`${what}\` can't take (${types.join(", ")}) and give ${expr.type}`);
  if (expr.kind === "variable") check(scope.visible.has(expr.variable), expr, `\`${expr.variable.name}\` is in scope`);
  if (expr.kind === "extent") check(scope.visible.has(expr.array), expr, `\`${expr.array.name}\` is in scope`);
  if (expr.kind === "distance") check(scope.place === "driver", expr, "only a driver measures distances");
}

function isWellTyped(expr: Exclude<Expr, { kind: "load" }>, narrow: boolean): boolean {
  switch (expr.kind) {
    case "const":
      return holds(expr.type, expr.value);
    case "variable":
      return expr.type === expr.variable.type;
    case "extent":
    case "distance":
      return !narrow && expr.type === "f64";
    case "unary":
      return isUnaryWellTyped(expr, narrow);
    case "binary":
      return expr.left.type === expr.right.type && isBinaryWellTyped(expr, narrow);
    case "math":
      if (expr.args.length !== (TWO_ARGUMENTS.has(expr.name) ? 2 : 1)) return false;
      if (expr.type === "bool" || expr.args.some((arg) => arg.type !== expr.type)) return false;
      return !narrow || (isIntegerType(expr.type) ? INTEGER_MATH.has(expr.name) : !NOT_ON_FLOATS.has(expr.name));
    case "select":
      return expr.condition.type === "bool" && expr.whenTrue.type === expr.type && expr.whenFalse.type === expr.type;
    case "convert":
      return expr.type !== "bool" && expr.type !== expr.operand.type;
    default:
      return unreachable(expr);
  }
}

/** Whether the type has this very value. A float constant may be NaN, infinite or -0; a `df64` is any double. */
function holds(type: ScalarType, value: number): boolean {
  const stored = {
    bool: value ? 1 : 0,
    i32: value | 0,
    u32: value >>> 0,
    f32: Math.fround(value),
    df64: value,
    f64: value,
  };
  return Object.is(stored[type], value);
}

function isUnaryWellTyped({ op, operand, type }: ExprOf<"unary">, narrow: boolean): boolean {
  if (op === "not") return operand.type === "bool" && type === "bool";
  if (operand.type === "bool") return false;
  if (op === "neg") return type === operand.type && type !== "u32";
  if (op === "bitNot") return type === operand.type && (!narrow || isIntegerType(type));
  return type === "bool" && !isIntegerType(operand.type);
}

function isBinaryWellTyped({ op, left, type }: ExprOf<"binary">, narrow: boolean): boolean {
  switch (op) {
    case "and":
    case "or":
      return left.type === "bool" && type === "bool";
    case "eq":
    case "ne":
      return type === "bool";
    case "lt":
    case "le":
    case "gt":
    case "ge":
      return left.type !== "bool" && type === "bool";
    case "add":
    case "sub":
    case "mul":
    case "div":
    case "rem":
      return left.type === type && type !== "bool";
    default:
      return left.type === type && (narrow ? isIntegerType(type) : type === "f64");
  }
}
