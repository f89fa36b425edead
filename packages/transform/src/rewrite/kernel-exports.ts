import type { Annotations, Codelet, LaunchSite } from "../directives/annotations.ts";
import { KERNELS } from "../edits/source-edits.ts";
import { javaScriptNames } from "../emit/js/expression.ts";
import { spanOf } from "../source/project.ts";

/** What the kernel module calls each codelet and launch site. */
export type KernelExports = ReadonlyMap<Codelet | LaunchSite, string>;

export function nameKernelExports({ codelets, sites }: Annotations): KernelExports {
  const names = javaScriptNames();
  const exports = new Map<Codelet | LaunchSite, string>();
  for (const codelet of codelets) exports.set(codelet, names.of({ name: codelet.label }));
  for (const site of sites) exports.set(site, names.of({ name: `${site.codelet.label}_at_${spanOf(site.node).line}` }));
  return exports;
}

export function referTo(item: Codelet | LaunchSite, exports: KernelExports): string {
  return `${KERNELS}.${exports.get(item)}`;
}
