/** Runs a build in a process of its own, whose streams, arguments and exit code are the program's. */
import { spawn } from "node:child_process";
import os from "node:os";
import { isatty } from "node:tty";

export type Ending = number | NodeJS.Signals;

export interface Launch {
  /** Where `writeBuild` has put the build. */
  readonly folder: string;
  readonly entry: string;
  readonly programArguments: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  /** Where the program's stdout goes. */
  readonly output?: "stdout" | "stderr";
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR2"] as const;
/** A terminal sends these to the program by itself, and they must not reach it twice. */
const KEYBOARD_SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGQUIT"];

/** `before` and `after` run while signals are held off, so that what the one makes the other can remove. */
export async function runBuild(launch: Launch, before?: () => void, after?: () => void): Promise<Ending> {
  let forward = (_signal: NodeJS.Signals): void => {};
  const onSignal = (signal: NodeJS.Signals): void => forward(signal);
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    before?.();
    const loader = new URL("register.js", import.meta.url);
    loader.searchParams.set("build", launch.folder);
    const args = ["--enable-source-maps", "--import", loader.href, launch.entry, ...launch.programArguments];
    const stdio = [0, launch.output === "stderr" ? 2 : 1, 2];
    const child = spawn(process.execPath, args, { stdio, env: { ...process.env, ...launch.variables } });
    const hasTerminal = [0, 1, 2].some(isatty);
    forward = (signal) => void (hasTerminal && KEYBOARD_SIGNALS.includes(signal) ? undefined : child.kill(signal));
    return await new Promise<Ending>((resolve, reject) => {
      child.on("error", reject).on("exit", (code, signal) => resolve(signal ?? code ?? 1));
    });
  } finally {
    after?.();
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}

/** Ends this process as the program ended. */
export function exitCodeOf(ending: Ending): number {
  if (typeof ending === "number") return ending;
  process.kill(process.pid, ending);
  return 128 + os.constants.signals[ending];
}
