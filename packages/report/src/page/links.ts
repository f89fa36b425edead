import path from "node:path";
import type { Place } from "@homp/transform/explain/explanation";
import { relativePath, type SourceProject, spanOf } from "@homp/transform/source/project";
import type { ts } from "ts-morph";
import { type Html, html } from "./html.ts";

/** Links into the source. It remembers their targets, so that the source can show at least those. */
export class Links {
  readonly #files: ReadonlyMap<string, { readonly number: number; readonly lines: Set<number> }>;
  readonly #sharedNames: ReadonlySet<string>;

  constructor(private readonly project: SourceProject) {
    this.#files = new Map(
      project.files.map(({ fileName }, number) => [relativePath(project, fileName), { number, lines: new Set() }]),
    );
    const names = [...this.#files.keys()].map((file) => path.posix.basename(file)).sort();
    this.#sharedNames = new Set(names.filter((name, at) => name === names[at + 1]));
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

  /** Without the folders, unless another file has the same name. */
  nameOf(place: Place | undefined): string {
    const name = path.posix.basename(place?.file ?? "");
    return place ? `${this.#sharedNames.has(name) ? place.file : name}:${place.line}` : "";
  }

  to(place: Place | undefined): Html {
    const href = this.hrefOf(place);
    if (!href) return html`<span class="faint">outside the source</span>`;
    return html`<a class="place" href="${href}" title="${place?.file}">${this.nameOf(place)}</a>`;
  }

  targetsIn(file: string): ReadonlySet<number> {
    return this.#files.get(file)?.lines ?? new Set();
  }
}
