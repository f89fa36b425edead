/** Lays a routine's blocks out with dagre, as SVG. */
import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { FlowEdge } from "@homp/transform/host/flow/control-flow";
import { ts } from "ts-morph";
import { percentage, rounded } from "../amounts.ts";
import { type Html, html } from "../page/html.ts";
import type { Block, Way } from "./find-blocks.ts";
import { ROLES } from "./find-marks.ts";

/** Of the 12-pixel monospaced font of the style sheet. */
const CHARACTER_WIDTH = 7.25;
const [ROW_HEIGHT, PADDING] = [17, 8];
const [MOST_CHARACTERS, MOST_ROWS] = [52, 4];

interface Row {
  readonly style: "code" | "mark" | "more";
  readonly line?: number;
  readonly text: string;
}

export interface Drawing {
  /** Empty where nothing was counted. */
  readonly counts: ReadonlyMap<FlowEdge, number>;
  lineOf(node: ts.Node): number;
  hrefOf(node: ts.Node): string | undefined;
}

export function drawFlow(blocks: readonly Block[], name: string, drawing: Drawing): Html {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ nodesep: 28, ranksep: 22, edgesep: 14, marginx: 12, marginy: 8 });
  const ids = new Map(blocks.map((block, at) => [block, `${at}`]));
  const idOf = (block: Block): string => ids.get(block) ?? "";
  const countOf = ({ edges }: Way): number => edges.reduce((sum, edge) => sum + (drawing.counts.get(edge) ?? 0), 0);
  const most = Math.max(1, ...blocks.flatMap(({ next }) => next.map(countOf)));

  const boxes = blocks.map((block) => {
    const rows = rowsOf(block, drawing);
    const characters = Math.max(...rows.map(({ line, text }) => text.length + (line ? `${line} `.length : 0)));
    const box: NodeLabel = {
      width: CHARACTER_WIDTH * characters + 2.5 * PADDING,
      height: ROW_HEIGHT * rows.length + PADDING,
    };
    graph.setNode(idOf(block), box);
    return { block, rows, box };
  });
  const arrows = blocks.flatMap((block) => {
    const total = block.next.reduce((sum, way) => sum + countOf(way), 0);
    return block.next.map((way) => {
      const share = total > 0 ? `${percentage(countOf(way) / total)} (${rounded(countOf(way))})` : "";
      const text = block.next.length > 1 ? [nameOf(way), share].filter(Boolean).join(": ") : "";
      const route: EdgeLabel = text ? { width: CHARACTER_WIDTH * text.length, height: 14, labelpos: "c" } : {};
      graph.setEdge(idOf(block), idOf(way.to), route);
      return { text, route, count: drawing.counts.size > 0 ? countOf(way) : undefined };
    });
  });
  // Edges that aren't drawn keep what follows a loop below it. Beside it, a row of loops would drift off the page.
  for (const [last, after] of findLoopEnds(blocks)) {
    if (!graph.hasEdge(idOf(last), idOf(after))) graph.setEdge(idOf(last), idOf(after), { weight: 2 });
  }
  layout(graph);

  // dagre's own width leaves out the edges that pass around everything.
  const xs = arrows.flatMap(({ route }) => route.points ?? []).map(({ x }) => x);
  const left = Math.floor(Math.min(0, ...xs.map((x) => x - PADDING)));
  const width = Math.ceil(Math.max(graph.graph().width ?? 0, ...xs.map((x) => x + PADDING))) - left;
  const height = Math.ceil(graph.graph().height ?? 0);
  return html`<svg class="flow" role="img" aria-label="The control flow of ${name}" width="${width}" height="${height}" viewBox="${left} 0 ${width} ${height}">
${arrows.map(({ route, count }) => drawArrow(route.points ?? [], count, most))}
${boxes.map(({ block, rows, box }) => drawBlock(block, rows, box, drawing))}
${arrows.map(({ text, route }) => text && drawLabel(text, route))}
</svg>`;
}

/** Pairs of a block that jumps back to a loop's test, and the block that the test leaves the loop for. */
function findLoopEnds([entry]: readonly Block[]): [last: Block, after: Block][] {
  const ends: [Block, Block][] = [];
  const [seen, path] = [new Set<Block>(), new Set<Block>()];
  const visit = (block: Block): void => {
    seen.add(block);
    path.add(block);
    for (const { to } of block.next) {
      const after =
        path.has(to) &&
        to.next.find(
          ({ edges }) => edges[0].choice?.name === "false" && ts.isIterationStatement(edges[0].choice.node, false),
        )?.to;
      if (after && !path.has(after)) ends.push([block, after]);
      if (!seen.has(to)) visit(to);
    }
    path.delete(block);
  };
  visit(entry);
  return ends;
}

