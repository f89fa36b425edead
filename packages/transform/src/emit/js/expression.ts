/** Prints the host's expressions, which are all `f64` or `bool`, as JavaScript. */

import { binary } from "../../ir/build.ts";
import { Names } from "../../ir/names.ts";
import type { Expr } from "../../ir/nodes.ts";
import { type Leaf, printJavaScript } from "../../ir/print-javascript.ts";
import { unreachable } from "../../unreachable.ts";

const RESERVED = `arguments await break case catch class const continue debugger default delete do else enum eval export
  extends false finally for function if implements import in instanceof interface let new null package private protected
  public return static super switch this throw true try typeof undefined var void while with yield
  Boolean Infinity Math NaN Number call from to stages`.split(/\s+/);

export function javaScriptNames(): Names {
  return new Names(RESERVED);
}

/** Drivers know their `KernelCall` as `call`. */
export function printExpression(expr: Expr, names: Names): string {
  return printJavaScript(expr, (leaf) => printLeaf(leaf, names));
}

function printLeaf(leaf: Leaf, names: Names): string {
  switch (leaf.kind) {
    case "const":
      if (leaf.type === "bool") return `${leaf.value !== 0}`;
      return Object.is(leaf.value, -0) ? "-0" : `${leaf.value}`;
    case "variable":
      return names.of(leaf.variable);
    case "load": {
      const { array, row, index, span } = leaf;
      const rowLength: Expr = { kind: "extent", array, of: "longestRow", type: "f64", span };
      const position = row ? binary("add", binary("mul", row, rowLength), index) : index;
      return `call.read(${names.of(array)}, ${printExpression(position, names)})`;
    }
    case "extent":
      return `${names.of(leaf.array)}.${leaf.of}`;
    case "distance":
      return `call.distance(${names.of(leaf.from)}, ${names.of(leaf.to)})`;
    case "convert":
      if (leaf.type !== "f64") throw new Error(`homp has a bug: the host has no ${leaf.type}`);
      return `Number(${printExpression(leaf.operand, names)})`;
    default:
      return unreachable(leaf);
  }
}
