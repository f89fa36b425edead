/** The run in a few figures, and where each call ran. */
import { counted, duration, percentage, rounded, size } from "../amounts.ts";
import type { Run } from "../read-run.ts";
import { type Direction, isProgramData } from "../recorder/recording.ts";
import { type Content, type Html, html, longTable, note } from "./html.ts";
import type { Links } from "./links.ts";
import { groupBy, sum } from "./subject.ts";

export function summary(run: Run, links: Links): Content {
  const traffic = run.traffic.filter(isProgramData);
  const moved = (direction: Direction, title: string): Html => {
    const own = traffic.filter((one) => one.direction === direction);
    const detail = counted(
      sum(own, ({ transfers }) => transfers),
      "transfer",
    );
    return figure(direction, title, size(sum(own, ({ bytes }) => bytes)), detail);
  };
  const [wasted, total] = [sum(run.waste, ({ bytes }) => bytes), sum(traffic, ({ bytes }) => bytes)];
  const byDevice = groupBy(run.calls, ({ device }) => device).map(
    (calls) => `${rounded(sum(calls, ({ count }) => count))} on ${calls[0].device}`,
  );
  const launches = counted(
    sum(
      run.lanes.flatMap(({ category, spans }) => (category === "launch" ? spans : [])),
      ({ count }) => count,
    ),
    "launch",
  );
  const calls = run.calls
    .toSorted((a, b) => b.ms - a.ms)
    .map(({ codelet, place, device, count, ms }) => [
      html`<code>${codelet}</code>`,
      links.to(run.placeOf(place)),
      device === "js" ? "js (the original)" : device,
      rounded(count),
      duration(ms),
      duration(ms / count),
    ]);
  return [
    warnings(run, links).map((text) => html`<p class="warning">${text}</p>`),
    html`<dl class="figures">${[
      figure("", "Time", duration(run.endMs - run.startMs), `${duration(run.overheadMs)} of it for recording`),
      figure("launch", "Calls", rounded(sum(run.calls, ({ count }) => count)), [...byDevice, launches].join(", ")),
      moved("upload", "Uploaded"),
      moved("download", "Downloaded"),
      figure(
        wasted > 0 ? "wasted" : "",
        "Wasted",
        size(wasted),
        total > 0 && `${percentage(wasted / total)} of the bytes moved`,
      ),
    ]}</dl>`,
    calls.length > 0 && longTable(["Codelet", "Called at", "Ran on", "Calls#", "Time#", "Each#"], calls),
    devices(run),
  ];
}

function figure(style: string, title: string, value: string, detail: Content): Html {
  return html`<div class="${style}"><dt>${title}</dt><dd><strong>${value}</strong>${detail}</dd></div>`;
}

function warnings({ ending, isWhole, stats, placeOf }: Run, links: Links): Content[] {
  const fallbacks = Object.entries(stats?.fallbacks ?? {}).map(([key, count]) => {
    const [, place = "", reason = key] = /^(.*?:\d+): (.*)$/s.exec(key) ?? [];
    return html`${links.to(placeOf(place))} ran as plain JavaScript ${counted(count, "time")}, since ${reason}.`;
  });
  if (!isWhole) return [`The program was stopped by ${ending}. This is the run until shortly before that.`];
  return ending === 0 ? fallbacks : [`The program ended with exit code ${ending}.`, ...fallbacks];
}

function devices({ stats }: Run): Content {
  if (!stats || stats.devices.length === 0) return false;
  const names = stats.devices.map(({ kind, name }) => `${kind}: ${name}`).join("; ");
  const peak = stats.peakDeviceBytes > 0 ? ` At most ${size(stats.peakDeviceBytes)} was on a GPU.` : "";
  return note(`Devices: ${names}.${peak}`);
}
