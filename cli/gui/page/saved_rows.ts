// --search, --sort and the limit of rows in a saved page, as cli/views/row_picker.c applies them.
import { numberAt, type Row, textAt, type View } from "./api";
import type { Question } from "./question";
import type { SavedView } from "./saved";

function textOf(row: Row, key: string): string {
  const value = row[key];
  return Array.isArray(value) ? (value as string[]).join(" ") : textAt(row, key);
}

function matches(view: View, row: Row, search: string): boolean {
  const has = (key: string): boolean =>
    textOf(row, key).toLowerCase().includes(search.toLowerCase());
  if (row.heading !== undefined) return has("label"); // an entry of an aggregation
  return view.columns.some(({ key, kind }) =>
    kind === "text" ? has(key) : kind === "number" && textAt(row, key) === search,
  );
}

/** Keeps a tree's nodes that match, and their callers. */
function searchTree(rows: Row[], search: string): Row[] {
  const kept = new Set<Row>();
  const parentOf = (row: Row): Row | null =>
    row.parent === null ? null : rows[numberAt(row, "parent")];
  for (const row of rows) {
    if (!textAt(row, "function").toLowerCase().includes(search.toLowerCase())) continue;
    for (let node: Row | null = row; node && !kept.has(node); node = parentOf(node)) kept.add(node);
  }
  const inOrder = rows.filter((row) => kept.has(row));
  const indexes = new Map<Row | null, number>(inOrder.map((row, i) => [row, i]));
  return inOrder.map((row) => ({ ...row, parent: indexes.get(parentOf(row)) ?? null }));
}

function sortRows(view: View, rows: Row[], sort: string): Row[] {
  const [key, direction = ""] = sort.split(":");
  const isText = view.columns.find((column) => column.key === key)?.kind === "text";
  const compare = (a: Row, b: Row): number =>
    isText
      ? textOf(a, key).localeCompare(textOf(b, key), "en", { numeric: true })
      : numberAt(a, key) - numberAt(b, key);
  const isAscending = direction ? direction === "up" : isText;
  return [...rows].sort((a, b) => (isAscending ? compare(a, b) : compare(b, a)));
}

/** The limit holds for each aggregation by itself. */
function takeFirst(rows: Row[], limit: number): Row[] {
  const counts = new Map<string, number>();
  return rows.filter((row) => {
    const before = counts.get(textAt(row, "heading")) ?? 0;
    counts.set(textAt(row, "heading"), before + 1);
    return before < limit;
  });
}

/** Takes a view, and the whole saved one of which it is a selection. */
export function pickRows(view: View, whole: SavedView, { search, sort }: Question): View {
  const { limit, is_cut, keeps_last } = whole.saved;
  let found = view.rows;
  if (search && found.some((row) => "parent" in row)) found = searchTree(found, search);
  else if (search) found = found.filter((row) => matches(view, row, search));
  if (sort) found = sortRows(view, found, sort);

  const showsLast = keeps_last && !sort;
  let rows = found;
  if (limit) rows = showsLast ? found.slice(-limit) : takeFirst(found, limit);
  const notes = [
    rows.length < found.length &&
      `The ${showsLast ? "last" : "first"} ${rows.length} of ${found.length}${search ? " that match" : ""}.`,
    search && !rows.length && "Nothing matches the search.",
    is_cut && `The saved page has only ${whole.rows.length} of this view's rows.`,
    is_cut ? whole.footer : view.footer,
  ];
  return { ...view, rows, footer: notes.filter(Boolean).join(" ") };
}
