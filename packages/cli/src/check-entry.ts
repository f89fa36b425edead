import fs from "node:fs";
import path from "node:path";
import { closestTo } from "@homp/transform/spelling";
import { UsageError } from "./errors.ts";

export const FOR_A_PAGE =
  "homp's commands run a program under Node. For a page, add homp's plugin to your bundler (docs/browser.md); " +
  "`homp suggest` takes a small script that calls the page's computing code.";

export function isSourceName(name: string): boolean {
  return /(?<!\.d)\.([cm]?[jt]s|[jt]sx)$/.test(name);
}

export function checkEntry(entry: string): void {
  const found = fs.existsSync(entry) ? fs.statSync(entry) : undefined;
  if (!found) {
    const meant = likelyEntry(entry);
    const fix = meant ? `did you mean ${meant}?` : "give the path of the program's entry file";
    throw new UsageError(`${entry} does not exist: ${fix}`);
  }
  if (found.isFile() && isSourceName(entry)) return;
  const fix = /\.html?$/.test(entry) ? FOR_A_PAGE : "give the program's entry file";
  throw new UsageError(`${entry} is not a TypeScript or JavaScript file: ${fix}`);
}

/** A file beside it whose name differs by its extension, or by a slip. */
function likelyEntry(entry: string): string | undefined {
  const { dir, name } = path.parse(entry);
  let sources: string[];
  try {
    sources = fs.readdirSync(dir || ".").filter(isSourceName);
  } catch {
    return undefined;
  }
  const stemOf = (file: string): string => path.parse(file).name;
  const stem = closestTo(name, sources.map(stemOf));
  const meant = sources.find((file) => stemOf(file) === stem);
  return meant && path.join(dir, meant);
}
