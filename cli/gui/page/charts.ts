// Any view's rows over time.
import { type Collector, type Row, seriesOf, shortName, type View } from "./api";
import { make, refill, swatch } from "./dom";
import { format, kindOf, ticksOf } from "./format";
import { colour, SERIES_COUNT, seriesColour } from "./paint";
import { cellText } from "./table";
import type { Track } from "./track";

interface Series {
  name: string;
  values: (number | null)[];
}

/** Where a value lies on the vertical axis: from where those before it have ended, if they add up. */
type Extent = [number, number] | null;

function nameOf(view: View, row: Row): string {
  const afterChart = view.columns.findIndex((column) => column.kind === "spark") + 1;
  return view.columns
    .slice(afterChart)
    .filter((column) => !["pid", "tid", "object", "path", "command"].includes(column.key))
    .filter((column) => cellText(row, column))
    .map((column) => {
      const text = shortName(view, cellText(row, column));
      return column.kind === "text" ? text : `${column.label} ${text}`;
    })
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

/** Positive values are stacked upward, and negative ones downward. */
function stack(series: Series[], addsUp: boolean): Extent[][] {
  const above = series[0].values.map(() => 0);
  const below = [...above];
  return series.map(({ values }) =>
    values.map((value, i): Extent => {
      if (value === null) return null;
      if (!addsUp) return [value, value];
      const reached = value < 0 ? below : above;
      reached[i] += value;
      return [reached[i] - value, reached[i]];
    }),
  );
}

/**
 * Draws figures that add up as stacked areas, and others as lines. Returns the legend. The view must
 * have rows.
 */
export function drawOverTime(
  track: Track,
  view: View,
  collector: Collector,
  height: number,
): HTMLElement[] {
  const { from, step, metric } = view.about;
  const addsUp = collector.metrics.some((each) => each.name === metric && each.adds_up);
  const series = chooseSeries(view, addsUp);
  const extents = stack(series, addsUp);
  const ends = extents.flat().map((extent) => extent?.[1] ?? 0);
  const low = 1.08 * Math.min(...ends, 0);
  const high = 1.08 * Math.max(...ends, 0) || (low ? 0 : 1);
  const y = (value: number): number => (height * (high - value)) / (high - low);
  const kind = kindOf(collector, metric);
  const ticks = ticksOf(kind, low, high, height / 36).filter(
    (value) => y(value) > 7 && y(value) < height - 7,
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
    extents.forEach((ofSeries, index) => {
      context.fillStyle = context.strokeStyle = seriesColour(index);
      context.lineWidth = 1.5;
      context.beginPath();
      ofSeries.forEach((extent, i) => {
        if (!extent) return;
        const [left, right] = [x(from + i * step), x(from + (i + 1) * step)];
        if (addsUp) context.rect(left, y(extent[1]), right - left, y(extent[0]) - y(extent[1]));
        else context.lineTo((left + right) / 2, y(extent[1]));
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
  const legend = series.map(({ name }, index) => swatch(seriesColour(index), name));
  const undrawn = view.rows.length - series.length;
  if (!addsUp && undrawn > 0) legend.push(make("span", {}, `${undrawn} more are not drawn`));
  return legend;
}
