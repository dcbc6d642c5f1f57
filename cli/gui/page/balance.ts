// Load balance: a bar for each rank or thread, and the functions with their extremes.
import { type Kind, numberAt, type Row, shortName, shownAt, textAt, type View } from "./api";
import { button, choices, emptyNote, make, refill } from "./dom";
import { figureAt, format, kindOf, processName, threadName, ticksOf } from "./format";
import { begin, colour, seriesColour } from "./paint";
import { offered, type Panel, type Scene } from "./panel";
import { go } from "./place";
import { narrow, narrowRows } from "./question";
import { saved } from "./saved";
import { type Links, makeTable } from "./table";
import { compareThreads, functionOf, processTarget, threadTargets } from "./targets";
import { hideTip, showTip } from "./tip";

// In pixels
const HEIGHT = 190;
const LEFT = 72;
const BOTTOM = 20;
const WIDEST_BAR = 64;

interface Plot {
  rows: Row[]; // in order of rank, or of process and thread
  metric: string;
  kind: Kind;
  spread: Row; // of -m loadbalance
}

function nameOf(row: Row): string {
  return "thread" in row ? `${processName(row)} thread ${threadName(row)}` : processName(row);
}

function labelOf(row: Row): string {
  return textAt(row, "thread") || textAt(row, "rank") || textAt(row, "pid");
}

function describeSpread({ spread, kind }: Plot): string {
  const extreme = (key: string): string =>
    `${key} ${figureAt(spread, key, kind)} at ${shownAt(spread, `${key}_at`) ?? ""}`;
  return `${extreme("min")}; mean ${figureAt(spread, "mean", kind)}; ${extreme("max")}`;
}

/** Where several rows share a column of pixels, it is solid up to their least and pale to their most. */
function splitIntoColumns(rows: Row[], width: number): Row[][] {
  const count = Math.min(rows.length, Math.floor(width / 2));
  const edge = (column: number): number => Math.floor((column * rows.length) / count);
  return Array.from({ length: count }, (_, i) => rows.slice(edge(i), edge(i + 1)));
}

function drawPlot(canvas: HTMLCanvasElement, { rows, metric, kind, spread }: Plot): void {
  const context = begin(canvas, HEIGHT);
  const columns = splitIntoColumns(rows, canvas.clientWidth - LEFT);
  const pitch = Math.min((canvas.clientWidth - LEFT) / columns.length, WIDEST_BAR);
  const width = pitch * columns.length;
  const valueOf = (row: Row): number => numberAt(row, metric);
  const low = Math.min(...rows.map(valueOf), 0);
  const high = 1.08 * Math.max(...rows.map(valueOf), 0) || 1;
  const y = (value: number): number => ((HEIGHT - BOTTOM) * (high - value)) / (high - low);

  context.textAlign = "right";
  for (const tick of ticksOf(kind, low, high, 5).filter((value) => y(value) > 6)) {
    context.fillStyle = colour("line");
    context.fillRect(LEFT, Math.round(y(tick)), width, 0.5);
    context.fillStyle = colour("dim");
    context.fillText(format(kind, tick), LEFT - 6, y(tick));
  }
  context.textAlign = "center";
  const labelEvery = Math.ceil(44 / pitch);
  columns.forEach((sharing, i) => {
    const values = sharing.map(valueOf);
    const isLargest = Math.max(...values) === numberAt(spread, "max");
    context.fillStyle = seriesColour(isLargest ? 1 : 0);
    const left = Math.round(LEFT + i * pitch);
    const thickness = Math.round(LEFT + (i + 1) * pitch) - left - (pitch > 5 ? 2 : 0);
    for (const [value, alpha] of [
      [Math.max(...values), isLargest ? 1 : 0.5],
      [Math.min(...values), 1],
    ]) {
      context.globalAlpha = alpha;
      context.fillRect(left, y(value), thickness, y(0) - y(value));
    }
    context.fillStyle = colour("dim");
    if (i % labelEvery === 0) context.fillText(labelOf(sharing[0]), left + pitch / 2, HEIGHT - 9);
  });
  context.strokeStyle = colour("text");
  context.setLineDash([4, 3]);
  context.stroke(new Path2D(`M${LEFT} ${y(numberAt(spread, "mean"))}h${width}`));

  const rowsAt = (event: MouseEvent): Row[] =>
    [...(columns[Math.floor((event.offsetX - LEFT) / pitch)] ?? [])].sort(
      (a, b) => valueOf(b) - valueOf(a),
    );
  canvas.onmousemove = (event) => {
    showTip(
      event,
      rowsAt(event).map((row) => `${nameOf(row)}: ${figureAt(row, metric, kind)}`),
    );
  };
  canvas.onmouseleave = hideTip;
  canvas.onclick = (event) => {
    const row = rowsAt(event)[0] as Row | undefined;
    if (row) go({ targets: "thread" in row ? threadTargets([row]) : processTarget(row) });
  };
}

/** A click on a function plots it. */
const plotLinks: Links = (row, key) =>
  key === "function" && row.object && !saved ? { source: functionOf(row) } : undefined;

export class Balance implements Panel {
  private readonly tools = make("div.tools");
  private readonly canvas = make("canvas.balance", {
    attributes: { role: "img", "aria-label": "The figure of each rank or thread" },
  });
  private readonly content = make("div");
  readonly element = make("div", {}, this.tools, make("div.padded", {}, this.canvas), this.content);

  async load(scene: Scene): Promise<() => void> {
    const { place, experiment, collector, ask } = scene;
    const hasRanks = experiment.processes.filter((process) => process.rank >= 0).length > 1;
    const level = hasRanks && place.level !== "threads" ? "ranks" : "threads";
    const views = offered(collector.balance)[level];
    const table = await ask(narrowRows(views.functions ?? views.each, place));
    const functions = views.functions && !saved ? place.source : "";
    const askOf = async (view: string): Promise<View> =>
      ask(
        functions ? { ...narrow(`${view} -v functions`, place), functions } : narrow(view, place),
      );
    const each = await askOf(views.each);
    const whole = await askOf(views.whole);
    const plot = {
      rows: [...each.rows].sort(compareThreads),
      metric: each.about.metric,
      kind: kindOf(collector, each.about.metric),
      spread: whole.rows[0] ?? {},
    };
    const subject = shortName(whole, textAt(plot.spread, "function")) || "all code";
    const plotAll = (): void => {
      go({ source: "" });
    };

    return () => {
      const hasData = plot.rows.length > 0;
      refill(
        this.tools,
        hasRanks &&
          choices("A bar for each", ["ranks", "threads"], level, (chosen) => {
            go({ level: chosen, sort: "" });
          }),
        functions && button("All code", plotAll),
        hasData && make("b", {}, `${plot.metric} of ${subject}`),
        hasData && make("span.dim", {}, describeSpread(plot)),
      );
      this.canvas.hidden = !hasData;
      if (hasData) drawPlot(this.canvas, plot);
      refill(
        this.content,
        !hasData && functions ? emptyNote("") : makeTable(table, scene, plotLinks),
      );
    };
  }
}
