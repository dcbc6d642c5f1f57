// The flame graph, from the root down, with zoom, search, inversion and a difference mode.
import { numberAt, saved, textAt, type View } from "./api";
import { type Call, follow, linkCalls, pathOf } from "./calls";
import { button, hideTip, make, refill, showTip } from "./dom";
import { format, kindOf } from "./format";
import { begin, colour, fitText, hashOf, isDark } from "./paint";
import type { Panel, Scene } from "./panel";
import { formatPlace, go, here, narrow, parsePlace, type Place, quote } from "./place";

const ROW = 19;
const DEEPEST = 400;
const HUES = [26, 205, 135, 262, 48, 335, 175, 85];

interface Box {
  call: Call;
  left: number;
  width: number;
  depth: number;
}

function layOut(focus: Call, width: number): Box[] {
  const boxes: Box[] = [];
  const above: Call[] = [];
  for (let call = focus.parent; call; call = call.parent) above.unshift(call);
  above.forEach((call, depth) => boxes.push({ call, left: 0, width, depth }));
  const place = (call: Call, left: number, depth: number): void => {
    const box = { call, left, width: (width * call.value) / focus.value, depth };
    if (!(box.width >= 0.5) || depth > DEEPEST) return;
    boxes.push(box);
    // In order of name, so that boxes keep their places as data comes.
    for (const child of [...call.children].sort((a, b) => (a.name < b.name ? -1 : 1))) {
      place(child, left, depth + 1);
      left += (width * child.value) / focus.value;
    }
  };
  place(focus, 0, above.length);
  return boxes;
}

/** Returns each call's share minus that of the same path in the baseline, in percentage points. */
function differences(root: Call, baseline: Call): Map<Call, number> {
  const changes = new Map<Call, number>();
  const visit = (call: Call, twin?: Call): void => {
    changes.set(
      call,
      100 * (call.value / root.value - (twin?.value ? twin.value / baseline.value : 0)),
    );
    const twins = new Map(twin?.children.map((each) => [each.name, each]));
    for (const child of call.children) visit(child, twins.get(child.name));
  };
  visit(root, baseline);
  return changes;
}

function matched(call: Call, search: string): number {
  return call.parent && call.name.toLowerCase().includes(search)
    ? call.value
    : call.children.reduce((sum, child) => sum + matched(child, search), 0);
}

function describeBaseline(place: Place): string {
  const parts = [place.targets, place.span, place.where && `where ${place.where}`].filter(Boolean);
  return `experiment ${place.x}, ${parts.join(", ") || "all of it"}`;
}

export class Flame implements Panel {
  private readonly tools = make("div.tools");
  private readonly canvas = make("canvas.flame", { tabIndex: 0, attributes: { role: "img" } });
  readonly element = make("div", {}, this.tools, make("div.padded", {}, this.canvas));
  private marked = ""; // the path of the box that the arrow keys are at
  private readonly objects: string[] = []; // by hue, warmest for the busiest object

  private assignHues({ rows, about }: View): void {
    const weights = new Map<string, number>();
    for (const row of rows)
      weights.set(
        textAt(row, "object"),
        (weights.get(textAt(row, "object")) ?? 0) + numberAt(row, about.metric),
      );
    for (const [object] of [...weights].sort((a, b) => b[1] - a[1]))
      if (object && !this.objects.includes(object)) this.objects.push(object);
  }

  private fill(call: Call, change: number | undefined, largest: number): string {
    const object = textAt(call.row, "object");
    if (change !== undefined) {
      const strength = (Math.abs(change) / largest) ** 0.75;
      return `hsl(${change > 0 ? 4 : 215} ${80 * strength}% ${isDark() ? 24 + 22 * strength : 93 - 27 * strength}%)`;
    }
    if (!object || call.name.startsWith("[")) return colour("line");

    const [hue, jitter] = [HUES[this.objects.indexOf(object) % HUES.length], hashOf(call.name) % 9];
    return isDark()
      ? `hsl(${hue + jitter} 48% ${29 + jitter}%)`
      : `hsl(${hue + jitter} ${hue < 60 ? 88 : 52}% ${73 + jitter}%)`;
  }

  private drawTools({ place, collector, experiment }: Scene, note: string): void {
    const pin = (): string => {
      const { targets, span, where } = here();
      return formatPlace({ x: String(experiment.id), targets, span, where });
    };
    refill(
      this.tools,
      Boolean(collector.inverted) &&
        button(
          "Invert",
          () => {
            go({ inverted: place.inverted ? "" : "1", focus: "" });
          },
          Boolean(place.inverted),
        ),
      !saved &&
        Object.assign(
          button(
            "Difference",
            () => {
              go({ baseline: place.baseline ? "" : pin() });
            },
            Boolean(place.baseline),
          ),
          { title: "Keeps this selection as the baseline for the next" },
        ),
      place.focus &&
        button("Zoom out", () => {
          go({ focus: "" });
        }),
      make("span.dim", {}, note),
      place.baseline &&
        make(
          "span.legend.right",
          {},
          "smaller share",
          make("span.scale.changes"),
          `larger than in ${describeBaseline(parsePlace(place.baseline))}`,
        ),
    );
  }

