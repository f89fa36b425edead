/** Sets that only grow, and inclusions between them. Only a set's new values travel, and never by recursion. */

/** A short list is quicker to search than a hash set is to build. */
const LONGEST_SEARCHED_LIST = 12;
/** Watchers call each other directly up to this depth, and through the queue past it. */
const DEEPEST_DIRECT_CALL = 24;

/** A watcher costs about as much as this many additions to a set. */
const WATCHER_STEPS = 10;

export class SetCell<Value> {
  values: Value[] = [];
  /** It will never grow, so nothing need subscribe. */
  isConstant = false;
  index: Set<Value> | undefined;
  /** How many of the values all subscribers have had. */
  sent = 0;
  isQueued = false;
  /** It is at its capacity, and holds a stand-in for what did not fit. */
  isFull = false;
  isTrimmed = false;
  subscribers: (SetCell<Value> | ((value: Value) => void))[] | undefined;
}

export abstract class Propagator<Value> {
  /** A measure of the work done so far. */
  steps = 0;
  #changed: SetCell<Value>[] = [];
  #tasks: (() => void)[] = [];
  #fallbacks: (() => void)[] = [];
  #depth = 0;
  /** A cell with this many values offers any further one to `overflow`. */
  capacity = Number.POSITIVE_INFINITY;

  protected abstract canOverflow(cell: SetCell<Value>, value: Value): boolean;
  /** Takes a value that does not fit, and gives the cell whose values stand in for all such. */
  protected abstract overflow(value: Value): SetCell<Value>;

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
    if (cell.values.length >= this.capacity && this.canOverflow(cell, value)) {
      this.#spill(cell, value);
      return;
    }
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
    this.#trim(from);
    const { values, sent } = from;
    for (let i = 0; i < sent; i++) this.add(to, values[i]);
    this.#subscribe(from, to);
  }

  /** Calls `watcher` once for each value that the cell has or gets. */
  watch(cell: SetCell<Value>, watcher: (value: Value) => void): void {
    this.#trim(cell);
    const { values, sent } = cell;
    this.#subscribe(cell, watcher);
    if (sent === 0) return;
    if (this.#depth >= DEEPEST_DIRECT_CALL) this.later(() => this.#replay(values, sent, watcher));
    else this.#replay(values, sent, watcher);
  }

  later(task: () => void): void {
    this.#tasks.push(task);
  }

  /** Runs the task when nothing else is left to do. */
  lastly(task: () => void): void {
    this.#fallbacks.push(task);
  }

  /** Runs to the fixed point. `pace` is called now and then, and may change the capacity or throw. */
  run(pace: () => void): void {
    while (this.#changed.length + this.#tasks.length + this.#fallbacks.length > 0) {
      if (this.#changed.length + this.#tasks.length === 0) [this.#tasks, this.#fallbacks] = [this.#fallbacks, []];
      const [tasks, changed] = [this.#tasks, this.#changed];
      [this.#tasks, this.#changed] = [[], []];
      for (const task of tasks) {
        task();
        pace();
      }
      for (const cell of changed) {
        this.#send(cell);
        pace();
      }
    }
  }

  #subscribe(cell: SetCell<Value>, subscriber: SetCell<Value> | ((value: Value) => void)): void {
    if (cell.isConstant) return;
    if (cell.subscribers) cell.subscribers.push(subscriber);
    else cell.subscribers = [subscriber];
  }

  /** Brings a cell that grew before there was a capacity down to it. */
  #trim(cell: SetCell<Value>): void {
    if (cell.isTrimmed || cell.values.length <= this.capacity) return;
    cell.isTrimmed = true;
    const { values, sent } = cell;
    const stays = (value: Value, position: number): boolean =>
      position < this.capacity || !this.canOverflow(cell, value);
    cell.values = values.filter(stays);
    cell.sent = values.slice(0, sent).filter(stays).length;
    for (const [position, value] of values.entries()) if (!stays(value, position)) this.#spill(cell, value);
  }

  #spill(cell: SetCell<Value>, value: Value): void {
    const wasFull = cell.isFull;
    cell.isFull = true;
    const standIn = this.overflow(value);
    if (!wasFull) this.flow(standIn, cell);
  }

  #replay(values: readonly Value[], count: number, watcher: (value: Value) => void): void {
    this.steps += count * WATCHER_STEPS;
    this.#depth++;
    for (let i = 0; i < count; i++) watcher(values[i]);
    this.#depth--;
  }

  #send(cell: SetCell<Value>): void {
    this.#trim(cell);
    const { values, sent, subscribers = [] } = cell;
    const [valueCount, subscriberCount] = [values.length, subscribers.length];
    // Whoever subscribes from here on gets these values by replay.
    cell.sent = valueCount;
    cell.isQueued = false;
    for (let s = 0; s < subscriberCount; s++) {
      const subscriber = subscribers[s];
      if (typeof subscriber === "function") {
        this.steps += (valueCount - sent) * WATCHER_STEPS;
        for (let i = sent; i < valueCount; i++) subscriber(values[i]);
      } else {
        for (let i = sent; i < valueCount; i++) this.add(subscriber, values[i]);
      }
    }
  }
}
