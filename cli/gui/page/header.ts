// The top line: the experiment, its state and file, the collectors, and the filters.
import type { Collector, Experiment, State } from "./api";
import { button, type Child, choices, make } from "./dom";
import { exported, FILTERS, go, here, type Key, type Place } from "./place";
import { saved } from "./saved";
import { findOpenTab, findTabAfter, listTabs } from "./tabs";
import { toggleTheme } from "./theme";

const LABELS: Partial<Record<Key, string>> = {
  functions: "-f ",
  metric: "-m ",
  where: "where ",
  zoom: "zoomed to ",
  span: "-I ",
};

function makeChip(place: Place, key: Key, canRemove: boolean): Child {
  if (!place[key]) return null;
  const text = `${LABELS[key] ?? ""}${place[key]}`;
  const remove = button("×", () => {
    go({ [key]: "" });
  });
  remove.ariaLabel = `Remove ${text}`;
  const title = canRemove ? text : `The page was saved with ${text}`;
  return make("span.chip", { title }, make("span", {}, text), canRemove && remove);
}

function makeExperiments({ experiments, experiment }: State): Child {
  const name = experiment ? `Experiment ${experiment.id}` : "No experiment";
  const hasOthers = experiments.some((id) => id !== experiment?.id);
  if (!hasOthers || saved) return make("b", {}, name);
  const names = experiments.map((id) => `Experiment ${id}`);
  return choices("Experiment", names, name, (chosen) => {
    // These two are about several experiments, and so stay open.
    const { tab, baseline, collector } = here();
    const stays = tab === "scaling" || (tab === "flame" && baseline !== "");
    const x = String(experiments[names.indexOf(chosen)]);
    if (chosen !== name) go({ x, tab: stays ? tab : "", collector: stays ? collector : "" });
  });
}

function makeState(experiment: Experiment): Child[] {
  if (saved)
    return [make("span.state.saved", {}, `saved ${new Date(1000 * saved.time).toLocaleString()}`)];
  const { state, disabled, file } = experiment;
  const text = file ? `saved in ${file.replace(/^\/.*\//, "")}` : "not saved";
  return [
    make(`span.state.${state}`, {}, disabled ? `${state}, collection suspended` : state),
    make("span.file.dim", { title: file ?? "expSave -f FILE keeps it" }, text),
  ];
}

function makeCollectors(state: State, all: Collector[], collector: Collector): Child {
  const names = all.map((each) => each.name);
  return choices("Collector", names, collector.name, (name) => {
    if (name === collector.name) return;
    const place = here();
    const open = findOpenTab(listTabs(state, collector, place), place);
    const next = findTabAfter(open, listTabs(state, all[names.indexOf(name)], place));
    go({ collector: name, tab: next.key, view: next.view ?? "" });
  });
}

function makeMetric(collector: Collector, place: Place): Child {
  const names = collector.metrics.map((metric) => metric.name);
  if (saved || names.length < 2 || (place.metric && !names.includes(place.metric)))
    return makeChip(place, "metric", true);
  const options = ["", ...names].map((value) =>
    make("option", { value, defaultSelected: value === place.metric }, value || "default metric"),
  );
  const onchange = (event: Event): void => {
    go({ metric: (event.target as HTMLSelectElement).value });
  };
  return make("select", { ariaLabel: "Metric", onchange }, ...options);
}

export function makeHeader(state: State, collector: Collector | undefined, place: Place): Child[] {
  const { experiment } = state;
  const zoomIn = button("Zoom in", () => {
    go({ zoom: here().span });
  });
  return [
    make("h1", {}, "expsh"),
    makeExperiments(state),
    ...(experiment ? makeState(experiment) : []),
    experiment && collector && makeCollectors(state, experiment.collectors, collector),
    collector && makeMetric(collector, place),
    ...FILTERS.map((key) => makeChip(exported, key, false)),
    ...(["targets", "functions", "where", "zoom", "span"] as const).map((key) =>
      makeChip(place, key, true),
    ),
    place.span !== "" && place.span !== place.zoom && zoomIn,
    make("span.right.hint.dim", {}, !place.span && collector && "Drag along time to select"),
    button("Theme", toggleTheme),
  ];
}
