// What expsh tells the page: from its server, or in a saved page from the file itself.

export type Value = string | number | boolean | null | Value[] | { [key: string]: Value };
export type Row = Record<string, Value | undefined>;
export type Kind = "text" | "number" | "seconds" | "bytes" | "time" | "percent" | "spark";

export interface Column {
  key: string;
  label: string;
  kind: Kind;
}

export interface View {
  title: string;
  footer: string;
  columns: Column[];
  rows: Row[];
  warnings: string[];
  about: {
    metric: string;
    from: number;
    to: number;
    step: number;
    totals: Record<string, number>;
    breakpoints?: Row[];
    lanes?: { name: string; events: number; tallest: number }[];
  };
}

export interface Metric {
  name: string;
  summary: string;
  unit: string;
  adds_up: boolean;
}

/**
 * What can be shown of a collector. Apart from names and summaries, each text is the arguments
 * of an expView.
 */
export interface Collector {
  name: string;
  summary: string;
  metrics: Metric[];
  views: { name: string; summary: string; is_histogram: boolean; chart: string; table: string }[];
  tables: { name: string; arguments: string }[];
  activity: string;
  heat?: string;
  charts?: string;
  lines?: string | null;
  flame?: string;
  inverted?: string | null;
  tree?: string;
  source?: string;
  files?: string;
  file_field?: string; // the name of the field whose role is a file
  aggregations?: string;
  lanes?: string;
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
  processes: Process[];
  breakpoints: Record<string, string | undefined>;
  collectors: Collector[];
}

export interface State {
  experiments: number[];
  experiment: Experiment | null;
}

type Answer = View | { error: string };

interface Saved {
  state: State;
  views: Record<string, Answer | undefined>;
  coverage: Answer;
  place: string;
  time: number;
}

export const saved = JSON.parse(
  document.getElementById("answers")?.textContent ?? "null",
) as Saved | null;

/** expsh answered, but could not make the view. */
export class Refusal extends Error {}
export class Unreachable extends Error {}

async function get<T>(path: string, parameters: Record<string, string>): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const response = await fetch(
    `${path}?${new URLSearchParams({ token, ...parameters }).toString()}`,
  ).catch(() => {
    throw new Unreachable();
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

function accept(answer: Answer | undefined): View {
  if (!answer) throw new Refusal("The saved page does not have this view.");
  if ("error" in answer) throw new Refusal(answer.error);
  return answer;
}

export async function getState(x: string): Promise<State> {
  return saved?.state ?? get<State>("/state", { x });
}

export async function getView(x: string, text: string): Promise<View> {
  return accept(saved ? saved.views[text] : await get<Answer>("/view", { x, arguments: text }));
}

export async function getCoverage(x: string): Promise<View> {
  return accept(saved?.coverage ?? (await get<Answer>("/coverage", { x })));
}

export function numberAt(row: Row, key: string): number {
  const value = row[key];
  return typeof value === "number" ? value : 0;
}

export function textAt(row: Row, key: string): string {
  const value = row[key];
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/** Returns the text that the prompt shows in place of a row's value, if there is one. */
export function shownAt(row: Row, key: string): string | undefined {
  return row[`\n${key}`] as string | undefined;
}

export function seriesOf(row: Row): (number | null)[] {
  return (row.timeline ?? []) as (number | null)[];
}
