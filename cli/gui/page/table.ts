// Any view as a sortable table, and the panel that has just that.
import {
  type Column,
  numberAt,
  type Row,
  saved,
  seriesOf,
  shownAt,
  textAt,
  type View,
} from "./api";
import { bar, button, type Child, choices, make, refill } from "./dom";
import { format } from "./format";
import { sparkline } from "./paint";
import type { Panel, Scene } from "./panel";
import { go, narrow, quote } from "./place";

export function cellText(row: Row, column: Column): string {
  const value = row[column.key];
  if (typeof value === "number") return shownAt(row, column.key) ?? format(column.kind, value);
  return (
    shownAt(row, column.key) ??
    (Array.isArray(value) ? (value as string[]).join(" › ") : textAt(row, column.key))
  );
}

export function makeCell(
  row: Row,
  column: Column,
  content: Child = cellText(row, column),
): HTMLElement {
  if (column.kind === "spark") return make("td.spark", {}, sparkline(seriesOf(row)));
  const hasBar = column.kind === "percent" && shownAt(row, column.key) === undefined;
  return make(
    `td.${column.kind}`,
    column.kind === "text" ? { title: cellText(row, column) } : {},
    content,
    hasBar && bar(numberAt(row, column.key)),
  );
}

/** Returns what a click on a cell does, if anything. */
function linkOf(row: Row, key: string, { collector }: Scene): (() => void) | undefined {
  const host = `-h ${quote(textAt(row, "host"))}`;
  if (key === "function" && collector.source && row.object)
    return () => {
      go({ tab: "source", source: quote(textAt(row, key)) });
    };
  if (saved || !textAt(row, key)) return undefined;
  if (key === collector.file_field)
    return () => {
      go({ tab: "files", file: textAt(row, key) });
    };
  const targets = {
    host,
    pid: `${host} -p ${textAt(row, "pid")}`,
    thread: `${host} -p ${textAt(row, "pid")} -t ${textAt(row, "thread")}`,
  }[key];
  return targets && row.host
    ? () => {
        go({ targets });
      }
    : undefined;
}

function sorted(view: View, sort: string): Row[] {
  const column = view.columns.find((each) => each.key === sort.slice(1));
  if (!column) return view.rows;
  const compare = (a: Row, b: Row): number =>
    column.kind === "text"
      ? cellText(a, column).localeCompare(cellText(b, column), "en", { numeric: true })
      : numberAt(a, column.key) - numberAt(b, column.key);
  return [...view.rows].sort((a, b) => (sort.startsWith("-") ? compare(b, a) : compare(a, b)));
}

function heading(column: Column, sort: string): HTMLElement {
  const now = sort.slice(1) === column.key ? sort[0] : "";
  const next = now ? { "+": "-", "-": "+" }[now] : column.kind === "text" ? "+" : "-";
  const attributes = { "aria-sort": { "+": "ascending", "-": "descending" }[now] ?? "none" };
  return make(
    `th.${column.kind}`,
    { attributes },
    button(column.label, () => {
      go({ sort: `${next ?? ""}${column.key}` }, true);
    }),
  );
}

export function makeTable(view: View, scene: Scene): HTMLElement {
  const { sort, search } = scene.place;
  const matches = (row: Row): boolean =>
    view.columns.some(
      (column) =>
        column.kind === "text" &&
        cellText(row, column).toLowerCase().includes(search.toLowerCase()),
    );
  const rows = sorted(view, sort).filter((row) => !search || matches(row));
  if (!rows.length)
    return make(
      "p.empty",
      {},
      view.rows.length ? "No row matches the search." : "There is no data for this selection.",
    );
  const body = rows.map((row) =>
    make(
      "tr",
      {},
      ...view.columns.map((column) => {
        const link = linkOf(row, column.key, scene);
        return makeCell(row, column, link ? button(cellText(row, column), link) : undefined);
      }),
    ),
  );
  const head = make(
    "thead",
    {},
    make("tr", {}, ...view.columns.map((column) => heading(column, sort))),
  );
  return make(
    "table.data",
    {},
    view.footer && make("caption", {}, view.footer),
    head,
    make("tbody", {}, ...body),
  );
}

export class TablePanel implements Panel {
  private readonly tools = make("div.tools");
  private readonly content = make("div");
  readonly element = make("div", {}, this.tools, this.content);

  async load(scene: Scene): Promise<() => void> {
    const { tables, name } = scene.collector;
    const by = scene.place.by || tables[0].name;
    const base =
      tables.find((table) => table.name === by)?.arguments ?? `${quote(name)} -v ${by} --rows 500`;
    const view = await scene.ask(narrow(base, scene.place));
    return () => {
      refill(
        this.tools,
        choices(
          "A row for each",
          tables.map((table) => table.name),
          by,
          (chosen) => {
            go({ by: chosen, sort: "" });
          },
        ),
        make("span.dim", {}, view.title),
      );
      refill(this.content, makeTable(view, scene));
    };
  }
}
