import { figure } from "./suite.ts";

const [WIDTH, LABELS, ROW, TOP] = [760, 250, 22, 44];

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/** An SVG of ratios as bars on a logarithmic scale, which start at 1. */
export function ratioChart(title: string, ratios: readonly (readonly [label: string, ratio: number])[]): string {
  const logs = ratios.map(([, ratio]) => Math.log2(ratio));
  const [least, most] = [Math.min(0, ...logs), Math.max(1, ...logs)];
  const xOf = (log: number): number => Math.round(LABELS + ((log - least) / (most - least)) * (WIDTH - LABELS - 60));
  const height = TOP + ROW * ratios.length + 10;
  const bars = ratios.map(([label, ratio], row) => {
    const y = TOP + ROW * row;
    const [from, to] = [xOf(Math.min(0, logs[row])), xOf(Math.max(0, logs[row]))];
    return `  <text x="${LABELS - 10}" y="${y + 13}" text-anchor="end">${escaped(label)}</text>
  <rect x="${from}" y="${y}" width="${to - from}" height="${ROW - 5}" fill="${ratio < 1 ? "#c2410c" : "#2563eb"}"/>
  <text x="${to + 6}" y="${y + 13}">${figure(ratio)}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13">
  <title>${escaped(title)}</title>
  <rect width="${WIDTH}" height="${height}" fill="white"/>
  <text x="${WIDTH / 2}" y="22" text-anchor="middle" font-weight="bold">${escaped(title)}</text>
${bars.join("\n")}
  <path d="M${xOf(0)} ${TOP - 6}V${height - 8}" stroke="black"/>
</svg>
`;
}
