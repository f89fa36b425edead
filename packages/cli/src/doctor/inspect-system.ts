/** What the operating system has to say of GPUs and their drivers. */
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { loadNative } from "@homp/runtime/platform/native";

export type Vendor = "NVIDIA" | "AMD" | "Intel";

export interface System {
  readonly platform: NodeJS.Platform;
  /** On Linux, the distribution and those that it is like. */
  readonly distributions: readonly string[];
  readonly isContainer: boolean;
  readonly isWsl: boolean;
  /** The makers of the GPUs on the PCI bus. */
  readonly vendors: readonly Vendor[];
  /** Absent if there is no way to tell. */
  readonly hasVulkanLoader: boolean | undefined;
  /** A GPU's device file that this user may not open. */
  readonly closedDevice: string | undefined;
  /** A variable that replaces the system's list of Vulkan drivers, and the files in it that don't exist. */
  readonly driverList: { readonly variable: string; readonly missing: readonly string[] } | undefined;
}

const PCI_DEVICES = "/sys/bus/pci/devices";
const DISPLAY_CLASS = "0x03";
const VENDORS: Partial<Record<string, Vendor>> = { "0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel" };

export function inspectSystem(): System {
  const distributions = [...read("/etc/os-release").matchAll(/^ID(?:_LIKE)?="?([^"\n]*)/gm)];
  const displays = list(PCI_DEVICES).filter((device) => read(`${device}/class`).startsWith(DISPLAY_CLASS));
  const variable = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].find((name) => process.env[name]);
  const drivers = process.env[variable ?? ""]?.split(path.delimiter) ?? [];
  return {
    platform: process.platform,
    distributions: distributions.flatMap(([, names]) => names.split(" ")),
    isContainer: ["/.dockerenv", "/run/.containerenv"].some(fs.existsSync) || "KUBERNETES_SERVICE_HOST" in process.env,
    isWsl: process.platform === "linux" && /microsoft/i.test(os.release()),
    vendors: [...new Set(displays.flatMap((device) => VENDORS[read(`${device}/vendor`).trim()] ?? []))],
    hasVulkanLoader: hasVulkanLoader(),
    closedDevice: list("/dev/dri").find((file) => file.includes("renderD") && !mayOpen(file)),
    driverList: variable ? { variable, missing: drivers.filter((file) => file && !fs.existsSync(file)) } : undefined,
  };
}

function hasVulkanLoader(): boolean | undefined {
  const native = loadNative();
  return native && orElse(() => Boolean(native.koffi.load("libvulkan.so.1")), false);
}

function mayOpen(file: string): boolean {
  return orElse(() => fs.accessSync(file, fs.constants.R_OK | fs.constants.W_OK) === undefined, false);
}

function read(file: string): string {
  return orElse(() => fs.readFileSync(file, "utf8"), "");
}

function list(folder: string): string[] {
  return orElse(() => fs.readdirSync(folder).map((name) => path.join(folder, name)), []);
}

function orElse<T>(attempt: () => T, otherwise: T): T {
  try {
    return attempt();
  } catch {
    return otherwise;
  }
}
