/** The sources of a generated application: shared utilities, business modules that use them, and numeric ones. */

/** Generic helpers that every module calls, which is what makes a whole-program analysis hard. */
export const UTILITIES = `import { inspect } from "node:util";

export function expect<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(\`missing \${what}\`);
  return value;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return groups;
}

export function sumBy<T>(items: readonly T[], valueOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

export async function retry<T>(attempts: number, action: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      if (attempt === attempts) throw error;
    }
  }
}

export class Repository<T extends { id: string }> {
  readonly #items = new Map<string, T>();

  save(item: T): T {
    this.#items.set(item.id, item);
    return item;
  }

  find(id: string): T | undefined {
    return this.#items.get(id);
  }

  all(): T[] {
    return [...this.#items.values()];
  }
}

export class Signal<T> {
  private listeners: ((value: T) => void)[] = [];

  listen(listener: (value: T) => void): void {
    this.listeners.push(listener);
  }

  send(value: T): void {
    for (const listener of this.listeners) listener(value);
  }
}

export abstract class Service {
  constructor(readonly name: string) {}

  abstract start(): Promise<number>;

  protected log(message: string, details?: unknown): void {
    if (process.env.VERBOSE) console.error(\`[\${this.name}] \${message}\`, inspect(details));
  }
}

export const services: Service[] = [];

export function floats(length: number, at: (index: number) => number): Float32Array {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = at(i);
  return values;
}
`;

/** It uses the records of an earlier module, as modules of a real application do. */
export function businessModule(n: number, earlier: number): string {
  const neighbour =
    n === earlier ? "" : `import { describe${earlier}, sample${earlier} } from "./orders${earlier}.ts";\n`;
  return `import { EventEmitter } from "node:events";
import { expect, groupBy, Repository, retry, Service, services, Signal, sumBy } from "./utilities.ts";
${neighbour}
export interface Line${n} {
  readonly product: string;
  readonly quantity: number;
  readonly price: number;
}

export interface Order${n} {
  readonly id: string;
  readonly customer: { name: string; region: "north" | "south"; tags: string[] };
  readonly lines: Line${n}[];
  status: "open" | "paid" | "shipped";
}

type Rule = { kind: "percent"; rate: number } | { kind: "fixed"; amount: number } | { kind: "all"; rules: Rule[] };

const DEFAULTS = { currency: "EUR", attempts: 2, limits: { lines: 40, total: ${1000 + n} } };

export function sample${n}(index: number): Order${n} {
  const lines = Array.from({ length: 1 + (index % 3) }, (_, at) => ({
    product: \`p\${(index + at) % 7}\`,
    quantity: 1 + at,
    price: ${n % 17} + index / 4,
  }));
  const customer = { name: \`c\${index % 5}\`, region: index % 2 ? ("north" as const) : ("south" as const), tags: [] };
  return { id: \`${n}-\${index}\`, customer, lines, status: "open" };
}

export function describe${n}({ id, customer, lines }: Order${n}): string {
  const products = lines.map(({ product, quantity }) => \`\${quantity} x \${product}\`).sort();
  return [id, customer.name.toUpperCase(), ...products].join(", ");
}

function discount(rule: Rule, total: number): number {
  switch (rule.kind) {
    case "percent":
      return total * (1 - rule.rate);
    case "fixed":
      return Math.max(0, total - rule.amount);
    case "all":
      return rule.rules.reduce((rest, inner) => discount(inner, rest), total);
  }
}

function* problemsOf(order: Order${n}, { limits } = DEFAULTS): Generator<string> {
  if (order.lines.length > limits.lines) yield "too many lines";
  for (const [position, line] of order.lines.entries()) {
    if (!Number.isInteger(line.quantity) || line.quantity <= 0) yield \`line \${position} has a bad quantity\`;
    if (!/^p\\d+$/.test(line.product)) yield \`line \${position} has a bad product\`;
  }
}

function histogram(values: readonly number[], bins: number): Uint32Array {
  const counts = new Uint32Array(bins);
  const highest = Math.max(...values, 1);
  for (const value of values) counts[Math.min(bins - 1, Math.floor((value / highest) * bins))]++;
  return counts;
}

export class Orders${n} extends Service {
  readonly paid = new Signal<Order${n}>();
  readonly #orders = new Repository<Order${n}>();
  readonly #audit = new EventEmitter();
  private revenue = 0;

  constructor(
    private readonly rule: Rule,
    private readonly options = { ...DEFAULTS },
  ) {
    super("orders${n}");
    this.paid.listen((order) => {
      this.revenue += this.totalOf(order);
    });
    this.#audit.on("change", (entry: { id: string; status: string }) => this.log("changed", entry));
  }

  get open(): Order${n}[] {
    return this.#orders.all().filter(({ status }) => status === "open");
  }

  totalOf(order: Order${n}): number {
    return discount(this.rule, sumBy(order.lines, (line) => line.price * line.quantity));
  }

  place(order: Order${n}): Order${n} {
    const problems = [...problemsOf(order, this.options)];
    if (problems.length > 0) throw new RangeError(problems.join("; "));
    this.log("placed", { order, text: describe${n}(order) });
    return this.#orders.save(order);
  }

  async pay(id: string): Promise<void> {
    const order = expect(this.#orders.find(id), \`order \${id}\`);
    order.status = await retry(this.options.attempts, async () => "paid" as const);
    this.#audit.emit("change", { id, status: order.status });
    this.paid.send(order);
  }

  report(): Record<string, number> {
    const byRegion = groupBy(this.#orders.all(), (order) => order.customer.region);
    const entries = [...byRegion].map(([region, orders]) => [region, sumBy(orders, (order) => this.totalOf(order))]);
    return Object.fromEntries(entries);
  }

  override async start(): Promise<number> {
    for (let index = 0; index < 4; index++) this.place(sample${n}(index));
    await Promise.all(this.open.map(({ id }) => this.pay(id)));
    const copy: Record<string, number> = JSON.parse(JSON.stringify(this.report()));
    const [lowest] = histogram(Object.values(copy), 4);
    return this.revenue + lowest + describe${earlier}(sample${earlier}(1)).length;
  }
}

services.push(new Orders${n}({ kind: "all", rules: [{ kind: "percent", rate: 0.1 }, { kind: "fixed", amount: 1 }] }));
`;
}

