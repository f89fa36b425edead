/**
 * A rough count of the operations of one iteration, from the syntax. Times the iterations that a run counts, it makes
 * a clock that reads the same on every machine, so that the same run always gets the same directives.
 */
import { functionOf } from "@homp/transform/directives/attach";
import { knownCallee } from "@homp/transform/directives/find-calls";
import { isFunction, isIncrement, isNamed, methodCalled } from "@homp/transform/host/syntax";
import { costOfMath } from "@homp/transform/kernel/parallelize/driver/work";
import { unwrap } from "@homp/transform/source/wrappers";
import { ts } from "ts-morph";
import { fixedTrips, isCountedLoop, methodLoopOf } from "./find-loops.ts";

const UNKNOWN_CALL = 20;
/** What a built-in spends on calling its callback. */
const CALLBACK = 8;
/** Every branch is counted, so a wide tree of calls would add up to far more than ever runs. */
const HEAVIEST_FUNCTION = 2000;

export class Scales {
  private readonly functions = new Map<ts.Node, number>();

  constructor(private readonly checker: ts.TypeChecker) {}

  /** Without the counted loops inside, which add their own. */
  ofIteration(loop: ts.Node): number {
    const method = methodLoopOf(loop);
    if (!method) return 1 + this.ofChildren(loop);
    const callback = unwrap(method.callback);
    const declaration = this.checker.getSymbolAtLocation(callback)?.valueDeclaration;
    return CALLBACK + this.ofFunction(functionOf(declaration ?? callback));
  }

  private of(node: ts.Node): number {
    if (isFunction(node) || ts.isTypeNode(node) || isCountedLoop(node)) return 0;
    if (ts.isCallExpression(node)) return this.ofCall(node) + this.ofChildren(node);
    const isOperation = ts.isBinaryExpression(node) || ts.isElementAccessExpression(node) || isIncrement(node);
    return Number(isOperation) + (fixedTrips(node) ?? 1) * this.ofChildren(node);
  }

  private ofChildren(node: ts.Node): number {
    let sum = 0;
    ts.forEachChild(node, (child) => {
      sum += this.of(child);
    });
    return sum;
  }

  private ofCall(call: ts.CallExpression): number {
    const method = methodCalled(call);
    if (method && isNamed(method.receiver, "Math")) return costOfMath(method.name);
    return this.ofFunction(knownCallee(call, this.checker));
  }

  private ofFunction(node: ts.Node | undefined): number {
    if (!node) return UNKNOWN_CALL;
    if (!this.functions.has(node)) {
      // For a function that calls itself.
      this.functions.set(node, UNKNOWN_CALL);
      this.functions.set(node, Math.min(this.ofChildren(node), HEAVIEST_FUNCTION));
    }
    return this.functions.get(node) ?? UNKNOWN_CALL;
  }
}
