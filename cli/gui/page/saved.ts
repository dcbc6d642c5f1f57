// What a saved page has in place of expsh. cli/gui/saved_page.c writes it.
import type { Answer, Row, State, View } from "./api";

/** Figures by owner and step of time. Each cell is an owner's id, a step, and the figures. */
interface Totals {
  owners: Record<string, Row>;
  cells: number[][];
}

/** Each cell is as in Totals, and then has the inclusive figures and the index of a row. */
interface RowSums {
  from: number;
  to: number;
  step: number;
  cells: number[][];
}

interface Division {
  level: "thread" | "process" | "host"; // how finely the owners are told apart
  /** The fields that add up. A cell's value is divided by the scale. */
  figures: { name: string; scale: number; is_in_title: boolean; time_of: string | null }[];
  share: string; // the figure that percentages are of
  by_inclusive: boolean;
  quantity: string | null;
  keys: string[]; // of the columns that name a row
}

/** A view's figures by owner and step, from cli/gui/parts.c. The numbers are indexes of sums. */
interface SavedParts extends Division {
  rows: number;
  totals: number;
  unsampled?: number; // if the samples have yet to be fitted to the CPU time that was charged
}

export interface Parts extends Division, RowSums {
  owners: Record<string, Row>;
  totals: number[][];
  unsampled?: number[][];
}

export interface SavedView extends View {
  saved: {
    // Whether the export's -m, -f and where were applied to this view
    metric: boolean;
    functions: boolean;
    where: boolean;
    limit: number; // how many of the rows to show, or 0 for all
    is_cut: boolean; // the experiment has more rows than the file
    is_singly: boolean; // each row is one event, line or reading
    keeps_last: boolean; // the limit keeps the last rows
    parts: SavedParts | null;
  };
}

export interface Saved {
  state: State;
  views: Record<string, SavedView | { error: string } | undefined>;
  sums: (Totals | RowSums)[];
  coverage: Answer;
  collectors_left_out: string[];
  place: string;
  time: number;
}

export function loadParts(
  { sums }: Saved,
  { rows, totals, unsampled, ...division }: SavedParts,
): Parts {
  const { owners, cells } = sums[totals] as Totals;
  return {
    ...division,
    ...(sums[rows] as RowSums),
    owners,
    totals: cells,
    unsampled: unsampled === undefined ? undefined : sums[unsampled].cells,
  };
}

/** Null in a page that expsh serves. */
export const saved = JSON.parse(
  document.getElementById("answers")?.textContent ?? "null",
) as Saved | null;
