import { fileURLToPath } from "node:url";

/** The folder `dist/`, in which every bundle of the CLI lies. */
export const DISTRIBUTION: string = fileURLToPath(new URL(".", import.meta.url));
