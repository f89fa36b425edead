// Real Chromium, shared by a test file, and a server for the pages that it visits.
import { once } from "node:events";
import http from "node:http";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../../scripts/chromium.js";

export const ISOLATED = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

const browser = await launchChromium();
afterAll(() => browser.close());

/** A new tab costs five times what a navigation does, and the software GPU paints each of its pixels. */
const page = await browser.newPage({ viewport: { width: 400, height: 300 } });
page.setDefaultTimeout(0);

async function leave() {
  page.removeAllListeners("console");
  page.removeAllListeners("pageerror");
  await page.goto("about:blank");
}

/** Leaves the last address for this one. `warnings` fills with homp's, and `errors` with all else that goes wrong. */
export async function visit(address: string) {
  if (page.url() !== "about:blank") await leave();
  onTestFinished(leave);
  const warnings: string[] = [];
  const errors: string[] = [];
  page.on("console", (message) => {
    if (message.text().startsWith("homp:")) warnings.push(message.text());
    else if (message.type() === "error" && !message.location().url.endsWith("favicon.ico")) errors.push(message.text());
  });
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(address);
  return { page, warnings, errors };
}

/** Polls until the assertion that follows holds. */
export function eventually(read: () => unknown) {
  return expect.poll(read, { timeout: 170_000 });
}

/** Serves the files, by name, until the test ends. Returns the address. */
export async function serve(files: Record<string, string>, headers: Record<string, string> = {}) {
  const server = http.createServer((request, response) => {
    const name = request.url.slice(1).split("?")[0] || "index.html";
    const type = name.endsWith(".js") ? "text/javascript" : name.endsWith(".css") ? "text/css" : "text/html";
    response.writeHead(name in files ? 200 : 404, { "Content-Type": type, ...headers }).end(files[name]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}/`;
}
