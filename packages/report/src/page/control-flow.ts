/** The graph of each routine that launches or moves something. */
import { completeCounts } from "@homp/transform/host/flow/complete-counts";
import type { ControlFlow, FlowEdge, Routine } from "@homp/transform/host/flow/control-flow";
import { ts } from "ts-morph";
import { counted } from "../amounts.ts";
import { drawFlow } from "../flow/draw-flow.ts";
import { findBlocks } from "../flow/find-blocks.ts";
import { type Content, html, longList, note } from "./html.ts";
import type { Links } from "./links.ts";
import type { Subject } from "./subject.ts";

/** Laying out more takes seconds, and gives a picture that nobody can read. */
const MOST_BLOCKS = 250;

export function controlFlowSection(subject: Subject, links: Links): Content {
  const { shown, leftOut } = subject.flows;
  if (shown.length === 0) return note("Nothing is launched.");
  const graphs = shown.map((marked, at) => {
    const { graph, routine, exit } = marked.flow;
    const [name, blocks, counts] = [nameOf(routine), findBlocks(marked), countsOf(marked.flow, subject)];
    const [back] = graph.outEdges(exit) ?? [];
    const runs = counts.get(graph.edge(back));
    const drawing = {
      counts,
      lineOf: (node: ts.Node): number => links.placeOf(node).line,
      hrefOf: (node: ts.Node): string | undefined => links.hrefOf(links.placeOf(node)),
    };
    const picture =
      blocks.length > MOST_BLOCKS
        ? note(`It has ${blocks.length} blocks, which is too many to draw.`)
        : html`<div class="scrolls centred">${drawFlow(blocks, name, drawing)}</div>`;
    return html`<details class="card" ${at === 0 && "open"}><summary><code>${name}</code> ${links.to(links.placeOf(routine))}<span class="aside">${runs !== undefined && `ran ${counted(runs, "time")}`}</span></summary>${picture}</details>`;
  });
  return [
    note(originOfCounts(subject)),
    html`<svg width="0" height="0" class="shared"><marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9" markerHeight="9" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></svg>`,
    longList(graphs),
    leftOut > 0 &&
      note(
        `${counted(leftOut, "more function")} with less bearing on transfers ${leftOut === 1 ? "is" : "are"} left out.`,
      ),
  ];
}

function originOfCounts({ profile, run }: Subject): string {
  if (profile) return "The probabilities are the profile's, by which the transfers were placed.";
  if (run?.isWhole)
    return "The probabilities were counted in this run. No profile was given, so placement did not know them.";
  return "There are no probabilities, since there is neither a profile nor a whole run.";
}

function countsOf(flow: ControlFlow, { profile, run }: Subject): ReadonlyMap<FlowEdge, number> {
  if (profile)
    return completeCounts(flow, ({ choice }) => choice && (profile.timesChosen(choice.node, choice.name) ?? 0));
  return run?.isWhole ? completeCounts(flow, (edge) => run.edgeCounts.get(edge)) : new Map();
}

function nameOf(routine: Routine): string {
  if (ts.isSourceFile(routine)) return "(top level)";
  const own = ts.isConstructorDeclaration(routine) ? "constructor" : ts.getNameOfDeclaration(routine)?.getText();
  const owner = ts.isClassLike(routine.parent) ? routine.parent.name?.text : undefined;
  return `${owner ? `${owner}.` : ""}${own ?? "(anonymous)"}`;
}
