/** These override the same keys of `homp.config.json`. Paths start from the bundler's root. */
export interface Options {
  /** Place transfers by this profile. */
  readonly profile?: string;
  /** Delay an upload that another follows more often than this. The default is 0.8. */
  readonly threshold?: number;
  /** Files and folders that code may import in ways that homp can't follow: globs, routers, virtual modules. */
  readonly entries?: readonly string[];
  /** Files and folders to leave alone, as packages are. */
  readonly exclude?: readonly string[];
  /** For Vite's dev server: record a profile of the pages that it serves into this file. So does `HOMP_RECORD`. */
  readonly record?: string;
}
