/** Loads the cluster's client, when `--target cluster` first has a launch for it. */
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import type { MessagePort } from "node:worker_threads";
import { offerLaunch, type ThisMachine } from "../calls/cluster-launch.ts";
import type { Tile } from "../calls/tile.ts";
import { claimForHost, requireHome } from "../coherence/movement.ts";
import { settings } from "../current-settings.ts";
import type { ClusterDevice, OpenCluster, RuntimeServices } from "../planner/cluster-device.ts";
import { hullOfBox, isCovered, rangesOf } from "../planner/move-segments.ts";
import { recovering } from "../recovery/recover.ts";
import { Progress } from "../report/progress.ts";
import { recordTransfer, stats } from "../report/stats.ts";
import { ExitCode, fail, warnOnce } from "../report/warnings.ts";
import { BUNDLE, startWorker } from "./threads.ts";

const SERVICES: RuntimeServices = {
  bringHome: (array, box) => recovering(() => requireHome(array.tracked, hullOfBox(array, box))),
  claim: (array, box) => recovering(() => claimForHost(array.tracked, rangesOf(array, [{ box }]))),
  isCovered,
  countTransfer: (direction, { tracked }, byteLength) =>
    recordTransfer(direction, "cluster", tracked.account, byteLength, undefined),
  showProgress: (place) => new Progress(place),
  startThread: (name, data, ports) => startWorker(name, data, ports as MessagePort[]),
  warn: (message) => warnOnce(message, message),
  fail: (message, cause) => fail(message, ExitCode[cause]),
};

/** Fixed now, since the program may change its directory. */
const file = settings.cluster && path.resolve(settings.cluster.file);
if (settings.cluster?.file === "")
  fail("--target cluster needs --cluster F (HOMP_CLUSTER), the file that `homp cluster start` writes", ExitCode.usage);
let device: ClusterDevice | undefined;

function open(file: string): ClusterDevice {
  // It is CommonJS, which alone can be loaded in the middle of a synchronous call.
  const client: { openCluster: OpenCluster } = createRequire(BUNDLE)(
    fileURLToPath(new URL("cluster-client.cjs", BUNDLE)),
  );
  const opened = client.openCluster(file, SERVICES);
  stats.cluster = opened.stats;
  return opened;
}

/** Absent unless the cluster is a target. */
export const offerToCluster = file
  ? (whole: Tile, here: ThisMachine): number | undefined => offerLaunch(whole, here, () => (device ??= open(file)))
  : undefined;
