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
export function table(headings: readonly string[], rows: readonly (readonly Content[])[]): Html {
  const alignment = (column: number): string => (headings[column].endsWith("#") ? "number" : "");
  return html`<div class="scrolls"><table><thead><tr>${headings.map(
    (heading, column) => html`<th class="${alignment(column)}">${heading.replace(/#$/, "")}</th>`,
  )}</tr></thead><tbody>${rows.map(
    (cells) => html`<tr>${cells.map((cell, column) => html`<td class="${alignment(column)}">${cell}</td>`)}</tr>\n`,
  )}</tbody></table></div>`;
}

const ROWS_IN_VIEW = 12;

/** Like `table`, with all but the first rows folded away. */
export function longTable(headings: readonly string[], rows: readonly (readonly Content[])[]): Content {
  const rest = rows.length > ROWS_IN_VIEW + 3 ? rows.slice(ROWS_IN_VIEW) : [];
  return [
    table(headings, rows.slice(0, rows.length - rest.length)),
    rest.length > 0 &&
      html`<details class="rest"><summary>${rest.length} more</summary>${table(headings, rest)}</details>`,
  ];
}

export function note(text: Content): Html {
  return html`<p class="note">${text}</p>`;
}
