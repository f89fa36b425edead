/** Markup is made only by the `html` tag, which escapes all that is put into it. So users' text stays text. */

export class Html {
  constructor(readonly markup: string) {}
}

/** `false` and `undefined` leave nothing. */
export type Content = Html | string | number | false | undefined | readonly Content[];

/** Attributes must be in double quotes. */
export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(parts.reduce((markup, part, at) => markup + markupOf(contents[at - 1]) + part));
}

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
/** Controls that would vanish, or turn the text around them back to front. */
const INVISIBLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (typeof content === "object") return content.map(markupOf).join("");
  if (content === false || content === undefined) return "";
  return `${content}`
    .replace(/[&<>"]/g, (character) => ENTITIES[character])
    .replace(INVISIBLE, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

export function joined(contents: readonly Content[], separator: string): Content {
  return contents.map((content, at) => [at > 0 && separator, content]);
}

/** A heading that ends in `#` stands over numbers. */
function table(headings: readonly string[], rows: readonly (readonly Content[])[]): Html {
  const alignment = (column: number): string => (headings[column].endsWith("#") ? "number" : "");
  return html`<div class="scrolls"><table><thead><tr>${headings.map(
    (heading, column) => html`<th class="${alignment(column)}">${heading.replace(/#$/, "")}</th>`,
  )}</tr></thead><tbody>${rows.map(
    (cells) => html`<tr>${cells.map((cell, column) => html`<td class="${alignment(column)}">${cell}</td>`)}</tr>\n`,
  )}</tbody></table></div>`;
}

/** Shows about so many items, and folds the rest away. */
function firstFew<Item>(items: readonly Item[], most: number, show: (part: readonly Item[]) => Content): Content {
  const rest = items.length > most + 2 ? items.slice(most) : [];
  return [
    show(items.slice(0, items.length - rest.length)),
    rest.length > 0 && html`<details class="rest"><summary>${rest.length} more</summary>${show(rest)}</details>`,
  ];
}

const ITEMS_IN_VIEW = 8;

export function longTable(headings: readonly string[], rows: readonly (readonly Content[])[]): Content {
  return firstFew(rows, ITEMS_IN_VIEW, (part) => table(headings, part));
}

export function longList(items: readonly Content[]): Content {
  return firstFew(items, ITEMS_IN_VIEW, (part) => part);
}

export function note(text: Content): Html {
  return html`<p class="note">${text}</p>`;
}
