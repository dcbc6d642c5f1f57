// Cards with a bar for each label, and histograms.
import { type Collector, numberAt, type Row, shownAt, type View } from "./api";
import { make } from "./dom";
import { figureAt, format, kindOf } from "./format";

export interface Bar {
  label: string;
  value: number;
  figure: string; // the value, as the prompt shows it
}

/** A negative value's bar goes left from the common zero. */
export function makeBars(heading: string, bars: Bar[], footer = ""): HTMLElement {
  const lowest = Math.min(...bars.map(({ value }) => value), 0);
  const length = Math.max(...bars.map(({ value }) => value), 0) - lowest;
  const lines = bars.map(({ label, value, figure }) => {
    const filled = make(value < 0 ? "i.negative" : "i");
    filled.style.marginLeft = `${(100 * (Math.min(value, 0) - lowest)) / length}%`;
    filled.style.width = `${(100 * Math.abs(value)) / length}%`;
    return make(
      "div",
      {},
      make("span.dim", { title: label }, label),
      make("span.bar", {}, value !== 0 && filled),
      make("span", {}, figure),
    );
  });
  const note = lines.length ? footer : "There is no data for this selection.";
  return make(
    "section.card.histogram",
    {},
    make("h2", {}, heading),
    ...lines,
    note && make("p.dim", {}, note),
  );
}

/** Returns the empty buckets between two that have data. Buckets are powers of two. */
function listSkipped(before: number, after: number): number[] {
  const count = before > 0 ? Math.round(Math.log2(after / before)) - 1 : 0;
  return Array.from({ length: Math.max(count, 0) }, (_, i) => before * 2 ** (i + 1));
}

/** Takes a view whose rows are the buckets of one key. */
export function makeHistogram(view: View, collector: Collector, heading: string): HTMLElement {
  const key = view.columns[view.columns.length - 1];
  const { metric } = view.about;
  const kind = kindOf(collector, metric);
  const barOf = (row: Row): Bar => ({
    label: (shownAt(row, key.key) ?? "").replace(">=", "≥"),
    value: numberAt(row, metric),
    figure: figureAt(row, metric, kind),
  });
  const bars = view.rows.flatMap((row, i) => {
    const before = i ? numberAt(view.rows[i - 1], key.key) : 0;
    const skipped = listSkipped(before, numberAt(row, key.key)).map((from) => ({
      label: `≥ ${format(key.kind, from)}`,
      value: 0,
      figure: format(kind, 0),
    }));
    return [...skipped, barOf(row)];
  });
  return makeBars(`${heading} (${metric})`, bars);
}
