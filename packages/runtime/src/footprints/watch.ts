/**
 * For loops whose accesses depend on data or conditions. Reporting each access moves only the pages that are touched,
 * but makes a tight loop two or three times slower. Putting everything in place first costs the loop nothing, but may
 * move far too much. So a loop reports, until it has shown that it touches most of its extent anyway.
 */
import type { AccessMode, Axis, Watch } from "../abi/footprints.ts";
import { isPending } from "../coherence/barriers.ts";
import { canNoteWrites, claimNotedWrites, noteWrites } from "../coherence/noted-writes.ts";
import { type TrackedView, trackedView } from "../coherence/registry.ts";
import { residents } from "../coherence/tracked-buffer.ts";
import { extentOf } from "../coherence/views.ts";
import { PAGE_BYTES } from "../pages.ts";
import { actionOf, bridge, countOf, isOneRun, type Runs, runsOf, touch } from "./walk.ts";

/** The share of its extent that a run of a loop must touch to count as dense. */
const DENSE_SHARE = 2 / 3;
/** How many runs of a loop go unwatched after one, two, and three or more dense ones in a row. */
const TRUSTED_RUNS = [0, 8, 64, 256];

/** What `>>>` can take. */
const MAX_ELEMENTS = 2 ** 32;

interface History {
  denseRuns: number;
  lastWasDense: boolean;
  trustedRuns: number;
}

const histories = new Map<string, History>();

const Page = { untouched: 0, counted: 1, inPlace: 2 } as const;

class PageWatch implements Watch {
  readonly idle = false;
  private readonly shift: number;
  private readonly pages: Uint8Array;
  private untilDense: number;

  constructor(
    private readonly action: "read" | "write",
    private readonly view: ArrayBufferView,
    private readonly hull: Runs,
    private readonly history: History,
  ) {
    const { elements, elementBytes } = extentOf(view);
    this.shift = Math.log2(PAGE_BYTES / elementBytes);
    this.pages = new Uint8Array(Math.ceil(elements / 2 ** this.shift));
    this.untilDense = DENSE_SHARE * hull.length;
  }

  at<T>(index: T, width = 1): T {
    if (typeof index !== "number" || this.pages[index >>> this.shift] !== Page.inPlace) this.reach(index);
    if (width > 1) this.at(typeof index === "number" ? index + width - 1 : index);
    return index;
  }

  walk(mode: AccessMode, base: number, ...axes: Axis[]): void {
    if (!isOneRun(base, axes) || base < 0 || base + axes[0][0] > MAX_ELEMENTS) {
      this.walkRuns(mode, base, axes);
      return;
    }
    const first = base >>> this.shift;
    const last = (base + axes[0][0] - 1) >>> this.shift;
    if (last - first <= 1 && this.pages[first] === Page.inPlace && this.pages[last] === Page.inPlace) return;
    this.walkRuns(mode, base, axes);
    // Barriers take whole pages once there have been many, and short rows that follow on those need none.
    const size = 2 ** this.shift;
    if (axes[0][0] < size && !isPending(this.action, this.view, last * size, (last + 1) * size))
      this.pages[last] = Page.inPlace;
  }

  private walkRuns(mode: AccessMode, base: number, axes: readonly Axis[]): void {
    const runs = runsOf(base, axes);
    touch(mode, this.view, runs);
    if (!runs || runs.length === 0) return;
    if (runs.axes.length > 0) this.countElements(runs.length * countOf(runs));
    else {
      const end = Math.min(this.pages.length, (runs.from + runs.length) / 2 ** this.shift);
      for (let page = Math.max(0, runs.from) >>> this.shift; page < end; page++) this.countPage(page);
    }
  }

  private reach(index: unknown): void {
    if (typeof index !== "number" || index >= MAX_ELEMENTS) {
      touch(this.action, this.view, undefined);
      return;
    }
    if (index <= -1) return;
    const page = index >>> this.shift;
    const from = Math.max(page * 2 ** this.shift, this.hull.from);
    const to = Math.min((page + 1) * 2 ** this.shift, this.hull.from + this.hull.length);
    if (from < to) touch(this.action, this.view, { from, length: to - from, axes: [] });
    this.countPage(page);
    this.pages[page] = Page.inPlace;
  }

  private countPage(page: number): void {
    if (this.pages[page] !== Page.untouched) return;
    this.pages[page] = Page.counted;
    this.countElements(2 ** this.shift);
  }

  protected countElements(count: number): void {
    const { history } = this;
    this.untilDense -= count;
    if (this.untilDense > 0 || history.lastWasDense) return;
    history.lastWasDense = true;
    history.trustedRuns = TRUSTED_RUNS[Math.min(history.denseRuns++, TRUSTED_RUNS.length - 1)];
  }
}

/** For writes to an array that is all at home. */
class NotingWatch extends PageWatch {
  private readonly written: Uint8Array;
  private readonly byteOffset: number;
  private readonly elementBytes: number;

  constructor(view: ArrayBufferView, { tracked, byteOffset, elementBytes }: TrackedView, hull: Runs, history: History) {
    super("write", view, hull, history);
    this.byteOffset = byteOffset;
    this.elementBytes = elementBytes;
    const within = [hull.from, hull.from + hull.length].map((index) => byteOffset + index * elementBytes);
    this.written = noteWrites(tracked, within, (byteLength) => this.countElements(byteLength / elementBytes));
  }

  override at<T>(index: T, width = 1): T {
    if (typeof index !== "number" || width > 1) return super.at(index, width);
    this.written[Math.floor((this.byteOffset + index * this.elementBytes) / PAGE_BYTES)] = 1;
    return index;
  }
}

const IDLE: Watch = { idle: true, at: (index) => index, walk: () => {} };

function historyOf(key: string): History {
  const history = histories.get(key) ?? { denseRuns: 0, lastWasDense: false, trustedRuns: 0 };
  histories.set(key, history);
  return history;
}

export function watch(
  key: string,
  mode: AccessMode,
  value: unknown,
  accesses: number,
  base?: number,
  ...axes: Axis[]
): Watch {
  return residents.count > 0 ? watchIfPending(key, mode, value, accesses, base, axes) : IDLE;
}

function watchIfPending(
  key: string,
  mode: AccessMode,
  value: unknown,
  accesses: number,
  base: number | undefined,
  axes: readonly Axis[],
): Watch {
  const action = actionOf(mode);
  if (!ArrayBuffer.isView(value) || !isPending(action, value)) return IDLE;
  const view = trackedView(value);
  // The last run's writes say whether this loop is dense.
  if (view) claimNotedWrites(view.tracked);
  const length = extentOf(value).elements;
  const extent = (base === undefined ? undefined : runsOf(base, axes)) ?? { from: 0, length, axes: [] };
  const hull = bridge(extent, Infinity);
  if (hull.length === 0 || !isPending(action, value, hull.from, hull.from + hull.length)) return IDLE;

  const history = historyOf(key);
  const isDense =
    history.trustedRuns > 0 ||
    (Number.isFinite(accesses) ? accesses : 0) >= DENSE_SHARE * Math.min(length, hull.length);
  if (isDense && !(mode === "overwrite" && isPending("read", value, hull.from, hull.from + hull.length))) {
    if (history.trustedRuns > 0) history.trustedRuns--;
    touch(action, value, extent);
    return IDLE;
  }
  if (!history.lastWasDense) history.denseRuns = 0;
  history.lastWasDense = false;
  if (action === "write" && view && canNoteWrites(view.tracked)) return new NotingWatch(value, view, hull, history);
  return new PageWatch(action, value, hull, history);
}
