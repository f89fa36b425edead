import type { Edge } from "@dagrejs/graphlib";
import type { ControlFlow, FlowEdge } from "./control-flow.ts";

/**
 * Works out the counts of the other edges from the known ones, since as much flows into a node as out of it. That
 * gives all of them if the unknown edges form no cycle (Ball and Larus). A run that an exception or an exit cut short
 * breaks the balance a little, so no count goes below zero.
 */
export function completeCounts(
  { graph }: ControlFlow,
  known: (edge: FlowEdge) => number | undefined,
): Map<FlowEdge, number> {
  const counts = new Map<FlowEdge, number>();
  for (const edge of graph.edges()) {
    const count = known(graph.edge(edge));
    if (count !== undefined) counts.set(graph.edge(edge), count);
  }
  const total = (edges: readonly Edge[]): number =>
    edges.reduce((sum, edge) => sum + (counts.get(graph.edge(edge)) ?? 0), 0);
  const pending = graph.nodes();
  for (const node of pending) {
    const [inward, outward] = [graph.inEdges(node) ?? [], graph.outEdges(node) ?? []];
    const [open, ...others] = [...inward, ...outward].filter((edge) => !counts.has(graph.edge(edge)));
    if (!open || others.length > 0) continue;
    const surplus = total(inward) - total(outward);
    counts.set(graph.edge(open), Math.max(0, open.v === node ? surplus : -surplus));
    pending.push(open.v === node ? open.w : open.v);
  }
  return counts;
}
