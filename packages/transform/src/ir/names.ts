/** Gives variables, arrays and labels names that are unique, and safe in any language that we print. */
export class Names {
  private readonly given = new Map<object, string>();
  private readonly taken: Set<string>;

  constructor(reserved: Iterable<string> = []) {
    this.taken = new Set(reserved);
  }

  of(item: { readonly name: string }): string {
    const known = this.given.get(item);
    if (known) return known;
    const base = item.name
      .replace(/[^A-Za-z0-9]+/g, "_")
      .replace(/^_|_$/g, "")
      .replace(/^(?=\d|$)/, "v");
    let name = base;
    for (let suffix = 2; this.taken.has(name); suffix++) name = `${base}_${suffix}`;
    this.taken.add(name);
    this.given.set(item, name);
    return name;
  }
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}
