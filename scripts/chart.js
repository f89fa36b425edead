// `npm run chart`: draws the README's chart from the tables of docs/performance.md, where its figures stand.
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { marked } from "marked";

export const CHART = fileURLToPath(new URL("../docs/images/headline.svg", import.meta.url));

/** Each bar is a label, and the row and column of the section's table that hold its figure. */
const PANELS = [
  {
    section: "Matrix products",
    title: "A textbook matrix product, n = 4096, f32",
    measure: "TFLOP/s: more is better",
    scale: 1,
    bars: [
      ["homp, on matrix units", "homp, on the matrix units", "TFLOP/s"],
      ["cuBLAS SGEMM, TF32 off", "cuBLAS SGEMM", "TFLOP/s"],
      ["homp, no matrix units", "homp without matrix units", "TFLOP/s"],
      ["Hand-written WebGPU", "Hand-written", "TFLOP/s"],
    ],
  },
  {
    section: "Petit's benchmark",
    title: "512 matrix-vector products, with host updates",
    measure: "Seconds: less is better",
    scale: 1e-3,
    bars: [
      ["homp", "0.1, 0.01", "homp"],
      ["Hand-written WebGPU", "0.1, 0.01", "Hand-written"],
      ["Copying at every call", "0.1, 0.01", "Naive"],
      ["Plain JavaScript", "0.1, 0.01", "Plain JavaScript"],
    ],
  },
];
const [MARGIN, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP] = [18, 430, 165, 205, 24, 58];

/** The first table of a section, and the GPU that the text before it names. */
function readSection(tokens, section) {
  const start = tokens.findIndex(({ type, text }) => type === "heading" && text === section);
  const end = tokens.findIndex(({ type }, at) => at > start && type === "table");
  const text = tokens.slice(start, end).map(({ raw }) => raw);
  const gpu = /\bon an (H\d+)/i.exec(text.join(""))?.[1];
  if (start < 0 || !gpu) throw new Error(`docs/performance.md has no section "${section}" that names its GPU`);
  const { header, rows } = tokens[end];
  const figureAt = (row, column) => {
    const cell = rows.find(([first]) => first.text.startsWith(row))?.[header.findIndex(({ text }) => text === column)];
    if (!cell) throw new Error(`"${section}" in docs/performance.md has no figure for "${row}" under "${column}"`);
    return Number.parseFloat(cell.text);
  };
  return { gpu, figureAt };
}

function drawPanel({ section, title, measure, scale, bars }, left, tokens) {
  const { gpu, figureAt } = readSection(tokens, section);
  const figures = bars.map(([, row, column]) => scale * figureAt(row, column));
  const rows = bars.map(([label], at) => {
    const [y, width] = [TOP + ROW_HEIGHT * at, Math.round((BAR_WIDTH * figures[at]) / Math.max(...figures))];
    return `  <text x="${left}" y="${y + 13}">${label}</text>
  <rect class="${label.startsWith("homp") ? "homp" : "faint"}" x="${left + LABEL_WIDTH}" y="${y}" width="${width}" height="17" rx="2"/>
  <text x="${left + LABEL_WIDTH + width + 6}" y="${y + 13}">${figures[at].toFixed(1)}</text>`;
  });
  return `  <text x="${left}" y="27" font-weight="bold" font-size="14">${title}</text>
  <text class="faint" x="${left}" y="45">${measure}. NVIDIA ${gpu}.</text>
${rows.join("\n")}`;
}

export function drawChart() {
  const tokens = marked.lexer(fs.readFileSync(new URL("../docs/performance.md", import.meta.url), "utf8"));
  const [width, height] = [PANEL_WIDTH * PANELS.length + MARGIN, TOP + ROW_HEIGHT * PANELS[0].bars.length + 8];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="Helvetica, Arial, sans-serif" font-size="13">
  <title>homp beside cuBLAS, hand-written WebGPU and plain JavaScript</title>
  <style>
    text { fill: #1c222b } .ground { fill: #f6f7f9 } .faint { fill: #6b7583 } .homp { fill: #7743cf }
    @media (prefers-color-scheme: dark) {
      text { fill: #dfe4ea } .ground { fill: #171b22 } .faint { fill: #929caa } .homp { fill: #b494ff }
    }
  </style>
  <rect class="ground" width="${width}" height="${height}" rx="8"/>
${PANELS.map((panel, at) => drawPanel(panel, MARGIN + PANEL_WIDTH * at, tokens)).join("\n")}
</svg>
`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) fs.writeFileSync(CHART, drawChart());
