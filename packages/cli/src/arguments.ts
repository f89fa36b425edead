import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { parseSettings, SETTING_VARIABLES } from "@homp/runtime/settings";
import { type Config, ConfigError, loadConfig, parseThreshold } from "@homp/transform/config";
import { suggest } from "@homp/transform/spelling";
import type { BuildRequest } from "./cache/build-store.ts";
import { checkEntry, isSourceName } from "./check-entry.ts";
import type { Command } from "./command-table.ts";
import { messageOf, UsageError, warn } from "./errors.ts";

export interface Options {
  /** A switch that was given has the value "1". */
  readonly flags: ReadonlyMap<string, string>;
  /** The run-time settings among the flags. */
  readonly variables: Readonly<Record<string, string>>;
}

export interface Invocation extends Options {
  readonly entry: string;
  readonly programArguments: readonly string[];
  /** Its run-time settings are among the variables, unless a flag or the environment overrides them. */
  readonly config: Config;
}

export function requestOf({ entry, flags, config }: Invocation): BuildRequest {
  const given = flags.get("threshold");
  const threshold = given === undefined ? config.threshold : parseThreshold(given);
  if (given !== undefined && threshold === undefined) {
    throw new UsageError(`\`--threshold ${given}\` is not a probability: write it as 0.8 or 80%`);
  }
  return { entry, profile: flags.get("profile") ?? config.profile, threshold };
}

/** The value of a flag that the command's table marks as required. */
export function requiredFlag({ flags }: Options, name: string): string {
  const value = flags.get(name);
  if (value === undefined) throw new Error(`--${name} is not marked as required`);
  return value;
}

/** What stands after `--` is the program's, even `--help`. */
function split(argv: readonly string[]): { own: readonly string[]; programArguments: readonly string[] } {
  const divider = argv.includes("--") ? argv.indexOf("--") : argv.length;
  return { own: argv.slice(0, divider), programArguments: argv.slice(divider + 1) };
}

export function asksForHelp(argv: readonly string[]): boolean {
  return split(argv).own.some((word) => word === "--help" || word === "-h");
}

/** For a command that takes flags alone. */
export function parseOptions(command: Command, argv: readonly string[]): Options {
  const { own, programArguments } = split(argv);
  const { flags, words } = parseFlags(command, own);
  const [extra] = [...words, ...programArguments];
  if (extra !== undefined) {
    throw new UsageError(`\`${extra}\` was not expected: \`homp ${command.name}\` takes only flags`);
  }
  return optionsOf(command, flags);
}

export function parseInvocation(command: Command, argv: readonly string[]): Invocation {
  const { own, programArguments } = split(argv);
  const { flags, words } = parseFlags(command, own);
  const [entry, ...others] = words;
  if (entry === undefined) throw new UsageError(`no program was given. For example: ${command.examples[0]}`);
  const runsProgram = command.takes === "program and arguments";
  const [extra] = runsProgram ? others : [...others, ...programArguments];
  if (extra !== undefined) {
    const fix = runsProgram ? "put the program's own arguments after `--`" : "give one program, and no arguments";
    throw new UsageError(`\`${extra}\` was not expected: ${fix}`);
  }
  checkEntry(entry);
  const { variables } = optionsOf(command, flags);
  const config = readConfig(entry);
  const defaults = Object.entries(config.variables).filter(([variable]) => !process.env[variable]);
  const all = { ...Object.fromEntries(defaults), ...variables };
  if (flags.has("cluster") && !parseSettings({ ...process.env, ...all }).cluster)
    warn("warning: --cluster has no effect without --target cluster");
  return { flags, variables: all, entry, programArguments, config };
}

function readConfig(entry: string): Config {
  try {
    return loadConfig(path.dirname(fs.realpathSync(entry)));
  } catch (error) {
    throw error instanceof ConfigError ? new UsageError(error.message) : error;
  }
}

function parseFlags(command: Command, args: readonly string[]): { flags: Map<string, string>; words: string[] } {
  const options = Object.fromEntries(
    command.flags.map(({ name, value }) => [name, { type: value ? "string" : "boolean" } as const]),
  );
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const flags = new Map<string, string>();
  for (const token of tokens.filter((one) => one.kind === "option")) {
    const flag = command.flags.find(({ name }) => name === token.name);
    if (!flag) {
      const known = [...command.flags.map(({ name }) => `--${name}`), "--help"];
      const fix = suggest(token.rawName, known);
      throw new UsageError(`\`${token.rawName}\` is not a flag of \`homp ${command.name}\`: ${fix}`);
    }
    if (flag.value ? !token.value || token.value.startsWith("--") : token.value !== undefined) {
      throw new UsageError(`\`${token.rawName}\` ${flag.value ? "needs a" : "takes no"} value: ${flag.help}`);
    }
    // Were it taken for the value, a flag that names a file to write would overwrite the program.
    if (token.value && flag.value !== "D" && isSourceName(token.value)) {
      throw new UsageError(
        `\`${token.rawName}\` needs a value of its own, not a program such as ${token.value}: ${flag.help}`,
      );
    }
    flags.set(flag.name, token.value ?? "1");
  }
  return { flags, words: tokens.flatMap((token) => (token.kind === "positional" ? [token.value] : [])) };
}

function optionsOf(command: Command, flags: ReadonlyMap<string, string>): Options {
  const missing = command.flags.find(({ name, required }) => required && !flags.has(name));
  if (missing) {
    throw new UsageError(
      `\`homp ${command.name}\` needs \`--${missing.name}\`: ${missing.help}. For example: ${command.examples[0]}`,
    );
  }
  const variables: Record<string, string> = {};
  for (const [name, variable] of Object.entries(SETTING_VARIABLES)) {
    const value = flags.get(name);
    if (value !== undefined) variables[variable] = value;
  }
  if (command.flags.some(({ name }) => name in SETTING_VARIABLES)) checkSettings(variables);
  return { flags, variables };
}

function checkSettings(variables: Readonly<Record<string, string>>): void {
  try {
    parseSettings({ ...process.env, ...variables });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
