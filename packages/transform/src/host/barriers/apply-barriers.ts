/** Writes a plan's insertions into the source. It decides nothing. */

import { ts } from "ts-morph";
import { type FileEdits, Layer, type ProjectEdits, RUNTIME } from "../../edits/source-edits.ts";
import { unreachable } from "../../unreachable.ts";
import { isOperation, withLabels } from "../syntax.ts";
import type { BarrierPlan, Insertion } from "./plan.ts";
import { scanFilter } from "./scan-filters.ts";

function applyCell({ node, skippedIn }: Extract<Insertion, { kind: "cell" }>, file: FileEdits): void {
  const [open, close] = isOperation(node.argumentExpression, ts.SyntaxKind.CommaToken) ? ["(", ")"] : ["", ""];
  const bracket = node.argumentExpression.pos - 1;
  file.wrap(node, Layer.parts, `${RUNTIME}.cell(`, ".value", skippedIn);
  file.replace(bracket, bracket + 1, `, ${open}`, skippedIn);
  file.replace(node.end - 1, node.end, `${close})`, skippedIn);
}

function apply(insertion: Insertion, edits: ProjectEdits): void {
  const file = edits.of(insertion.kind === "run" ? insertion.first : insertion.node);
  switch (insertion.kind) {
    case "expression":
      file.wrap(insertion.node, Layer.barrier, insertion.prefix, insertion.suffix, insertion.skippedIn);
      break;
    case "statement":
      file.surround(insertion.node, Layer.barrier, insertion.prefix, insertion.suffix, insertion.skippedIn);
      break;
    case "arguments":
      file.wrapArguments(insertion.node, Layer.barrier, insertion.prefix, insertion.suffix, insertion.skippedIn);
      break;
    case "cell":
      applyCell(insertion, file);
      break;
    case "fork": {
      const { node, prefix, middle, suffix, skippedIn } = insertion;
      file.fork(withLabels(node), Layer.barrier, prefix, { id: node, middle }, suffix, skippedIn);
      scanFilter(node, file, [node, ...skippedIn]);
      break;
    }
    case "first":
      if (ts.isSourceFile(insertion.node)) file.declare(insertion.code);
      else file.enclose(insertion.node, Layer.barrier, insertion.code, "");
      break;
    case "run":
      file.surround(insertion.first, Layer.hold, insertion.prefix, "");
      file.surround(insertion.last, Layer.hold, "", insertion.suffix);
      break;
    default:
      unreachable(insertion);
  }
}

export function applyBarriers(plan: BarrierPlan, edits: ProjectEdits): void {
  for (const insertion of plan.insertions) apply(insertion, edits);
}
