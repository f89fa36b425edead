/** How a float type plugs into the printer. */

/** WGSL declarations by name. A shader gets those that it calls, and those that they mention in turn. */
export type Routines = Readonly<Record<string, string>>;

/**
 * The printer calls `T_op` for each operation on a type `T`. A stage that needs a missing routine gets no shader.
 *
 * - `op` is the IR's name for a unary or binary operation or a `Math` function: `df64_add`, `f64_isNaN`, `f32_atan2`.
 *   Operands are `T`s, and so is the result, unless the IR says `bool`.
 * - `T_from_S` converts from `i32`, `u32` or another float type. `T_to_i32` wraps as `x | 0` does.
 * - `f64_from_bits` and `f64_to_bits` convert from and to a double in memory: a `vec2u`, low word first.
 * - `T_from_words` makes a `T` of a uniform's two words, as a `vec2u`.
 *
 * Any routine may use those of another library, and `opaque(x: f32)`, which returns `x` in a way that no driver can see
 * through, so that nothing is fused or reassociated across it.
 */
export interface NumberLibrary {
  readonly wgslType: string;
  readonly routines: Routines;
  /** May call routines. */
  literal(value: number): string;
  /** See `ShaderDefinition.proof`. It is completed with the routines that it mentions. */
  readonly proof?: string;
}