function nameOf({ edges }: Way): string {
  const names = edges.map(({ choice }) => {
    if (!choice || !ts.isCaseOrDefaultClause(choice.node)) return choice?.name ?? "";
    return ts.isCaseClause(choice.node) ? shorten(`case ${choice.node.expression.getText()}`, 20) : "default";
  });
  return shorten([...new Set(names)].filter(Boolean).join(", "), 28);
}

function rowsOf({ kind, code, marks }: Block, { lineOf }: Drawing): Row[] {
  if (kind !== "code") return [{ style: "more", text: kind === "entry" ? "start" : "end" }];
  const steps = code.filter(isStep);
  return [
    ...fewOf(steps.length > 0 ? steps : code, (node) => ({ style: "code", line: lineOf(node), text: textOf(node) })),
    ...fewOf(marks, ({ text }) => ({ style: "mark", text: shorten(text, MOST_CHARACTERS) })),
  ];
}

function fewOf<Item>(items: readonly Item[], rowOf: (item: Item) => Row): Row[] {
  if (items.length <= MOST_ROWS) return items.map(rowOf);
  const more: Row = { style: "more", text: `and ${items.length - MOST_ROWS + 1} more` };
  return [...items.slice(0, MOST_ROWS - 2).map(rowOf), more, ...items.slice(-1).map(rowOf)];
}

function isStep(node: ts.Node): boolean {
  const declares = [
    ts.isImportDeclaration,
    ts.isFunctionDeclaration,
    ts.isInterfaceDeclaration,
    ts.isTypeAliasDeclaration,
  ];
  return !declares.some((test) => test(node));
}

function textOf(node: ts.Node): string {
  const { parent } = node;
  const isTest = ts.isIfStatement(parent)
    ? parent.expression === node
    : ts.isIterationStatement(parent, false) && !ts.isStatement(node) && isConditionOf(parent, node);
  const [first] = node.getText().split(/[\r\n]/, 1);
  const text = first.length < node.getWidth() ? `${first} …` : first;
  return `${shorten(text, MOST_CHARACTERS)}${isTest ? " ?" : ""}`;
}

function isConditionOf(loop: ts.IterationStatement, node: ts.Node): boolean {
  if (ts.isForStatement(loop)) return loop.condition === node;
  return (ts.isWhileStatement(loop) || ts.isDoStatement(loop)) && loop.expression === node;
}

function shorten(text: string, most: number): string {
  const plain = text.replace(/\s+/g, " ");
  return plain.length > most ? `${plain.slice(0, most - 1).toWellFormed()}…` : plain;
}

function drawBlock(
  block: Block,
  rows: readonly Row[],
  { x = 0, y = 0, width, height }: NodeLabel,
  drawing: Drawing,
): Html {
  const role = ROLES.find((one) => block.marks.some((mark) => mark.role === one));
  const [left, top] = [round(x - width / 2), round(y - height / 2)];
  const isRound = block.kind !== "code" || block.next.length > 1 || block.code.length === 0;
  const shape = html`<g class="block ${role}"><rect x="${left}" y="${top}" width="${round(width)}" height="${height}" rx="${isRound ? 12 : 3}"/>${rows.map(
    ({ style, line, text }, at) =>
      html`<text class="${style}" x="${left + 1.25 * PADDING}" y="${top + ROW_HEIGHT * (at + 1)}">${line && html`<tspan class="more">${line} </tspan>`}${text}</text>`,
  )}</g>`;
  const subject = block.code.find(isStep) ?? block.marks[0]?.node;
  const href = subject && drawing.hrefOf(subject);
  return href ? html`<a href="${href}">${shape}</a>` : shape;
}

/** Thicker the more often it was taken, and dashed if never. */
function drawArrow(points: readonly Point[], count: number | undefined, most: number): Html {
  const at = ({ x, y }: Point): string => `${round(x)} ${round(y)}`;
  const between = (a: Point, b: Point): Point => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${at(point)} ${at(index + 3 === points.length ? next : between(point, next))}`;
  });
  const thickness = 1 + 1.5 * Math.sqrt((count ?? 0) / most);
  return html`<path class="way ${count === 0 && "never"}" stroke-width="${round(thickness)}" d="M${at(points[0])}${bends.join("")}"/>`;
}

function drawLabel(text: string, { x = 0, y = 0, width = 0 }: EdgeLabel): Html {
  return html`<rect class="backing" x="${round(x - width / 2)}" y="${round(y - 7)}" width="${round(width)}" height="14"/><text class="odds" x="${round(x)}" y="${round(y + 4)}">${text}</text>`;
}

function round(length: number): number {
  return Math.round(10 * length) / 10;
}
