// Trace events in lanes. Events are finer than the shared axis, so these have one of their own: the
// selected span, or the detail that the user has dragged out of it.
import { numberAt, type Row, shownAt, textAt } from "./api";
import { button, make, refill } from "./dom";
import { format, plural, roundStep } from "./format";
import { colour, fitText, seriesColour } from "./paint";
import { offered, type Panel, type Scene } from "./panel";
import { endsOf, go, spanOf } from "./place";
import { narrow } from "./question";
import { saved } from "./saved";
import { type Surface, Tracks } from "./track";

const HEIGHT = 34;
const COLOURS = ["blue", "orange", "green", "red", "purple", "cyan", "yellow", "pink", "grey"];

function fillOf(context: CanvasRenderingContext2D, row: Row): string | CanvasPattern {
  const ink = seriesColour(COLOURS.indexOf(textAt(row, "colour")));
  const tile = make("canvas", { width: 6, height: 6 }).getContext("2d");
  if (!tile || (row.pattern !== "stripes" && row.pattern !== "dots")) return ink;
  tile.fillStyle = ink;
  tile.fill(new Path2D(row.pattern === "dots" ? "M1 1h3v3h-3z" : "M0 0h3L0 3zM6 0v3L3 6H0z"));
  return context.createPattern(tile.canvas, "repeat") ?? ink;
}

function paint({ context, width, x }: Surface, rows: Row[], height: number): void {
  const fills = new Map<string, string | CanvasPattern>();
  for (const row of rows) {
    const left = Math.max(x(numberAt(row, "time")), 0);
    const length = Math.max(
      Math.min(x(numberAt(row, "time") + numberAt(row, "duration")), width) - left,
      1,
    );
    const tall = Math.max(HEIGHT * numberAt(row, "height"), 2);
    const look = `${textAt(row, "colour")} ${textAt(row, "pattern")}`;
    fills.set(
      look,
      (context.fillStyle = context.strokeStyle = fills.get(look) ?? fillOf(context, row)),
    );
    if (row.pattern === "outline")
      context.strokeRect(left + 0.5, height - tall + 0.5, length - 1, tall - 1);
    else context.fillRect(left, height - tall, length - (length > 4 ? 0.5 : 0), tall);
    context.fillStyle = row.pattern === "solid" && tall > 12 ? "#fff" : colour("text");
    if (length > 12)
      fitText(
        context,
        [textAt(row, "label")],
        left + 3,
        height - (tall > 12 ? 7 : tall + 7),
        length - 4,
      );
  }
}

function paintRuler({ context, width, x }: Surface, from: number, to: number): void {
  const step = roundStep(to - from, width / 90);
  context.fillStyle = colour("dim");
  for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
    context.fillRect(x(tick * step), 2, 0.5, 16);
    context.fillText(
      (tick * step).toFixed(Math.max(-Math.floor(Math.log10(step)), 0)),
      x(tick * step) + 4,
      10,
    );
  }
}

export class Lanes implements Panel {
  private readonly tools = make("div.tools");
  private readonly tracks = new Tracks();
  readonly element = make("div", {}, this.tools, this.tracks.element);

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const span = place.detail || place.span || place.zoom;
    const view = await ask(narrow(offered(collector.lanes), { ...place, metric: "", span }));
    const { lanes = [] } = view.about;
    // A saved page has only the events that are visible in the whole span, and stretches those.
    const [from, to] = (saved && endsOf(span)) ?? [view.about.from, view.about.to];

    return () => {
      refill(
        this.tools,
        place.detail &&
          button("Zoom out", () => {
            go({ detail: "" });
          }),
        make(
          "span.dim",
          {},
          lanes.length
            ? `Drag to zoom. Where events share a pixel, the longest is drawn. setLane and setStyle change the lanes. ${view.footer}`
            : "There are no events yet.",
        ),
      );
      const [ruler, ...tracks] = this.tracks.arrange([
        "Seconds",
        ...lanes.map((lane, i) => `Lane ${i + 1}: ${lane.name}`),
      ]);
      for (const track of [ruler, ...tracks])
        track.detach(from, to, (a, b) => {
          go({ detail: spanOf(a, b, 9) });
        });
      ruler.draw(18, (surface) => {
        paintRuler(surface, from, to);
      });
      lanes.forEach(({ name, events, tallest }, i) => {
        const rows = view.rows.filter((row) => row.lane_index === i);
        const height = HEIGHT * Math.max(tallest, 1);
        refill(
          tracks[i].label,
          make("span", {}, name, make("span.dim", {}, ` ${plural(events, "event")}`)),
        );
        tracks[i].draw(height, (surface) => {
          paint(surface, rows, height);
        });
        tracks[i].describe = (time) => {
          const pixel = (to - from) / 1000;
          const row = rows
            .filter(
              (each) =>
                numberAt(each, "time") <= time + pixel &&
                time - pixel <= numberAt(each, "time") + numberAt(each, "duration"),
            )
            .pop();
          return row
            ? [
                `${textAt(row, "class")} ${shownAt(row, "id") ?? ""}, data ${shownAt(row, "data") ?? ""}`,
                `${textAt(row, "host")} thread ${textAt(row, "thread")} on CPU ${textAt(row, "pcpu")}`,
                `${format("seconds", numberAt(row, "whole_duration"))} from ${format("time", numberAt(row, "time"))}`,
              ]
            : [];
        };
      });
    };
  }
}
