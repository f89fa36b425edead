import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, visit } from "./support/browser.ts";
import { cli, root, Workspace } from "./support/homp.ts";

const open = (program, file = "homp-report.html") => visit(pathToFileURL(program.path(file)).href);
const rowsOf = (page, section) =>
  page.$$eval(`${section} tbody tr`, (rows) =>
    rows.map((row) => [...row.cells].map((cell) => cell.querySelector("data")?.value ?? cell.textContent)),
  );

describe("a program that wastes transfers", () => {
  const ARRAY_BYTES = 65536;
  const source = fs.readFileSync(path.join(root, "test/fixtures/wasteful.ts"), "utf8");
  const program = new Workspace(source);
  const lineOf = (text) => source.split("\n").findIndex((line) => line.includes(text)) + 1;
  let result;
  beforeAll(() => {
    result = program.homp("report", "app.ts", "--target", "webgpu", "--stats", "stats.json");
  });

  test("prints what it does without homp", () => {
    expect(result).toEqual({ status: 0, stdout: program.plain().stdout, stderr: "homp: wrote homp-report.html.\n" });
  });

  test("has each waste laid at its line, and no useful transfer among them", async () => {
    const { page } = await open(program);
    const found = (await rowsOf(page, "#wasted")).map(([bytes, transfers, array, cause]) => [
      array,
      cause,
      +transfers,
      +bytes,
    ]);
    const below = (kind) => `app.ts:${lineOf(`// ${kind}:`) + 1}`;
    expect(found.sort()).toEqual([
      ["early.a", below("overwritten"), 1, ARRAY_BYTES],
      ["early.a", below("unused"), 1, ARRAY_BYTES],
      ["idle.a", below("unchanged"), 1, ARRAY_BYTES],
      ["leaked.a", below("exposed"), 3, 3 * ARRAY_BYTES],
      ["packed.rows", below("copied"), 1, ARRAY_BYTES],
      ["released.a", below("dropped"), 3, 3 * ARRAY_BYTES],
      ["same.a", below("rewritten"), 3, 3 * (ARRAY_BYTES - 4096)],
      ["stored.a", below("unread"), 3, 3 * ARRAY_BYTES],
    ]);
  });

  test("has the bytes of --stats for each array, in the table and in the timeline", async () => {
    const { page } = await open(program);
    const { arrays, uploadedBytes, launches } = JSON.parse(program.read("stats.json"));
    const shown = (await rowsOf(page, "#arrays")).filter(([name]) => !name.startsWith("("));
    expect(
      Object.fromEntries(shown.map(([name, , up, down]) => [name, { uploadedBytes: +up, downloadedBytes: +down }])),
    ).toEqual(
      Object.fromEntries(Object.entries(arrays).filter(([, bytes]) => bytes.uploadedBytes + bytes.downloadedBytes > 0)),
    );
    const { lanes } = JSON.parse(await page.textContent("#timeline-data"));
    const spansOf = (category) => lanes.find((lane) => lane.category === category).spans;
    expect(spansOf("upload").reduce((sum, span) => sum + span[4], 0)).toBe(uploadedBytes);
    expect(spansOf("launch")).toHaveLength(launches);
  });

  test("shows statuses under their lines, this run's probabilities, and the kernel that ran", async () => {
    const { page } = await open(program);
    const notes = await page.textContent(`[data-line="${lineOf("a.fill(step);")}"] + .notes`);
    expect(notes).toMatch(/write to thrifty's a \(static 1, dynamic 3\): ASAP/);
    expect(notes).toMatch(/uploaded320 KiB of thrifty\.a, in 5 transfers/);
    expect(await page.locator(".odds").allTextContents()).toEqual(
      expect.arrayContaining(["true: 25% (5)", "false: 75% (15)", "true: 0% (0)"]),
    );
    expect(await page.innerText("#kernels .card[open]")).toMatch(/thrifty[\s\S]*WGSL: .* 20 launches[\s\S]*@compute/);
    const targets = await page.$$eval("main a", (links) => links.map((link) => link.getAttribute("href").slice(1)));
    const ids = await page.$$eval(".line", (lines) => lines.map(({ id }) => id));
    expect(ids).toEqual(expect.arrayContaining(targets));
  });

  test("has a timeline that tells of an event, zooms, follows the theme and leads to the source", async () => {
    const { page, errors } = await open(program);
    const canvas = page.locator("canvas");
    const picture = () => canvas.evaluate((element) => element.toDataURL());
    await canvas.scrollIntoViewIfNeeded();
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    const pictures = [await picture()];
    for (const button of ["#theme", "[aria-label='Zoom in']", "text=Whole run"]) {
      await page.click(button);
      pictures.push(await picture());
    }
    expect(pictures.slice(1).map((one, at) => one !== pictures[at])).toEqual([true, true, true]);

    // The first row's events lie wherever the run's times put them.
    const position = await canvas.evaluate((element) => {
      const { left, top, width } = element.getBoundingClientRect();
      const hits = [];
      for (let x = Math.floor(width) - 2; x > 0; x--) {
        element.dispatchEvent(new PointerEvent("pointermove", { clientX: left + x, clientY: top + 43 }));
        if (!element.nextElementSibling.hidden) hits.push(x);
        else if (hits.length > 0) break;
      }
      return { x: hits[hits.length >> 1], y: 43 };
    });
    await canvas.hover({ position });
    expect(await page.textContent(".tip")).toMatch(/^\w+\napp\.ts:\d+\n/);
    await canvas.click({ position });
    await eventually(() => page.locator(".line:target").allInnerTexts()).toEqual([
      expect.stringMatching(/\w+\(a(, out)?\);/),
    ]);
    expect(errors).toEqual([]);
  });
});

describe("hostile names and text", () => {
  const ATTACK = `</script></style></title></svg><!--<img src=x onerror=document.title=1>&amp;`;
  const file = `<img src=x onerror="alert(1)"><!--<script>&lt;'.ts`;
  const source = `// ${ATTACK} \u202e
// #pragma homp codelet
function double(a: { "${ATTACK}": Float32Array }): void {
  for (let i = 0; i < 8; i++) a["${ATTACK}"][i] *= 2;
}
const data = { "${ATTACK}": new Float32Array(8).fill(1) };
for (let step = 0; step < Number(process.argv[2]); step++) {
  switch (\`\${step % 2}\`) {
    case "<b>": console.log(/<\\/pre>/, "${ATTACK}"); break;
    case "1": data["${ATTACK}"][0] = step;
  }
  // #pragma homp callsite
  double(data);
}
process.exitCode = 7;`;
  const program = new Workspace({ [file]: source });

  test("stay text, and a profile gives the probabilities", async () => {
    program.homp("profile", file, "--target", "js", "--", "10");
    const flags = ["--profile", "homp.profile.json", "--target", "cpu", "--out", "a/b.html"];
    expect(program.homp("report", file, ...flags, "--", "2", ATTACK).status).toBe(7);
    const { page, errors } = await open(program, "a/b.html");
    expect(await page.title()).toBe(`${file}: homp report`);
    expect(await page.locator(".line").allTextContents()).toEqual(source.replace("\u202e", "\\u{202e}").split("\n"));
    expect(await page.textContent("header")).toContain(ATTACK);
    expect(await page.textContent(".warning")).toContain("exit code 7");
    expect(await page.textContent("#arrays")).toContain(ATTACK);
    expect(JSON.parse(await page.textContent("#timeline-data")).labels[0].place).toBe(`${file}:13`);
    expect(await page.locator(".odds").allTextContents()).toEqual(
      expect.arrayContaining(['case "<b>": 0% (0)', 'case "1": 50% (5)']),
    );
    expect(await page.locator("img, [src], link, [href]:not([href^='#'])").count()).toBe(0);
    expect(errors).toEqual([]);
  });
});

describe("a program that never ends", () => {
  const program = new Workspace(`
const a = new Float32Array(64).fill(1);
for (let step = 0; ; step++) {
  // #pragma homp region
  for (let i = 0; i < a.length; i++) a[i] += 1;
  if (step === 0) console.log("running");
  await new Promise((resolve) => setTimeout(resolve, 20));
}`);

  test("is not run with --no-run", async () => {
    expect(program.homp("report", "app.ts", "--no-run")).toMatchObject({ status: 0, stdout: "" });
    const { page, errors } = await open(program);
    expect(await page.locator("h2").allTextContents()).toEqual(["Source", "Control flow", "Kernels"]);
    expect(await page.locator(".odds").allTextContents()).toEqual(["true", "false"]);
    expect(errors).toEqual([]);
  });

  test("gets a report when it is stopped", async () => {
    const child = spawn(process.execPath, [cli, "report", "app.ts", "--target", "cpu"], { cwd: program.folder });
    await once(child.stdout, "data");
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([null, "SIGTERM"]);
    const { page } = await open(program);
    expect(await page.textContent(".warning")).toContain("stopped by SIGTERM");
    expect((await rowsOf(page, "header"))[0].slice(1, 3)).toEqual(["app.ts:5", "cpu"]);
  });

  test("loses no file to its report", () => {
    const { status, stderr } = program.homp("report", "app.ts", "--out", "package.json");
    expect([status, stderr]).toEqual([2, expect.stringContaining("is not an HTML file")]);
  });
});
