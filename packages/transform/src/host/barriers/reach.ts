/** Which functions and field initializers may run while a stretch of code does. */
import { ts } from "ts-morph";
import type { SourceProject } from "../../source/project.ts";
import type { HostFacts } from "../facts.ts";
import { remembered } from "../maps.ts";
import { forEachNode, isFunction, someEvaluated } from "../syntax.ts";

export type Owners = ReadonlySet<ts.Node>;

interface Calls {
  readonly callees: Owners;
  readonly constructs: boolean;
}

/** Answers come as several sets, since most of what any stretch may run is the same for all. */
export class Reach {
  private readonly calls = new Map<ts.Node, Calls>();
  private readonly closures = new Map<ts.Node, Calls>();
  private readonly fields: Owners;
  readonly calledFromOutside: Owners;

  constructor(
    project: SourceProject,
    private readonly facts: HostFacts,
  ) {
    const functions: ts.FunctionLikeDeclaration[] = [];
    const fields: ts.Node[] = [];
    const classify = (node: ts.Node): void => {
      if (isFunction(node)) functions.push(node);
      else if (ts.isPropertyDeclaration(node) && node.initializer) fields.push(node);
    };
    for (const file of project.files) forEachNode(file, classify);
    this.fields = this.close(fields).callees;
    const escaped = functions.filter((owner) => facts.callersOf(owner).unknown);
    this.calledFromOutside = this.close([...escaped, ...fields]).callees;
  }

  /** Leaves out what outside code may call back. */
  of(stretch: ts.Node): Owners[] {
    const direct = this.callsIn(stretch);
    const own = remembered(this.closures, stretch, () => this.close(direct.callees));
    const constructs = direct.constructs || own.constructs;
    return [own.callees, ...(constructs ? [this.fields] : [])];
  }

  /** The owners, with all that they call. */
  private close(owners: Iterable<ts.Node>): Calls {
    const callees = new Set(owners);
    let constructs = false;
    for (const owner of callees) {
      const calls = this.callsIn(owner);
      constructs ||= calls.constructs;
      for (const callee of calls.callees) callees.add(callee);
    }
    return { callees, constructs };
  }

  private callsIn(code: ts.Node): Calls {
    const known = this.calls.get(code);
    if (known) return known;
    const calls = { callees: new Set<ts.Node>(), constructs: false };
    someEvaluated(code, (node) => {
      for (const callee of this.facts.calleesOf(node)) calls.callees.add(callee);
      calls.constructs ||= ts.isNewExpression(node);
      return false;
    });
    this.calls.set(code, calls);
    return calls;
  }
}
