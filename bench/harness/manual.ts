/** Puts a run's tables and charts into docs/performance.md, in place of the last run's. */
import fs from "node:fs";
import path from "node:path";

function headsOf(table: string): string {
  const [row] = table.split("\n");
  return row.replace(/ +/g, " ");
}

export class Manual {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Replaces the one table that has the same heads. */
  writeTable(table: string): void {
    const file = path.join(this.#folder, "performance.md");
    const paragraphs = fs.readFileSync(file, "utf8").split("\n\n");
    const at = paragraphs.findIndex((paragraph) => headsOf(paragraph) === headsOf(table));
    if (at < 0) {
      throw new Error(
        `${file} has no table headed ${headsOf(table)}, so it was left as it is. Is every peer installed?`,
      );
    }
    fs.writeFileSync(file, paragraphs.with(at, table).join("\n\n"));
  }

  writeImage(name: string, svg: string): void {
    fs.writeFileSync(path.join(this.#folder, "images", name), svg);
  }
}
