// What a shell user expects of any command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { parseInvocation, parseOptions } from "../packages/cli/src/arguments.ts";
import { COMMANDS } from "../packages/cli/src/command-table.ts";
import { wantsColor } from "../packages/cli/src/paint.ts";
import { cli, root, Workspace } from "./support/homp.ts";

const app = new Workspace({
  "app.js": `process.on(process.argv[2], () => process.exit(42)); setInterval(() => {}, 1e3); console.log("ready");`,
  "broken.ts": "const a = ;",
});

test("--version prints the package's, and --help every command", () => {
  const { version } = JSON.parse(fs.readFileSync(`${root}package.json`, "utf8"));
  expect(app.homp("--version")).toEqual({ status: 0, stdout: `${version}\n`, stderr: "" });
  const { stdout } = app.homp("--help");
  for (const { name, summary } of COMMANDS) expect(stdout).toMatch(new RegExp(`${name} +${summary}`));
});

describe.each(COMMANDS)("homp $name", (command) => {
  const words = command.name.split(" ");

  test("--help lists its flags and examples", () => {
    const { status, stdout, stderr } = app.homp(...words, "--help");
    expect([status, stderr]).toEqual([0, ""]);
    for (const text of [...command.flags.map(({ name }) => `--${name}`), ...command.examples])
      expect(stdout).toContain(text);
  });

  test.each(command.examples)("accepts its example: %s", (example) => {
    const [, line] = example.match(new RegExp(`homp (${command.name}[^&|>#]*)`));
    const args = line
      .trim()
      .split(/ +/)
      .slice(words.length)
      .map((word) => (word.endsWith(".ts") ? app.path("app.js") : word));
    const { flags } = (command.takes === "flags" ? parseOptions : parseInvocation)(command, args);
    expect(flags.size).toBe(args.filter((word) => /^--\w/.test(word)).length);
  });
});

test.each([
  [{}, true, true],
  [{}, false, false],
  [{ NO_COLOR: "1" }, true, false],
  [{ NO_COLOR: "" }, true, true],
  [{ TERM: "dumb" }, true, false],
  [{ FORCE_COLOR: "0" }, true, false],
  [{ FORCE_COLOR: "1" }, false, true],
])("with %j, where a terminal is %s, colour is %s", (env, isTTY, wanted) => {
  expect(wantsColor({ isTTY }, env)).toBe(wanted);
});

test("an error has colour only if that is asked for, since stderr is a pipe", () => {
  const stderrWith = (FORCE_COLOR) => app.node([cli, "explain", "broken.ts"], { FORCE_COLOR }).stderr;
  expect(stderrWith(undefined)).toContain("broken.ts:1:11: error syntax-error: ");
  expect(stderrWith("1")).toContain("broken.ts:1:11: \x1b[31merror syntax-error\x1b[39m: ");
});

test.each([
  [["--help"], 0],
  [["biuld"], 2],
])("homp %j keeps its exit code when its readers have left", async (args, code) => {
  const child = spawn(process.execPath, [cli, ...args]);
  child.stdout.destroy();
  child.stderr.destroy();
  expect(await once(child, "exit")).toEqual([code, null]);
});

test.each([
  ["SIGUSR2", "SIGUSR2", [42, null]],
  ["SIGTERM", "SIGHUP", [null, "SIGTERM"]],
])("%s goes to a program that handles %s, and homp ends as the program does", async (signal, handled, ending) => {
  const child = spawn(process.execPath, [cli, "run", "app.js", "--", handled], { cwd: app.folder });
  await once(child.stdout, "data");
  child.kill(signal as NodeJS.Signals);
  expect(await once(child, "close")).toEqual(ending);
});
