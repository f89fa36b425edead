/** Turns what the runtime tells its observer into a recording, whose size doesn't grow with the length of the run. */
import type { StageDefinition } from "@homp/runtime/abi/kernel";
import type { Tile } from "@homp/runtime/calls/tile";
import type { Ranges } from "@homp/runtime/coherence/ranges";
import type { TrackedBuffer } from "@homp/runtime/coherence/tracked-buffer";
import type { Device } from "@homp/runtime/device";
import type { Callers } from "./callers.ts";
import { type Surroundings, type Transfer, WasteFinder } from "./find-waste.ts";
import {
  type Direction,
  isProgramData,
  type Recording,
  type Traffic,
  type Waste,
  type WasteKind,
} from "./recording.ts";
import { Spans } from "./spans.ts";
import { stageKey } from "./stage-key.ts";
import { Tally } from "./tally.ts";

export interface TraceEvent {
  readonly category: string;
  readonly name: string;
  readonly startMs: number;
  readonly endMs: number;
  readonly source: string;
  readonly device?: string;
  readonly schedule?: string;
  readonly bytes?: number;
}

interface LoggedTransfer extends Transfer {
  readonly spans: Spans;
  /** The totals that count it already. */
  readonly countedIn: Waste[];
}

export class RunLog {
  readonly finder: WasteFinder<LoggedTransfer>;
  readonly #calls = new Tally<Recording["calls"][number]>();
  readonly #launches = new Tally<Recording["launches"][number]>();
  readonly #traffic = new Tally<Traffic>();
  readonly #waste = new Tally<Waste>();
  readonly #lanes = new Tally<{ category: string; device: string; spans: Spans }>();
  readonly #stageKeys = new WeakMap<StageDefinition, number>();
  #lastTransfer: LoggedTransfer | undefined;

  constructor(
    private readonly callers: Callers,
    host: Pick<Surroundings<Transfer>, "isNaive" | "mayHaveTouched">,
  ) {
    const currentLine = (): number => callers.current();
    this.finder = new WasteFinder<LoggedTransfer>({ ...host, currentLine, wasted: this.#wasted.bind(this) });
  }

  traced(event: TraceEvent): void {
    const { category, name, startMs, endMs, source, device = "", schedule = "launch" } = event;
    if (category === "upload" || category === "download") this.#transferred(category, event);
    else if (category === "launch") this.#spansOf(category, device).add(schedule, source, startMs, endMs, 0);
    else if (category === "call") {
      const zero = { codelet: name, place: source, device, count: 0, ms: 0 };
      const total = this.#calls.of([name, source, device], () => zero);
      total.count++;
      total.ms += endMs - startMs;
      this.#spansOf(category, device).add(name, source, startMs, endMs, 0);
      this.finder.called(startMs);
    }
  }

  moved(direction: "uploaded" | "downloaded", tracked: TrackedBuffer, device: Device, ranges: Ranges): void {
    if (this.#lastTransfer && ranges.length > 0) this.finder[direction](this.#lastTransfer, tracked, device, ranges);
  }

  abandoned(bytes: number): void {
    if (this.#lastTransfer && bytes > 0) this.#wasted(this.#lastTransfer, "abandoned", bytes);
  }

  launched(tile: Tile, device?: Device): void {
    const stage = this.#stageKeys.get(tile.launch.stage) ?? stageKey(tile.launch.stage.place, tile.launch.stage);
    this.#stageKeys.set(tile.launch.stage, stage);
    const schedule = device ? (device.lastSchedule ?? "wasm") : "cluster";
    this.#launches.of([stage, schedule], () => ({ stage, schedule, count: 0 })).count++;
    this.finder.launched(tile, device);
  }

  contents(): Pick<Recording, "positions" | "calls" | "launches" | "traffic" | "waste" | "lanes"> {
    return {
      positions: this.callers.positions,
      calls: this.#calls.all(),
      launches: this.#launches.all(),
      traffic: this.#traffic.all(),
      waste: this.#waste.all(),
      lanes: this.#lanes.all().map((lane) => ({ ...lane, spans: lane.spans.all })),
    };
  }

  #transferred(direction: Direction, { name, startMs, endMs, device = "", bytes = 0 }: TraceEvent): void {
    const [array, line] = [name.slice(direction.length + 1), this.callers.current()];
    const zero = { array, direction, line, transfers: 0, bytes: 0, ms: 0 };
    const total = this.#traffic.of([array, direction, line], () => zero);
    total.transfers++;
    total.bytes += bytes;
    total.ms += endMs - startMs;
    const spans = this.#spansOf(direction, device);
    spans.add(array, line, startMs, endMs, bytes);
    this.#lastTransfer = isProgramData(total) ? { array, line, startMs, spans, countedIn: [] } : undefined;
  }

  #spansOf(category: string, device: string): Spans {
    return this.#lanes.of([category, device], () => ({ category, device, spans: new Spans() })).spans;
  }

  #wasted(transfer: LoggedTransfer, kind: WasteKind, bytes: number, writer = -1): void {
    const { array, line, startMs, spans, countedIn } = transfer;
    const total = this.#waste.of([kind, array, line, writer], () => ({
      kind,
      array,
      line,
      writer,
      transfers: 0,
      bytes: 0,
    }));
    total.bytes += bytes;
    if (!countedIn.includes(total)) {
      countedIn.push(total);
      total.transfers++;
    }
    const span = spans.at(startMs);
    if (span) span.wastedBytes += bytes;
  }
}
