/** How many bytes of each array moved, and from which lines. */
import { counted, duration, size } from "../amounts.ts";
import type { Run } from "../read-run.ts";
import { type Direction, isProgramData, type Traffic } from "../recorder/recording.ts";
import { type Content, type Html, html, joined, longTable, note } from "./html.ts";
import type { Links } from "./links.ts";
import { groupBy, sum } from "./subject.ts";

const MOST_LINES = 3;

const bytesOf = (traffic: readonly { readonly bytes: number }[]): number => sum(traffic, ({ bytes }) => bytes);

export function arraysSection(run: Run, links: Links): Content {
  const arrays = groupBy(run.traffic, ({ array }) => array).sort((a, b) => bytesOf(b) - bytesOf(a));
  if (arrays.length === 0) return note("Nothing was moved.");
  const most = Math.max(1, bytesOf(arrays[0]));
  const rows = arrays.map((traffic) => {
    const [{ array }] = traffic;
    const toward = (direction: Direction): Traffic[] => traffic.filter((one) => one.direction === direction);
    const bar = (direction: Direction): Html =>
      html`<i class="${direction}" style="width:${((100 * bytesOf(toward(direction))) / most).toFixed(2)}%"></i>`;
    const lines = groupBy(traffic, ({ line }) => JSON.stringify(run.placeOf(line)) ?? "")
      .sort((a, b) => bytesOf(b) - bytesOf(a))
      .map(([{ line }]) => run.placeOf(line));
    const wasted = bytesOf(run.waste.filter((one) => one.array === array));
    return [
      html`<code>${array}</code>`,
      html`<span class="bar">${bar("upload")}${bar("download")}</span>`,
      amount(toward("upload")),
      amount(toward("download")),
      wasted > 0 && html`<span class="lost">${size(wasted)}</span>`,
      duration(sum(traffic, ({ ms }) => ms)),
      [
        joined(
          lines.slice(0, MOST_LINES).map((place) => links.to(place)),
          " ",
        ),
        lines.length > MOST_LINES && ` and ${lines.length - MOST_LINES} more`,
      ],
    ];
  });
  return [
    longTable(["Array", "", "Uploaded#", "Downloaded#", "Wasted#", "Time#", "Moved at"], rows),
    note([
      "An array counts under the codelet's input that it was last passed as. Pages of zeros are not sent.",
      !run.traffic.every(isProgramData) &&
        " Names in parentheses are homp's own: partial sums and returned numbers, and checkpoints against a lost GPU.",
    ]),
  ];
}

function amount(traffic: readonly Traffic[]): Content {
  const [bytes, transfers] = [bytesOf(traffic), sum(traffic, (one) => one.transfers)];
  return (
    transfers > 0 && html`<data value="${bytes}">${size(bytes)}</data><small>${counted(transfers, "transfer")}</small>`
  );
}
