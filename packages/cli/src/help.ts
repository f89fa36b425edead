import type { Command, Flag } from "./command-table.ts";

const OPERANDS: Record<Command["takes"], string> = {
  flags: "[flags]",
  program: "<program.ts> [flags]",
  "program and arguments": "<program.ts> [flags] [-- the program's arguments]",
};

export function commandsHelp(commands: readonly Command[]): string {
  return [
    "Usage: homp <command> [program.ts] [flags]\n",
    table(commands.map(({ name, summary }) => [name, summary])),
    "Run `homp <command> --help` for its flags and examples, and `homp --version` for the version.\n",
  ].join("\n");
}

export function commandHelp({ name, summary, flags, takes, examples }: Command): string {
  return [
    `${summary}.\n`,
    `Usage: homp ${name} ${OPERANDS[takes]}\n`,
    table([...flags.map(flagRow), ["--help", "print this"]]),
    `Examples:\n${examples.map((example) => `  ${example}\n`).join("")}`,
  ].join("\n");
}

function flagRow({ name, value, help, required }: Flag): [string, string] {
  return [`--${name}${value ? ` ${value}` : ""}`, required ? `${help} (required)` : help];
}

function table(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}\n`).join("");
}
