import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { Manual } from "../../bench/harness/manual.ts";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "homp-manual-"));
afterAll(() => fs.rmSync(folder, { recursive: true }));

const page = (table) => `# Figures\n\n| Kernel |\n| --- |\n| kept |\n\n${table}\n\nText.\n`;
const OLD = "| Kernel   | ms  |\n| -------- | --- |\n| old name | 1   |";
const NEW = "| Kernel | ms   |\n| ------ | ---- |\n| new    | 2.50 |";

test("a benchmark replaces the table that has its heads, and leaves the page alone if none has", () => {
  const file = path.join(folder, "performance.md");
  fs.writeFileSync(file, page(OLD));
  expect(() => new Manual(folder).writeTable(NEW.replace("ms", "us"))).toThrow("no table headed | Kernel | us |");
  expect(fs.readFileSync(file, "utf8")).toBe(page(OLD));
  new Manual(folder).writeTable(NEW);
  expect(fs.readFileSync(file, "utf8")).toBe(page(NEW));
});
