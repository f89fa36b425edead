/** The timeline's frame and data. The page's script draws it. */
import type { Run } from "../read-run.ts";
import type { Span } from "../recorder/recording.ts";
import type { SpanData, TimelineData } from "../timeline-data.ts";
import { type Content, Html, html, note } from "./html.ts";
import type { Links } from "./links.ts";

const TITLES: Readonly<Record<string, string>> = {
  call: "Calls",
  upload: "Uploads",
  launch: "Kernels",
  download: "Downloads",
};

export function timelineSection(run: Run, links: Links): Content {
  if (run.lanes.length === 0) return note("The program came to no callsite or region.");
  // Without a `<`, nothing in the data can end its element.
  const data = JSON.stringify(timelineData(run, links)).replaceAll("<", "\\u003c");
  const isMerged = run.lanes.some(({ spans }) => spans.some(({ count }) => count > 1));
  return html`<div class="toolbar">
<span class="key call">call</span><span class="key upload">upload</span><span class="key launch">kernel</span><span class="key download">download</span><span class="key wasted">wasted</span>
<span class="buttons"><button data-zoom="0.4" aria-label="Zoom in">+</button><button data-zoom="2.5" aria-label="Zoom out">−</button><button data-zoom="Infinity">Whole run</button></span>
</div>
<div class="timeline"><canvas tabindex="0" role="img" aria-label="Calls, uploads, kernels and downloads over time"></canvas><div class="tip" hidden></div></div>
<noscript>${note("The timeline needs JavaScript.")}</noscript>
<script type="application/json" id="timeline-data">${new Html(data)}</script>
${note([
  "Drag across a stretch to zoom in, and click an event to see its line. Shift-drag or ← → pans; Ctrl-wheel or + − zooms. ",
  "Times are the program's thread's: a GPU's kernel shows when it was sent, and the download that waits for it includes the wait.",
  isMerged && " The run is long, so after the first events of each row, neighbours share a bar.",
])}`;
}

function timelineData(run: Run, links: Links): TimelineData {
  const labels: TimelineData["labels"][number][] = [];
  const numbers = new Map<string, number>();
  const labelOf = ({ name, line }: Span): number => {
    const [key, place] = [`${line} ${name}`, run.placeOf(line)];
    if (!numbers.has(key))
      numbers.set(key, labels.push({ name, place: links.nameOf(place), href: links.hrefOf(place) }) - 1);
    return numbers.get(key) ?? 0;
  };
  const dataOf = (span: Span): SpanData => [
    toMicrosecond(span.startMs - run.startMs),
    toMicrosecond(span.endMs - span.startMs),
    toMicrosecond(span.busyMs),
    span.count,
    span.bytes,
    span.wastedBytes,
    labelOf(span),
  ];
  const order = Object.keys(TITLES);
  const hasSeveralDevices = new Set(run.lanes.map(({ device }) => device)).size > 1;
  const lanes = run.lanes
    .toSorted((a, b) => order.indexOf(a.category) - order.indexOf(b.category) || b.device.localeCompare(a.device))
    .map(({ category, device, spans }) => ({
      title: hasSeveralDevices ? `${TITLES[category]}, ${device}` : TITLES[category],
      category,
      spans: spans.map(dataOf),
    }));
  return { durationMs: run.endMs - run.startMs, labels, lanes };
}

function toMicrosecond(ms: number): number {
  return Math.round(1000 * ms) / 1000;
}
