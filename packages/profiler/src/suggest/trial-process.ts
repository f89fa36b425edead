/** The entry of a process that times kernels on the device of `HOMP_TARGET`, and sends a result for each in turn. */
import { once } from "node:events";
import v8 from "node:v8";
import type { Site } from "@homp/runtime/abi/host";
import { region } from "@homp/runtime/calls/call";
import { synchronize } from "@homp/runtime/calls/directives";
import { hold, settle } from "@homp/runtime/coherence/residence";
import { settings } from "@homp/runtime/current-settings";
import { devices } from "@homp/runtime/devices";
import { stats } from "@homp/runtime/report/stats";
import type { WebGpuDevice } from "@homp/runtime/webgpu/webgpu-device";
import type { TrialJob, TrialRequest, TrialResult } from "./trial-messages.ts";

const MOST_CALLS = 8;
/** A first call that takes this long is mostly the kernel's own time. */
const LONG_CALL_MS = 1000;
const ENOUGH_MS = 150;

async function tryJob({ module, sample }: TrialJob): Promise<TrialResult> {
  const { site }: { site: Site } = await import(
    `data:text/javascript;base64,${Buffer.from(module).toString("base64")}`
  );
  const deserializer = new v8.Deserializer(sample);
  deserializer.readHeader();
  const inputs: unknown[] = deserializer.readValue();
  const gpuCalls = stats.calls.webgpu;
  const times: number[] = [];
  const isEnough = (): boolean =>
    times[0] > LONG_CALL_MS || times.length >= MOST_CALLS || times.slice(1).reduce((a, b) => a + b, 0) > ENOUGH_MS;
  hold();
  while (!isEnough()) {
    const startMs = performance.now();
    if (!region(site, inputs)) break;
    synchronize();
    times.push(performance.now() - startMs);
  }
  settle();
  if (times.length === 0)
    return {
      declined:
        Object.keys(stats.fallbacks)
          .at(-1)
          ?.slice(site.place.length + 2) ?? "",
    };
  const { kind, name } = ((stats.calls.webgpu > gpuCalls && devices.gpu()) || devices.cpu()).device;
  return { device: kind, deviceName: name, elapsedMs: Math.min(...times) };
}

const [{ jobs, allowsSoftware }] = (await once(process, "message")) as [TrialRequest];
const gpu = settings.targets.includes("webgpu") ? (devices.gpu()?.device as WebGpuDevice) : undefined;
for (const job of gpu?.software && !allowsSoftware ? [] : jobs) {
  const result = await tryJob(job);
  await new Promise((resolve) => process.send?.(result, resolve));
}
process.disconnect();
