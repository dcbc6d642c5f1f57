// What the page asks of expsh, and the command that asks the same at the prompt.
import type { Place } from "./place";

/** Apart from `search` and `only`, each text is written as at the prompt. */
export interface Question {
  view: string; // arguments from the collector's menu
  isComparison?: boolean; // for expCompare, and not expView
  experiments?: string; // a list for -x, in place of the page's experiment
  metric?: string;
  targets?: string;
  functions?: string;
  span?: string;
  where?: string;
  search?: string;
  sort?: string;
  only?: { field: string; value: string }; // a further condition, on a key that is a text
}

/** Quotes a word for the prompt, as words_quote does in C. */
export function quote(text: string): string {
  if (/^[A-Za-z0-9][\w\-.@:/*]*$/.test(text)) return text;
  return text.replace(/[^']+|'/g, (part) => (part === "'" ? "\\'" : `'${part}'`)) || "''";
}

/** Asks for a view of the place's selection. */
export function narrow(view: string, place: Place): Question {
  const { metric, targets, functions, span, where } = place;
  return { view, metric, targets, functions, span, where };
}

/** Like narrow, with the place's search and order of rows too. */
export function narrowRows(view: string, place: Place): Question {
  return { ...narrow(view, place), search: place.search, sort: place.sort };
}

/** Returns a condition that holds where both do. The first may be empty. */
export function both(first: string | undefined, second: string): string {
  return first ? `(${first}) && ${second}` : second;
}

function conditionOf({ where, only }: Question): string {
  if (!only) return where ?? "";
  const escaped = only.value.replace(/["\\]/g, "\\$&").replace(/\n/g, "\\n");
  return both(where, `${only.field} == "${escaped}"`);
}

export function argumentsOf(question: Question): string {
  const { view, experiments, metric, targets, functions, span, search, sort } = question;
  const condition = conditionOf(question);
  const parts = [
    view,
    experiments && `-x ${experiments}`,
    metric && `-m ${metric}`,
    search && `--search ${quote(search)}`,
    sort && `--sort ${quote(sort)}`,
    targets,
    functions && `-f ${functions}`,
    span && `-I ${span}`,
    condition && `where ${condition}`,
  ];
  return parts.filter(Boolean).join(" ");
}

/** An empty x leaves the choice of experiment to the prompt. */
export function commandOf(question: Question, x: string): string {
  const command = question.isComparison ? "expCompare" : "expView";
  const experiment = x && !question.experiments ? ` -x ${x}` : "";
  return `${command}${experiment} ${argumentsOf(question)}`;
}
