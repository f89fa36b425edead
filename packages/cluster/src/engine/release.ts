import fs from "node:fs";

/** This homp's version. Clients and workers share tiles only if theirs are the same. */
export const RELEASE: string = JSON.parse(fs.readFileSync(new URL("../package.json", import.meta.url), "utf8")).version;
