export function alignDown(value: number, multiple: number): number {
  return Math.floor(value / multiple) * multiple;
}

export function alignUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

export function powerOfTwoBelow(value: number): number {
  return 2 ** Math.floor(Math.log2(value));
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Cuts fall on multiples of this, the largest of a few that is within the limit, so that shaders' tiles and vectors stay whole. */
export function grainWithin(limit: number): number {
  return [128, 16, 4].find((grain) => grain <= limit) ?? 1;
}
