// Threads over time. Where several share a line of pixels it shows the busiest, so that one odd
// thread among thousands stays visible.
import { numberAt, type Row, seriesOf, textAt } from "./api";
import { choices, make, refill } from "./dom";
import { format, formatRanges, kindOf, plural, processName } from "./format";
import { colour, heatColour } from "./paint";
import { onAxis, type Panel, type Scene } from "./panel";
import { go, narrow, quote } from "./place";
import { type Surface, Track } from "./track";

const TALLEST_ROW = 22;
const LABELLED_ROW = 13;
const SHADES = 24;

function compareThreads(a: Row, b: Row): number {
  return (
    numberAt(a, "rank") - numberAt(b, "rank") ||
    textAt(a, "host").localeCompare(textAt(b, "host"), "en", { numeric: true }) ||
    numberAt(a, "pid") - numberAt(b, "pid") ||
    numberAt(a, "thread") - numberAt(b, "thread")
  );
}

function targetsOf(rows: Row[]): string {
  const processes = new Map<string, number[][]>();
  for (const row of rows.filter((each) => each.thread !== null).sort(compareThreads)) {
    const key = `-h ${quote(textAt(row, "host"))} -p ${textAt(row, "pid")}`;
    const [ranges, thread] = [processes.get(key) ?? [], numberAt(row, "thread")];
    if (ranges.length && ranges[ranges.length - 1][1] === thread - 1)
      ranges[ranges.length - 1][1] = thread;
    else ranges.push([thread, thread]);
    processes.set(key, ranges);
  }
  return [...processes].map(([key, ranges]) => `${key} -t ${formatRanges(ranges)}`).join("; ");
}

function threadName(row: Row): string {
  return `${textAt(row, "thread")} ${textAt(row, "name")}`.trim();
}

/** Labels every thread if there is room. Otherwise labels each process, and some threads by number. */
function makeLabels(rows: Row[], rowHeight: number, isInOrder: boolean): HTMLElement[] {
  const isRoomy = rowHeight >= LABELLED_ROW;
  const isFirst = (i: number): boolean =>
    !isInOrder || !i || processName(rows[i]) !== processName(rows[i - 1]);
  const chosen: number[] = [];
  const choose = (i: number, distance: number): void => {
    if (chosen.every((other) => Math.abs(other - i) * rowHeight >= distance)) chosen.push(i);
  };
  rows.forEach((_, i) => isFirst(i) && choose(i, LABELLED_ROW));
  rows.forEach((_, i) => choose(i, isRoomy ? LABELLED_ROW : 3 * LABELLED_ROW));
  return chosen.map((i) => {
    const row = rows[i];
    const label = make(
      "div.placed",
      { title: `${processName(row)}: ${threadName(row)}` },
      make("b", {}, isFirst(i) && processName(row)),
      make("span.dim", {}, isRoomy ? threadName(row) : textAt(row, "thread")),
    );
    label.style.top = `${i * rowHeight + (isRoomy ? (rowHeight - LABELLED_ROW) / 2 : 0)}px`;
    return label;
  });
}

function paint(
  { context, width, x }: Surface,
  rows: Row[],
  height: number,
  edges: number[],
  highest: number,
  isInOrder: boolean,
): void {
  const lines = Math.min(rows.length, Math.floor(height));
  const shades = Array.from({ length: SHADES + 1 }, () => new Path2D());
  const gap = height / lines >= 6 ? 1 : 0;
  for (let line = 0; line < lines; line++) {
    const sharing = rows
      .slice(
        Math.floor((line * rows.length) / lines),
        Math.floor(((line + 1) * rows.length) / lines),
      )
      .map(seriesOf);
    const [top, bottom] = [line, line + 1].map((each) => Math.round((each * height) / lines));
    for (let step = 0; step + 1 < edges.length; step++) {
      const value = Math.max(...sharing.map((values) => values[step] ?? 0));
      const left = Math.round(x(edges[step]));
      if (value > 0)
        shades[Math.round(SHADES * Math.sqrt(value / highest))].rect(
          left,
          top,
          Math.round(x(edges[step + 1])) - left,
          bottom - top - gap,
        );
    }
  }
  shades.forEach((path, shade) => {
    context.fillStyle = heatColour(shade / SHADES);
    context.fill(path);
  });
  context.fillStyle = colour("dim");
  rows.forEach((row, i) => {
    if (isInOrder && i && row.host !== rows[i - 1].host)
      context.fillRect(0, Math.round((i * height) / rows.length), width, 0.5);
  });
}

export class HeatMap implements Panel {
  private readonly tools = make("div.tools");
  private readonly track = new Track("A heat map of threads over time");
  readonly element = make("div", {}, this.tools, this.track.element);

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const { rows: busiest, about } = await ask(
      narrow(collector.heat ?? collector.activity, onAxis(place)),
    );
    const isInOrder = place.order !== "busiest first";
    const search = place.search.toLowerCase();
    const rows = (isInOrder ? [...busiest].sort(compareThreads) : busiest).filter((row) =>
      `${processName(row)} ${threadName(row)}`.toLowerCase().includes(search),
    );
    const highest = rows.reduce(
      (most, row) => Math.max(most, ...seriesOf(row).map((value) => value ?? 0)),
      0,
    );
    const kind = kindOf(collector, about.metric);

    return () => {
      const scale = make("span.scale");
      scale.style.background = `linear-gradient(to right, ${[0, 0.1, 0.25, 0.5, 0.75, 1].map((share) => `${heatColour(Math.sqrt(share))} ${100 * share}%`).join()})`;
      refill(
        this.tools,
        choices(
          "Order",
          ["by number", "busiest first"],
          isInOrder ? "by number" : place.order,
          (order) => {
            go({ order });
          },
        ),
        make(
          "span.dim",
          {},
          rows.length
            ? `${plural(rows.length, "thread")} with data`
            : "No thread has data in this selection.",
        ),
        rows.length > 0 &&
          make(
            "span.legend.right",
            {},
            "0",
            scale,
            `${format(kind, highest)} in ${format("seconds", about.step)}`,
          ),
      );
      const room = Math.max(
        innerHeight - this.track.element.getBoundingClientRect().top - scrollY - 60,
        320,
      );
      const height = Math.min(rows.length * TALLEST_ROW, room);
      const indexAt = (y: number): number => Math.floor((y * rows.length) / height);
      const edges = rows.length
        ? [...seriesOf(rows[0]), 0].map((_, i) => about.from + i * about.step)
        : [];
      refill(this.track.label, ...makeLabels(rows, height / rows.length, isInOrder));
      this.track.draw(height, (surface) => {
        paint(surface, rows, height, edges, highest, isInOrder);
      });
      this.track.pick = (top, bottom) => ({
        targets: targetsOf(rows.slice(indexAt(top), indexAt(bottom) + 1)),
      });
      this.track.describe = (time, y) => {
        const step = Math.floor((time - about.from) / about.step);
        const valueOf = (row: Row): number => seriesOf(row)[step] ?? 0;
        const row = rows
          .slice(indexAt(y), Math.max(indexAt(y + 1), indexAt(y) + 1))
          .reduce((a, b) => (valueOf(b) > valueOf(a) ? b : a));
        return [
          `${processName(row)}, thread ${threadName(row)}`,
          `${format(kind, valueOf(row))} in ${format("seconds", about.step)} at ${time.toFixed(1)} s`,
          `${format(kind, numberAt(row, about.metric))} in all`,
        ];
      };
    };
  }
}
