/** Applies edits to a text, and maps the result back to it, copies included. */
import MagicString, { type SourceMapSegment } from "magic-string";

interface Edit {
  readonly start: number;
  readonly end: number;
  /** The ids of the forks whose copies leave it out. */
  readonly skippedIn?: readonly object[];
}

export interface Fork {
  readonly id: object;
  /** Goes between the copy and the original. */
  readonly middle: string;
}

export interface Wrapper extends Edit {
  readonly prefix: string;
  readonly suffix: string;
  readonly fork?: Fork;
}

export interface Replacement extends Edit {
  readonly text: string;
}

export interface Edits {
  /** Outermost first. */
  readonly wrappers: readonly Wrapper[];
  readonly replacements: readonly Replacement[];
  readonly preamble?: { readonly position: number; readonly text: string };
}

export interface Rendered {
  readonly lines: string[];
  /** For each line. */
  readonly mappings: SourceMapSegment[][];
}

/** A line that holds the place of a copy. No source has it, as it can't be encoded. */
const PLACEHOLDER = "\udfff\ud800 copy";

function renderCopy(source: string, edits: Edits, forked: Wrapper, { id }: Fork): Rendered {
  const { start, end } = forked;
  const moveIn = <T extends Edit>(list: readonly T[]): T[] =>
    list
      .filter((edit) => start <= edit.start && edit.end <= end && !edit.skippedIn?.includes(id))
      .map((edit) => ({ ...edit, start: edit.start - start, end: edit.end - start }));
  const wrappers = moveIn(edits.wrappers.slice(edits.wrappers.indexOf(forked) + 1));
  const { lines, mappings } = render(source.slice(start, end), { wrappers, replacements: moveIn(edits.replacements) });

  const linesBefore = source.slice(0, start).split("\n");
  const [firstLine, firstColumn] = [linesBefore.length - 1, linesBefore[linesBefore.length - 1].length];
  const moveOut = ([generated, , line = 0, column = 0]: SourceMapSegment): SourceMapSegment => {
    return [generated, 0, firstLine + line, line === 0 ? firstColumn + column : column];
  };
  return { lines, mappings: mappings.map((segments) => segments.map(moveOut)) };
}

export function render(source: string, edits: Edits): Rendered {
  const text = new MagicString(source);
  const copies: Rendered[] = [];
  for (const { start, end, text: replacement } of edits.replacements) text.update(start, end, replacement);
  for (const wrapper of edits.wrappers) {
    const { start, end, suffix, fork } = wrapper;
    const prefix = fork ? `${wrapper.prefix}\n${PLACEHOLDER}\n${fork.middle}` : wrapper.prefix;
    if (fork) copies.push(renderCopy(source, edits, wrapper, fork));
    if (start === end) text.appendLeft(start, prefix + suffix);
    else text.appendRight(start, prefix).prependLeft(end, suffix);
  }
  if (edits.preamble) text.prependLeft(edits.preamble.position, edits.preamble.text);

  const { mappings } = text.generateDecodedMap({ hires: "boundary" });
  const pieces = text
    .toString()
    .split("\n")
    .map((line, at): Rendered => {
      return (line === PLACEHOLDER && copies.shift()) || { lines: [line], mappings: [mappings[at] ?? []] };
    });
  return { lines: pieces.flatMap((piece) => piece.lines), mappings: pieces.flatMap((piece) => piece.mappings) };
}
