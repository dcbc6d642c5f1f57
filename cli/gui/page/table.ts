// Any view as a table. expsh does the sorting and the searching, among all rows that exist.
import {
  type Column,
  numberAt,
  type Row,
  seriesOf,
  shortName,
  shownAt,
  textAt,
  type View,
} from "./api";
import { bar, button, type Child, emptyNote, make } from "./dom";
import { format } from "./format";
import { sparkline } from "./paint";
import type { BareScene } from "./panel";
import { go, type Place } from "./place";
import { saved } from "./saved";
import { functionOf, hostTarget, processTarget, threadTargets } from "./targets";

/** Returns the changes of the address that a click on a cell makes, if it makes any. */
export type Links = (row: Row, key: string) => Partial<Place> | undefined;

export function cellText(row: Row, column: Column): string {
  const value = row[column.key];
  const shown = shownAt(row, column.key);
  if (shown !== undefined) return shown;
  if (typeof value === "number") return format(column.kind, value);
  return Array.isArray(value) ? (value as string[]).join(" › ") : textAt(row, column.key);
}

export function makeCell(
  row: Row,
  column: Column,
  content: Child = cellText(row, column),
): HTMLElement {
  if (column.kind === "spark") return make("td.spark", {}, sparkline(seriesOf(row)));
  const text = cellText(row, column);
  return make(
    `td.${column.kind}`,
    column.kind === "text" ? { title: text } : {},
    content,
    column.kind === "percent" && text !== "" && bar(numberAt(row, column.key)),
  );
}

export function makeHead(columns: Column[], ...more: string[]): HTMLElement {
  const headings = columns.map((column) => make(`th.${column.kind}`, {}, column.label));
  return make(
    "thead",
    {},
    make("tr", {}, ...headings, ...more.map((text) => make("th", {}, text))),
  );
}

export function usualLinks({ collector }: BareScene): Links {
  return (row, key) => {
    if (!textAt(row, key)) return undefined;
    const hasSource = collector?.source && row.object && row.function;
    if (key === "function" && hasSource) return { tab: "source", source: functionOf(row) };
    if (key === "statement" && hasSource)
      return { tab: "source", source: functionOf(row), line: textAt(row, key) };
    if (key === collector?.file_field && !saved) return { tab: "files", file: textAt(row, key) };
    if (key === collector?.locks?.lock_field) return { tab: "locks", lock: textAt(row, key) };
    if (!row.host) return undefined;
    if (key === "host") return { targets: hostTarget(row) };
    if (key === "pid" || key === "rank") return { targets: processTarget(row) };
    return key === "thread" ? { targets: threadTargets([row]) } : undefined;
  };
}

function makeSortButton(column: Column, sort: string): HTMLElement {
  const [key, direction] = sort.split(":") as [string, string | undefined];
  const usual = column.kind === "text" ? "up" : "down";
  const now = key === column.key ? (direction ?? usual) : "";
  const next = { up: "down", down: "up" }[now] ?? usual;
  const attributes = { "aria-sort": { up: "ascending", down: "descending" }[now] ?? "none" };
  const choose = (): void => {
    go({ sort: `${column.key}:${next}` }, true);
  };
  const label = column.kind === "spark" ? column.label : button(column.label, choose);
  return make(`th.${column.kind}`, { attributes }, label);
}

function makeRow(view: View, row: Row, scene: BareScene, links: Links): HTMLElement {
  const cells = view.columns.map((column) => {
    const text = shortName(view, cellText(row, column));
    const changes = links(row, column.key);
    const follow = (): void => {
      go(changes ?? {});
    };
    return makeCell(row, column, changes ? button(text, follow) : text);
  });
  const names = view.columns
    .filter((column) => column.kind === "text" || column.key === "thread")
    .map((column) => textAt(row, column.key));
  const manners = [row.object === scene.state.python_object && "python", row.deadlock && "alarm"];
  const attributes = { "data-name": names.join(" ") };
  return make(`tr.${manners.filter(Boolean).join(".")}`, { attributes }, ...cells);
}

export function makeTable(view: View, scene: BareScene, links = usualLinks(scene)): HTMLElement {
  const rows = view.shown ?? view.rows;
  if (!rows.length) return emptyNote(scene.place.search);
  const headings = view.columns.map((column) => makeSortButton(column, scene.place.sort));
  return make(
    "table.data",
    {},
    view.footer && make("caption", {}, view.footer),
    view.can_sort ? make("thead", {}, make("tr", {}, ...headings)) : makeHead(view.columns),
    make("tbody", {}, ...rows.map((row) => makeRow(view, row, scene, links))),
  );
}
