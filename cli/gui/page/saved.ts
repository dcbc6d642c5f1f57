// What a saved page has in place of expsh. cli/gui/saved_page.c writes it.
import type { Answer, Row, State, View } from "./api";

/** A view's figures by owner and step of time, from cli/gui/parts.c. */
export interface Parts {
  level: "thread" | "process" | "host"; // how finely the owners are told apart
  owners: Row[];
  from: number;
  to: number;
  step: number;
  /** The fields that add up. A cell's value is divided by the scale. */
  figures: { name: string; scale: number; is_in_title: boolean; time_of: string | null }[];
  share: string; // the figure that percentages are of
  by_inclusive: boolean;
  quantity: string | null;
  keys: string[]; // of the columns that name a row
  /** Each is an owner's index, a step, and the figures. */
  totals: number[][];
  /** Likewise, if the samples have yet to be fitted to the CPU time that was charged. */
  unsampled?: number[][];
  /** Likewise, and then the inclusive figures and the index of a row. */
  cells: number[][];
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
    parts: Parts | null;
  };
}

export interface Saved {
  state: State;
  views: Record<string, SavedView | { error: string } | undefined>;
  coverage: Answer;
  collectors_left_out: string[];
  place: string;
  time: number;
}

/** Null in a page that expsh serves. */
export const saved = JSON.parse(
  document.getElementById("answers")?.textContent ?? "null",
) as Saved | null;
