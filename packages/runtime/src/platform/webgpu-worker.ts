/** The entry point of the thread that owns a GPU. However it ends, the status block says so. */
import { workerData } from "node:worker_threads";
import { Phase, StatusBlock, type WorkerSetup } from "../webgpu/worker/protocol.ts";
import { Server } from "../webgpu/worker/server.ts";
import { openDawn } from "./open-dawn.ts";

/** Generated shaders check their own bounds and divisors. Results never depend on these. */
const DAWN_TOGGLES = ["disable_robustness", "disable_polyfills_on_integer_div_and_mod"];
/** These make Dawn offer the matrix units. */
const MATRIX_TOGGLES = ["allow_unsafe_apis", "vulkan_enable_f16_on_nvidia"];

const setup = workerData as WorkerSetup;
const status = new StatusBlock(setup.status);

const server = new Server(setup, status, () => process.exit(1));
process.on("exit", () => server.stop(Phase.lost, "the GPU thread ended"));
await server.run(() => openDawn([...DAWN_TOGGLES, ...MATRIX_TOGGLES], setup.adapter));
