// A place is what the user is looking at: the collector, the tab and the filters. All of it is in
// the address, so that reload and back work.
import { saved } from "./saved";

/** What narrows a view, as in expView. */
export const FILTERS = ["targets", "span", "where", "functions", "metric"] as const;
const OF_TAB = ["view", "sort", "search", "line", "detail"] as const;
const OF_COLLECTOR = [
  "where",
  "functions",
  "metric",
  "by",
  "source",
  "file",
  "lock",
  "inverted",
  "focus",
] as const;
const OF_EXPERIMENT = ["targets", "span", "zoom", "order", "level"] as const;
const KEYS = [
  ...(["x", "collector", "tab", "baseline"] as const),
  ...OF_EXPERIMENT,
  ...OF_COLLECTOR,
  ...OF_TAB,
];

export type Key = (typeof KEYS)[number];
export type Place = Record<Key, string>;

export function parsePlace(text: string): Place {
  const given = new URLSearchParams(text);
  const place = Object.fromEntries(KEYS.map((key) => [key, given.get(key) ?? ""])) as Place;
  // Older bookmarks have a sign in front of the column.
  place.sort = place.sort.replace(/^\+(.*)/, "$1:up").replace(/^-(.*)/, "$1:down");
  return place;
}

export function formatPlace(place: Partial<Place>): string {
  return new URLSearchParams(Object.entries(place).filter(([, value]) => value)).toString();
}

function blank(keys: readonly Key[]): Partial<Place> {
  return Object.fromEntries(keys.map((key) => [key, ""]));
}

/** What a saved page was exported with. Its filters hold for all the data that the file has. */
export const exported = parsePlace(saved?.place ?? "");

export function here(): Place {
  if (location.hash.length > 1) return parsePlace(location.hash.slice(1));
  return { ...exported, ...blank(FILTERS) };
}

/** Returns the settings that lose their meaning through a change. */
function staleKeys(before: Place, changes: Partial<Place>): Key[] {
  const isChanged = (key: Key): boolean => key in changes && changes[key] !== before[key];
  if (before.x && isChanged("x")) return [...OF_EXPERIMENT, ...OF_COLLECTOR, ...OF_TAB];
  if (isChanged("collector")) return [...OF_COLLECTOR, ...OF_TAB, "baseline"];
  if (isChanged("tab") || isChanged("view")) return [...OF_TAB];
  if (isChanged("span") || isChanged("zoom")) return ["detail"];
  if (isChanged("by")) return ["sort", "view"];
  if (isChanged("inverted") || isChanged("baseline")) return ["focus"];
  return isChanged("source") ? ["line"] : [];
}

/** Changes the address. A small change replaces the last entry of the browser's history. */
export function go(changes: Partial<Place>, isSmall = false): void {
  const before = here();
  const hash = `#${formatPlace({ ...before, ...blank(staleKeys(before, changes)), ...changes })}`;
  if (isSmall) location.replace(hash);
  else location.hash = hash;
}

export function spanOf(from: number, to: number, decimals = 1): string {
  return `${from.toFixed(decimals)}s:${to.toFixed(decimals)}s`;
}

/** Reads a span that spanOf has written. Returns null for one of any other form. */
export function endsOf(span: string): [number, number] | null {
  const ends = /^([\d.]+)s:([\d.]+)s$/.exec(span);
  return ends && [Number(ends[1]), Number(ends[2])];
}
