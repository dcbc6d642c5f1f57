// The colours and texts of a flame graph's boxes: of one profile, or of the difference of two.
import { type Kind, numberAt, shortName, shownAt, textAt, type View } from "./api";
import { type Call, digest } from "./calls";
import { type Child, make, swatch } from "./dom";
import { figureAt, format } from "./format";
import { colour } from "./paint";
import { isDark } from "./theme";

export interface Look {
  fill: (call: Call) => string;
  /** Returns what a box says before the function's name. */
  prefix: (call: Call) => string;
  describe: (call: Call) => string[];
  legend: () => Child;
}

/** Green is Python's alone. */
const HUES = [26, 205, 262, 48, 335, 228, 8, 295];
const PYTHON_HUE = 135;
/** In percentage points: no smaller change gets the strongest colour. */
const LEAST_STRONG_CHANGE = 5;

/** In the order of their hues. An object keeps its hue, and the busiest at first gets the warmest. */
const objects: string[] = [];

function assignHues({ rows, about }: View, python: string): void {
  const weights = new Map<string, number>();
  for (const row of rows) {
    const object = textAt(row, "object");
    weights.set(object, (weights.get(object) ?? 0) + numberAt(row, about.metric));
  }
  for (const [object] of [...weights].sort((a, b) => b[1] - a[1]))
    if (object && object !== python && !objects.includes(object)) objects.push(object);
}

function shade(hue: number, jitter: number): string {
  return isDark()
    ? `hsl(${hue + jitter} 48% ${29 + jitter}%)`
    : `hsl(${hue + jitter} ${hue < 60 ? 88 : 52}% ${73 + jitter}%)`;
}

export function profileLook(view: View, kind: Kind, python: string): Look {
  const { metric, totals } = view.about;
  assignHues(view, python);
  return {
    fill: ({ name, row }) => {
      const object = textAt(row, "object");
      const jitter = parseInt(digest(name).slice(-2), 36) % 9;
      if (object === python) return shade(PYTHON_HUE, jitter);
      if (!object || name.startsWith("[")) return colour("line");
      return shade(HUES[objects.indexOf(object) % HUES.length], jitter);
    },
    prefix: () => "",
    describe: ({ name, row, value }) => {
      // The root and an object's box have no row of their own.
      const figures = row.function
        ? [
            figureAt(row, `inclusive_${metric}`, kind),
            figureAt(row, "inclusive_percent", "percent"),
          ]
        : [format(kind, value), format("percent", (100 * value) / totals[metric])];
      const place = `${textAt(row, "object")}${row.inlined ? ", inlined" : ""}`;
      return [shortName(view, name), figures.join(", "), place];
    },
    legend: () =>
      view.rows.some((row) => row.object === python) &&
      make("span.legend.right", {}, swatch(shade(PYTHON_HUE, 4), "Python")),
  };
}

function fateOf({ row }: Call): string {
  if (!row.function) return "";
  if (!row.value_2) return "gone";
  return row.value_1 ? "" : "new";
}

export function differenceLook(view: View, kind: Kind, baseline: string): Look {
  const largest = view.rows.reduce(
    (most, row) => Math.max(most, Math.abs(numberAt(row, "percent_change"))),
    LEAST_STRONG_CHANGE,
  );
  const sideOf = ({ row }: Call, side: number): string =>
    `${figureAt(row, `value_${side}`, kind)}, ${figureAt(row, `percent_${side}`, "percent")}`;
  return {
    fill: ({ row }) => {
      const change = numberAt(row, "percent_change");
      const strength = (Math.abs(change) / largest) ** 0.75;
      const lightness = isDark() ? 24 + 22 * strength : 93 - 27 * strength;
      return `hsl(${change > 0 ? 4 : 215} ${80 * strength}% ${lightness}%)`;
    },
    prefix: (call) => fateOf(call) && `${fateOf(call)}: `,
    describe: (call) => {
      if (!call.row.function) return [call.name, view.title];
      const points = (shownAt(call.row, "percent_change") ?? "").replace(/[ ~]+$/, "");
      return [
        shortName(view, call.name),
        fateOf(call),
        `baseline ${sideOf(call, 1)}`,
        `selection ${sideOf(call, 2)}`,
        `${points} points${call.row.noise ? ", within noise" : ""}`,
      ];
    },
    legend: () =>
      make(
        "span.legend.right",
        {},
        "smaller share",
        make("span.scale.changes"),
        `larger than in ${baseline}`,
      ),
  };
}
