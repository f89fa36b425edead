/** Makes a whole host program from a seed. It prints one number for all that it saw, and a hash of each array. */
import { seededRandom } from "../../support/random.ts";
import { PREAMBLE } from "./library.ts";
import * as phrases from "./phrases.ts";

interface Scope {
  /** Expressions for arrays, the newest last. */
  arrays: string[];
  /** Statements that can be repeated anywhere in scope: calls of helpers, and replacements of arrays. */
  actions: string[];
  numbers: string[];
  depth: number;
  canAwait: boolean;
  /** Statements that leave the block. */
  exits: string[];
}

const DEEPEST = 3;

class ProgramWriter {
  readonly #random: () => number;
  readonly #size: number;
  readonly #usesForeignCode: boolean;
  readonly #launched = new Set<string>();
  #names = 0;

  constructor(seed: number) {
    this.#random = seededRandom(seed);
    // The long arrays span several pages, so that a barrier's range matters.
    this.#size = this.#pick([24, 24, 3000]);
    this.#usesForeignCode = this.#chance(0.45);
  }

  write(): string {
    const scope: Scope = { arrays: [], actions: [], numbers: [], depth: 0, canAwait: true, exits: [] };
    const lines = ["let sum = 0;", "const see = (x: number) => void (sum = (Math.imul(sum, 31) + x) | 0);"];
    const roots = Array.from({ length: 1 + this.#below(3) }, () => this.#name());
    for (const root of roots) {
      const isForeign = this.#usesForeignCode && this.#chance(0.3);
      lines.push(
        `const ${root} = ${this.#fill(this.#pick(isForeign ? phrases.FOREIGN_CREATIONS : phrases.CREATIONS), scope)};`,
      );
      scope.arrays.push(root);
    }
    lines.push(this.#launch(scope), this.#statements(scope, 5 + this.#below(8)));
    for (const root of roots) lines.push(this.#fill(`@callsite\nbump(${root}, 2);`, scope));
    lines.push(`console.log(sum, ${roots.map((root) => `hash(${root})`).join(", ")});`);
    const body = lines.join("\n");
    return `${PREAMBLE}\n\n${this.#chance(0.5) ? body : `async function main() {\n${body}\n}\nawait main();`}\n`;
  }

  #below(limit: number): number {
    return Math.floor(this.#random() * limit);
  }

  #chance(probability: number): boolean {
    return this.#random() < probability;
  }

  #pick<Item>(items: readonly Item[]): Item {
    return items[this.#below(items.length)];
  }

  #name(): string {
    return `v${this.#names++}`;
  }

  /** Fills in the placeholders of phrases that share them. Unknown ones stay. */
  #fillAll(parts: readonly string[], scope: Scope): string[] {
    const index = () => String(this.#below(this.#pick([8, this.#size - 12])));
    const lo = this.#below(this.#size / 2);
    const makers = {
      a: () => (this.#chance(0.5) ? scope.arrays.at(-1) : this.#pick(scope.arrays)),
      b: () => this.#pick(scope.arrays),
      v: () => this.#name(),
      w: () => this.#name(),
      i: index,
      j: index,
      lo: () => String(lo),
      hi: () => String(lo + this.#below(this.#size / 3)),
      n: () => this.#pick([String(this.#below(100)), "(sum & 63)", ...scope.numbers]),
      flag: () => `flag(${this.#pick([String(this.#below(2)), ...scope.numbers])})`,
      size: () => String(this.#size),
    };
    const chosen = {};
    return parts.map((part) =>
      part
        .replace(/\$([a-z]+)/g, (whole, key) => {
          chosen[key] ??= makers[key]?.() ?? whole;
          return chosen[key];
        })
        .replace(/^@/gm, "// #pragma homp "),
    );
  }

  #fill(phrase: string, scope: Scope): string {
    return this.#fillAll([phrase], scope)[0];
  }

  #statements(scope: Scope, count: number): string {
    return Array.from({ length: count }, () => this.#statement(scope)).join("\n");
  }

  #block(outer: Scope, changes: Partial<Scope> = {}): string {
    const scope = { ...outer, depth: outer.depth + 1, ...changes };
    return this.#statements({ ...scope, arrays: [...scope.arrays], actions: [...scope.actions] }, 1 + this.#below(3));
  }

  #statement(scope: Scope): string {
    const { depth, actions, exits, canAwait } = scope;
    const isForeign = this.#usesForeignCode && this.#chance(0.3);
    const choices: [weight: number, write: () => string][] = [
      [6, () => this.#launch(scope)],
      [7, () => this.#fill(this.#pick(isForeign ? phrases.FOREIGN_TOUCHES : phrases.TOUCHES), scope)],
      [5, () => this.#route(scope, isForeign)],
      [1, () => this.#interleaving(scope)],
      [1, () => this.#directive()],
      [actions.length > 0 ? 3 : 0, () => this.#fill(this.#pick(actions), scope)],
      [exits.length > 0 ? 1 : 0, () => this.#fill(`if ($flag) ${this.#pick(exits)}`, scope)],
      [canAwait ? 1 : 0, () => this.#fill(this.#pick(isForeign ? phrases.FOREIGN_WAITS : phrases.WAITS), scope)],
      [depth < DEEPEST ? 3 - depth : 0, () => this.#control(scope)],
      [depth < DEEPEST ? 3 - depth : 0, () => this.#function(scope, isForeign)],
    ];
    return this.#pick(choices.flatMap(([weight, write]) => Array(weight).fill(write)))();
  }

  #launch(scope: Scope): string {
    // Each region is a kernel to compile, so they are kept rare.
    const phrase = this.#chance(0.02) ? phrases.REGION : this.#pick(phrases.LAUNCHES);
    for (const [, label] of phrase.matchAll(/\b(bump|blend|ramp|total)\(/g)) this.#launched.add(label);
    return this.#fill(phrase, scope);
  }

  #route(scope: Scope, isForeign: boolean): string {
    const isAsync = scope.canAwait && this.#chance(0.1);
    const [declarations, expression, replacement] = this.#pick(
      isAsync ? phrases.ASYNC_ROUTES : isForeign ? phrases.FOREIGN_ROUTES : phrases.ROUTES,
    );
    // The replacement's `$b` is chosen anew at each use.
    const filled = this.#fillAll([declarations, expression, replacement?.replace("$b", "$other") ?? ""], scope);
    scope.arrays.push(filled[1]);
    if (replacement) scope.actions.push(filled[2].replace("$other", "$b"));
    return filled[0];
  }

  #interleaving(scope: Scope): string {
    const name = this.#name();
    const launcher = `function ${name}(a: Int32Array): number {\n@callsite\nbump(a, 5);\nreturn 1;\n}`;
    return this.#fill(`${launcher}\n${this.#pick(phrases.INTERLEAVINGS).replaceAll("$launch", name)}`, scope);
  }

  #directive(): string {
    const label = this.#pick(["bump", ...this.#launched]);
    const kind = this.#chance(0.15) ? "synchronize" : this.#pick(phrases.DATA_DIRECTIVES);
    return `// #pragma homp ${label} ${kind}${kind !== "synchronize" && this.#chance(0.7) ? ", args[a]" : ""}`;
  }

  #control(scope: Scope): string {
    const name = this.#name();
    const counted = (exits: string[]) => this.#block(scope, { numbers: [...scope.numbers, name], exits });
    const throwing = () => this.#block(scope, { exits: [...scope.exits, "throw new RangeError('stop');"] });
    const condition = this.#fill("$flag", scope);
    return this.#pick([
      () => `if (${condition}) {\n${this.#block(scope)}\n}`,
      () => `if (${condition}) {\n${this.#block(scope)}\n} else {\n${this.#block(scope)}\n}`,
      () => `for (let ${name} = 0; ${name} < 3; ${name}++) {\n${counted([...scope.exits, "break;", "continue;"])}\n}`,
      () => `${name}_: for (const ${name} of [0, 1]) {\n${counted([...scope.exits, `continue ${name}_;`])}\n}`,
      () => `let ${name} = 0;\nwhile (${name}++ < 2) {\n${counted(scope.exits)}\n}`,
      () => `switch (${condition}) {\ncase true: {\n${this.#block(scope)}\n}\ndefault: {\n${this.#block(scope)}\n}\n}`,
      () => `try {\n${throwing()}\n} catch {\n${this.#block(scope)}\n}`,
      () => `try {\n${this.#block(scope)}\n} finally {\n${this.#block(scope)}\n}`,
    ])();
  }

  /** Declares code that runs later or elsewhere, and adds the statement that runs it to the scope's actions. */
  #function(scope: Scope, isForeign: boolean): string {
    const [name, parameter] = [this.#name(), this.#name()];
    const body = (changes: Partial<Scope> = {}) =>
      this.#block(scope, { arrays: [...scope.arrays, parameter], canAwait: false, exits: ["return;"], ...changes });
    const header = `${name}(${parameter}: Int32Array)`;
    const forms: (() => [declaration: string, action: string])[] = [
      () => [`function ${header} {\n${body()}\n}`, `${name}($a);`],
      () => [`const ${name} = (${parameter}: any) => {\n${body()}\n};`, `[$a, $b].forEach(${name});`],
      () => [`const ${name} = new (class { ${header} {\n${body()}\n} })();`, `${name}.${name}($a);`],
      () => [`function ${header} {\n${body({ exits: ["throw 0;"] })}\n}`, `try { ${name}($a); } catch { see(1); }`],
      () => [
        `function* ${header} {\n${body()}\nyield;\n${body()}\n}`,
        `for (const _ of ${name}($a)) {\n@callsite\nbump($b, 3);\n}`,
      ],
    ];
    if (isForeign) forms.push(() => [`function ${header} {\n${body()}\n}`, `foreign.call(${name}, $a);`]);
    const runsAtOnce: typeof forms = [
      () => [
        `async function ${header} {\n${body({ canAwait: true })}\nawait 0;\n${body({ canAwait: true })}\n}`,
        `await Promise.all([${name}($a), ${name}($b)]);`,
      ],
      () => [`function ${header} {\n${body()}\n}`, `setImmediate(${name}, $a);\n${phrases.WAITS[1]}`],
    ];
    const isAwaited = scope.canAwait && this.#chance(0.3);
    const [declaration, action] = this.#pick(isAwaited ? runsAtOnce : forms)();
    const statement = `${declaration}\n${this.#fill(action, scope)}`;
    if (!isAwaited && scope.actions.length < 4) scope.actions.push(action);
    return statement;
  }
}

/** Sources by name. */
export function generatePrograms(seeds: readonly number[]): Record<string, string> {
  return Object.fromEntries(seeds.map((seed) => [`seed${seed}`, new ProgramWriter(seed).write()]));
}
