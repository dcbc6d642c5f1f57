// Threads over time. Where several share a line of pixels it shows the busiest, so that one odd
// thread among thousands stays visible.
import { type Row, seriesOf, textAt, type View } from "./api";
import { choices, emptyNote, make, refill } from "./dom";
import { figureAt, format, kindOf, plural, processName, threadName } from "./format";
import { colour, heatColour, heatScale } from "./paint";
import { offered, onAxis, type Panel, type Scene } from "./panel";
import { go } from "./place";
import { narrow } from "./question";
import { compareThreads, processTarget, threadTargets } from "./targets";
import { type Surface, Track } from "./track";

const TALLEST_ROW = 22;
const LABELLED_ROW = 13;
const SHADES = 24;

function keyOf(row: Row): string {
  return `${processTarget(row)} ${textAt(row, "thread")}`;
}

/** Returns the selection's rows, each with its figures over the whole axis as its timeline. */
function joinRows(selected: View, charted: View): Row[] {
  const timelines = new Map(charted.rows.map((row) => [keyOf(row), row.timeline]));
  return selected.rows.map((row) => ({ ...row, timeline: timelines.get(keyOf(row)) ?? [] }));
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
      make("span.dim", {}, threadName(row)),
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
      const value = Math.max(...sharing.map((values) => Math.abs(values[step] ?? 0)));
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
  private readonly note = make("div");
  readonly element = make("div", {}, this.tools, this.track.element, this.note);

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const { search } = place;
    const heat = offered(collector.heat);
    const selected = await ask({ ...narrow(heat, place), span: place.span || place.zoom, search });
    const charted = place.span ? await ask({ ...narrow(heat, onAxis(place)), search }) : selected;
    const { metric, from, step } = charted.about;
    const isInOrder = place.order !== "busiest first";
    const rows = joinRows(selected, charted);
    if (isInOrder) rows.sort(compareThreads);
    const highest = rows.reduce(
      (most, row) => Math.max(most, ...seriesOf(row).map((value) => Math.abs(value ?? 0))),
      0,
    );
    const kind = kindOf(collector, metric);
    const steps = charted.rows.length && seriesOf(charted.rows[0]).length;
    const edges = Array.from({ length: steps + 1 }, (_, i) => from + i * step);
    const order = (chosen: string): void => {
      go({ order: chosen });
    };

    return () => {
      const top = `${format(kind, highest)} in ${format("seconds", step)}`;
      refill(
        this.tools,
        choices(
          "Order",
          ["by number", "busiest first"],
          isInOrder ? "by number" : place.order,
          order,
        ),
        make("span", {}, `${plural(rows.length, "thread")} with data`),
        make("span.dim", {}, selected.title),
        rows.length > 0 && make("span.legend.right", {}, "0", heatScale(), top),
      );
      refill(this.note, !rows.length && emptyNote(search));
      const above = this.track.element.getBoundingClientRect().top + scrollY;
      const height = Math.min(rows.length * TALLEST_ROW, Math.max(innerHeight - above - 60, 320));
      const indexAt = (y: number): number => Math.floor((y * rows.length) / height);
      refill(this.track.label, ...makeLabels(rows, height / rows.length, isInOrder));
      this.track.draw(height, (surface) => {
        paint(surface, rows, height, edges, highest, isInOrder);
      });
      this.track.pick = (upper, lower) => ({
        targets: threadTargets(rows.slice(indexAt(upper), indexAt(lower) + 1)),
      });
      this.track.describe = (time, y) => {
        const valueOf = (row: Row): number => seriesOf(row)[Math.floor((time - from) / step)] ?? 0;
        const row = rows
          .slice(indexAt(y), Math.max(indexAt(y + 1), indexAt(y) + 1))
          .reduce((a, b) => (valueOf(b) > valueOf(a) ? b : a));
        return [
          `${processName(row)}, thread ${threadName(row)}`,
          `${format(kind, valueOf(row))} in ${format("seconds", step)} at ${time.toFixed(1)} s`,
          `${figureAt(row, metric, kind)} in ${place.span ? "the selected span" : "all"}`,
        ];
      };
    };
  }
}
