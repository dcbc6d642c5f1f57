// Scaling curves: the speed-up of open experiments that have different numbers of ranks.
import { shortName, type State, textAt, type View } from "./api";
import { make, refill, swatch } from "./dom";
import { fixed } from "./format";
import { begin, colour, SERIES_COUNT, seriesColour } from "./paint";
import type { Panel, Scene } from "./panel";
import { quote } from "./question";
import { cellText, makeTable } from "./table";
import { hideTip, showTip } from "./tip";

// In pixels
const HEIGHT = 250;
const LEFT = 56;
const RIGHT = 30;
const TOP = 12;
const BOTTOM = 22;

interface Curve {
  name: string;
  colour: string;
  speedups: (number | null)[]; // for each run
}

/** Returns the ids of the experiments, fewest ranks first, or none if they are all of one size. */
export function listScalingRuns({ experiments, ranks }: State): number[] {
  const runs = experiments.map((id, i) => ({ id, size: ranks[i] })).filter(({ size }) => size);
  if (new Set(runs.map(({ size }) => size)).size < 2) return [];
  return runs.sort((a, b) => a.size - b.size).map(({ id }) => id);
}

function listCurves(view: View): Curve[] {
  const sides = view.about.sides ?? [];
  const names = view.columns.filter(
    (column) => column.kind === "text" && column.key !== "stops_at",
  );
  const ofRows = view.rows
    .filter((row) => "speedup_1" in row)
    .slice(0, SERIES_COUNT)
    .map((row, index) => ({
      name: names.map((column) => shortName(view, cellText(row, column))).join(" "),
      colour: seriesColour(index),
      speedups: sides.map((_, i) => Number(textAt(row, `speedup_${i + 1}`)) || null),
    }));
  const speedups = sides.map((side) => side.speedup ?? null);
  return [{ name: "the whole run", colour: colour("text"), speedups }, ...ofRows];
}

/** Both axes are logarithmic, so that perfect scaling is a straight line. */
function drawCurves(canvas: HTMLCanvasElement, ranks: number[], curves: Curve[]): void {
  const context = begin(canvas, HEIGHT);
  const width = Math.min(canvas.clientWidth, 900) - LEFT - RIGHT;
  const perfect = ranks.map((count) => count / ranks[0]);
  const all = [...perfect, ...curves.flatMap((curve) => curve.speedups)];
  const powers = all.filter((value) => value !== null).map(Math.log2);
  const [low, high] = [Math.floor(Math.min(...powers) + 0.1), Math.ceil(Math.max(...powers) - 0.1)];
  const x = (run: number): number =>
    LEFT + (width * Math.log2(perfect[run])) / Math.log2(perfect[perfect.length - 1]);
  const y = (speedup: number): number =>
    TOP + ((HEIGHT - TOP - BOTTOM) * (high + 0.1 - Math.log2(speedup))) / (high - low + 0.2);
  const trace = (speedups: (number | null)[]): void => {
    context.beginPath();
    speedups.forEach((speedup, run) => {
      if (speedup) context.lineTo(x(run), y(speedup));
    });
    context.stroke();
  };

  context.textAlign = "right";
  for (let power = low; power <= high; power += Math.ceil((high - low + 1) / 8)) {
    context.fillStyle = colour("line");
    context.fillRect(LEFT, y(2 ** power), width, 0.5);
    context.fillStyle = colour("dim");
    context.fillText(power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`, LEFT - 8, y(2 ** power));
  }
  context.textAlign = "center";
  ranks.forEach((count, run) => {
    context.fillText(`${count} rank${count === 1 ? "" : "s"}`, x(run), HEIGHT - 9);
  });
  context.strokeStyle = colour("dim");
  context.setLineDash([4, 3]);
  trace(perfect);
  context.setLineDash([]);
  curves.forEach((curve, index) => {
    context.strokeStyle = context.fillStyle = curve.colour;
    context.lineWidth = index ? 1.5 : 3;
    trace(curve.speedups);
    curve.speedups.forEach((speedup, run) => {
      if (speedup) context.fillRect(x(run) - 3, y(speedup) - 3, 6, 6);
    });
  });

  canvas.onmousemove = (event) => {
    const distances = ranks.map((_, run) => Math.abs(x(run) - event.offsetX));
    const run = distances.indexOf(Math.min(...distances));
    const lines = curves.map(({ name, speedups }) => {
      const speedup = speedups[run];
      return speedup ? `${name}: ${fixed(speedup, 2)}` : "";
    });
    showTip(event, [`Speed-up with ${ranks[run]} ranks`, ...lines]);
  };
  canvas.onmouseleave = hideTip;
}

export class Scaling implements Panel {
  private readonly title = make("div.tools.lines");
  private readonly canvas = make("canvas.scaling", {
    attributes: { role: "img", "aria-label": "Speed-up by number of ranks" },
  });
  private readonly content = make("div");
  readonly element = make("div", {}, this.title, make("div.padded", {}, this.canvas), this.content);

  async load(scene: Scene): Promise<() => void> {
    const { state, place, collector, ask } = scene;
    // Hosts and times are those of one run, and so do not narrow a comparison of several.
    const view = await ask({
      view: `${quote(collector.name)} --rows 25`,
      isComparison: true,
      experiments: listScalingRuns(state).join(),
      metric: place.metric,
      functions: place.functions,
      where: place.where,
    });
    const ranks = (view.about.sides ?? []).map((side) => side.ranks ?? 1);
    return () => {
      const curves = listCurves(view);
      const legend = curves.map((curve) => swatch(curve.colour, curve.name));
      refill(this.title, ...view.title.split("\n").map((line) => make("span.dim", {}, line)));
      drawCurves(this.canvas, ranks, curves);
      refill(
        this.content,
        make("div.key", {}, make("span", {}, "- - perfect scaling"), ...legend),
        makeTable(view, scene, () => undefined),
      );
    };
  }
}
