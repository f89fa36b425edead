/** Numbers as people read them, in a report or on a terminal. */

export function rounded(value: number): string {
  return value >= 100 ? Math.round(value).toLocaleString("en-US") : String(Number(value.toPrecision(2)));
}

export function duration(ms: number): string {
  if (ms >= 1000) return `${rounded(ms / 1000)} s`;
  return ms >= 0.1 ? `${rounded(ms)} ms` : `${rounded(ms * 1000)} us`;
}

export function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${rounded(bytes / 1024 ** power)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
}

/** Only all and nothing round to 100% and 0%. */
export function percentage(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((100 * share).toFixed(share < 0.1 || share > 0.99 ? 1 : 0))}%`;
}
