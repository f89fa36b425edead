/** The files that homp has something to say about, with its notes under their lines. */
import { relativePath, type SourceProject } from "@homp/transform/source/project";
import type { ts } from "ts-morph";
import { counted } from "../amounts.ts";
import { highlight } from "./highlight.ts";
import { type Content, type Html, html, longList, note } from "./html.ts";
import type { LineNote } from "./line-notes.ts";
import type { Links } from "./links.ts";
import { groupBy, sum } from "./subject.ts";

/** A stretch of more lines than this, none of them near a note or a link, is folded away. */
const LONGEST_QUIET_STRETCH = 8;
const CONTEXT_LINES = 3;
/** Past this many lines in all, folded stretches are left out, to keep the page light. */
const MOST_LINES = 20_000;
const OPEN_FILES = 3;

interface Listing {
  readonly file: ts.SourceFile;
  readonly name: string;
  readonly notes: readonly LineNote[];
}

/** Call it last, once every link has been made. */
export function sourceSection(project: SourceProject, notes: readonly LineNote[], links: Links): Content {
  const notesOf = new Map(groupBy(notes, ({ file }) => file).map((group) => [group[0].file, group]));
  const weightOf = (listing: Listing): number =>
    sum(listing.notes, ({ style, badge }) => (badge === "ran" ? 1e6 : style === "wasted" ? 1e3 : 1));
  const listings = project.files
    .map((file) => ({ file, name: relativePath(project, file.fileName) }))
    .map(({ file, name }): Listing => ({ file, name, notes: notesOf.get(name) ?? [] }))
    .filter(({ file, name, notes }) => notes.length > 0 || links.targetsIn(name).size > 0 || file === project.entry)
    .sort((a, b) => weightOf(b) - weightOf(a));
  const isWhole = sum(listings, ({ file }) => file.getLineStarts().length) <= MOST_LINES;
  const others = project.files.length - listings.length;
  return [
    note(
      "A write's static status is 1 if it surely reaches the parameter, and 3 if the analysis can't tell. Its dynamic status is 1 if the profile saw it do so, 2 if it saw only other arrays, and 3 if no profile says. ASAP uploads just after the write, and LATE at the next call.",
    ),
    listings.length > 2 * OPEN_FILES &&
      html`<input type="search" placeholder="Filter files" aria-label="Filter files">`,
    longList(
      listings.map(
        (listing, at) =>
          html`<details class="card file" ${at < OPEN_FILES && "open"}><summary><code>${listing.name}</code><span class="aside">${listing.notes.some(({ badge }) => badge === "wasted") && html`<b class="badge wasted">wasted</b>`} ${counted(listing.notes.length, "note")}</span></summary><div class="listing">${list(listing, isWhole, links)}</div></details>`,
      ),
    ),
    others > 0 &&
      note(`${counted(others, "other file")} of the project ${others === 1 ? "has" : "have"} nothing to show.`),
  ];
}

function list({ file, name, notes }: Listing, isWhole: boolean, links: Links): Content {
  const codeOf = highlight(file);
  const notesAt = new Map(groupBy(notes, ({ line }) => line).map((group) => [group[0].line, group]));
  const starts = file.getLineStarts();
  const last = starts.length - Number(starts.length > 1 && starts.at(-1) === file.text.length);
  const row = (line: number): Html =>
    html`<div class="line" id="${links.idOf({ file: name, line })}" data-line="${line}">${codeOf(line)}</div>${showNotes(notesAt.get(line) ?? [])}`;
  const rows = (from: number, to: number): Html[] => Array.from({ length: to - from }, (_, at) => row(from + at));

  const shown: Content[] = [];
  let next = 1;
  const showUpTo = (end: number): void => {
    const quiet = end - next;
    if (quiet <= 0) return;
    if (quiet <= LONGEST_QUIET_STRETCH) shown.push(rows(next, end));
    else if (isWhole)
      shown.push(html`<details><summary class="quiet">${quiet} lines</summary>${rows(next, end)}</details>`);
    else shown.push(html`<div class="quiet">${quiet} lines are left out</div>`);
    next = end;
  };
  for (const line of [...new Set([...notesAt.keys(), ...links.targetsIn(name)])].sort((a, b) => a - b)) {
    showUpTo(line - CONTEXT_LINES);
    const end = Math.max(next, Math.min(line + CONTEXT_LINES, last) + 1);
    shown.push(rows(next, end));
    next = end;
  }
  showUpTo(last + 1);
  return shown;
}

function showNotes(notes: readonly LineNote[]): Content {
  if (notes.length === 0) return false;
  const all = notes.map(
    ({ style, badge, text }) => html`<p><b class="badge ${style}">${badge}</b><span>${text}</span></p>`,
  );
  return html`<div class="notes">${longList(all)}</div>`;
}
