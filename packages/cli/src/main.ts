import { suggest } from "@homp/transform/spelling";
import { asksForHelp, parseInvocation, parseOptions } from "./arguments.ts";
import { isSourceName } from "./check-entry.ts";
import { COMMANDS, type Command } from "./command-table.ts";
import { reportFailure, UsageError } from "./errors.ts";
import { commandHelp, commandsHelp } from "./help.ts";
import { hompVersion } from "./version.ts";

/** Returns the exit code: 1 for a build error, 2 for a usage error, and otherwise the program's own. */
export async function main(argv: readonly string[]): Promise<number> {
  try {
    return await dispatch(argv);
  } catch (error) {
    return reportFailure(error);
  }
}

async function dispatch(argv: readonly string[]): Promise<number> {
  const [first, ...rest] = argv;
  if (first === "--version" || first === "-v") return print(`${hompVersion()}\n`);
  if (first === "help") return dispatch([...rest, "--help"]);
  if (first === "--help" || first === "-h") return print(commandsHelp(COMMANDS));
  if (first === undefined) throw new UsageError(`no command was given.\n\n${commandsHelp(COMMANDS)}`);

  if (isSourceName(first)) throw new UsageError(`no command was given: did you mean \`homp run ${first}\`?`);

  const family = COMMANDS.filter((one) => wordsOf(one)[0] === first);
  if (family.length === 0) throw notACommand(first, new Set(COMMANDS.map((one) => wordsOf(one)[0])));
  const command = family.find((one) => wordsOf(one).every((word, at) => word === argv[at]));
  if (!command) {
    if (asksForHelp(rest)) return print(commandsHelp(family));
    if (rest.length > 0 && !rest[0].startsWith("-")) {
      throw notACommand(
        `${first} ${rest[0]}`,
        family.map(({ name }) => name),
      );
    }
    throw new UsageError(`\`homp ${first}\` needs a second word.\n\n${commandsHelp(family)}`);
  }

  const args = argv.slice(wordsOf(command).length);
  if (asksForHelp(args)) return print(commandHelp(command));
  if (command.takes === "flags") {
    const options = parseOptions(command, args);
    return (await command.load())(options);
  }
  const invocation = parseInvocation(command, args);
  return (await command.load())(invocation);
}

function wordsOf({ name }: Command): string[] {
  return name.split(" ");
}

function notACommand(typed: string, names: Iterable<string>): UsageError {
  return new UsageError(`\`${typed}\` is not a command: ${suggest(typed, [...names])}`);
}

function print(text: string): number {
  process.stdout.write(text);
  return 0;
}
