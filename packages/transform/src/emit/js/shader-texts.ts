/**
 * A program's shaders share most of their lines, and would otherwise add megabytes to what it parses at its start. So each
 * line is printed once, and a shader is put together when a device asks for it.
 */

export function template(text: string): string {
  return `\`\n${text.replace(/\\|`|\$(?=\{)/g, "\\$&").replaceAll("\r", "\\r")}\``;
}

export class ShaderTexts {
  /** From 1, since a template begins with an empty line. */
  readonly #numbers = new Map<string, number>();

  /** JavaScript for the text, after an empty line. */
  add(text: string): string {
    const runs: [first: number, count: number][] = [];
    for (const line of text.split("\n")) {
      const number = this.#numbers.get(line) ?? this.#numbers.size + 1;
      this.#numbers.set(line, number);
      const last = runs.at(-1);
      if (last && last[0] + last[1] === number) last[1]++;
      else runs.push([number, 1]);
    }
    return `$wgsl("${runs.map(([first, count]) => (count === 1 ? first : `${first}+${count}`)).join(" ")}")`;
  }

  /** Call it last. */
  declarations(): string[] {
    if (this.#numbers.size === 0) return [];
    return [
      "// Each run is a line's number, and perhaps how many to take from there.",
      "function $wgsl(runs) {",
      `  const lines = ${template([...this.#numbers.keys()].join("\n"))}.split("\\n");`,
      '  const bounds = runs.split(" ").map((run) => run.split("+").map(Number));',
      '  return ["", ...bounds.flatMap(([first, count = 1]) => lines.slice(first, first + count))].join("\\n");',
      "}",
      "",
    ];
  }
}
