import type { ControlFlow, FlowEdge } from "@homp/transform/host/flow/control-flow";

/**
 * Ball and Larus's placement: count only the edges outside a spanning tree, whose own counts then follow. The tree takes
 * first the edges that have no place for a counter, then those in the deepest loops.
 */
export function chooseCountedEdges({ graph }: ControlFlow): FlowEdge[] {
  const parents = new Map<string, string>();
  const rootOf = (node: string): string => {
    let root = node;
    for (let parent = parents.get(root); parent; parent = parents.get(root)) root = parent;
    if (root !== node) parents.set(node, root);
    return root;
  };
  // A counter in a test keeps V8 from seeing a loop's bounds, so it is dearer than one in a block.
  const weight = ({ probe, depth }: FlowEdge): number =>
    probe ? depth + (probe.kind === "test" ? 0.5 : 0) : Number.MAX_SAFE_INTEGER;
  const counted: FlowEdge[] = [];
  for (const edge of graph.edges().sort((a, b) => weight(graph.edge(b)) - weight(graph.edge(a)))) {
    const [from, to] = [rootOf(edge.v), rootOf(edge.w)];
    if (from !== to) parents.set(to, from);
    else if (graph.edge(edge).probe) counted.push(graph.edge(edge));
  }
  return counted;
}
