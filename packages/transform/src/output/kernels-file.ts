/** The module of a build that holds its compiled codelets, without its extension. */
export const KERNELS_FILE = "homp-kernels";
