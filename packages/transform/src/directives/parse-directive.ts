/** Parses the text that follows `#pragma homp`. Any text gives a directive or a mistake. */
import type { DeviceKind } from "@homp/runtime/abi/kernel";
import type { Precision } from "../ir/kernel.ts";
import { closestTo, quoteAll, suggest } from "../spelling.ts";

const KERNEL_CLAUSES = ["target", "precision", "wgsl", "args"] as const;
const CALL_CLAUSES = ["cond", "asynchronous"] as const;
const CLAUSES_OF = {
  codelet: KERNEL_CLAUSES,
  callsite: CALL_CLAUSES,
  region: [...KERNEL_CLAUSES, ...CALL_CLAUSES],
  advancedload: ["args"],
  delegatedstore: ["args"],
  synchronize: ["await"],
  allocate: ["args"],
  release: ["args"],
  resident: [],
  independent: [],
} as const;
const KINDS = Object.keys(CLAUSES_OF);
const ALL_CLAUSES: readonly string[] = [...new Set(Object.values(CLAUSES_OF).flat())];

export type DirectiveKind = keyof typeof CLAUSES_OF;

export interface Directive {
  kind: DirectiveKind;
  label?: string;
  targets: DeviceKind[];
  precision?: Precision;
  wgsl?: string;
  claims: { parameter: string; io: "in" | "out" | "inout" }[];
  args: string[];
  cond?: string;
  asynchronous: boolean;
  awaits: boolean;
}

export class DirectiveMistake {
  /** For a mistake in a clause: the directive as far as it was understood. */
  understood: Directive | undefined;

  constructor(
    readonly code: "unknown-directive" | "unknown-clause" | "bad-clause",
    readonly cause: string,
    readonly fix: string,
  ) {}
}

