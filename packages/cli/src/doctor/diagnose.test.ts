import { expect, test } from "vitest";
import { diagnose } from "./diagnose.ts";

const LINUX = {
  platform: "linux",
  distributions: [],
  isContainer: false,
  isWsl: false,
  vendors: ["AMD"],
  hasVulkanLoader: true,
  closedDevice: undefined,
  driverList: undefined,
};

test.each([
  [{ distributions: ["linuxmint", "ubuntu", "debian"], vendors: ["NVIDIA"] }, "apt install libnvidia-gl-"],
  [{ distributions: ["rocky", "fedora"], hasVulkanLoader: false }, "dnf install vulkan-loader"],
  [{ distributions: ["arch"] }, "pacman -S vulkan-radeon"],
  [{ distributions: ["nixos"] }, "Mesa's Vulkan drivers"],
  [{ isContainer: true, vendors: ["NVIDIA"] }, "NVIDIA_DRIVER_CAPABILITIES"],
  [{ closedDevice: "/dev/dri/renderD128" }, "usermod -aG render"],
  [{ isWsl: true }, "Node for Windows"],
  [{ platform: "win32" }, "dxdiag"],
  [{ platform: "darwin" }, "Metal"],
])("with no adapter on %j, the first fix has %j", (system, fix) => {
  expect(diagnose([], undefined, { ...LINUX, ...system })[0].fix).toContain(fix);
});

test("a GPU that opens needs nothing, whatever else is odd, and one that doesn't is named", () => {
  const gpu = { name: "radeon", software: false, driver: "" };
  expect(diagnose([gpu], undefined, { ...LINUX, closedDevice: "/dev/dri/renderD129" })).toEqual([]);
  expect(diagnose([{ ...gpu, failure: "lost" }], undefined, LINUX)).toMatchObject([
    { cause: "radeon doesn't open: lost" },
  ]);
});

test("a library that doesn't load is not blamed on the driver", () => {
  const failure = "/lib/libc.so.6: version `GLIBC_2.34' not found (required by /app/node_modules/webgpu/dawn.node)";
  expect(diagnose([], failure, LINUX)).toMatchObject([{ fix: expect.stringContaining("glibc 2.34") }]);
});
