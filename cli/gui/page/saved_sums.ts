// Adds up the parts of a saved view that lie within a selection.
import { type Column, numberAt, type Row, shownAt, shownKey, type View } from "./api";
import { format, plural } from "./format";
import type { Parts } from "./saved";

const OWNER = 0;
const STEP = 1;
const FIGURES = 2;

interface Sums {
  own: number[];
  inclusive: number[];
  series: number[];
}

function addTo(sums: number[], cell: number[], start: number): void {
  sums.forEach((_, i) => (sums[i] += cell[start + i]));
}

function figureKeys(parts: Parts): string[] {
  return [...parts.figures.map(({ name }) => name), "percent"].flatMap((name) => [
    name,
    `inclusive_${name}`,
  ]);
}

/**
 * Whether a column can be given for a selection. A figure that does not add up cannot, nor can a
 * key that only names a row's largest part.
 */
function isKept(column: Column, parts: Parts): boolean {
  return column.kind === "spark" || [...figureKeys(parts), ...parts.keys].includes(column.key);
}

function makeRow(whole: Row, sums: Sums, totals: number[], parts: Parts, order: number): Row {
  const stale = figureKeys(parts).map(shownKey);
  const row: Row = Object.fromEntries(
    Object.entries(whole).filter(([key]) => !stale.includes(key)),
  );
  parts.figures.forEach(({ name, scale }, i) => {
    row[name] = sums.own[i] / scale;
    row[`inclusive_${name}`] = sums.inclusive[i] / scale;
  });
  const shared = parts.figures.findIndex(({ name }) => name === parts.share);
  const share = (values: number[]): number =>
    totals[shared] ? Math.round((1e6 * values[shared]) / totals[shared]) / 1e4 : 0;
  row.percent = share(sums.own);
  row.inclusive_percent = share(sums.inclusive);
  // A tree leaves the own figure empty where no stack ends.
  if ("parent" in whole && sums.own.every((value) => !value))
    row[shownKey(parts.figures[order].name)] = "";
  if (whole.timeline) row.timeline = sums.series.map((value) => value / parts.figures[order].scale);
  return row;
}

/** A line of source stays in its place, even if the selection has nothing on it. */
function withoutFigures(row: Row, parts: Parts): Row {
  const blanks = figureKeys(parts).flatMap((key): [string, string | number][] => [
    [key, 0],
    [shownKey(key), ""],
  ]);
  return { ...row, ...Object.fromEntries(blanks) };
}

/** Takes a row, or undefined, for each row of the whole view. Returns the rows in the new order. */
function arrange(view: View, parts: Parts, rows: (Row | undefined)[]): Row[] {
  const kept = rows.filter((row) => row !== undefined);
  if (kept.length && view.columns.some((column) => column.key === "line"))
    return view.rows.map((row, i) => rows[i] ?? withoutFigures(row, parts));
  if (view.rows.some((row) => "parent" in row)) {
    const indexes = new Map(kept.map((row, i) => [row, i]));
    for (const row of kept) {
      const parent = row.parent === null ? undefined : rows[numberAt(row, "parent")];
      row.parent = parent ? (indexes.get(parent) ?? null) : null;
    }
    return kept;
  }
  const isHistogram = view.columns.some((column) =>
    view.rows.some((row) => shownAt(row, column.key)?.startsWith(">= ")),
  );
  const inclusive = `inclusive_${view.about.metric}`;
  const key = parts.by_inclusive ? inclusive : view.about.metric;
  const compare = (a: Row, b: Row): number =>
    numberAt(b, key) - numberAt(a, key) || numberAt(b, inclusive) - numberAt(a, inclusive);
  return isHistogram ? kept : kept.sort(compare);
}

/**
 * Scales the samples down if they stand for more time than was charged, as db/query/query.c does.
 * Returns a note if there is unsampled time for which the whole view has no row.
 */
