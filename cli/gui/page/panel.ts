// What the page's parts have in common.
import type { Collector, Experiment, State, View } from "./api";
import type { Place } from "./place";
import type { Question } from "./question";

/** What a panel gets that needs no collector. */
export interface BareScene {
  place: Place;
  state: State;
  experiment: Experiment;
  collector?: Collector;
  /** Gets a view. Its warnings are shown above the panel, and its command at the foot. */
  ask: (question: Question) => Promise<View>;
}

export interface Scene extends BareScene {
  collector: Collector;
}

export interface Panel<S extends BareScene = Scene> {
  readonly element: HTMLElement;
  /**
   * Fetches the data, and returns the function that draws it, also after a resize or a new theme.
   * The first view that it asks for is its main one.
   */
  load: (scene: S) => Promise<() => void>;
}

/** Returns the filters for a chart on the time axis. It covers the zoomed span, not the selection. */
export function onAxis(place: Place): Place {
  return { ...place, span: place.zoom };
}

/** Returns a view from a collector's menu. Only tabs that the menu has views for are opened. */
export function offered<T>(view: T | undefined | null): T {
  if (!view) throw new Error("The collector does not have this view.");
  return view;
}
