// The panel of readings: a chart for each metric on the shared time axis, marks for the lines of
// logs, and a list of what changed most in the selected span.
import { numberAt, type Row, saved, seriesOf, textAt, type View } from "./api";
import { make, refill } from "./dom";
import { describe, plural } from "./format";
import { colour, SERIES_COUNT, seriesColour } from "./paint";
import type { Panel, Scene } from "./panel";
import { narrow, type Place, quote } from "./place";
import { makeTable } from "./table";
import { type Track, Tracks } from "./track";

const MOST_CHARTS = 16;
const HEIGHT = 46;

interface Chart {
  name: string;
  rows: Row[];
}

/** Groups rows into charts. The metrics that changed most in the selection come first. */
function groupRows(view: View, changes: View | null, search: string): Chart[] {
  const charts = new Map<string, Row[]>();
  for (const row of changes?.rows ?? []) charts.set(textAt(row, "metric"), []);
  for (const row of view.rows)
    charts.set(textAt(row, "metric"), [...(charts.get(textAt(row, "metric")) ?? []), row]);
  return [...charts]
    .filter(([name, rows]) => rows.length && name.toLowerCase().includes(search.toLowerCase()))
    .map(([name, rows]) => ({ name, rows }));
}

/** Returns a row's points, split into runs wherever readings are missing. */
function runsOf(row: Row): [number, number][][] {
  const points = seriesOf(row).flatMap((value, i): [number, number][] =>
    value === null ? [] : [[i, value]],
  );
  const gaps = points
    .slice(1)
    .map(([i], n) => i - points[n][0])
    .sort((a, b) => a - b);
  const usual = gaps.length ? gaps[gaps.length >> 1] : 1;
  const runs: [number, number][][] = [];
  points.forEach((point, n) => {
    if (!n || point[0] - points[n - 1][0] > 2 * usual) runs.push([]);
    runs[runs.length - 1].push(point);
  });
  return runs;
}

function nameOf(row: Row): string {
  return [textAt(row, "host"), textAt(row, "instance")].filter(Boolean).join(" ");
}

function drawChart(track: Track, { name, rows }: Chart, { about: { from, step } }: View): void {
  const unit = textAt(rows[0], "unit");
  const all = rows.flatMap(seriesOf).filter((value) => value !== null);
  const [low, high] = [
    all.reduce((a, b) => Math.min(a, b), 0),
    all.reduce((a, b) => Math.max(a, b), 0),
  ];
  const y = (value: number): number =>
    HEIGHT - 2 - ((HEIGHT - 16) * (value - low)) / (high - low || 1);
  refill(
    track.label,
    make(
      "div.named",
      { title: name },
      make("div", {}, name),
      make("div.dim", {}, `up to ${describe(unit, high)}`),
    ),
  );
  track.draw(HEIGHT, ({ context, width, x }) => {
    context.fillStyle = colour("line");
    context.fillRect(0, HEIGHT - 1, width, 1);
    rows.forEach((row, index) => {
      context.fillStyle = context.strokeStyle = seriesColour(index);
      context.lineWidth = 1.5;
      for (const run of runsOf(row)) {
        const line = new Path2D();
        const [left, right] = [
          x(from + run[0][0] * step),
          x(from + (run[run.length - 1][0] + 1) * step),
        ];
        line.moveTo(left, y(run[0][1]));
        run.forEach(([i, value], n) => {
          line.lineTo(x(from + i * step), y(value));
          line.lineTo(n + 1 < run.length ? x(from + run[n + 1][0] * step) : right, y(value));
        });
        context.stroke(line);
        line.lineTo(right, y(0));
        line.lineTo(left, y(0));
        context.globalAlpha = 0.16 / rows.length;
        context.fill(line);
        context.globalAlpha = 1;
      }
    });
    let left = 4;
    rows.slice(0, SERIES_COUNT).forEach((row, index) => {
      context.fillStyle = rows.length > 1 ? seriesColour(index) : colour("dim");
      context.fillText(nameOf(row), left, 7);
      left += context.measureText(nameOf(row)).width + 10;
    });
  });
  track.describe = (time) => {
    const at = Math.floor((time - from) / step);
    const lines = rows.slice(0, 12).map((row) => {
      const run = runsOf(row).find((each) => each[0][0] <= at && at <= each[each.length - 1][0]);
      const point = run?.filter(([i]) => i <= at).pop();
      return `${nameOf(row)}: ${point ? describe(unit, point[1]) : "no reading"}`;
    });
    return [`${name} at ${time.toFixed(1)} s`, ...lines, textAt(rows[0], "help")];
  };
}

