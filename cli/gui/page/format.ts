// Figures with their units, as cli/views/tables/units.c writes them. Cells come with their texts
// from expsh; these are for what has none, such as the steps of a chart.
import { type Collector, type Kind, numberAt, type Row, shownAt, textAt } from "./api";

/** Like toFixed, but a value that lies exactly halfway goes to the even digit, as in printf. */
export function fixed(value: number, decimals: number): string {
  const digits = value.toFixed(decimals + 25);
  const isHalfway = /50{24}$/.test(digits);
  const cut = digits.slice(0, -25).replace(/\.$/, "");
  return isHalfway && /[02468]$/.test(cut) ? cut : value.toFixed(decimals);
}

function withThreeDigits(value: number, unit: string): string {
  const size = Math.abs(value);
  if (size < 9.995) return `${fixed(value, 2)} ${unit}`;
  return `${fixed(value, size < 99.95 ? 1 : 0)} ${unit}`;
}

function formatSeconds(seconds: number): string {
  const units = ["s", "ms", "µs", "ns"];
  let [value, step] = [seconds, 0];
  for (; value && Math.abs(value) < 0.9995 && step + 1 < units.length; step++) value *= 1000;
  return value ? withThreeDigits(value, units[step]) : "0 s";
}

function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let [value, step] = [bytes, 0];
  for (; Math.abs(value) >= 1024 && step + 1 < units.length; step++) value /= 1024;
  return Number.isInteger(value) ? `${value} ${units[step]}` : withThreeDigits(value, units[step]);
}

function formatNumber(value: number): string {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return fixed(value, 0);
  const decimals = 3 - Math.floor(Math.log10(Math.abs(value)));
  return String(Number(decimals < 20 ? fixed(value, decimals) : value.toPrecision(4)));
}

export function format(kind: Kind, value: number): string {
  if (kind === "percent") return `${fixed(value, 1)}%`;
  if (kind === "seconds") return formatSeconds(value);
  if (kind === "bytes") return formatBytes(value);
  if (kind !== "time") return formatNumber(value);
  const isWholeSlices = Math.abs(value * 10 - Math.round(value * 10)) < 1e-6;
  return `${fixed(value, isWholeSlices ? 1 : 6)} s`;
}

/** Returns a row's figure as the prompt shows it. */
export function figureAt(row: Row, key: string, kind: Kind): string {
  const shown = shownAt(row, key);
  return shown ? shown : format(kind, numberAt(row, key));
}

export function kindOf(collector: Collector, metric: string): Kind {
  const unit = collector.metrics.find((each) => each.name === metric)?.unit;
  return unit === "seconds" || unit === "bytes" ? unit : "number";
}

export function formatRanges(ranges: number[][]): string {
  return ranges.map(([first, last]) => (first === last ? first : `${first}:${last}`)).join(",");
}

export function processName(row: Row): string {
  return textAt(row, "rank")
    ? `rank ${textAt(row, "rank")}`
    : `${textAt(row, "host")} pid ${textAt(row, "pid")}`;
}

export function threadName(row: Row): string {
  return `${textAt(row, "thread")} ${textAt(row, "name")}`.trim();
}

export function plural(count: number, noun: string, ending = "s"): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : ending}`;
}

/** Returns a round step that divides a length into at most that many parts. */
export function roundStep(length: number, parts: number): number {
  const power = 10 ** Math.floor(Math.log10(length / parts));
  return power * ([1, 2, 5].find((factor) => length / (power * factor) <= parts) ?? 10);
}

/** Returns round values between two ends, at most about that many. */
export function ticksOf(kind: Kind, low: number, high: number, most: number): number[] {
  const size = Math.max(high - low, 1);
  const unit = kind === "bytes" ? 1024 ** Math.floor(Math.log2(size) / 10) : 1;
  const step = unit * roundStep((high - low) / unit, most);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** Formats a metric's value in its unit. A rate in seconds a second is shown in percent. */
export function describe(unit: string, value: number): string {
  if (unit === "seconds/s") return format("percent", 100 * value);
  const plain = unit.replace(/\/s$/, "");
  const kind = plain === "bytes" || plain === "seconds" ? plain : "number";
  const word = kind === "number" && plain !== "count" ? plain : "";
  return `${format(kind, value)}${word && word !== "%" ? " " : ""}${word}${unit.slice(plain.length)}`;
}
