// Figures with their units, as at the prompt.
import { type Collector, type Kind, type Row, textAt } from "./api";

function scaled(value: number, unit: string): string {
  const size = Math.abs(value);
  return `${value.toFixed(size < 9.995 ? 2 : size < 99.95 ? 1 : 0)} ${unit}`;
}

export function format(kind: Kind, value: number): string {
  const size = Math.abs(value);
  if (kind === "percent") return `${value.toFixed(1)}%`;
  if (kind === "time")
    return `${value.toFixed(Math.abs(value * 10 - Math.round(value * 10)) < 1e-6 ? 1 : 6)} s`;
  if (kind === "seconds") {
    const step = value ? Math.min(Math.max(Math.ceil(-Math.log10(size / 0.9995) / 3), 0), 3) : -1;
    return step < 0 ? "0 s" : scaled(value * 1000 ** step, ["s", "ms", "µs", "ns"][step]);
  }
  if (kind === "bytes") {
    const step = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 5);
    const unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][step];
    const amount = value / 1024 ** step;
    return Number.isInteger(amount) ? `${amount} ${unit}` : scaled(amount, unit);
  }
  return Number.isInteger(value) || size >= 1000
    ? value.toFixed(0)
    : String(Number(value.toPrecision(4)));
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

export function plural(count: number, noun: string, ending = "s"): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : ending}`;
}

/** Returns a round step that divides a length into at most that many parts. */
export function roundStep(length: number, parts: number): number {
  const power = 10 ** Math.floor(Math.log10(length / parts));
  return power * ([1, 2, 5].find((factor) => length / (power * factor) <= parts) ?? 10);
}

/** Formats a metric's value in its unit. A rate in seconds a second is shown in percent. */
export function describe(unit: string, value: number): string {
  if (unit === "seconds/s") return format("percent", 100 * value);
  const plain = unit.replace(/\/s$/, "");
  const kind = plain === "bytes" || plain === "seconds" ? plain : "number";
  const word = kind === "number" && plain !== "count" ? plain : "";
  return `${format(kind, value)}${word && word !== "%" ? " " : ""}${word}${unit.slice(plain.length)}`;
}