interface Log {
  name: string;
  counts: View;
  lines: View;
}

function drawLog(track: Track, { name, counts, lines }: Log): void {
  const { from, to, step, totals } = counts.about;
  refill(
    track.label,
    make("span", {}, name, make("span.dim", {}, ` ${plural(totals.lines, "line")}`)),
  );
  track.draw(18, ({ context, x }) => {
    context.fillStyle = seriesColour(3);
    for (const row of counts.rows)
      seriesOf(row).forEach((count, i) => {
        const left = x(from + i * step);
        if (count) context.fillRect(left, 3, Math.max(x(from + (i + 1) * step) - left, 2), 12);
      });
  });
  track.describe = (time) => {
    const near = lines.rows.filter(
      (row) => Math.abs(numberAt(row, "time") - time) < Math.max(step, (to - from) / 150),
    );
    return [
      `${name} at ${time.toFixed(1)} s`,
      ...near
        .slice(0, 6)
        .map((row) => `${textAt(row, "host")}: ${textAt(row, "text").slice(0, 160)}`),
      lines.footer && "Zoom in for earlier lines.",
    ];
  };
}

export class Metrics implements Panel {
  private readonly tracks = new Tracks();
  private readonly more = make("div.tools.dim");
  private readonly changes = make("div");
  readonly element = make("div.metrics", {}, this.tracks.element, this.more, this.changes);

  /** Beside another collector's view, the panel ignores that view's search and filters. */
  constructor(private readonly isBesideOtherView = false) {}

  async load(scene: Scene): Promise<() => void> {
    const { place, experiment, collector, ask } = scene;
    const isOwn = !this.isBesideOtherView && collector.charts;
    const search = this.isBesideOtherView ? "" : place.search;
    const bare: Place = { ...place, functions: "", where: "", metric: "" };
    const whole = { ...bare, span: place.zoom };
    const chosen = isOwn
      ? { metric: search ? quote(`*${search}*`) : place.metric, where: place.where }
      : {};
    const question = experiment.collectors.find((each) => each.charts)?.charts;
    const view = question ? await ask(narrow(question, { ...whole, ...chosen })) : null;
    const logs: Log[] = [];
    for (const { name, lines, activity } of experiment.collectors)
      if (lines)
        logs.push({
          name,
          counts: await ask(narrow(activity, whole)),
          lines: await ask(narrow(lines, whole)),
        });
    const isPart = view && place.span && place.span !== place.zoom && !saved;
    const changes = isPart
      ? await ask(narrow("-v changes --rows 30", bare)).catch(() => null)
      : null;

    return () => {
      const charts = view ? groupRows(view, changes, search) : [];
      const shown = charts.slice(0, MOST_CHARTS);
      const tracks = this.tracks.arrange([
        ...logs.map(({ name }) => `Lines of ${name}`),
        ...shown.map(({ name }) => `Chart of ${name}`),
      ]);
      logs.forEach((log, i) => {
        drawLog(tracks[i], log);
      });
      if (view)
        shown.forEach((chart, i) => {
          drawChart(tracks[logs.length + i], chart, view);
        });
      refill(
        this.more,
        view && !tracks.length && "There is no data for this selection.",
        (shown.length < charts.length || Boolean(view?.footer.includes("more"))) &&
          (this.isBesideOtherView ? "The Metrics tab has more. " : "Search finds more. "),
        view && !changes && !saved && "Select a span to see what changed most in it.",
      );
      refill(
        this.changes,
        changes && make("div.tools", {}, make("b", {}, changes.title)),
        changes && makeTable(changes, { ...scene, place: { ...place, search } }),
      );
    };
  }
}
