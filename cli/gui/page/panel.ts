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
  /** Gets the data, and gives what draws it. That is called again when the size or theme changes. */
  load(scene: Scene): Promise<() => void>;
}

/** The filters for a chart on the time axis, which shows the selection but is not cut by it. */
export function onAxis(place: Place): Place {
  return { ...place, span: place.zoom };
}