  private onKey(event: KeyboardEvent, boxes: Box[], draw: () => void): void {
    const box = boxes.find((each) => pathOf(each.call) === this.marked) ?? boxes[0];
    const level = boxes.filter((each) => each.depth === box.depth);
    const moves: Record<string, Box | undefined> = {
      ArrowUp: boxes.find((each) => each.call === box.call.parent),
      ArrowDown: boxes
        .filter((each) => each.call.parent === box.call)
        .sort((a, b) => b.width - a.width)[0],
      ArrowLeft: level[level.indexOf(box) - 1],
      ArrowRight: level[level.indexOf(box) + 1],
    };
    if (event.key === "Enter") go({ focus: this.marked });
    if (!(event.key in moves)) return;
    event.preventDefault();
    this.marked = pathOf((moves[event.key] ?? box).call);
    draw();
  }

  async load(scene: Scene): Promise<() => void> {
    const { place, collector, ask } = scene;
    const base =
      (place.inverted ? collector.inverted : null) ??
      collector.flame ??
      `${quote(collector.name)} -v calltrees`;
    const view = await ask(narrow(base, place));
    const root = linkCalls(view, collector.inverted === null);
    const pinned = place.baseline && !saved ? parsePlace(place.baseline) : null;
    const baseline =
      pinned && (await ask(narrow(base, { ...pinned, metric: place.metric }), pinned.x));
    const changes = baseline && differences(root, linkCalls(baseline, collector.inverted === null));
    const largest = [...(changes?.values() ?? [])].reduce(
      (most, change) => Math.max(most, Math.abs(change)),
      5,
    );
    this.assignHues(view);
    const search = place.search.toLowerCase();
    const figures = (value: number): string =>
      `${format(kindOf(collector, view.about.metric), value)}, ${format("percent", (100 * value) / view.about.totals[view.about.metric])}`;
    const linesOf = (call: Call): string[] => {
      const change = changes?.get(call);
      return [
        call.name,
        figures(call.value),
        `${textAt(call.row, "object")}${call.row.inlined ? ", inlined" : ""}`,
        change === undefined ? "" : `${change > 0 ? "+" : ""}${change.toFixed(1)} points`,
      ];
    };

    const draw = (): void => {
      const boxes = root.value ? layOut(follow(root, place.focus), this.canvas.clientWidth) : [];
      const marked = boxes.find(
        (box) => this.canvas.matches(":focus-visible") && pathOf(box.call) === this.marked,
      );
      const note = search
        ? `Matches: ${figures(matched(root, search))}`
        : [view.title, view.footer].filter(Boolean).join(". ");
      this.drawTools(
        scene,
        !boxes.length
          ? "There is no data for this selection."
          : marked
            ? linesOf(marked.call).filter(Boolean).join(", ")
            : note,
      );
      const context = begin(
        this.canvas,
        ROW * boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0),
      );
      const ink = colour("text");
      for (const box of boxes) {
        context.globalAlpha = !search || box.call.name.toLowerCase().includes(search) ? 1 : 0.3;
        context.fillStyle = this.fill(box.call, changes?.get(box.call), largest);
        context.fillRect(box.left, box.depth * ROW, Math.max(box.width - 1, 0.5), ROW - 1);
        context.fillStyle = context.strokeStyle = ink;
        if (box.width > 24)
          fitText(context, box.call.name, box.left + 4, box.depth * ROW + ROW / 2, box.width - 8);
        if (box === marked)
          context.strokeRect(box.left + 0.5, box.depth * ROW + 0.5, box.width - 2, ROW - 2);
      }
      this.canvas.setAttribute(
        "aria-label",
        `Flame graph of ${follow(root, place.focus).name}. The arrow keys move, and Enter zooms.`,
      );

      const boxAt = (event: MouseEvent): Box | undefined =>
        boxes.find(
          (box) =>
            box.depth === Math.floor(event.offsetY / ROW) &&
            box.left <= event.offsetX &&
            event.offsetX < box.left + box.width,
        );
      this.canvas.onmousemove = (event) => {
        const box = boxAt(event);
        showTip(event, ...(box ? linesOf(box.call) : []));
      };
      this.canvas.onmouseleave = hideTip;
      this.canvas.onclick = (event) => {
        const box = boxAt(event);
        if (box) go({ focus: pathOf(box.call) });
      };
      this.canvas.onkeydown = (event) => {
        if (boxes.length) this.onKey(event, boxes, draw);
      };
      this.canvas.onfocus = this.canvas.onblur = draw;
    };
    return draw;
  }
}
