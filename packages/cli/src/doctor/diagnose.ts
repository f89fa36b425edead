/** Why there is no GPU to use, and how to get one, on each platform. */
import type { Adapter, Problem } from "./checkup.ts";
import type { System, Vendor } from "./inspect-system.ts";

type Packages = { readonly install: string; readonly loader: string } & Readonly<Record<Vendor, string>>;

const MESA = { AMD: "mesa-vulkan-drivers", Intel: "mesa-vulkan-drivers" };
const PACKAGES: Partial<Record<string, Packages>> = {
  ubuntu: { install: "apt install", loader: "libvulkan1", ...MESA, NVIDIA: "libnvidia-gl-<your driver's version>" },
  debian: { install: "apt install", loader: "libvulkan1", ...MESA, NVIDIA: "nvidia-driver nvidia-vulkan-icd" },
  fedora: { install: "dnf install", loader: "vulkan-loader", ...MESA, NVIDIA: "akmod-nvidia" },
  arch: {
    install: "pacman -S",
    loader: "vulkan-icd-loader",
    AMD: "vulkan-radeon",
    Intel: "vulkan-intel",
    NVIDIA: "nvidia-utils",
  },
};

/** `failure` says why the adapters couldn't be listed, if they couldn't. */
export function diagnose(adapters: readonly Adapter[], failure: string | undefined, system: System): Problem[] {
  const [best] = adapters;
  if (failure && /dawn\.node|package 'webgpu'/.test(failure)) return [libraryProblem(failure)];
  if (best && !best.software && !("failure" in best)) return [];
  let cause = best ? `the only WebGPU adapter, ${best.name}, is a software one` : "no WebGPU adapter was found";
  if (best && "failure" in best) cause = `${best.name} doesn't open: ${best.failure}`;
  else if (!best && failure) cause = `the search for WebGPU adapters failed: ${failure}`;

  if (system.platform === "linux") return linuxProblems(cause, system);
  const fix =
    system.platform === "darwin"
      ? "Metal is a part of macOS, so update that. A virtual machine or a container on a Mac may have no Metal at all"
      : "install the newest driver from the GPU's maker (NVIDIA, AMD or Intel); `dxdiag` should then show feature level 11_1 or higher. A virtual machine needs the GPU passed through";
  return [{ cause, fix }];
}

function libraryProblem(failure: string): Problem {
  return {
    cause: `Dawn, the WebGPU library, doesn't load: ${failure}`,
    fix: "install homp again on this machine. Dawn comes built for macOS, and for Windows and Linux on x64 and arm64; Linux needs glibc 2.34 or newer, which Alpine lacks",
  };
}

function linuxProblems(cause: string, system: System): Problem[] {
  const { driverList, hasVulkanLoader, closedDevice } = system;
  const problems: Problem[] = [];
  if (driverList) {
    const { variable, missing } = driverList;
    const what = missing.length > 0 ? `names ${missing.join(", ")}, which doesn't exist` : "is set";
    problems.push({
      cause: `${variable} ${what}, and hides the system's own Vulkan drivers`,
      fix: `unset ${variable}`,
    });
  }
  if (hasVulkanLoader === false) {
    problems.push({ cause: "Vulkan's loader, libvulkan.so.1, is missing", fix: installing("loader", system) });
  }
  if (closedDevice) {
    problems.push({
      cause: `you may not open ${closedDevice}`,
      fix: "`sudo usermod -aG render $USER`, then log in again",
    });
  }
  return [...problems, { cause, fix: driverFix(system) }];
}

function driverFix(system: System): string {
  const { vendors, isContainer, isWsl } = system;
  if (isWsl) return "under WSL the GPU's own Vulkan driver is out of reach: run homp with Node for Windows";
  const lines = (vendors.length > 0 ? vendors : (["NVIDIA", "AMD", "Intel"] as const)).map((vendor) => {
    if (!isContainer) return `for ${vendor}, ${installing(vendor, system)}`;
    return vendor === "NVIDIA"
      ? "for NVIDIA, start the container with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=all`, and install libEGL and libXext in it"
      : `for ${vendor}, start the container with \`--device /dev/dri\`, and in it ${installing(vendor, system)}`;
  });
  const opening =
    vendors.length > 0 ? "install the GPU's Vulkan driver:" : "no GPU shows on the PCI bus. If there is one:";
  return [opening, ...lines].join("\n");
}

function installing(what: Vendor | "loader", { distributions }: System): string {
  const packages = distributions.map((name) => PACKAGES[name]).find((known) => known !== undefined);
  if (packages) return `\`sudo ${packages.install} ${packages[what]}\``;
  if (what === "loader") return "install your distribution's Vulkan loader";
  return what === "NVIDIA" ? "install NVIDIA's driver with its graphics libraries" : "install Mesa's Vulkan drivers";
}
