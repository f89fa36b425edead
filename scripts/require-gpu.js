// Stops `npm run test:gpu` where it would pass on a software adapter, and so say nothing of a GPU.
import { create } from "webgpu";

globalThis.gpu = create([]);
const info = (await globalThis.gpu.requestAdapter({ powerPreference: "high-performance" }))?.info;
if (info && !info.isFallbackAdapter) {
  console.log(`Testing on ${info.description || info.device}`);
  process.exit(0);
}
console.error("There is no real GPU here. `homp doctor` says how to mend a missing driver, and `npm test` needs none.");
process.exit(1);
