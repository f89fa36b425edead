/** Lays out a launch's numbers as `ShaderDefinition` describes. */
import type { LaunchShape, StageDefinition } from "../abi/kernel.ts";

const float = new Float32Array(1);
const floatBits = new Uint32Array(float.buffer);
const double = new Float64Array(1);
const doubleBits = new Uint32Array(double.buffer);

export function uniformWordCount(stage: StageDefinition): number {
  const wide = stage.uniforms.filter((type) => type === "f64" || type === "df64").length;
  return 2 * stage.axes + stage.arrays.length + stage.uniforms.length + wide;
}

export function uniformWords(stage: StageDefinition, shape: LaunchShape): number[] {
  const words: number[] = [];
  for (let axis = 0; axis < stage.axes; axis++) words.push(shape.from[axis], shape.to[axis]);
  for (const origin of shape.origins) words.push(origin);
  for (let index = 0; index < stage.uniforms.length; index++) {
    const type = stage.uniforms[index];
    const value = Number(shape.uniforms[index]);
    if (type === "f64") {
      double[0] = value;
      words.push(doubleBits[0], doubleBits[1]);
    } else if (type === "f32") {
      words.push(bitsOf(value));
    } else if (type === "df64") {
      const high = Math.fround(value);
      words.push(bitsOf(high), bitsOf(Number.isFinite(high) ? value - high : 0));
    } else {
      words.push(value);
    }
  }
  return words;
}

function bitsOf(value: number): number {
  float[0] = value;
  return floatBits[0];
}
