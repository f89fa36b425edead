/**
 * A thread that goes down a stencil's column reads again what it read a row before. Here it loads each element once, and
 * all of them before its first store, which a driver wouldn't move them past.
 */
import { assign, reference } from "../../../ir/build.ts";
import type { Block, Expr, ExprOf, Stmt, Variable } from "../../../ir/nodes.ts";
import type { Stage } from "../../../ir/plan.ts";
import { constantOf, surelyEvaluatedIn } from "../../../ir/queries.ts";
import { Definitions } from "../../../kernel/analysis/definitions.ts";
import { findNeighbourhoods } from "../../../kernel/analysis/neighbourhoods.ts";
import { upTo } from "../text.ts";
import { movableLoads, replaceLoads } from "./staging.ts";

export interface RollingRows {
  /** With variables in place of the loads. */
  readonly stage: Stage;
  readonly variables: readonly Variable[];
  /** Sets them for any point. */
  readonly loadAll: Block;
  /** For each of a thread's points: what it is the first to load, and what then sets the variables from those loads. */
  readonly turns: readonly { readonly load: Block; readonly recall: Block }[];
}

interface Cell {
  readonly column: string;
  readonly row: number;
  readonly variable: Variable;
  readonly load: Expr;
}

/** `axes` are the row and the column. */
export function rollRows(stage: Stage, axes: readonly Variable[], rows: number): RollingRows {
  const definitions = new Definitions(stage.body);
  const canMove = movableLoads(stage, definitions);
  const loads = surelyEvaluatedIn(stage.body).filter(
    (expr): expr is ExprOf<"load"> => expr.kind === "load" && canMove(expr),
  );
  const cells: Cell[] = [];
  const cellAt = (column: string, row: number): Cell | undefined =>
    cells.find((cell) => cell.column === column && cell.row === row);
  const replacements = new Map<Expr, Expr>();
  for (const [group, { offsets }] of findNeighbourhoods(stage, axes, loads).entries()) {
    for (const [load, offset] of offsets) {
      const [row, across] = offset.map((expr) => constantOf(expr) as number);
      const column = `${group} ${across} ${load.type}`;
      if (!cellAt(column, row))
        cells.push({ column, row, variable: { name: "near", type: load.type }, load: definitions.inline(load) });
      replacements.set(load, reference((cellAt(column, row) as Cell).variable, load.span));
    }
  }
  const kept = new Map<string, Variable>();
  const turns = upTo(rows).map((turn) => {
    const [load, recall]: Stmt[][] = [[], []];
    for (const cell of cells) {
      const key = `${cell.column} ${cell.row + turn}`;
      const variable = kept.get(key) ?? { name: "kept", type: cell.load.type };
      if (!kept.has(key)) load.push(assign(variable, cell.load));
      kept.set(key, variable);
      recall.push(assign(cell.variable, reference(variable, cell.load.span)));
    }
    return { load, recall };
  });
  return {
    stage: { ...stage, body: replaceLoads(stage.body, replacements) },
    variables: [...cells.map(({ variable }) => variable), ...kept.values()],
    loadAll: cells.map(({ variable, load }) => assign(variable, load)),
    turns,
  };
}
