/** Schedules a statement that has no parallelism to offer, or whose parallel form failed its checks. */
import { assign, binary, branch, constant, declare, reference, truth, unary } from "../../ir/build.ts";
import { type For, isLoop } from "../../ir/loops.ts";
import type { Block, Expr, Stmt, Variable } from "../../ir/nodes.ts";
import { arraysAllocated, constantOf, exitsOf, loadsIn } from "../../ir/queries.ts";
import { blocksOf, rewriteBlock } from "../../ir/walk.ts";
import { traceAccesses } from "./analysis/trace.ts";
import { uniqueBy } from "./collections.ts";
import { sliceBlock, sliceLengths } from "./nests/slice-allocations.ts";
import { type Context, declaring, isFixed, onHost, type Steps } from "./steps.ts";
import { numberVariable, plus } from "./syntax/build.ts";
import { hasLongLoop } from "./syntax/short-loops.ts";

/** The driver can't load at each test of a `for`, so such a loop is spelt out. */
function spellOut(loop: For): Block {
  const { span, label, counter } = loop;
  const next = numberVariable(counter.name);
  const passes = binary(loop.test, reference(next, span), loop.end);
  const body = [
    branch(unary("not", passes), [{ kind: "break", label, span }]),
    declare(counter, reference(next, span)),
    ...loop.body,
    assign(next, plus(reference(next, span), loop.step)),
  ];
  return [declare(next, loop.start), { kind: "loop", label, body, span }];
}

/** Keeps the statement in the driver, and schedules its blocks. */
export function runOnHost(stmt: Stmt, context: Context, schedule: (block: Block, context: Context) => Steps): Steps {
  if (stmt.kind === "for" && [stmt.end, stmt.step].some((expr) => loadsIn(expr).length > 0)) {
    const [declaration, loop] = spellOut(stmt);
    return [onHost(declaration, context), ...runOnHost(loop, declaring([declaration, loop], context), schedule)];
  }
  const inner = {
    ...context,
    inHostLoop: context.inHostLoop || isLoop(stmt),
    assumptions: [...context.assumptions, ...assumptionsIn(stmt, context)],
  };
  return [{ kind: "control", stmt, blocks: blocksOf(stmt).map((block) => schedule(block, inner)) }];
}

function assumptionsIn(stmt: Stmt, context: Context): Expr[] {
  if (stmt.kind !== "for") return [];
  const counter = reference(stmt.counter, stmt.span);
  const step = constantOf(stmt.step);
  const started =
    step && isFixed(stmt.start, context.mutable) ? [binary(step > 0 ? "ge" : "le", counter, stmt.start)] : [];
  return [binary(stmt.test, counter, stmt.end), ...started];
}

/** A stage can't jump, so it sets a flag for each place that it would jump to, and the driver jumps. */
function containExits(stmt: Stmt): Block {
  const { span } = stmt;
  const exits = uniqueBy(exitsOf([stmt]), (exit) => exit.label);
  const flags = new Map(exits.map(({ label }): [unknown, Variable] => [label, { name: "left", type: "bool" }]));
  const label = { name: "stage" };
  const body = rewriteBlock([stmt], (inner) => {
    const flag = inner.kind === "break" && flags.get(inner.label);
    return flag ? [assign(flag, truth(true, span)), { ...inner, label }] : inner;
  });
  const variables = [...flags.values()];
  return [
    ...variables.map((flag) => declare(flag, truth(false, span))),
    { kind: "block", label, body, span },
    ...exits.map((exit, at) => branch(reference(variables[at], span), [exit])),
  ];
}

/** `overlapping` asks for code that is right however the arrays overlap. */
export function runInOrder(block: Block, context: Context, overlapping = false): Steps {
  const again = (inner: Block, outer: Context): Steps => runInOrder(inner, declaring(inner, outer), overlapping);
  return block.flatMap((stmt): Steps => {
    if (blocksOf(stmt).length === 0) return [{ kind: "serial", stmt, scope: context, sequential: overlapping }];
    if (exitsOf([stmt]).length > 0)
      return isLoop(stmt) ? again(containExits(stmt), context) : runOnHost(stmt, context, again);

    const lengths = arraysAllocated([stmt]).size > 0 ? sliceLengths([stmt], traceAccesses([stmt], context)) : new Map();
    if (!lengths) return runOnHost(stmt, context, again);
    const { setup, body } = sliceBlock([stmt], lengths, constant(0, stmt.span), constant(1, stmt.span));
    // Between the launches of a host loop, one slow thread on the device costs less than the round trip.
    const sequential = overlapping || (hasLongLoop(body) && !context.inHostLoop);
    return [
      ...setup.map((part) => onHost(part, context)),
      { kind: "serial", stmt: body[0], scope: context, sequential },
    ];
  });
}
