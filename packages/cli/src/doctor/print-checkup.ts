import { counted, duration, rounded, size } from "@homp/report/amounts";
import { type Paint, printable } from "../paint.ts";
import type { Adapter, Checkup, Measurement, Rates } from "./checkup.ts";

const COLUMNS: readonly (readonly [head: string, key: keyof Rates, print: (value: number) => string])[] = [
  ["Matrix product", "productGflops", (value) => `${rounded(value)} GFLOP/s`],
  ["Streaming", "streamingGBps", bandwidth],
  ["Upload", "uploadGBps", bandwidth],
  ["Download", "downloadGBps", bandwidth],
  ["Round trip", "roundTripMs", duration],
  ["Start", "startupMs", duration],
];

export function printCheckup({ homp, node, platform, cpu, adapters, rates, problems }: Checkup, paint: Paint): string {
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [[paint("bold", title), ...lines.map((line) => `  ${line}`), ""].join("\n")] : [];
  const findings = problems.flatMap(({ cause, fix }) => [
    paint("yellow", printable(cause)),
    ...fix.split("\n").map((line, at) => (at === 0 ? `  fix: ${line}` : `    ${line}`)),
  ]);
  const [best] = adapters;
  const verdict =
    best && !best.software && !("failure" in best)
      ? `Codelets can run on ${printable(best.name)} and on the CPU.\n`
      : "Codelets run on the CPU, which needs no driver.\n";
  return [
    `homp ${homp}, Node ${node}, ${platform}\n`,
    ...section("CPU", [`${cpu.name}, ${counted(cpu.threads, "thread")}, ${size(cpu.memoryBytes)} of memory`]),
    ...section("WebGPU adapters", best ? adapters.flatMap(adapterLines).map(printable) : ["none"]),
    ...section("Measured in f32, by --target", rateLines(rates)),
    ...section("To mend", findings),
    ...(rates.some((rate) => "failure" in rate) ? [] : [verdict]),
  ].join("\n");
}

function adapterLines(adapter: Adapter, at: number): string[] {
  const kind = adapter.software ? "software, which `auto` never uses" : "a GPU";
  const title = `${at + 1}. ${adapter.name} (${kind})`;
  if ("failure" in adapter) return [title, `   doesn't open: ${adapter.failure}`];
  const { driver, maxBindingBytes, maxBindings, maxWorkgroupBytes, features } = adapter;
  return [
    title,
    `   driver: ${driver}`,
    `   limits: ${size(maxBindingBytes)} in a binding, ${maxBindings} bindings, ${size(maxWorkgroupBytes)} for a workgroup`,
    `   features: ${features.join(", ") || "none that homp uses"}`,
  ];
}

function rateLines(rates: readonly Measurement[]): string[] {
  if (rates.length === 0) return [];
  const cellsOf = (rate: Measurement): string[] =>
    "failure" in rate ? ["failed"] : COLUMNS.map(([, key, print]) => (rate[key] === undefined ? "" : print(rate[key])));
  const rows = [["", ...COLUMNS.map(([head]) => head)], ...rates.map((rate) => [rate.target, ...cellsOf(rate)])];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]))
      .join("  ")
      .trimEnd(),
  );
}

function bandwidth(gigabytesPerSecond: number): string {
  return `${rounded(gigabytesPerSecond)} GB/s`;
}
