import fs from "node:fs";
import { parseArgs } from "node:util";
import { parseSettings, SETTING_VARIABLES } from "@homp/runtime/settings";
import { suggest } from "@homp/transform/suggest";
import type { Command } from "./command-table.ts";
import { messageOf, UsageError } from "./errors.ts";

export interface Invocation {
  readonly entry: string;
  /** A switch that was given has the value "1". */
  readonly flags: ReadonlyMap<string, string>;
  /** The run-time settings among the flags. */
  readonly variables: Readonly<Record<string, string>>;
  readonly programArguments: readonly string[];
}

export function parseArguments(command: Command, argv: readonly string[]): Invocation | "help" {
  const divider = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const options = Object.fromEntries(
    command.flags.map(({ name, value }) => [name, { type: value ? "string" : "boolean" } as const]),
  );
  const { tokens } = parseArgs({ args: argv.slice(0, divider), options, strict: false, tokens: true });
  if (tokens.some((token) => token.kind === "option" && ["help", "h"].includes(token.name))) return "help";

  const flags = new Map<string, string>();
  for (const token of tokens.filter((one) => one.kind === "option")) {
    const flag = command.flags.find(({ name }) => name === token.name);
    if (!flag) {
      const fix = suggest(
        token.rawName,
        command.flags.map(({ name }) => `--${name}`),
      );
      throw new UsageError(`\`${token.rawName}\` is not a flag of \`homp ${command.name}\`: ${fix}`);
    }
    if (flag.value ? !token.value || token.value.startsWith("--") : token.value !== undefined) {
      throw new UsageError(`\`${token.rawName}\` ${flag.value ? "needs a" : "takes no"} value: ${flag.help}`);
    }
    flags.set(flag.name, token.value ?? "1");
  }

  const [entry, extra] = tokens.flatMap((token) => (token.kind === "positional" ? [token.value] : []));
  if (entry === undefined) throw new UsageError(`no program was given. For example: ${command.example}`);
  if (extra !== undefined || (!command.runsProgram && divider < argv.length - 1)) {
    const fix = command.runsProgram
      ? "put the program's own arguments after `--`"
      : "give one program, and no arguments";
    throw new UsageError(`\`${extra ?? argv[divider + 1]}\` was not expected: ${fix}`);
  }
  checkEntry(entry);
  const variables: Record<string, string> = {};
  for (const [name, variable] of Object.entries(SETTING_VARIABLES)) {
    const value = flags.get(name);
    if (value !== undefined) variables[variable] = value;
  }
  if (command.runsProgram) checkSettings(variables);
  return { entry, flags, variables, programArguments: argv.slice(divider + 1) };
}

function checkEntry(entry: string): void {
  const found = fs.statSync(entry, { throwIfNoEntry: false });
  if (!found) throw new UsageError(`${entry} does not exist: give the path of the program's entry file`);
  if (!found.isFile() || !/(?<!\.d)\.([cm]?[jt]s|[jt]sx)$/.test(entry)) {
    throw new UsageError(`${entry} is not a TypeScript or JavaScript file: give the program's entry file`);
  }
}

function checkSettings(variables: Readonly<Record<string, string>>): void {
  try {
    parseSettings({ ...process.env, ...variables });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
