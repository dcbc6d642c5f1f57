// Charts that any collector's views can be drawn as: rows over time, and histograms.
import { type Collector, type Kind, numberAt, type Row, seriesOf, type View } from "./api";
import { make, refill } from "./dom";
import { format, kindOf, roundStep } from "./format";
import { colour, SERIES_COUNT, seriesColour } from "./paint";
import { cellText } from "./table";
import type { Track } from "./track";

interface Series {
  name: string;
  values: (number | null)[];
}

function nameOf(view: View, row: Row): string {
  const columns = view.columns.slice(
    view.columns.findIndex((column) => column.kind === "spark") + 1,
  );
  const words = columns.filter(
    (column) =>
      !["pid", "tid", "object", "path", "command"].includes(column.key) && cellText(row, column),
  );
  return words
    .map((column) => (column.kind === "text" ? "" : `${column.label} `) + cellText(row, column))
    .join(" ");
}

/** Returns a series for each of the largest rows. If figures add up, one more has all the others. */
function chooseSeries(view: View, addsUp: boolean): Series[] {
  const series = view.rows
    .slice(0, SERIES_COUNT)
    .map((row) => ({ name: nameOf(view, row), values: seriesOf(row) }));
  const rest = view.rows.slice(SERIES_COUNT).map(seriesOf);
  if (rest.length && addsUp)
    series.push({
      name: `${rest.length} others`,
      values: rest[0].map((_, i) => rest.reduce((sum, values) => sum + (values[i] ?? 0), 0)),
    });
  return series;
}

/** Draws figures that add up as stacked areas, and others as lines. Returns the legend. */
export function drawOverTime(
  track: Track,
  view: View,
  collector: Collector,
  height: number,
): HTMLElement[] {
  const { from, step, metric } = view.about;
  const addsUp = collector.metrics.some((each) => each.name === metric && each.adds_up);
  const series = chooseSeries(view, addsUp);
  const floors = (series[0]?.values ?? []).map(() => 0);
  const peaks = floors.map((_, i) =>
    series.reduce(
      (peak, { values }) => (addsUp ? peak + (values[i] ?? 0) : Math.max(peak, values[i] ?? 0)),
      0,
    ),
  );
  const top = 1.08 * Math.max(...peaks, 0) || 1;
  const y = (value: number): number => height * (1 - value / top);
  const kind = kindOf(collector, metric);
  const unit = kind === "bytes" ? 1024 ** Math.floor(Math.log2(Math.max(top, 1)) / 10) : 1;
  const tick = unit * roundStep(top / unit, height / 36);
  const ticks = Array.from({ length: Math.floor(top / tick) }, (_, i) => (i + 1) * tick).filter(
    (value) => y(value) > 7,
  );

  refill(
    track.label,
    ...ticks.map((value) => {
      const label = make("div.placed", {}, make("span"), make("span.dim", {}, format(kind, value)));
      label.style.top = `${y(value) - 7}px`;
      return label;
    }),
  );
  track.draw(height, ({ context, width, x }) => {
    context.fillStyle = colour("line");
    for (const value of ticks) context.fillRect(0, Math.round(y(value)), width, 0.5);
    series.forEach(({ values }, index) => {
      context.fillStyle = context.strokeStyle = seriesColour(index);
      context.lineWidth = 1.5;
      context.beginPath();
      values.forEach((value, i) => {
        if (value === null) return;
        const [left, right] = [x(from + i * step), x(from + (i + 1) * step)];
        if (addsUp)
          context.rect(left, y((floors[i] += value)), right - left, (height * value) / top);
        else context.lineTo((left + right) / 2, y(value));
      });
      if (addsUp) context.fill();
      else context.stroke();
    });
  });
  track.describe = (time) => {
    const i = Math.floor((time - from) / step);
    return [
      `${metric} in ${format("seconds", step)}, at ${time.toFixed(1)} s`,
      ...series
        .filter(({ values }) => values[i])
        .map(({ name, values }) => `${name}: ${format(kind, values[i] ?? 0)}`),
    ];
  };
  return series.map(({ name }, index) => {
    const swatch = make("i.swatch");
    swatch.style.background = seriesColour(index);
    return make("span", {}, swatch, name);
  });
}

/** Buckets are powers of two. Empty buckets between the first and the last are shown too. */
export function makeHistogram(view: View, collector: Collector, heading: string): HTMLElement {
  const key = view.columns[view.columns.length - 1];
  const { metric } = view.about;
  const rows = view.rows.flatMap((row, i) => {
    const before = i ? numberAt(view.rows[i - 1], key.key) : 0;
    const skipped = before
      ? Math.max(Math.round(Math.log2(numberAt(row, key.key) / before)) - 1, 0)
      : 0;
    return [
      ...Array.from({ length: skipped }, (_, n): Row => ({ [key.key]: before * 2 ** (n + 1) })),
      row,
    ];
  });
  const bars = rows.map((row) => ({
    label: `≥ ${format(key.kind, numberAt(row, key.key))}`,
    value: numberAt(row, metric),
  }));
  return makeBars(`${heading} (${metric})`, bars, kindOf(collector, metric));
}

export function makeBars(
  heading: string,
  bars: { label: string; value: number }[],
  kind: Kind,
): HTMLElement {
  const highest = Math.max(...bars.map(({ value }) => value));
  const lines = bars.map(({ label, value }) => {
    const filled = make("i");
    filled.style.width = `${(100 * value) / highest}%`;
    return make(
      "div",
      {},
      make("span.dim", { title: label }, label),
      make("span.bar", {}, value > 0 && filled),
      make("span", {}, format(kind, value)),
    );
  });
  return make(
    "section.card.histogram",
    {},
    make("h2", {}, heading),
    ...lines,
    !lines.length && make("p.dim", {}, "There is no data for this selection."),
  );
}
