// The merged tree of threads' stacks at one moment, with the values of their variables.
import { numberAt, type Row, shortName, shownAt, textAt, type View } from "./api";
import { bar, type Child, emptyNote, make } from "./dom";
import type { BareScene } from "./panel";
import { cellText } from "./table";

/** The lines that show where the tree branches, with which the prompt begins a row. */
function branchesOf(row: Row): string {
  return /^[│├└ ]*/.exec(shownAt(row, "function") ?? "")?.[0] ?? "";
}

function markFound(text: string, whole: string, search: string): Child {
  const isFound = search && whole.toLowerCase().includes(search.toLowerCase());
  return make(isFound ? "mark" : "span", {}, text);
}

function makeName(view: View, row: Row, search: string): Child[] {
  const variable = textAt(row, "variable");
  // A value that not all of the frame's threads share is the one to look at.
  if (variable)
    return [
      make(row.count ? "span.value.odd" : "span.value", {}, markFound(variable, variable, search)),
    ];
  const [name, states] = [textAt(row, "function"), textAt(row, "states")];
  return [
    markFound(shortName(view, name), name, search),
    Boolean(row.inlined) && make("span.tag", {}, "inlined"),
    states && make(/\bSIG[A-Z]/.test(states) ? "span.tag.alarm" : "span.tag", {}, states),
  ];
}

/** A search marks what it finds, since the tree is always whole. */
export function makeStacks(view: View, { place, state }: BareScene): Child[] {
  const rows = view.shown ?? [];
  if (!rows.length) return [emptyNote("")];
  const roots = rows.filter((row) => row.depth === 0);
  const all = roots.reduce((sum, row) => sum + numberAt(row, "threads"), 0);
  const [count, , ...rest] = view.columns;
  const lines = rows.map((row) =>
    make(
      row.object === state.python_object ? "tr.python" : "tr",
      {},
      make(
        "td.percent",
        {},
        cellText(row, count),
        bar((100 * (numberAt(row, "threads") || numberAt(row, "count"))) / all),
      ),
      make(
        "td.text.frame",
        { title: textAt(row, "function") || textAt(row, "variable") },
        make("span.branches", {}, branchesOf(row)),
        ...makeName(view, row, place.search),
      ),
      ...rest.map((column) =>
        make("td.text.dim", { title: cellText(row, column) }, cellText(row, column)),
      ),
    ),
  );
  const headings = view.columns.map(({ label }, i) => make(i ? "th" : "th.percent", {}, label));
  const isInVain = place.search && !lines.some((line) => line.querySelector("mark"));
  return [
    isInVain && emptyNote(place.search),
    make(
      "table.data.stacks",
      {},
      view.footer && make("caption", {}, view.footer),
      make("thead", {}, make("tr", {}, ...headings)),
      make("tbody", {}, ...lines),
    ),
  ];
}
