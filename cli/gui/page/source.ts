// A function's source, with each line's figures.
import { numberAt, type Row, saved, textAt } from "./api";
import { button, make, refill } from "./dom";
import { format } from "./format";
import type { Panel, Scene } from "./panel";
import { go, narrow, quote } from "./place";
import { makeCell } from "./table";

const FUNCTIONS_LISTED = 25;
const FUNCTIONS_SAVED = 10;

export class Source implements Panel {
  private readonly list = make("nav.list", { attributes: { "aria-label": "Functions" } });
  private readonly content = make("div");
  readonly element = make("div.split", {}, this.list, this.content);

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const base = collector.source ?? `${quote(collector.name)} -v source`;
    const view = await ask(
      narrow(place.source ? `${base} -f ${place.source}` : base, { ...place, functions: "" }),
    );
    const functions = await ask(narrow(collector.tables[0].arguments, place));

    return () => {
      const shown = place.source || quote(textAt(view.rows[0] ?? {}, "function"));
      const listed = functions.rows
        .slice(0, saved ? FUNCTIONS_SAVED : undefined)
        .filter(
          (row) =>
            row.object &&
            textAt(row, "function").toLowerCase().includes(place.search.toLowerCase()),
        );
      refill(
        this.list,
        ...listed.slice(0, FUNCTIONS_LISTED).map((row) => {
          const name = textAt(row, "function");
          return make(
            "div",
            { title: name },
            make("span.dim", {}, format("percent", numberAt(row, "percent"))),
            button(
              name,
              () => {
                go({ source: quote(name) });
              },
              quote(name) === shown,
            ),
          );
        }),
      );

      const columns = view.columns.filter((column) => column.key !== "text");
      const weight = (row: Row): number => numberAt(row, view.columns[0].key);
      const hottest = Math.max(...view.rows.map(weight));
      const note = (text: string): HTMLElement =>
        make("tr.note", {}, make("td", { colSpan: columns.length + 1 }, text));
      const rows = view.rows.flatMap((row, i) => {
        const before = view.rows[i - 1] as Row | undefined;
        const line = make(
          "tr",
          {},
          ...columns.map((column) => makeCell(row, column)),
          make("td.source", {}, textAt(row, "text")),
        );
        line.style.background = `rgb(239 138 58 / ${weight(row) > 0 ? 0.06 + (0.34 * weight(row)) / hottest : 0})`;
        if (!before || row.file !== before.file)
          return [note(textAt(row, "file") || "No line is known"), line];
        return numberAt(row, "line") > numberAt(before, "line") + 1 ? [note("…"), line] : [line];
      });
      const head = make(
        "thead",
        {},
        make(
          "tr",
          {},
          ...columns.map((column) => make(`th.${column.kind}`, {}, column.label)),
          make("th"),
        ),
      );
      refill(
        this.content,
        rows.length
          ? make("table.data.annotated", {}, head, make("tbody", {}, ...rows))
          : make("p.empty", {}, "This function has no data in the selection."),
      );
    };
  }
}
