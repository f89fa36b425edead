/** The conditions by which Node picks among a package's `exports` and `imports`, besides `import` and `require`. */

export const NODE_CONDITIONS: readonly string[] = ["node", "node-addons", "module-sync"];

/** Those that this process was given with `--conditions`. */
export function givenConditions(): string[] {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(" ");
  return [...flags.matchAll(/(?:^|\s)(?:--conditions[=\s]|-C\s)\s*"?([^\s"]+)/g)].map(([, condition]) => condition);
}
