/** The entry point of the cluster as a device. The runtime loads it only for `--target cluster`. */
import type { ClusterDevice, ClusterLaunch, ClusterStats, OpenCluster } from "@homp/runtime/planner/cluster-device";
import { countPoints, type Points, UnknownStride } from "@homp/runtime/planner/lay-out";
import { readClusterFile } from "../cluster-file.ts";
import { ClusterError, SetupError } from "../errors.ts";
import { cutTiles, tilesWorthMaking } from "./cut-tiles.ts";
import { describeKernel } from "./describe-kernel.ts";
import { Distribution, type Setting } from "./distribution.ts";
import { Link } from "./link.ts";
import { Packer } from "./packer.ts";
import { Team } from "./team.ts";

/** After trouble, a stage runs here for twice as many launches each time, so that a loop doesn't pay at every step. */
interface Rest {
  length: number;
  left: number;
}

export const openCluster: OpenCluster = (file, runtime) => {
  try {
    const cluster = readClusterFile(file, runtime.warn);
    const link = new Link(cluster, runtime.startThread);
    const stats: ClusterStats = { tiles: 0, localTiles: 0, resentTiles: 0, reissuedTiles: 0, devices: [] };
    const team = new Team(link, cluster, runtime, stats);
    return new RemoteDevice({ link, team, runtime, stats });
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    return runtime.fail(error.message, error instanceof SetupError ? "usage" : "noDevice");
  }
};

class RemoteDevice implements ClusterDevice {
  readonly #setting: Setting;
  readonly #rests = new WeakMap<object, Rest>();

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  get stats(): ClusterStats {
    return this.#setting.stats;
  }

  run(launch: ClusterLaunch): number | undefined {
    const rest = this.#rests.get(launch.tiling) ?? { length: 0, left: 0 };
    this.#rests.set(launch.tiling, rest);
    if (rest.left-- > 0) return undefined;

    const { runtime, team } = this.#setting;
    const { place } = launch.tiling.stage;
    const kernel = describeKernel(launch.tiling, launch.allowsGpu);
    const tiles = typeof kernel === "string" ? kernel : (team.muster() ?? this.#cut(launch));
    if (typeof tiles === "string" || typeof kernel === "string") {
      runtime.warn(`${place} runs on this machine, since ${tiles}`);
      return undefined;
    }
    const distribution = new Distribution(launch, new Packer(launch, kernel, runtime), tiles, this.#setting);
    distribution.run();
    if (distribution.trouble) runtime.warn(`${place} was finished on this machine, since ${distribution.trouble}`);
    rest.length = distribution.trouble ? 2 * rest.length + 1 : 0;
    rest.left = rest.length - 1;
    return distribution.remoteTiles;
  }

  #cut(launch: ClusterLaunch): Points[] | string {
    const { devices, workers, tileBytes } = this.#setting.team;
    const whole = { from: launch.extents.map(() => 0), to: launch.extents };
    const tiles = tilesWorthMaking(countPoints(whole) * launch.workPerPoint, devices + launch.localDevices);
    try {
      const limit = `the ${tileBytes} bytes that the workers' --memory and the store allow`;
      return cutTiles(launch, whole, { tiles, tileBytes, workers }) ?? `no tile of it fits in ${limit}`;
    } catch (error) {
      if (error instanceof UnknownStride) return "its indices can't be followed, so it can't be cut";
      throw error;
    }
  }
}
