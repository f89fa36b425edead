import { DEFAULT_TIMING } from "@homp/cluster/cluster-file";
import { runServers, stopServers } from "@homp/cluster/servers/run-servers";
import { requiredFlag } from "../arguments.ts";
import { warn } from "../errors.ts";
import { between, clusterCommand, memoryFlag, numberFlag, secondsFlag, stopSignal } from "./options.ts";

const STORE_SHARE = 1 / 4;
const LAST_PORT = 65534;

export const start = clusterCommand((options) =>
  runServers({
    dir: requiredFlag(options, "dir"),
    host: options.flags.get("host"),
    bind: options.flags.get("bind"),
    port: numberFlag(options, "port", `a port from 1 to ${LAST_PORT}`, (text) =>
      /^\d+$/.test(text) ? between(1, LAST_PORT, Number(text)) : undefined,
    ),
    program: options.flags.get("server"),
    storeBytes: memoryFlag(options, "store-memory", STORE_SHARE),
    timing: {
      lockSeconds: secondsFlag(options, "lock-time") ?? DEFAULT_TIMING.lockSeconds,
      waitSeconds: secondsFlag(options, "wait-time") ?? DEFAULT_TIMING.waitSeconds,
      keepSeconds: secondsFlag(options, "keep-time") ?? DEFAULT_TIMING.keepSeconds,
    },
    stopped: stopSignal(),
    log: warn,
  }),
);

export const stop = clusterCommand(async (options) => {
  const dir = requiredFlag(options, "dir");
  warn(`the cluster in ${dir} ${(await stopServers(dir)) ? "has stopped" : "was not running"}`);
});
