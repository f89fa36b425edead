/** The places of a program at which something is launched or moved. */
import type { AnalyzedProgram } from "@homp/transform/analyze-program";
import type { DataDirective } from "@homp/transform/directives/annotations";
import { type Routine, routineOf } from "@homp/transform/host/flow/control-flow";
import type { TransferPlan } from "@homp/transform/placement/place-transfers";
import { ts } from "ts-morph";
import { arrayName } from "../watch-run.ts";

/** In order of weight. */
export const ROLES = ["launch", "calls", "upload", "download", "write"] as const;

export interface Mark {
  readonly role: (typeof ROLES)[number];
  readonly text: string;
  readonly node: ts.Node;
  /** Set if it happens next to that statement, and not in it. */
  readonly beside?: "before" | "after";
}

export function findMarks({ annotations, facts }: AnalyzedProgram, transfers: TransferPlan): Mark[] {
  /** Every call through which control may come to one of the routines, without passing one that `stops`. */
  const callsLeadingTo = (routines: Set<Routine>, stops?: ReadonlySet<Routine>): ts.Node[] => {
    const calls: ts.Node[] = [];
    for (const routine of routines) {
      for (const call of ts.isFunctionLike(routine) && !stops?.has(routine) ? facts.callersOf(routine).nodes : []) {
        calls.push(call);
        routines.add(routineOf(call));
      }
    }
    return calls;
  };
  const launching = new Set(annotations.sites.map(({ node }) => routineOf(node)));
  const callers = callsLeadingTo(launching);

  // A helper's write shows at its calls too, since that is where the branches are that matter.
  const helperCalls = new Map<Routine, ts.Node[]>();
  const writes = transfers.writes
    .filter(({ outcome }) => outcome.action !== "none")
    .flatMap(({ touch, parameter, outcome }) => {
      const routine = routineOf(touch.node);
      const calls =
        helperCalls.get(routine) ??
        callsLeadingTo(new Set([routine]), launching).filter(
          (call) => launching.has(routineOf(call)) && mayRepeat(call),
        );
      helperCalls.set(routine, calls);
      const text = `write to ${arrayName(parameter)}: ${outcome.action}`;
      return [touch.node, ...calls].map((node): Mark => ({ role: "write", text, node }));
    });

  return [
    ...annotations.sites.map(({ node, codelet }): Mark => ({ role: "launch", text: `launch ${codelet.label}`, node })),
    ...callers.map((node): Mark => ({ role: "calls", text: "leads to a launch", node })),
    ...transfers.writes.flatMap(({ uploads, parameter }) =>
      uploads
        .filter(({ action }) => action === "ASAP")
        .map(
          ({ after }): Mark => ({
            role: "upload",
            text: `upload ${arrayName(parameter)}`,
            node: after,
            beside: "after",
          }),
        ),
    ),
    ...transfers.downloads.map(
      ({ after, parameter }): Mark => ({
        role: "download",
        text: `start to download ${arrayName(parameter)}`,
        node: after,
        beside: "after",
      }),
    ),
    ...annotations.dataDirectives.flatMap(markDirective),
    ...writes,
  ];
}

function mayRepeat(call: ts.Node): boolean {
  return (
    ts.isFunctionLike(routineOf(call)) ||
    ts.findAncestor(call, (node) => ts.isIterationStatement(node, false)) !== undefined
  );
}

function markDirective({ kind, parameters, anchor }: DataDirective): Mark[] {
  const role = kind === "advancedload" || kind === "allocate" ? "upload" : "download";
  const node = anchor.kind === "before" ? anchor.statement : anchor.block.statements.at(-1);
  const beside = anchor.kind === "before" ? "before" : "after";
  return node ? [{ role, text: `${kind} ${parameters.join(", ")}`.trim(), node, beside }] : [];
}
