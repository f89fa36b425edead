import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface Usage {
  readonly seconds: number;
  readonly megabytes: number;
}

/** Node cannot ask for a child's peak memory, so the child says it as it exits. */
const REPORT_MEMORY = `process.on("exit", () => process.stderr.write("\\npeak " + process.resourceUsage().maxRSS));`;

/** Runs Node with the arguments. Throws if it fails. */
export async function measureProcess(args: readonly string[], cwd: string): Promise<Usage> {
  const preload = ["--import", `data:text/javascript,${encodeURIComponent(REPORT_MEMORY)}`];
  const start = performance.now();
  const { stderr } = await promisify(execFile)(process.execPath, [...preload, ...args], { cwd, maxBuffer: 2 ** 26 });
  const seconds = (performance.now() - start) / 1000;
  return { seconds, megabytes: Number(/peak (\d+)$/.exec(stderr)?.[1]) / 1024 };
}
