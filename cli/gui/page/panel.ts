// What the page's parts have in common.
import type { Collector, Experiment, View } from "./api";
import type { Place } from "./place";

export interface Scene {
  place: Place;
  experiment: Experiment;
  collector: Collector;
  /** Gets a view. Its command and warnings are shown with the panel. */
  ask: (text: string, x?: string) => Promise<View>;
}

export interface Panel {
  readonly element: HTMLElement;
  /** Fetches the data, and returns the function that draws it, also after a resize or a new theme. */
  load(scene: Scene): Promise<() => void>;
}

/** Returns the filters for a chart on the time axis. It covers the zoomed span, not the selection. */
export function onAxis(place: Place): Place {
  return { ...place, span: place.zoom };
}
