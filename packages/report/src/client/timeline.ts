/** Zooming, panning and pointing in the timeline. */
import { duration, rounded, size } from "../amounts.ts";
import type { SpanData, TimelineData } from "../timeline-data.ts";
import { AXIS_HEIGHT, LANE_HEIGHT, paintTimeline, type View, xOf } from "./paint-timeline.ts";

const SHORTEST_VIEW_MS = 0.01;
/** In pixels: a pointer this near is on an event, and one that moves less is clicking. */
const SLACK = 4;

export class Timeline {
  readonly #canvas: HTMLCanvasElement;
  readonly #tip: HTMLElement;
  #view: View;
  #drag: { readonly fromX: number; readonly view: View; readonly pans: boolean; toX: number } | undefined;

  constructor(
    private readonly frame: HTMLElement,
    private readonly data: TimelineData,
  ) {
    [this.#canvas, this.#tip] = [frame.children[0] as HTMLCanvasElement, frame.children[1] as HTMLElement];
    this.#view = { fromMs: 0, lengthMs: data.durationMs, left: 0, width: 1 };
    const canvas = this.#canvas;
    canvas.style.height = `${AXIS_HEIGHT + LANE_HEIGHT * data.lanes.length}px`;
    canvas.addEventListener("pointerdown", ({ offsetX, shiftKey, pointerId }) => {
      canvas.setPointerCapture(pointerId);
      this.#drag = { fromX: offsetX, toX: offsetX, view: this.#view, pans: shiftKey };
    });
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", () => {
      this.#drag = undefined;
    });
    canvas.addEventListener("pointerleave", () => this.#tip.setAttribute("hidden", ""));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("keydown", ({ key }) => {
      if (key === "+" || key === "=" || key === "-") this.zoom(key === "-" ? 2 : 0.5);
      if (key === "ArrowLeft" || key === "ArrowRight") this.#pan(this.#view, (key === "ArrowLeft" ? -1 : 1) * 100);
    });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  zoom(factor: number, x = this.#view.left + this.#view.width / 2): void {
    const lengthMs = Math.max(SHORTEST_VIEW_MS, Math.min(this.data.durationMs, factor * this.#view.lengthMs));
    this.#show(this.#timeAt(x) - (lengthMs * (x - this.#view.left)) / this.#view.width, lengthMs);
  }

  draw(): void {
    const canvas = this.#canvas;
    const context = canvas.getContext("2d");
    if (!context) return;
    canvas.width = devicePixelRatio * canvas.clientWidth;
    canvas.height = devicePixelRatio * canvas.clientHeight;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    const left = 24 + Math.max(...this.data.lanes.map(({ title }) => context.measureText(title).width));
    this.#view = { ...this.#view, left, width: Math.max(1, canvas.clientWidth - left) };
    // A variable's own value is `light-dark(...)`, which a canvas doesn't take.
    const colourOf = (name: string): string => {
      canvas.style.color = `var(--${name})`;
      return getComputedStyle(canvas).color;
    };
    paintTimeline(context, this.data, this.#view, colourOf);
    const drag = this.#drag;
    if (!drag || drag.pans) return;
    context.globalAlpha = 0.2;
    context.fillStyle = colourOf("text");
    context.fillRect(drag.fromX, 0, drag.toX - drag.fromX, canvas.clientHeight);
  }

  #show(fromMs: number, lengthMs: number): void {
    this.#view = { ...this.#view, fromMs: Math.max(0, Math.min(fromMs, this.data.durationMs - lengthMs)), lengthMs };
    this.draw();
  }

  #pan({ fromMs, lengthMs, width }: View, pixels: number): void {
    this.#show(fromMs + (pixels * lengthMs) / width, lengthMs);
  }

  #timeAt(x: number): number {
    const { fromMs, lengthMs, left, width } = this.#view;
    return fromMs + (Math.min(width, Math.max(0, x - left)) * lengthMs) / width;
  }

  #wheel(event: WheelEvent): void {
    if (event.ctrlKey || event.metaKey) this.zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 100)), event.offsetX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#pan(this.#view, event.deltaX);
    else return;
    event.preventDefault();
  }

  #move(event: PointerEvent): void {
    const drag = this.#drag;
    const span = drag ? undefined : this.#spanAt(event);
    this.#tip.hidden = !span;
    this.#canvas.style.cursor = span ? "pointer" : "";
    if (span) this.#describe(span, event);
    if (!drag) return;
    drag.toX = event.offsetX;
    if (drag.pans) this.#pan(drag.view, drag.fromX - drag.toX);
    else this.draw();
  }

  #release(event: PointerEvent): void {
    const drag = this.#drag;
    this.#drag = undefined;
    if (!drag || drag.pans) return;
    if (Math.abs(drag.toX - drag.fromX) > SLACK) {
      const [fromMs, toMs] = [drag.fromX, drag.toX].map((x) => this.#timeAt(x)).sort((a, b) => a - b);
      this.#show(fromMs, Math.max(SHORTEST_VIEW_MS, toMs - fromMs));
      return;
    }
    this.draw();
    const span = this.#spanAt(event);
    const href = span && this.data.labels[span[6]].href;
    if (href) location.assign(href);
  }

  #spanAt({ offsetX, offsetY }: PointerEvent): SpanData | undefined {
    const lane = this.data.lanes[Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT)];
    let [nearest, least]: [SpanData | undefined, number] = [undefined, SLACK];
    for (const span of lane && offsetX >= this.#view.left ? lane.spans : []) {
      const distance = Math.max(xOf(this.#view, span[0]) - offsetX, offsetX - xOf(this.#view, span[0] + span[1]));
      if (distance < least) [nearest, least] = [span, distance];
    }
    return nearest;
  }

  #describe([startMs, , busyMs, count, bytes, wastedBytes, label]: SpanData, { offsetX, offsetY }: PointerEvent): void {
    const { name, place } = this.data.labels[label];
    this.#tip.textContent = [
      count > 1 ? `${rounded(count)} events. The longest: ${name}` : name,
      place,
      bytes > 0 && `${size(bytes)}${wastedBytes > 0 ? `, of which ${size(wastedBytes)} wasted` : ""}`,
      `${duration(busyMs)}, from ${duration(startMs)}`,
    ]
      .filter(Boolean)
      .join("\n");
    const left = Math.max(0, Math.min(offsetX + 12, this.frame.clientWidth - this.#tip.offsetWidth));
    Object.assign(this.#tip.style, { left: `${left}px`, top: `${offsetY + 16}px` });
  }
}
