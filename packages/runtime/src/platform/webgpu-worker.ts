/** The entry point of the thread that owns a GPU. However it ends, the status block says so. */
import { workerData } from "node:worker_threads";
import { Phase, StatusBlock, type WorkerSetup } from "../webgpu/worker/protocol.ts";
import { Server } from "../webgpu/worker/server.ts";
import { openDawn } from "./open-dawn.ts";

const setup = workerData as WorkerSetup;
const status = new StatusBlock(setup.status);

const server = new Server(setup, status, () => process.exit(1));
process.on("exit", () => server.stop(Phase.lost, "the GPU thread ended"));
await server.run(() => openDawn(setup.adapter, setup.distrustsShaders));
