/** Node's runtime starts workers from the files beside it, so it stays out of bundles. The browser's is bundled. */
export function isNodeRuntime(file: string): boolean {
  return /[\\/]dist[\\/]runtime\.js$/.test(file);
}
