import type { ShaderDefinition } from "@homp/runtime/abi/kernel";

/** A `ShaderDefinition` whose functions are JavaScript source text of the form `(shape) => ...`. */
export interface EmittedShader extends Omit<ShaderDefinition, "applies" | "workgroups"> {
  readonly applies?: string;
  readonly workgroups: string;
}
