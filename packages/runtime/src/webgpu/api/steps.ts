/** The commands of one submit as plain data, so that they can be compared with those of another. */

export type Step =
  | readonly [
      "dispatch",
      pipeline: GPUComputePipeline,
      group: GPUBindGroup,
      uniformOffset: number,
      x: number,
      y: number,
    ]
  | readonly ["copy", source: GPUBuffer, sourceOffset: number, target: GPUBuffer, targetOffset: number, length: number]
  | readonly ["clear", buffer: GPUBuffer, offset: number, length: number];

export function areSameSteps(left: readonly Step[], right: readonly Step[]): boolean {
  if (left.length !== right.length) return false;
  for (let at = 0; at < left.length; at++) {
    for (let field = 0; field < left[at].length; field++) if (left[at][field] !== right[at][field]) return false;
  }
  return true;
}

export function encodeSteps(device: GPUDevice, steps: readonly Step[]): GPUCommandBuffer {
  const encoder = device.createCommandEncoder();
  let pass: GPUComputePassEncoder | undefined;
  let pipeline: GPUComputePipeline | undefined;
  for (const step of steps) {
    if (step[0] === "dispatch") {
      if (!pass || pipeline !== step[1]) {
        pass ??= encoder.beginComputePass();
        pipeline = step[1];
        pass.setPipeline(pipeline);
      }
      pass.setBindGroup(0, step[2], [step[3]]);
      pass.dispatchWorkgroups(step[4], step[5]);
      continue;
    }
    pass?.end();
    pass = undefined;
    if (step[0] === "copy") encoder.copyBufferToBuffer(step[1], step[2], step[3], step[4], step[5]);
    else encoder.clearBuffer(step[1], step[2], step[3]);
  }
  pass?.end();
  return encoder.finish();
}
