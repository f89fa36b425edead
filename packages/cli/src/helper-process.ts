import { fork, type Serializable } from "node:child_process";
import { once } from "node:events";

export interface HelperOutcome<Message> {
  readonly messages: readonly Message[];
  /** How it ended, if not well. */
  readonly failure: string | undefined;
}

/** Runs one of the bundle's entry points in a process of its own, since a driver may crash or hang. */
export async function runHelper<Message>(
  name: string,
  request: Serializable,
  variables: Readonly<Record<string, string>>,
  patienceMs: number,
): Promise<HelperOutcome<Message>> {
  // The settings that are meant for the user's program, such as a file for its stats, aren't meant for this.
  const inherited = Object.entries(process.env).filter(([key]) => !key.startsWith("HOMP_"));
  const child = fork(new URL(`${name}.js`, import.meta.url), {
    env: { ...Object.fromEntries(inherited), ...variables },
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    timeout: patienceMs,
    killSignal: "SIGKILL",
  });
  const messages: Message[] = [];
  let errors = "";
  child.on("message", (message) => messages.push(message as Message));
  child.stderr?.setEncoding("utf8").on("data", (text) => (errors += text));
  // If it can't be sent, the process has ended, and its exit code says so.
  child.send(request, () => {});
  const [code, signal] = await once(child, "close");
  if (code === 0) return { messages, failure: undefined };
  if (child.killed) return { messages, failure: `it gave no answer within ${Math.round(patienceMs / 1000)} s` };
  const reason = /^(?:homp: error|\w*Error[^:]*): (.*)/m.exec(errors)?.[1];
  return { messages, failure: reason ?? `it ended with ${signal ?? `exit code ${code}`}` };
}
