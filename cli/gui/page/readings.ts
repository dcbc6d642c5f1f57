// A chart of one metric's readings: each instance's mean in each step, within a band from its lowest
// to its highest reading there.
import { numberAt, type Row, seriesOf, shownAt, textAt, type View } from "./api";
import { make, refill } from "./dom";
import { describe } from "./format";
import { colour, SERIES_COUNT, seriesColour } from "./paint";
import type { Surface, Track } from "./track";

export interface Chart {
  name: string;
  view: View;
  rows: Row[]; // of one collector, metric and unit
  hosts: string[]; // of all charts, in the order of their colours
}

type Scale = (value: number) => number;
type Point = [step: number, value: number];
type Range = [low: number, high: number] | null;

function chartKey(row: Row): string {
  return ["collector", "metric", "unit"].map((key) => textAt(row, key)).join("\n");
}

/** Groups rows into charts, in their order. A metric that two views have is taken from the first. */
export function listCharts(views: View[]): Chart[] {
  const charts = new Map<string, Chart>();
  const allRows = views.flatMap((view) => view.rows);
  const hosts = [...new Set(allRows.map((row) => textAt(row, "host")))].sort();
  for (const view of views) {
    for (const row of view.rows) {
      const name = textAt(row, "metric");
      const chart = charts.get(chartKey(row)) ?? { name, view, rows: [], hosts };
      if (chart.view === view) chart.rows.push(row);
      charts.set(chartKey(row), chart);
    }
  }
  const all = [...charts.values()];
  return all.map((chart) => {
    const isAmbiguous = all.some((other) => other !== chart && other.name === chart.name);
    const name = `${chart.name} (${textAt(chart.rows[0], "collector")})`;
    return isAmbiguous ? { ...chart, name } : chart;
  });
}

/** Returns a row's points, split into runs wherever readings are missing. */
function runsOf(row: Row): Point[][] {
  const points = seriesOf(row).flatMap((value, i): Point[] => (value === null ? [] : [[i, value]]));
  const gaps = points
    .slice(1)
    .map(([i], n) => i - points[n][0])
    .sort((a, b) => a - b);
  const usual = gaps.length ? gaps[gaps.length >> 1] : 1;
  const runs: Point[][] = [];
  points.forEach((point, n) => {
    if (!n || point[0] - points[n - 1][0] > 2 * usual) runs.push([]);
    runs[runs.length - 1].push(point);
  });
  return runs;
}

function rangesOf(row: Row): Range[] {
  return row.ranges as Range[];
}

function nameOf(row: Row): string {
  return [textAt(row, "host"), textAt(row, "instance")].filter(Boolean).join(" ");
}

/** Where each row is one host's, that host has the same colour in every chart. */
function colourOfRow({ rows, hosts }: Chart, index: number): string {
  const hostOf = (row: Row): string => textAt(row, "host");
  const goesByHost = hosts.length <= SERIES_COUNT && new Set(rows.map(hostOf)).size === rows.length;
  return seriesColour(goesByHost ? hosts.indexOf(hostOf(rows[index])) : index);
}

function paintRow({ context }: Surface, row: Row, x: Scale, y: Scale, areaAlpha: number): void {
  context.lineWidth = 1.5;
  for (const run of runsOf(row)) {
    const line = new Path2D();
    const [left, right] = [x(run[0][0]), x(run[run.length - 1][0] + 1)];
    run.forEach(([i, value], n) => {
      line.lineTo(x(i), y(value));
      line.lineTo(n + 1 < run.length ? x(run[n + 1][0]) : right, y(value));
    });
    context.stroke(line);
    line.lineTo(right, y(0));
    line.lineTo(left, y(0));
    context.globalAlpha = areaAlpha;
    context.fill(line);
    context.globalAlpha = 1;
  }
  context.globalAlpha = 0.45;
  rangesOf(row).forEach((range, i) => {
    if (range)
      context.fillRect(x(i), y(range[1]), Math.max(x(i + 1) - x(i), 1), y(range[0]) - y(range[1]));
  });
  context.globalAlpha = 1;
}

function paintNames({ context }: Surface, chart: Chart): void {
  const { rows } = chart;
  const names = rows.slice(0, SERIES_COUNT).map(nameOf);
  if (rows.length > names.length) names.push(`${rows.length - names.length} more`);
  let left = 4;
  names.forEach((name, index) => {
    context.fillStyle = rows.length > 1 ? colourOfRow(chart, index) : colour("dim");
    context.fillText(name, left, 7);
    left += context.measureText(name).width + 10;
  });
}

function describeStep(row: Row, step: number): string {
  const unit = textAt(row, "unit");
  const run = runsOf(row).find((each) => each[0][0] <= step && step <= each[each.length - 1][0]);
  const point = run?.filter(([i]) => i <= step).pop();
  if (!point) return `${nameOf(row)}: no reading`;
  const range = rangesOf(row)[point[0]];
  const extremes = range ? `, from ${describe(unit, range[0])} to ${describe(unit, range[1])}` : "";
  return `${nameOf(row)}: ${describe(unit, point[1])}${extremes}`;
}

export function drawChart(track: Track, chart: Chart, height: number): void {
  const { name, view, rows } = chart;
  const { from, step } = view.about;
  const lowest = rows.reduce((a, b) => (numberAt(b, "min") < numberAt(a, "min") ? b : a));
  const highest = rows.reduce((a, b) => (numberAt(b, "max") > numberAt(a, "max") ? b : a));
  const low = Math.min(numberAt(lowest, "min"), 0);
  const high = Math.max(numberAt(highest, "max"), 0);
  const y: Scale = (value) => height - 2 - ((height - 16) * (value - low)) / (high - low || 1);
  const start = low < 0 ? `from ${shownAt(lowest, "min") ?? ""} ` : "";
  const extent = `${start}up to ${shownAt(highest, "max") ?? ""}`;
  refill(
    track.label,
    make("div.named", { title: name }, make("div", {}, name), make("div.dim", {}, extent)),
  );
  track.draw(height, (surface) => {
    const { context, width, x } = surface;
    context.fillStyle = colour("line");
    context.fillRect(0, height - 1, width, 1);
    if (low < 0) context.fillRect(0, y(0), width, 1);
    rows.forEach((row, index) => {
      context.fillStyle = context.strokeStyle = colourOfRow(chart, index);
      paintRow(surface, row, (i) => x(from + i * step), y, 0.16 / rows.length);
    });
    paintNames(surface, chart);
  });
  track.describe = (time) => [
    `${name} at ${time.toFixed(1)} s`,
    textAt(rows[0], "help"),
    ...rows.map((row) => describeStep(row, Math.floor((time - from) / step))),
  ];
}
