/**
 * A loop that runs until an error is small enough may never end in floats, where it does in JavaScript's doubles. It
 * gets a limit, past which the original runs.
 */
import { assign, binary, branch, constant, declare, reference } from "../../../ir/build.ts";
import type { Block, Expr, Stmt, Variable } from "../../../ir/nodes.ts";
import { arraysWritten, constantOf, exitsOf } from "../../../ir/queries.ts";
import { isOrdering } from "../../../ir/value-facts.ts";
import { allExpressions, allStatements, rewriteBlock } from "../../../ir/walk.ts";
import { wrapped } from "../analysis/reductions.ts";
import { isWhole } from "../analysis/wholeness.ts";
import { numberVariable, plus } from "../syntax/build.ts";
import { hasLongLoop } from "../syntax/short-loops.ts";

/** Far more than an iteration that converges takes, and less than software adapters allow a loop. */
const MOST_ITERATIONS = 2 ** 14;
const LARGEST_TOLERANCE = 0.01;

interface Loop {
  readonly whole: ReadonlySet<Variable>;
  readonly divides: boolean;
}

/** Whether the test has that outcome once an error is small, as in `Math.abs(step) <= tolerance` or `x === previous`. */
function meansConvergence(test: Expr, outcome: boolean, loop: Loop): boolean {
  if (test.kind === "unary" && test.op === "not") return meansConvergence(test.operand, !outcome, loop);
  if (test.kind !== "binary") return false;
  const sides = [test.left, test.right];
  if (test.op === "and" || test.op === "or") return sides.every((side) => meansConvergence(side, outcome, loop));
  const floats = sides.filter((side) => side.type !== "bool" && !isWhole(side, loop.whole));
  if (!isOrdering(test.op)) return loop.divides && floats.length === 2 && (test.op === "eq") === outcome;
  const [error, tolerance] = (test.op === "lt" || test.op === "le") === outcome ? sides : sides.toReversed();
  const size = constantOf(tolerance) ?? 0;
  return (
    floats.includes(error) &&
    ((size > 0 && size <= LARGEST_TOLERANCE) || (error.kind === "math" && error.name === "abs"))
  );
}

function endsOnlyByConverging(body: Block, whole: ReadonlySet<Variable>): boolean {
  // A loop over arrays may well take that many sweeps, and rounds them to floats in JavaScript too.
  if (arraysWritten(body).size > 0 || hasLongLoop(body)) return false;
  const loop = { whole, divides: allExpressions(body).some((expr) => expr.kind === "binary" && expr.op === "div") };
  const exits = new Set<Stmt>(exitsOf(body));
  const verdicts = allStatements(body).flatMap((stmt) => {
    if (stmt.kind !== "if") return [];
    const outcomes = [true, false].filter((taken) =>
      (taken ? stmt.whenTrue : stmt.whenFalse).some((inner) => exits.has(inner)),
    );
    return outcomes.map((outcome) => meansConvergence(stmt.condition, outcome, loop));
  });
  return verdicts.length > 0 && verdicts.every(Boolean);
}

export function limitConvergence(block: Block, whole: ReadonlySet<Variable>): Block {
  return rewriteBlock(block, (stmt) => {
    if (stmt.kind !== "loop" || !endsOnlyByConverging(stmt.body, whole)) return stmt;
    const { span } = stmt;
    const iterations = numberVariable("iterations");
    const count = reference(iterations, span);
    const reason = `the loop at line ${span.line} doesn't converge in floats: bound it, or give \`precision=f64\``;
    const body = [
      ...stmt.body,
      assign(iterations, wrapped(plus(count, 1))),
      branch(binary("gt", count, constant(MOST_ITERATIONS, span)), [{ kind: "bail", reason, span }]),
    ];
    return [declare(iterations, constant(0, span)), { ...stmt, body }];
  });
}
