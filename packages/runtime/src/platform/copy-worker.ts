/** The entry point of a thread that helps the GPU worker to copy. */
import { workerData } from "node:worker_threads";
import { CopyCrew, type HelperSetup, loadUnlessDismissed, startHelpers } from "../webgpu/worker/copy-crew.ts";
import { loadRawMemory } from "./native.ts";

const { memory, others } = workerData as HelperSetup;
const half = Math.ceil(others / 2);
for (const count of [half, others - half]) startHelpers(memory, count);

const raw = loadUnlessDismissed(memory, loadRawMemory);
if (raw) new CopyCrew(raw.memcpy, memory).serve();
