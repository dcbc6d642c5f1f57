// The page's main loop. It polls the experiment's state, and reloads the open panel and the axis
// when that state or the address has changed.
import { getState, getView, Refusal, saved, type State, Unreachable } from "./api";
import { Aggregations } from "./aggregations";
import { Axis } from "./axis";
import { Declared } from "./declared";
import { hideTip, make, refill } from "./dom";
import { Files } from "./files";
import { Flame } from "./flame";
import { Frame } from "./frame";
import { HeatMap } from "./heatmap";
import { Lanes } from "./lanes";
import { Metrics } from "./metrics";
import { Overview } from "./overview";
import type { Panel, Scene } from "./panel";
import { formatPlace, here, type Place } from "./place";
import { Source } from "./source";
import { TablePanel } from "./table";
import { Tree } from "./tree";

/**
 * In milliseconds. After a refresh the page waits at least as long as the refresh took, so that it
 * leaves the machine's time to the collection.
 */
const SHORTEST_PAUSE = 400;

const overview = new Overview();
const panels = new Map<string, Panel>([
  ["threads", new HeatMap()],
  ["flame", new Flame()],
  ["tree", new Tree()],
  ["source", new Source()],
  ["files", new Files()],
  ["aggregations", new Aggregations()],
  ["lanes", new Lanes()],
  ["metrics", new Metrics()],
  ["table", new TablePanel()],
  ["view", new Declared()],
]);
const axis = new Axis();
const frame = new Frame(axis.element);
let drawAxis: (() => void) | null = null;
let drawPanel: (() => void) | null = null;
let wake: (() => void) | null = null;

function redraw(): void {
  drawAxis?.();
  drawPanel?.();
}

function say(text: string, manner: "empty" | "error" = "empty"): void {
  drawPanel = null;
  refill(frame.notes);
  frame.main.replaceChildren(make(`p.${manner}`, {}, text));
}

/** Ends the busy state, unless the user has gone elsewhere while this place was loading. */
function markLoaded(place: Place): void {
  frame.main.ariaBusy = String(formatPlace(place) !== formatPlace(here()));
}

/** Loads a panel's data, and returns the function that draws it. */
async function loadPanel(panel: Panel, scene: Scene): Promise<() => void> {
  const commands: string[] = [];
  const warnings = new Set<string>();
  const ask: Scene["ask"] = async (text, x = String(scene.experiment.id)) => {
    commands.push(`expView ${saved ? "" : `-x ${x} `}${text}`);
    const view = await getView(x, text);
    if (view.rows.length) view.warnings.forEach((warning) => warnings.add(warning));
    return view;
  };
  const draw = await panel.load({ ...scene, ask }).catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
  return () => {
    markLoaded(scene.place);
    frame.showCommand(commands[0] ?? "expStatus");
    if (draw instanceof Refusal) {
      say(draw.message, "error");
      return;
    }
    refill(frame.notes, ...[...warnings].map((warning) => make("div", {}, warning)));
    if (frame.main.firstChild !== panel.element) frame.main.replaceChildren(panel.element);
    drawPanel = draw;
    draw();
  };
}

async function show(state: State, place: Place): Promise<void> {
  const { experiment } = state;
  const collector =
    experiment?.collectors.find((each) => each.name === place.collector) ??
    experiment?.collectors[0];
  frame.draw(state, collector, place);
  axis.element.hidden = !collector;
  if (!experiment) {
    say(
      place.x
        ? `Experiment ${place.x} is not open.`
        : "There is no experiment yet. Start one with expCreate.",
    );
    return;
  }
  const scene = {
    place,
    experiment,
    collector: collector ?? experiment.collectors[0],
    ask: (text: string) => getView(String(experiment.id), text),
  };
  const showPanel = await loadPanel((collector && panels.get(place.tab)) ?? overview, scene);
  // The axis reads all records, so a panel that is not on it does not wait for it.
  const isOnAxis =
    ["threads", "view"].includes(place.tab) ||
    (["metrics", "tree"].includes(place.tab) && experiment.collectors.some((each) => each.charts));
  if (!isOnAxis) showPanel();
  drawAxis = collector
    ? await axis
        .load(scene)
        .catch((error: unknown) =>
          error instanceof Refusal ? null : Promise.reject(error as Error),
        )
    : null;
  drawAxis?.();
  if (isOnAxis) showPanel();
}

async function follow(): Promise<never> {
  say("Loading…");
  for (let shown = "", hash: string | null = null; ;) {
    const [began, place] = [performance.now(), here()];
    const hasMoved = hash !== location.hash;
    hash = location.hash;
    try {
      const state = await getState(place.x);
      const now = JSON.stringify([state, place]);
      if (now !== shown && (hasMoved || !document.hidden)) {
        await show(state, place);
        shown = now;
      }
      frame.showTrouble("");
    } catch (error) {
      frame.showTrouble(
        error instanceof Unreachable
          ? "expsh has exited, or can no longer be reached. This is the last that it sent."
          : String(error),
      );
    }
    markLoaded(place);
    if (hash !== location.hash) continue;
    await new Promise<void>((resolve) =>
      setTimeout((wake = resolve), Math.max(SHORTEST_PAUSE, performance.now() - began)),
    );
  }
}

addEventListener("hashchange", () => {
  frame.main.ariaBusy = "true";
  hideTip();
  wake?.();
});
addEventListener("resize", redraw);
void follow();
