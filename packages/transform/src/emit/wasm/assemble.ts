type Toolkit = Awaited<ReturnType<typeof import("wabt")>>;

let toolkit: Promise<Toolkit> | undefined;

/** The assembler is loaded on first use, since it takes longer to start than most builds spend in it. */
export async function assemble(text: string): Promise<Uint8Array> {
  toolkit ??= import("wabt").then(({ default: load }) => load());
  const module = (await toolkit).parseWat("stage.wat", text, { threads: true });
  try {
    return module.toBinary({}).buffer;
  } finally {
    module.destroy();
  }
}
