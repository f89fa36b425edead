/** Boils a routine's graph, which has several nodes for each statement, down to the blocks that a person would draw. */
import type { FlowEdge } from "@homp/transform/host/flow/control-flow";
import { ts } from "ts-morph";
import type { MarkedFlow } from "./choose-flows.ts";
import type { Mark } from "./find-marks.ts";

/** In a routine with more choices than this, a statement with no mark in it is drawn as one step. */
const MOST_CHOICES = 12;

export interface Block {
  readonly kind: "entry" | "exit" | "code";
  readonly code: ts.Node[];
  readonly marks: Mark[];
  readonly next: Way[];
}

export interface Way {
  readonly to: Block;
  /** The edges of the routine's graph by which it leaves its block. */
  readonly edges: FlowEdge[];
}

export function findBlocks(marked: MarkedFlow): Block[] {
  const { graph, entry, exit } = marked.flow;
  const exitsOf = (node: string): { to: string; edge: FlowEdge }[] =>
    node === exit ? [] : (graph.outEdges(node) ?? []).map((edge) => ({ to: edge.w, edge: graph.edge(edge) }));
  const foldOf = chooseFolds(marked);
  const blocks = new Map<string | ts.Node, Block>();
  const blockOf = new Map<string, Block>();
  for (const node of graph.nodes()) {
    const exits = exitsOf(node);
    const chooser = exits.find(({ edge }) => edge.choice)?.edge.choice?.node;
    const marks = marked.marks.get(node) ?? [];
    const code = graph.node(node).code ?? chooser ?? marks.find(({ role }) => role === "launch")?.node;
    if (!code && marks.length === 0 && node !== entry && node !== exit) continue;
    const fold = code && foldOf(code);
    const kind = node === entry ? "entry" : node === exit ? "exit" : "code";
    const block = blocks.get(fold ?? node) ?? { kind, code: code ? [fold ?? code] : [], marks: [], next: [] };
    block.marks.push(...marks);
    blocks.set(fold ?? node, block);
    blockOf.set(node, block);
  }

  // Every other node has one way out, and every cycle has a choice on it.
  const blockFrom = (start: string): Block | undefined => {
    let node: string | undefined = start;
    while (node !== undefined && !blockOf.has(node)) node = exitsOf(node)[0]?.to;
    return node === undefined ? undefined : blockOf.get(node);
  };
  const folded = new Set([...blocks].flatMap(([key, block]) => (typeof key === "string" ? [] : [block])));
  for (const [node, block] of blockOf) {
    for (const { to: target, edge } of exitsOf(node)) {
      const to = blockFrom(target);
      if (!to || (to === block && folded.has(block))) continue;
      const same = block.next.find((way) => way.to === to);
      if (same) same.edges.push(edge);
      else block.next.push({ to, edges: [edge] });
    }
  }
  return joinChains(reachableFrom(blockOf.get(entry)));
}

/** Gives the statement that stands in for a piece of code, if one does. A region's own loops are always folded. */
function chooseFolds({ flow, marks }: MarkedFlow): (code: ts.Node) => ts.Node | undefined {
  const isLarge = flow.graph.edgeCount() - flow.graph.nodeCount() > MOST_CHOICES;
  const all = [...marks.values()].flat();
  const regions = new Set(
    all.filter(({ role, node }) => role === "launch" && ts.isStatement(node)).map(({ node }) => node),
  );
  const aroundMarks = new Set<ts.Node>();
  for (const { node, beside } of all) {
    for (let at = beside ? node.parent : node; at && at !== flow.routine; at = at.parent) aroundMarks.add(at);
  }
  return (code) => {
    let fold: ts.Node | undefined;
    for (let at = code; at && at !== flow.routine; at = at.parent) {
      if (regions.has(at) || (isLarge && ts.isStatement(at) && !ts.isBlock(at) && !aroundMarks.has(at))) fold = at;
    }
    return fold;
  };
}

function reachableFrom(entry: Block | undefined): Block[] {
  const reached = new Set(entry && [entry]);
  for (const block of reached) for (const { to } of block.next) reached.add(to);
  return [...reached];
}

/** Plain steps that always run one after the other make one block. */
function joinChains(blocks: readonly Block[]): Block[] {
  const entrances = new Map<Block, number>();
  for (const { to } of blocks.flatMap(({ next }) => next)) entrances.set(to, (entrances.get(to) ?? 0) + 1);
  const isPlain = ({ kind, marks, next }: Block): boolean => kind === "code" && marks.length === 0 && next.length === 1;
  const kept = new Set(blocks);
  for (const block of kept) {
    while (isPlain(block) && isPlain(block.next[0].to) && entrances.get(block.next[0].to) === 1) {
      const [{ to: follower }] = block.next.splice(0);
      block.code.push(...follower.code);
      block.next.push(...follower.next);
      kept.delete(follower);
    }
  }
  return [...kept];
}
