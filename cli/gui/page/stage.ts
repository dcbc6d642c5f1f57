// Puts a place on the screen: loads its panel and the axis, and draws them.
import { Refusal, type State } from "./api";
import { Axis } from "./axis";
import { getView } from "./data";
import { make, refill } from "./dom";
import { Frame } from "./frame";
import { buttonRelease, hasSelectedText } from "./hold";
import { keep, recall } from "./kept";
import type { BareScene } from "./panel";
import { formatPlace, here, type Place } from "./place";
import { commandOf } from "./question";
import { makeRefusal } from "./refusal";
import { findOpenTab, listTabs, type Tab } from "./tabs";

const axis = new Axis();
export const frame = new Frame(axis.element);
const message = make("div");
let drawAxis: (() => void) | null = null;
let drawPanel: (() => void) | null = null;
let shownPlace = "";
let scrollKey = ""; // under which the open panel's scroll position is kept

function isCurrent(place: Place): boolean {
  return formatPlace(place) === formatPlace(here());
}

/** Waits until the screen may change. Returns false if the place is not to be drawn after all. */
async function mayDraw(place: Place): Promise<boolean> {
  await buttonRelease();
  const isRefresh = formatPlace(place) === shownPlace;
  return isCurrent(place) && !(isRefresh && hasSelectedText(frame.main));
}

function putInMain(element: HTMLElement): void {
  if (frame.main.firstChild !== element) frame.main.replaceChildren(element);
}

export function say(content: HTMLElement): void {
  drawPanel = null;
  scrollKey = "";
  refill(frame.notes);
  refill(message, content);
  putInMain(message);
}

/** Ends the busy state, unless the user has gone elsewhere while this place was loading. */
export function markLoaded(place: Place): void {
  frame.main.ariaBusy = axis.element.ariaBusy = String(!isCurrent(place));
}

function restoreScroll({ experiment, collector, place }: BareScene, tab: Tab): void {
  const key = ["scroll", experiment.id, collector?.name, tab.title, place.by].join(" ");
  if (key !== scrollKey) scrollTo(0, Number(recall(key)));
  scrollKey = key;
}

async function orRefusal<T>(loading: Promise<T>): Promise<T | Refusal> {
  try {
    return await loading;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** Loads a tab's data, and returns the function that shows it. */
async function loadTab(tab: Tab, scene: BareScene): Promise<() => void> {
  const commands: string[] = [];
  const warnings = new Set<string>();
  const ask: BareScene["ask"] = async (question) => {
    const index = commands.push(commandOf(question, String(scene.experiment.id))) - 1;
    const view = await scene.ask(question);
    commands[index] = view.command;
    if (view.rows.length) view.warnings.forEach((warning) => warnings.add(warning));
    return view;
  };
  const draw = await orRefusal(tab.load({ ...scene, ask }));
  return () => {
    frame.showCommands(commands);
    if (draw instanceof Refusal) {
      say(makeRefusal(draw.message, scene.place));
      return;
    }
    refill(frame.notes, ...[...warnings].map((warning) => make("div", {}, warning)));
    putInMain(tab.element);
    drawPanel = draw;
    draw();
    restoreScroll(scene, tab);
  };
}

function showNoExperiment(place: Place): void {
  const text = place.x
    ? `Experiment ${place.x} is not open.`
    : "There is no experiment yet. Start one with expCreate.";
  frame.drawTabs([], undefined, place);
  frame.showCommands([]);
  say(make("p.empty", {}, text));
}

/** Returns false if it has left something undrawn, because of what the user has done meanwhile. */
export async function show(state: State, place: Place): Promise<boolean> {
  const { experiment } = state;
  const collector =
    experiment?.collectors.find((each) => each.name === place.collector) ??
    experiment?.collectors[0];
  if (!(await mayDraw(place))) return false;
  frame.drawHeader(state, collector, place);
  axis.element.hidden = !collector;
  if (!experiment) {
    showNoExperiment(place);
    return true;
  }
  if (axis.follow(experiment)) drawAxis = null;
  const tabs = listTabs(state, collector, place);
  const tab = findOpenTab(tabs, place);
  frame.drawTabs(tabs, tab, place);

  const ask: BareScene["ask"] = (question) => getView(String(experiment.id), question);
  const scene = { place, state, experiment, collector, ask };
  const showTab = await loadTab(tab, scene);
  // The axis reads all records, so a panel that is not on it does not wait for it.
  if (!tab.isOnAxis) {
    if (!(await mayDraw(place))) return false;
    showTab();
    axis.element.ariaBusy = String(frame.main.ariaBusy !== "false");
    frame.main.ariaBusy = "false";
    shownPlace = formatPlace(place);
  }
  const loaded = collector && (await orRefusal(axis.load({ ...scene, collector })));
  if (!(await mayDraw(place))) return false;
  drawAxis = loaded instanceof Refusal ? null : (loaded ?? null);
  if (drawAxis) drawAxis();
  else axis.clear();
  if (tab.isOnAxis) showTab();
  shownPlace = formatPlace(place);
  return true;
}

addEventListener("resize", () => {
  drawAxis?.();
  drawPanel?.();
});
addEventListener("scroll", () => {
  if (scrollKey && frame.main.ariaBusy !== "true") keep(scrollKey, String(scrollY));
});
history.scrollRestoration = "manual";
