// Finds a Chromium for the tests. If the machine has none, it fetches Debian's into .cache/chromium.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { unpackPackages } from "./debian.js";

const cache = fileURLToPath(new URL("../.cache/chromium", import.meta.url));

const USUAL_PLACES = [
  ...(process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((folder) => ["chromium", "google-chrome"].map((name) => path.join(folder, name))),
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
];

/** WebGPU on SwiftShader, whatever the machine has, so that tests see the same everywhere. */
const SOFTWARE_GPU = [
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
  // On a loaded machine it would take a slow software GPU for a hung one.
  "--disable-gpu-watchdog",
];

function fetchChromium() {
  console.error("There is no Chromium, so fetching Debian's into .cache/chromium");
  fs.mkdirSync(path.dirname(cache), { recursive: true });
  const partial = fs.mkdtempSync(`${cache}-`);
  try {
    unpackPackages(["chromium", "chromium-common", "fonts-dejavu-core"], partial, { withDependencies: true });
    const fonts = "<dir prefix='relative'>usr/share/fonts</dir><cachedir prefix='xdg'>font-cache</cachedir>";
    fs.writeFileSync(path.join(partial, "fonts.conf"), `<fontconfig>${fonts}</fontconfig>`);
    fs.renameSync(partial, cache);
  } catch (error) {
    fs.rmSync(partial, { recursive: true, force: true });
    // Another test file may have been quicker.
    if (fs.existsSync(cache)) return;
    const fix = "Install Chromium or Chrome. If it isn't on PATH, set CHROME_BIN to it.";
    throw new Error(`There is no Chromium, and Debian's could not be fetched: ${error.message}\n${fix}`);
  }
}

function locate() {
  const installed = process.env.CHROME_BIN || USUAL_PLACES.find((file) => fs.existsSync(file));
  if (installed) return { executablePath: installed };
  if (!fs.existsSync(cache)) fetchChromium();
  const libraries = fs
    .readdirSync(cache, { recursive: true })
    .filter((file) => /^(usr\/)?lib\/[^/]+-linux-[^/]+(\/pulseaudio)?$/.test(file))
    .map((folder) => path.join(cache, folder));
  return {
    executablePath: path.join(cache, "usr/lib/chromium/chromium"),
    variables: {
      LD_LIBRARY_PATH: libraries.join(path.delimiter),
      FONTCONFIG_FILE: path.join(cache, "fonts.conf"),
      XDG_CACHE_HOME: cache,
    },
  };
}

export function launchChromium() {
  const { executablePath, variables } = locate();
  // These would put the tests' other Vulkan driver in SwiftShader's place.
  const { VK_DRIVER_FILES: _driver, LD_LIBRARY_PATH: _loader, ...env } = process.env;
  return chromium.launch({ executablePath, args: SOFTWARE_GPU, env: { ...env, ...variables }, timeout: 0 });
}
