/** Sets that only grow, and inclusions between them. Only a set's new values travel, and never by recursion. */

/** A short list is quicker to search than a hash set is to build. */
const LONGEST_SEARCHED_LIST = 12;
/** Watchers call each other directly up to this depth, and through the queue past it. */
const DEEPEST_DIRECT_CALL = 24;

export class SetCell<Value> {
  readonly values: Value[] = [];
  /** It will never grow, so nothing need subscribe. */
  isConstant = false;
  index: Set<Value> | undefined;
  /** How many of the values all subscribers have had. */
  sent = 0;
  isQueued = false;
  subscribers: (SetCell<Value> | ((value: Value) => void))[] | undefined;
}

export class Propagator<Value> {
  /** A measure of the work done so far. */
  steps = 0;
  #changed: SetCell<Value>[] = [];
  #tasks: (() => void)[] = [];
  #fallbacks: (() => void)[] = [];
  #depth = 0;

  constant(...values: Value[]): SetCell<Value> {
    const cell = new SetCell<Value>();
    cell.values.push(...values);
    cell.sent = values.length;
    cell.isConstant = true;
    return cell;
  }

  add(cell: SetCell<Value>, value: Value): void {
    this.steps++;
    if (cell.index ? cell.index.has(value) : cell.values.includes(value)) return;
    cell.values.push(value);
    if (cell.index) cell.index.add(value);
    else if (cell.values.length > LONGEST_SEARCHED_LIST) cell.index = new Set(cell.values);
    if (!cell.subscribers) {
      cell.sent++;
    } else if (!cell.isQueued) {
      cell.isQueued = true;
      this.#changed.push(cell);
    }
  }

  /** Makes `to` include `from`, for good. */
  flow(from: SetCell<Value>, to: SetCell<Value>): void {
    if (from === to) return;
    for (let i = 0; i < from.sent; i++) this.add(to, from.values[i]);
    this.#subscribe(from, to);
  }

  /** Calls `watcher` once for each value that the cell has or gets. */
  watch(cell: SetCell<Value>, watcher: (value: Value) => void): void {
    const { sent } = cell;
    this.#subscribe(cell, watcher);
    if (sent === 0) return;
    if (this.#depth >= DEEPEST_DIRECT_CALL) this.later(() => this.#replay(cell, sent, watcher));
    else this.#replay(cell, sent, watcher);
  }

  later(task: () => void): void {
    this.#tasks.push(task);
  }

  /** Runs the task when nothing else is left to do. */
  lastly(task: () => void): void {
    this.#fallbacks.push(task);
  }

  /** Runs to the fixed point, or until it has taken `maxSteps`. Says whether it got there. */
  run(maxSteps: number): boolean {
    while (this.#changed.length + this.#tasks.length + this.#fallbacks.length > 0) {
      if (this.#changed.length + this.#tasks.length === 0) [this.#tasks, this.#fallbacks] = [this.#fallbacks, []];
      const [tasks, changed] = [this.#tasks, this.#changed];
      [this.#tasks, this.#changed] = [[], []];
      for (const task of tasks) {
        task();
        if (this.steps > maxSteps) return false;
      }
      for (const cell of changed) {
        this.#send(cell);
        if (this.steps > maxSteps) return false;
      }
    }
    return true;
  }

  #subscribe(cell: SetCell<Value>, subscriber: SetCell<Value> | ((value: Value) => void)): void {
    if (cell.isConstant) return;
    if (cell.subscribers) cell.subscribers.push(subscriber);
    else cell.subscribers = [subscriber];
  }

  #replay(cell: SetCell<Value>, count: number, watcher: (value: Value) => void): void {
    this.steps += count;
    this.#depth++;
    for (let i = 0; i < count; i++) watcher(cell.values[i]);
    this.#depth--;
  }

  #send(cell: SetCell<Value>): void {
    const { values, sent, subscribers = [] } = cell;
    const [valueCount, subscriberCount] = [values.length, subscribers.length];
    // Whoever subscribes from here on gets these values by replay.
    cell.sent = valueCount;
    cell.isQueued = false;
    for (let s = 0; s < subscriberCount; s++) {
      const subscriber = subscribers[s];
      if (typeof subscriber === "function") {
        this.steps += valueCount - sent;
        for (let i = sent; i < valueCount; i++) subscriber(values[i]);
      } else {
        for (let i = sent; i < valueCount; i++) this.add(subscriber, values[i]);
      }
    }
  }
}