const WORD = /[\p{ID_Continue}$#]+/uy;
const LABEL = /[\p{ID_Continue}$#][\p{ID_Continue}$#.-]*/uy;
const ARGUMENT = /[\p{ID_Continue}$#][\p{ID_Continue}$#.]*/uy;
const QUOTED = /"[^"]*"|'[^']*'/y;

class Cursor {
  at = 0;

  constructor(private readonly text: string) {}

  take(pattern: RegExp): string | undefined {
    while (/\s/.test(this.text[this.at] ?? "")) this.at++;
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  skipCommas(): void {
    this.take(/[\s,]*/y);
  }

  /** What is left, short of a remark after `//`. */
  get rest(): string {
    const rest = this.text.slice(this.at).trim();
    return rest.startsWith("//") ? "" : rest;
  }
}

export function parseDirective(text: string): Directive | DirectiveMistake {
  let directive: Directive | undefined;
  try {
    const cursor = new Cursor(text);
    const head = parseHead(cursor);
    directive = { ...head, targets: [], claims: [], args: [], asynchronous: false, awaits: false };
    for (cursor.skipCommas(); cursor.rest !== ""; cursor.skipCommas()) parseClause(cursor, directive);
    return directive;
  } catch (thrown) {
    if (!(thrown instanceof DirectiveMistake)) throw thrown;
    thrown.understood = directive;
    return thrown;
  }
}

function kindOf(word: string | undefined): DirectiveKind | undefined {
  const lower = word?.toLowerCase() ?? "";
  return KINDS.includes(lower) ? (lower as DirectiveKind) : undefined;
}

function parseHead(cursor: Cursor): { kind: DirectiveKind; label?: string } {
  cursor.skipCommas();
  const first = cursor.take(LABEL);
  const afterFirst = cursor.at;
  cursor.skipCommas();
  const second = cursor.take(LABEL);
  const labelled = kindOf(second);
  if (labelled) return { kind: labelled, label: first };
  cursor.at = afterFirst;
  const bare = kindOf(first);
  if (bare) return { kind: bare };

  const words = [second, first].filter((word) => word !== undefined);
  const candidates = words.filter((word) => !ALL_CLAUSES.includes(word.toLowerCase()));
  const meant = candidates.find((word) => closestTo(word, KINDS)) ?? candidates[0];
  if (meant) throw new DirectiveMistake("unknown-directive", `\`${meant}\` is not a directive`, suggest(meant, KINDS));
  throw new DirectiveMistake("unknown-directive", "`#pragma homp` names no directive", `add one of ${quoteAll(KINDS)}`);
}

function parseClause(cursor: Cursor, directive: Directive): void {
  const word = cursor.take(WORD);
  const clause = word?.toLowerCase() ?? "";
  const allowed: readonly string[] = CLAUSES_OF[directive.kind];
  if (!allowed.includes(clause)) throw unknownClause(word ?? cursor.rest, directive.kind);
  const once = <Value>(previous: Value | undefined, value: Value): Value => {
    if (previous === undefined || previous === value) return value;
    throw new DirectiveMistake("bad-clause", `\`${clause}\` is given twice, with different values`, "keep one");
  };

  if (clause === "asynchronous") directive.asynchronous = true;
  else if (clause === "await") directive.awaits = true;
  else if (clause === "args") parseArgs(cursor, directive);
  else if (clause === "cond") directive.cond = once(directive.cond, parseQuoted(cursor, 'cond="n > 1000"'));
  else if (clause === "wgsl") directive.wgsl = once(directive.wgsl, parseQuoted(cursor, 'wgsl="kernel.wgsl"'));
  else if (clause === "precision") {
    const precision = parseChoice(cursor, /=/y, "precision", ["f32", "df64", "f64", "exact"]);
    directive.precision = once(directive.precision, precision);
  } else {
    do directive.targets.push(parseChoice(cursor, /[=:]/y, "target", ["webgpu", "cpu"]));
    while (cursor.rest.startsWith(":"));
  }
}

function unknownClause(word: string, kind: DirectiveKind): DirectiveMistake {
  const allowed: readonly string[] = CLAUSES_OF[kind];
  const owners = Object.entries(CLAUSES_OF).filter(([, clauses]) => clauses.some((one) => one === word.toLowerCase()));
  let fix = allowed.length > 0 ? suggest(word, allowed) : `remove it: \`${kind}\` takes no clause`;
  if (owners.length > 0) fix = `it belongs on ${quoteAll(owners.map(([owner]) => owner))}`;
  else if (["webgpu", "cpu"].includes(word)) fix = "join several targets with colons: `target=webgpu:cpu`";
  return new DirectiveMistake("unknown-clause", `\`${word}\` is not a clause of \`${kind}\``, fix);
}

function parseChoice<const Choice extends string>(
  cursor: Cursor,
  separator: RegExp,
  clause: string,
  choices: readonly Choice[],
): Choice {
  const word = cursor.take(separator) && cursor.take(WORD);
  const choice = choices.find((one) => one === word?.toLowerCase());
  if (choice) return choice;
  if (word)
    throw new DirectiveMistake("bad-clause", `\`${word}\` is not a value of \`${clause}\``, suggest(word, choices));
  throw new DirectiveMistake(
    "bad-clause",
    `\`${clause}\` has no value`,
    `write \`${clause}=\` and one of ${quoteAll(choices)}`,
  );
}

function parseQuoted(cursor: Cursor, example: string): string {
  const value = (cursor.take(/=/y) && cursor.take(QUOTED))?.slice(1, -1).trim();
  if (value) return value;
  throw new DirectiveMistake(
    "bad-clause",
    "this clause needs a value in straight quotes",
    `write it as \`${example}\``,
  );
}

function parseArgs(cursor: Cursor, directive: Directive): void {
  const claims = directive.kind === "codelet" || directive.kind === "region";
  const example = claims ? "args[a, b].io=in" : "args[a, b]";
  const malformed = new DirectiveMistake("bad-clause", "`args` is malformed", `write it as \`${example}\``);
  if (!cursor.take(/\[/y)) throw malformed;
  const names: string[] = [];
  do {
    const name = cursor.take(ARGUMENT);
    if (!name) throw malformed;
    names.push(name);
    cursor.take(/[,;]/y);
  } while (!cursor.take(/]/y));

  const hasIo = cursor.take(/\.\s*io\b/iy) !== undefined;
  if (hasIo !== claims) throw malformed;
  if (claims) {
    const io = parseChoice(cursor, /=/y, "io", ["in", "out", "inout"]);
    directive.claims.push(...names.map((parameter) => ({ parameter, io })));
  } else directive.args.push(...names);
}
