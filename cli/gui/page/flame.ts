// The flame graph, from the root down, with zoom, search, inversion and a difference mode.
import type { View } from "./api";
import { type Call, findCall, linkCalls, linkDifferences } from "./calls";
import { button, type Child, make, refill } from "./dom";
import { FlameCanvas, type Graph, hasSource, openSource } from "./flame_canvas";
import { DEEPEST } from "./flame_layout";
import { differenceLook, profileLook } from "./flame_looks";
import { kindOf } from "./format";
import { offered, type Panel, type Scene } from "./panel";
import { formatPlace, go, here, parsePlace, type Place } from "./place";
import { argumentsOf, narrow, type Question, quote } from "./question";
import { saved } from "./saved";

function describeBaseline(place: Place): string {
  const parts = [place.targets, place.span, place.where && `where ${place.where}`].filter(Boolean);
  return `experiment ${place.x}, ${parts.join(", ") || "all of it"}`;
}

function askForDifference(view: string, { place, collector }: Scene): Question {
  const { x, targets, span, where } = parsePlace(place.baseline);
  const baseline = argumentsOf({ view: "", experiments: x, targets, span, where });
  const chosen = place.metric.split(",")[0].replace(/^(in|ex)clusive_/, "");
  return {
    ...narrow(`${view} --baseline ${quote(baseline)}`, place),
    isComparison: true,
    metric: `inclusive_${chosen || offered(collector.order)}`,
  };
}

/** Returns what expsh says of the stacks that pass through the functions that the search finds. */
async function describeSearch(view: string, { place, ask }: Scene): Promise<string> {
  const found = await ask({ ...narrow(view, place), search: place.search });
  if (!found.rows.length) return `Nothing matches the search for “${place.search}”.`;
  return found.footer.split("\n")[0];
}

function makeButtons({ place, collector }: Scene, focus: Call): Child[] {
  const invert = (): void => {
    go({ inverted: place.inverted ? "" : "1" });
  };
  const pin = (): void => {
    const { x, targets, span, where, baseline } = here();
    go({ baseline: baseline ? "" : formatPlace({ x, targets, span, where }) });
  };
  const zoomOut = (): void => {
    go({ focus: "" });
  };
  const showSource = (): void => {
    openSource(focus);
  };
  const pinning = "Keeps this selection as the baseline for the next";
  return [
    Boolean(collector.inverted) && button("Invert", invert, Boolean(place.inverted)),
    !saved && button("Difference", pin, Boolean(place.baseline), pinning),
    focus.parent && button("Zoom out", zoomOut),
    hasSource(focus) && button("Its source", showSource, undefined, focus.name),
  ];
}

export class Flame implements Panel {
  private readonly tools = make("div.tools");
  private readonly canvas = new FlameCanvas();
  readonly element = make("div", {}, this.tools, make("div.padded", {}, this.canvas.element));

  private chooseNote({ view, look }: Graph, aboutSearch: string): string {
    const { boxes, marked } = this.canvas;
    if (!boxes.length) return "There is no data for this selection.";
    if (marked) return look.describe(marked.call).filter(Boolean).join(", ");
    const isCut = boxes.some((box) => box.depth === DEEPEST);
    const notes = [view.title, view.footer, isCut && "Click a box to see what lies deeper"];
    return aboutSearch || notes.filter(Boolean).join(". ");
  }

  async load(scene: Scene): Promise<() => void> {
    const { place, state, collector, ask } = scene;
    const base = (place.inverted ? collector.inverted : null) ?? offered(collector.flame);
    const isDifference = Boolean(place.baseline) && !saved;
    const view: View = await ask(
      isDifference ? askForDifference(base, scene) : narrow(base, place),
    );
    const aboutSearch = place.search && (await describeSearch(base, scene));
    const kind = kindOf(collector, view.about.metric);
    const root = isDifference
      ? linkDifferences(view)
      : linkCalls(view, collector.inverted === null);
    const look = isDifference
      ? differenceLook(view, kind, describeBaseline(parsePlace(place.baseline)))
      : profileLook(view, kind, state.python_object);
    const graph = { view, look, focus: findCall(root, place.focus), search: place.search };

    const draw = (): void => {
      this.canvas.draw(graph, draw);
      refill(
        this.tools,
        ...makeButtons(scene, graph.focus),
        make("span.dim.one-line", {}, this.chooseNote(graph, aboutSearch)),
        look.legend(),
      );
    };
    return draw;
  }
}
