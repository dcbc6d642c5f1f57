// A place is what the user is looking at: the collector, the tab and the filters. All of it is in
// the address, so that reload and back work.
import { saved } from "./api";

const KEYS = [
  ...["x", "collector", "tab", "view"], // what is shown
  ...["targets", "span", "where", "functions", "metric"], // as in expView
  ...[
    "zoom",
    "by",
    "sort",
    "search",
    "source",
    "file",
    "inverted",
    "focus",
    "baseline",
    "order",
    "detail",
  ],
] as const;

export type Key = (typeof KEYS)[number];
export type Place = Record<Key, string>;

export function parsePlace(text: string): Place {
  const given = new URLSearchParams(text);
  return Object.fromEntries(KEYS.map((key) => [key, given.get(key) ?? ""])) as Place;
}

export function formatPlace(place: Partial<Place>): string {
  return new URLSearchParams(Object.entries(place).filter(([, value]) => value)).toString();
}

export function here(): Place {
  return parsePlace(location.hash.slice(1) || (saved?.place ?? ""));
}

/** Changes the address. A small change replaces the last entry of the browser's history. */
export function go(changes: Partial<Place>, isSmall = false): void {
  const hash = `#${formatPlace({ ...here(), ...changes })}`;
  if (isSmall) location.replace(hash);
  else location.hash = hash;
}

/** Quotes a word for the prompt, as words_quote does in C. */
export function quote(text: string): string {
  if (/^[A-Za-z0-9][\w\-.@:/*]*$/.test(text)) return text;
  return text.replace(/[^']+|'/g, (part) => (part === "'" ? "\\'" : `'${part}'`)) || "''";
}

/** Adds a place's filters to a view's arguments. In a saved page, the views are filtered already. */
export function narrow(base: string, place: Place): string {
  if (saved) return base;
  return [
    place.metric ? `${base.replace(/ -m \S+$/, "")} -m ${place.metric}` : base,
    place.targets,
    place.functions && `-f ${place.functions}`,
    place.span && `-I ${place.span}`,
    place.where && `where ${place.where}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function spanOf(from: number, to: number): string {
  return `${from.toFixed(1)}s:${to.toFixed(1)}s`;
}