const LOOPS = [
  "for (let i = 0; i < to.length; i++) to[i] = from[i] * rate + 0.25;",
  "for (let i = 1; i < to.length - 1; i++) to[i] = from[i] + rate * (from[i - 1] - 2 * from[i] + from[i + 1]);",
  `for (let i = 0; i < 32; i++) {
    for (let j = 0; j < 32; j++) {
      let sum = 0;
      for (let k = 0; k < 32; k++) sum += from[i * 32 + k] * from[k * 32 + j];
      to[i * 32 + j] = (rate * sum) / 32 + 0.1;
    }
  }`,
  `let largest = 0;
  for (let i = 0; i < from.length; i++) largest = Math.max(largest, Math.abs(from[i]));
  for (let i = 0; i < to.length; i++) to[i] = from[i] / (largest + rate);`,
];

/** A codelet of its own, and one callsite. */
export function numericModule(n: number): string {
  return `import { floats, Service, services } from "./utilities.ts";

// #pragma homp codelet
function advance${n}(from: Float32Array, to: Float32Array, rate: number): void {
  ${LOOPS[n % LOOPS.length]}
}

export class Model${n} extends Service {
  private current = floats(1024, (i) => (i % ${n + 3}) / ${n + 3});
  private next: Float32Array = new Float32Array(1024);

  override async start(): Promise<number> {
    for (let step = 0; step < 20; step++) {
      // #pragma homp callsite
      advance${n}(this.current, this.next, 0.2);
      [this.current, this.next] = [this.next, this.current];
    }
    this.log("finished", { field: this.current });
    return this.current.reduce((sum, value) => sum + value, 0);
  }
}

services.push(new Model${n}("model${n}"));
`;
}
