/** The entry of a process that opens each WebGPU adapter, and sends what it finds. */
import { listAdapters } from "@homp/runtime/platform/open-dawn";
import { adapterName, openAdapter } from "@homp/runtime/webgpu/api/open-adapter";
import { messageOf } from "../errors.ts";
import type { Adapter } from "./checkup.ts";

for (const backend of await listAdapters()) {
  const { info } = backend;
  const known = { name: adapterName(info), software: info.isFallbackAdapter, driver: info.description };
  const adapter: Adapter = await openAdapter(backend).then(
    ({ device, facts }) => {
      device.destroy();
      return { ...known, ...facts };
    },
    (error) => ({ ...known, failure: messageOf(error) }),
  );
  await new Promise((resolve) => process.send?.(adapter, resolve));
}
process.exit(0);
