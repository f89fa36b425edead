import fs from "node:fs";

/** Read from beside dist/, where this module runs. */
export function hompVersion(): string {
  return JSON.parse(fs.readFileSync(new URL("../package.json", import.meta.url), "utf8")).version;
}
