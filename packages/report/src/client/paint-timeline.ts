import type { TimelineData } from "../timeline-data.ts";

export const [AXIS_HEIGHT, LANE_HEIGHT] = [26, 34];
const [BAR_MARGIN, TICK_SPACING] = [5, 110];

/** Which stretch of the run is in view, and where on the canvas. */
export interface View {
  readonly fromMs: number;
  readonly lengthMs: number;
  readonly left: number;
  readonly width: number;
}

export function xOf({ fromMs, lengthMs, left, width }: View, ms: number): number {
  return left + ((ms - fromMs) / lengthMs) * width;
}

export function paintTimeline(
  context: CanvasRenderingContext2D,
  { lanes, labels }: TimelineData,
  view: View,
  colourOf: (name: string) => string,
): void {
  const right = view.left + view.width;
  context.textBaseline = "middle";
  paintAxis(context, view, AXIS_HEIGHT + LANE_HEIGHT * lanes.length, colourOf);
  const [wastedColour, ground] = [colourOf("wasted"), colourOf("card")];
  for (const [row, { title, category, spans }] of lanes.entries()) {
    const top = AXIS_HEIGHT + LANE_HEIGHT * row;
    const [barTop, height, colour] = [top + BAR_MARGIN, LANE_HEIGHT - 2 * BAR_MARGIN, colourOf(category)];
    context.fillStyle = colourOf("rule");
    context.fillRect(0, top, right, 1);
    context.fillStyle = colourOf("text");
    context.fillText(title, 12, top + LANE_HEIGHT / 2);

    const bars = spans.flatMap(([startMs, lengthMs, busyMs, count, bytes, wastedBytes, label]) => {
      const [from, to] = [Math.max(view.left, xOf(view, startMs)), Math.min(right, xOf(view, startMs + lengthMs))];
      const strength = count > 1 && lengthMs > 0 ? 0.35 + (0.65 * busyMs) / lengthMs : 1;
      const name = count > 1 ? `${count} events` : labels[label].name;
      return from <= to ? [{ from, width: Math.max(1, to - from), strength, name, wasted: wastedBytes / bytes }] : [];
    });
    context.fillStyle = colour;
    for (const { from, width, strength } of bars) {
      context.globalAlpha = Math.min(1, strength);
      context.fillRect(from, barTop, width > 4 ? width - 1 : width, height);
    }
    // Waste goes on top, so that no crowd of useful transfers hides it.
    context.globalAlpha = 1;
    context.fillStyle = wastedColour;
    for (const { from, width, wasted } of bars) {
      const part = Math.max(4, wasted * height);
      if (wasted > 0) context.fillRect(from, barTop + height - part, Math.max(3, width - 1), part);
    }
    context.fillStyle = ground;
    for (const { from, width, strength, name } of bars) {
      if (width > 30 && strength > 0.7 && context.measureText(name).width + 10 < width)
        context.fillText(name, from + 5, top + LANE_HEIGHT / 2);
    }
  }
}

function paintAxis(
  context: CanvasRenderingContext2D,
  view: View,
  height: number,
  colourOf: (name: string) => string,
): void {
  const least = (view.lengthMs * TICK_SPACING) / view.width;
  const power = 10 ** Math.floor(Math.log10(least));
  const stepMs = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [unit, unitMs] = stepMs >= 100 && view.fromMs + view.lengthMs >= 2000 ? ["s", 1000] : ["ms", 1];
  const maximumFractionDigits = Math.max(0, -Math.floor(Math.log10(stepMs / unitMs) + 1e-9));
  const [rule, faint] = [colourOf("rule"), colourOf("faint")];
  for (let tick = Math.ceil(view.fromMs / stepMs); tick * stepMs <= view.fromMs + view.lengthMs; tick++) {
    const x = Math.round(xOf(view, tick * stepMs));
    context.fillStyle = rule;
    context.fillRect(x, 0, 1, height);
    context.fillStyle = faint;
    const text = `${((tick * stepMs) / unitMs + 0).toLocaleString("en-US", { maximumFractionDigits })} ${unit}`;
    if (x + 5 + context.measureText(text).width < view.left + view.width)
      context.fillText(text, x + 5, AXIS_HEIGHT / 2);
  }
}
