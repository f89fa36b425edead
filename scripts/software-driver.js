// Makes sure that WebGPU has an adapter. With no GPU, it fetches a software Vulkan driver into .cache/vulkan.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { run, unpackPackages } from "./debian.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const cache = path.join(root, ".cache", "vulkan");

const PROBE = `
  const { create } = await import("webgpu");
  globalThis.gpu = create([]);
  process.exit((await (await gpu.requestAdapter())?.requestDevice()) ? 0 : 1);`;

/** In order of preference: lavapipe is about four times faster. */
const DRIVERS = [
  {
    name: "lavapipe",
    manifest: /^lvp_icd.*\.json$/,
    fetch(folder) {
      run("micromamba", [
        "create",
        "--yes",
        "--prefix",
        folder,
        "--channel",
        "conda-forge",
        "mesa-lavapipe",
        "libvulkan-loader",
      ]);
    },
  },
  {
    name: "swiftshader",
    manifest: /^vk_swiftshader_icd\.json$/,
    fetch: (folder) => unpackPackages(["chromium-common", "libvulkan1"], folder),
  },
];

function hasAdapter(variables) {
  const env = { ...process.env, ...variables };
  return (
    spawnSync(process.execPath, ["--input-type=module", "--eval", PROBE], { cwd: root, env, stdio: "ignore" })
      .status === 0
  );
}

/** The variables that make Vulkan use the driver in its folder, if that gives an adapter. */
function workingVariables({ name, manifest }) {
  const folder = path.join(cache, name);
  if (!fs.existsSync(folder)) return undefined;
  const files = fs.readdirSync(folder, { recursive: true }).map((file) => path.join(folder, file));
  const named = (pattern) => files.find((file) => pattern.test(path.basename(file)));
  const [driver, loader] = [named(manifest), named(/^libvulkan\.so\.1\./)];
  if (!driver || !loader) return undefined;
  if (hasAdapter({ VK_DRIVER_FILES: driver })) return { VK_DRIVER_FILES: driver };

  // The machine has no Vulkan loader. Ours gets a folder to itself, so that no other library is shadowed.
  const libraries = path.join(cache, `${name}-loader`);
  fs.mkdirSync(libraries, { recursive: true });
  fs.copyFileSync(loader, path.join(libraries, "libvulkan.so.1"));
  const searchPath = [libraries, process.env.LD_LIBRARY_PATH].filter(Boolean).join(path.delimiter);
  const variables = { VK_DRIVER_FILES: driver, LD_LIBRARY_PATH: searchPath };
  return hasAdapter(variables) ? variables : undefined;
}

/** The environment variables, if any, that give processes an adapter. Throws if there can't be one. */
export function adapterVariables() {
  if (hasAdapter({})) return {};
  for (const driver of DRIVERS) {
    const variables = workingVariables(driver);
    if (variables) return variables;
  }
  const failures = [];
  for (const driver of DRIVERS) {
    const folder = path.join(cache, driver.name);
    try {
      console.error(`There is no WebGPU adapter, so fetching ${driver.name} into ${path.relative(root, folder)}`);
      fs.rmSync(folder, { recursive: true, force: true });
      driver.fetch(folder);
      const variables = workingVariables(driver);
      if (variables) return variables;
      failures.push(`${driver.name}: it was fetched, but gives no adapter`);
    } catch (error) {
      failures.push(`${driver.name}: ${error.message}`);
    }
  }
  const fix = "Install a Vulkan driver and point VK_DRIVER_FILES at its manifest, or put micromamba on PATH.";
  throw new Error(
    `There is no WebGPU adapter, and no software driver could be set up.\n${failures.join("\n")}\n${fix}`,
  );
}
