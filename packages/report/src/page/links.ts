import type { Place } from "@homp/transform/explain/explanation";
import { relativePath, type SourceProject, spanOf } from "@homp/transform/project";
import type { ts } from "ts-morph";
import { type Html, html } from "./html.ts";

/** Links into the source. It remembers their targets, so that the source can show at least those. */
export class Links {
  readonly #files: ReadonlyMap<string, { readonly number: number; readonly lines: Set<number> }>;

  constructor(private readonly project: SourceProject) {
    this.#files = new Map(
      project.files.map(({ fileName }, number) => [relativePath(project, fileName), { number, lines: new Set() }]),
    );
  }

  placeOf(node: ts.Node): Place {
    const { file, line } = spanOf(node);
    return { file: relativePath(this.project, file), line };
  }

  /** Made of numbers alone, whatever the file is called. */
  idOf({ file, line }: Place): string {
    return `f${this.#files.get(file)?.number}-${line}`;
  }

  hrefOf(place: Place | undefined): string | undefined {
    const file = place && this.#files.get(place.file);
    file?.lines.add(place?.line ?? 0);
    return file && place && `#${this.idOf(place)}`;
  }

  to(place: Place | undefined): Html {
    const href = this.hrefOf(place);
    if (!href) return html`<span class="faint">outside the source</span>`;
    return html`<a class="place" href="${href}" title="${place?.file}">${shortName(place)}</a>`;
  }

  targetsIn(file: string): ReadonlySet<number> {
    return this.#files.get(file)?.lines ?? new Set();
  }
}

export function shortName(place: Place | undefined): string {
  return place ? `${place.file.split("/").slice(-2).join("/")}:${place.line}` : "";
}
