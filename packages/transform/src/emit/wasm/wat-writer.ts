/** WebAssembly text in folded form, with a running estimate of what the code costs. */

export type WasmType = "i32" | "i64" | "f32" | "f64" | "v128";

/** In units of a simple instruction, by the part of the name after the dot. */
const COSTS: Readonly<Record<string, number>> = { div: 10, sqrt: 14, div_s: 20, div_u: 20, rem_s: 20, rem_u: 20 };

/** The assembler's stack is small. Branches nested deeper than this are written one after another instead. */
const MOST_NESTED_BRANCHES = 24;
const MOST_NESTING = 80;

/** Loops and blocks are nested deeper than the assembler can read. */
export class NestingError extends Error {}

/** A function that others call. */
export interface Routine {
  readonly name: string;
  readonly cost: number;
}

export class ModuleWriter {
  private readonly imports = new Set<string>();
  private readonly functions: string[] = [];
  private readonly routines = new Map<string, Routine>();

  importFunction(from: string, name: string, signature: string): Routine {
    this.imports.add(`(import "${from}" "${name}" (func $${from}.${name} ${signature}))`);
    return { name: `$${from}.${name}`, cost: 100 };
  }

  /** Defines the function the first time that it is asked for. */
  routine(name: string, define: (writer: FunctionWriter) => void): Routine {
    let routine = this.routines.get(name);
    if (!routine) {
      const writer = new FunctionWriter(this);
      define(writer);
      routine = { name: `$${name}`, cost: writer.cost };
      this.routines.set(name, routine);
      this.functions.push(writer.print(routine.name));
    }
    return routine;
  }

  print(exported: Routine): string {
    const memory = '(import "homp" "memory" (memory 1 65536 shared))';
    const exports = `(export "${exported.name.slice(1)}" (func ${exported.name}))`;
    return `(module\n  ${[memory, ...this.imports, exports, ...this.functions].join("\n  ")})\n`;
  }
}

export class FunctionWriter {
  /** The instructions written so far. */
  size = 0;
  /** Their cost, each times how often it is expected to run. */
  cost = 0;
  private frequency = 1;
  private indent = "    ";
  private nesting = 0;
  /** Within branches that are written in a row: the local that numbers the piece of code to run next. */
  private nextPiece: string | undefined;
  private pieces = 0;
  private readonly uses = new Map<string, number>();
  private readonly signature: string[] = [];
  private readonly locals: string[] = [];
  private readonly lines: string[] = [];

  constructor(readonly module: ModuleWriter) {}

  /** An identifier like `hint`, which may be a user's text, that nothing else in the function has. */
  name(hint: string): string {
    const stem = hint.replace(/[^A-Za-z0-9_]/g, "_") || "_";
    const earlier = this.uses.get(stem) ?? 0;
    this.uses.set(stem, earlier + 1);
    return earlier === 0 ? `$${stem}` : `$${stem}.${earlier}`;
  }

  parameter(hint: string, type: WasmType): string {
    const name = this.name(hint);
    this.signature.push(`(param ${name} ${type})`);
    return name;
  }

  /** Ends the function. */
  returns(type: WasmType, values: readonly string[]): void {
    this.signature.push(`(result${` ${type}`.repeat(values.length)})`);
    for (const value of values) this.line(value);
  }

  local(hint: string, type: WasmType): string {
    const name = this.name(hint);
    this.locals.push(`(local ${name} ${type})`);
    return name;
  }

  charge(cost: number): void {
    this.cost += this.frequency * cost;
  }

  instruction(name: string, ...operands: string[]): string {
    this.size++;
    this.charge(COSTS[name.slice(name.indexOf(".") + 1)] ?? 1);
    return `(${name} ${operands.join(" ")})`;
  }

  call(routine: Routine, ...operands: string[]): string {
    this.charge(routine.cost);
    return this.instruction("call", routine.name, ...operands);
  }

  line(text: string): void {
    this.lines.push(this.indent + text);
  }

  block(label: string, body: () => void): void {
    this.construct(`block ${label}`, body);
  }

  /** Repeats `body`, about `trips` times, until it branches to `exit`. */
  loop(exit: string, trips: number, body: () => void): void {
    const repeat = this.name("repeat");
    this.block(exit, () =>
      this.construct(`loop ${repeat}`, () =>
        this.weigh(trips, () => {
          body();
          this.line(this.instruction("br", repeat));
        }),
      ),
    );
  }

  when(condition: string, whenTrue: () => void, whenFalse?: () => void): void {
    this.charge(1);
    if (this.nesting >= MOST_NESTED_BRANCHES) {
      this.branchInRow(condition, whenFalse ? [whenTrue, whenFalse] : [whenTrue]);
      return;
    }
    this.construct(`if ${condition}`, () => {
      this.nest("then", whenTrue);
      if (whenFalse) this.nest("else", whenFalse);
    });
  }

  /** Counts what `body` writes as running `times` as often as the code around it. */
  weigh(times: number, body: () => void): void {
    const outer = this.frequency;
    this.frequency *= times;
    body();
    this.frequency = outer;
  }

  print(name: string): string {
    const locals = this.locals.map((local) => `    ${local}`);
    return `${[["(func", name, ...this.signature].join(" "), ...locals, ...this.lines].join("\n")})`;
  }

  /** Each arm, and what follows them, becomes a numbered piece that runs if its number is next. */
  private branchInRow(condition: string, arms: readonly (() => void)[]): void {
    const outer = this.nextPiece;
    const next = outer ?? this.local("next_piece", "i32");
    const numbers = [...arms, undefined].map(() => `(i32.const ${this.pieces++})`);
    const after = numbers[arms.length];
    const openPiece = (number: string): void => this.open(`if (i32.eq (local.get ${next}) ${number}) (then`);
    this.line(`(local.set ${next} (select ${numbers[0]} ${numbers[1]} ${condition}))`);
    if (outer) this.close("))");
    this.nextPiece = next;
    for (const [index, arm] of arms.entries()) {
      openPiece(numbers[index]);
      arm();
      this.line(`(local.set ${next} ${after})`);
      this.close("))");
    }
    this.nextPiece = outer;
    if (outer) openPiece(after);
  }

  private construct(header: string, body: () => void): void {
    const { nextPiece } = this;
    const levels = nextPiece ? 2 : 1;
    this.nesting += levels;
    if (this.nesting > MOST_NESTING) throw new NestingError();
    this.nextPiece = undefined;
    this.nest(header, body);
    this.nextPiece = nextPiece;
    this.nesting -= levels;
  }

  private nest(header: string, body: () => void): void {
    this.open(header);
    body();
    this.close(")");
  }

  private open(header: string): void {
    this.line(`(${header}`);
    this.indent += "  ";
  }

  private close(ending: string): void {
    this.indent = this.indent.slice(2);
    this.lines[this.lines.length - 1] += ending;
  }
}
