// What stands in for a panel whose view expsh has refused: the reason, and ways back.
import { button, make } from "./dom";
import { go, type Key, type Place } from "./place";

/** The settings that only a panel's own controls change. The header can remove the others. */
const UNDOING: [Key, string][] = [
  ["baseline", "Remove the baseline"],
  ["search", "Clear the search"],
  ["sort", "Remove the order"],
  ["detail", "Zoom out"],
  ["source", "Forget the function"],
  ["file", "Show all files"],
  ["lock", "Forget the lock"],
  ["by", "Show the first table"],
  ["level", "Show the usual balance"],
  ["inverted", "Do not invert"],
];

export function makeRefusal(message: string, place: Place): HTMLElement {
  const buttons = UNDOING.filter(([key]) => place[key]).map(([key, label]) =>
    button(label, () => {
      go({ [key]: "" });
    }),
  );
  return make("div", {}, make("p.error", {}, message), make("div.tools.centred", {}, ...buttons));
}
