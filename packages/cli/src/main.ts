import fs from "node:fs";
import { BuildError } from "@homp/transform/diagnostics";
import { formatDiagnostics } from "@homp/transform/format-diagnostics";
import { suggest } from "@homp/transform/suggest";
import { parseArguments } from "./arguments.ts";
import { COMMANDS, commandHelp, generalHelp } from "./command-table.ts";
import { CommandError, UsageError } from "./errors.ts";

/** Returns the exit code: 1 for a build error, 2 for a usage error, and otherwise the program's own. */
export async function main(argv: readonly string[]): Promise<number> {
  try {
    return await dispatch(argv);
  } catch (error) {
    if (error instanceof BuildError) {
      const errors = error.diagnostics.filter(({ severity }) => severity === "error").length;
      process.stderr.write(formatDiagnostics(error.diagnostics, process.cwd()));
      process.stderr.write(`homp: the build stopped with ${errors === 1 ? "1 error" : `${errors} errors`}.\n`);
      return 1;
    }
    if (!(error instanceof CommandError)) throw error;
    process.stderr.write(`homp: ${error.message}\n`);
    return error instanceof UsageError ? 2 : 1;
  }
}

async function dispatch([name, ...rest]: readonly string[]): Promise<number> {
  if (name === "--version" || name === "-v") {
    const { version } = JSON.parse(fs.readFileSync(new URL("../package.json", import.meta.url), "utf8"));
    return print(`${version}\n`);
  }
  if (name === "--help" || name === "-h" || name === "help") return print(generalHelp());
  if (name === undefined) throw new UsageError(`no command was given.\n\n${generalHelp()}`);
  const command = COMMANDS.find((one) => one.name === name);
  if (!command) {
    throw new UsageError(
      `\`${name}\` is not a command: ${suggest(
        name,
        COMMANDS.map((one) => one.name),
      )}`,
    );
  }
  const invocation = parseArguments(command, rest);
  return invocation === "help" ? print(commandHelp(command)) : (await command.load())(invocation);
}

function print(text: string): number {
  process.stdout.write(text);
  return 0;
}