function fitToTotal(
  view: View,
  parts: Parts,
  sums: Map<number, Sums>,
  totals: number[],
  unsampled: number[],
): string {
  const field = parts.figures.findIndex(({ name }) => name === parts.share);
  if (!parts.unsampled) return "";
  const [charged, rest] = [totals[field], unsampled[field]];
  const factor = charged > 0 && rest < 0 ? charged / (charged - rest) : 1;
  let hasRow = false;
  for (const [index, { own, inclusive }] of sums) {
    const isUnsampled = !view.rows[index].object && own[field] === rest;
    hasRow ||= isUnsampled;
    if (isUnsampled && rest <= 0) sums.delete(index);
    own[field] = Math.trunc(own[field] * factor);
    inclusive[field] = Math.trunc(inclusive[field] * factor);
  }
  if (charged <= 0 && rest < 0) totals[field] = charged - rest;
  const time = format("seconds", rest / parts.figures[field].scale);
  return rest > 0 && !hasRow ? `${time} of the total is in the kernel or unsampled.` : "";
}

/** As cli/views/profile.c does. */
function makeTitle(
  { collector, totals, from, to }: View["about"],
  parts: Parts,
  owners: number,
): string {
  const figures = parts.figures
    .filter((figure) => figure.is_in_title)
    .map(({ name, time_of }) =>
      time_of === null
        ? `${totals[name]} ${name}`
        : `${format("seconds", totals[name])} of ${time_of}`,
    );
  const who = parts.level === "thread" && plural(owners, "thread");
  const span = `${from.toFixed(1)} s to ${to.toFixed(1)} s`;
  return `${collector}: ${[parts.quantity, ...figures, who, span].filter(Boolean).join(", ")}`;
}

/** Returns the view of these owners, and of the steps from `first` up to `end`. */
export function sumParts(
  view: View,
  parts: Parts,
  owners: Set<Row>,
  first: number,
  end: number,
): View {
  const count = parts.figures.length;
  const order = parts.figures.findIndex(({ name }) => name === view.about.metric);
  const zeros = (length: number): number[] => new Array<number>(length).fill(0);
  const isSelected = (cell: number[]): boolean =>
    owners.has(parts.owners[cell[OWNER]]) && first <= cell[STEP] && cell[STEP] < end;

  const totals = zeros(count);
  const selectedTotals = parts.totals.filter(isSelected);
  for (const cell of selectedTotals) addTo(totals, cell, FIGURES);

  const unsampled = zeros(count);
  for (const cell of parts.unsampled?.filter(isSelected) ?? []) addTo(unsampled, cell, FIGURES);

  const chartsInclusive = parts.by_inclusive || view.rows.some((row) => "parent" in row);
  const sums = new Map<number, Sums>();
  for (const cell of parts.cells.filter(isSelected)) {
    const index = cell[FIGURES + 2 * count];
    const ofRow = sums.get(index) ?? {
      own: zeros(count),
      inclusive: zeros(count),
      series: zeros(end - first),
    };
    addTo(ofRow.own, cell, FIGURES);
    addTo(ofRow.inclusive, cell, FIGURES + count);
    ofRow.series[cell[STEP] - first] += cell[FIGURES + (chartsInclusive ? count : 0) + order];
    sums.set(index, ofRow);
  }
  const footer = fitToTotal(view, parts, sums, totals, unsampled);
  const rows = view.rows.map((row, index) => {
    const ofRow = sums.get(index);
    return ofRow && makeRow(row, ofRow, totals, parts, order);
  });

  const from = parts.from + first * parts.step;
  const to = Math.min(parts.from + end * parts.step, parts.to);
  const shownTotals = Object.fromEntries(
    parts.figures.map(({ name, scale }, i) => [name, totals[i] / scale]),
  );
  const about = { ...view.about, from, to, step: parts.step, totals: shownTotals };
  const ownerCount = new Set(selectedTotals.map((cell) => cell[OWNER])).size;
  const label = `each ${format("seconds", parts.step)}`;
  return {
    ...view,
    title: makeTitle(about, parts, ownerCount),
    footer,
    columns: view.columns
      .filter((column) => isKept(column, parts))
      .map((column) => (column.kind === "spark" ? { ...column, label } : column)),
    rows: arrange(view, parts, rows),
    shown: undefined,
    about,
  };
}
