// What expsh tells the page, and how to read its rows.

export type Value = string | number | boolean | null | Value[] | { [key: string]: Value };
export type Row = Record<string, Value | undefined>;
export type Kind = "text" | "number" | "seconds" | "bytes" | "time" | "percent" | "spark";

export interface Column {
  key: string;
  label: string;
  kind: Kind;
}

/** One run of a comparison. The last three are there only for runs of different sizes. */
export interface Side {
  label: string;
  ranks?: number;
  speedup?: number | null;
  efficiency?: number | null;
}

export interface View {
  title: string;
  footer: string;
  columns: Column[];
  rows: Row[];
  /** The rows that the prompt prints, where those differ from the rows of JSON. */
  shown?: Row[];
  /** A wide and a narrow form of each long name of a function. */
  short_names: Record<string, [string, string] | undefined>;
  can_sort?: boolean;
  warnings: string[];
  about: {
    collector: string;
    metric: string;
    from: number;
    to: number;
    step: number;
    totals: Record<string, number>;
    breakpoints?: Row[];
    lanes?: { name: string; events: number; tallest: number }[];
    sides?: Side[];
    // Of a matrix
    block?: number;
    first_peer?: number;
    last_peer?: number;
    // Of a snapshot
    time?: number;
    times?: number[];
    modifiers?: string[];
  };
  /** Gives the same view at the prompt. The page adds this itself. */
  command: string;
}

export type Answer = View | { error: string };

export interface Metric {
  name: string;
  summary: string;
  unit: string;
  adds_up: boolean;
}

export interface DeclaredView {
  name: string;
  summary: string;
  is_histogram: boolean;
  chart: string;
  table: string;
}

export interface BalanceViews {
  each: string;
  whole: string;
  functions?: string;
}

export interface LockViews {
  lock_field: string;
  holder_field: string;
  all: string;
  waiters: string;
  holders: string;
}

/**
 * What can be shown of a collector; cli/gui/menu.c decides that. Apart from names and summaries,
 * each text is the arguments of an expView.
 */
export interface Collector {
  name: string;
  summary: string;
  metrics: Metric[];
  order?: string; // the name of the metric that sorts by default
  views: DeclaredView[];
  tables: { name: string; arguments: string }[];
  top: string;
  activity: string;
  heat?: string;
  charts?: string; // of all collectors' readings
  own_charts?: string;
  lines?: string | null;
  flame?: string;
  inverted?: string | null;
  tree?: string;
  source?: string;
  functions?: string;
  files?: string;
  file_field?: string;
  aggregations?: string;
  lanes?: string;
  heap?: string;
  locks?: LockViews;
  matrix?: string;
  peer_field?: string;
  balance?: { ranks: BalanceViews; threads: BalanceViews };
  crashes?: string;
  crash_stacks?: string;
}

export interface Process {
  id: number;
  host: string;
  pid: number;
  rank: number;
  name: string;
  command: string;
  state: string;
}

export interface Experiment {
  id: number;
  state: string;
  version: number;
  disabled: boolean;
  file: string | null;
  last_copy: string | null;
  hits: Row[]; // of the breakpoints that have stopped it
  processes: Process[];
  breakpoints: Record<string, string | undefined>;
  collectors: Collector[];
}

export interface State {
  experiments: number[];
  ranks: number[]; // how many each experiment has
  python_object: string; // the object of every Python frame
  experiment: Experiment | null;
}

/** expsh answered, but could not make the view. */
export class Refusal extends Error {}

export function accept<T extends View>(answer: T | { error: string }): T {
  if ("error" in answer) throw new Refusal(answer.error);
  return answer;
}

export function numberAt(row: Row, key: string): number {
  const value = row[key];
  return typeof value === "number" ? value : 0;
}

export function textAt(row: Row, key: string): string {
  const value = row[key];
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

export function shownKey(key: string): string {
  return `\n${key}`;
}

/** Returns the text that the prompt shows for a row's value, if expsh has sent one. */
export function shownAt(row: Row, key: string): string | undefined {
  return row[shownKey(key)] as string | undefined;
}

export function seriesOf(row: Row): (number | null)[] {
  return (row.timeline ?? []) as (number | null)[];
}

/** Returns a function's name, shortened for a table in a way that tells it from the others. */
export function shortName(view: View, name: string): string {
  return Array.isArray(view.short_names[name]) ? view.short_names[name][0] : name;
}
