// A function's source, with each line's figures.
import { numberAt, Refusal, type Row, textAt, type View } from "./api";
import { make, refill } from "./dom";
import { makeList } from "./list";
import { offered, type Panel, type Scene } from "./panel";
import { go } from "./place";
import { narrow, quote } from "./question";
import { makeCell, makeHead } from "./table";
import { functionOf } from "./targets";

function weightOf(view: View, row: Row): number {
  const { metric } = view.about;
  return numberAt(row, `inclusive_${metric}`) || numberAt(row, metric);
}

/** Returns the line that the user has come for, or else the hottest. */
function findTarget(view: View, statement: string): Row {
  const asked = view.rows.find((row) => statement && row.statement === statement);
  return asked ?? view.rows.reduce((a, b) => (weightOf(view, b) > weightOf(view, a) ? b : a));
}

function makeListing(view: View, statement: string): HTMLElement {
  if (!view.rows.length) return make("p.empty", {}, "This function has no data in the selection.");
  const columns = view.columns.filter((column) => column.key !== "text");
  const hottest = weightOf(view, findTarget(view, ""));
  const target = findTarget(view, statement);
  const note = (text: string): HTMLElement =>
    make("tr.note", {}, make("td", { colSpan: columns.length + 1 }, text));
  const rows = view.rows.flatMap((row, i) => {
    const before = view.rows[i - 1] as Row | undefined;
    const line = make(
      row === target ? "tr.target" : "tr",
      {},
      ...columns.map((column) => makeCell(row, column)),
      make("td.source", {}, textAt(row, "text")),
    );
    const weight = weightOf(view, row);
    line.style.background = `rgb(239 138 58 / ${weight > 0 ? 0.06 + (0.34 * weight) / hottest : 0})`;
    if (!before || row.file !== before.file)
      return [note(textAt(row, "file") || "No line is known"), line];
    return numberAt(row, "line") > numberAt(before, "line") + 1 ? [note("…"), line] : [line];
  });
  return make("table.data.annotated", {}, makeHead(columns, ""), make("tbody", {}, ...rows));
}

export class Source implements Panel {
  private readonly list = make("nav.list", { attributes: { "aria-label": "Functions" } });
  private readonly content = make("div");
  readonly element = make("div.split", {}, this.list, this.content);
  private scrolledFor = ""; // the function and line that the listing has been scrolled to
  private scrollTop = 0;

  /** Scrolls once for each function, and then leaves the scrolling to the user. */
  private scroll(subject: string): void {
    const target = this.content.querySelector<HTMLElement>(".target");
    if (target && subject !== this.scrolledFor) {
      this.scrollTop = target.offsetTop - this.content.clientHeight / 2;
      this.scrolledFor = subject;
      this.content.scrollTop = this.scrollTop;
    }
    this.content.scrollTop ||= this.scrollTop;
    this.content.onscroll = () => (this.scrollTop = this.content.scrollTop);
  }

  async load({ place, experiment, collector, ask }: Scene): Promise<() => void> {
    // The list stays, so that another function can be chosen in place of one without source.
    const view = await ask({
      ...narrow(offered(collector.source), place),
      functions: place.source,
    }).catch((error: unknown) => {
      if (error instanceof Refusal) return error;
      throw error;
    });
    const functions = await ask({
      ...narrow(offered(collector.functions), place),
      search: place.search,
    });
    const first = view instanceof Refusal ? undefined : view.rows.find((row) => row.object);
    const shown = place.source || (first ? functionOf(first) : "");
    const items = functions.rows
      .filter((row) => row.object)
      .map((row) => ({
        row,
        name: textAt(row, "function"),
        remark: textAt(row, "object"),
        isChosen: [functionOf(row), quote(textAt(row, "function"))].includes(shown),
        choose: () => {
          go({ source: functionOf(row) });
        },
      }));

    return () => {
      refill(this.list, ...makeList(functions, items, place.search));
      refill(
        this.content,
        view instanceof Refusal ? make("p.error", {}, view.message) : makeListing(view, place.line),
      );
      this.scroll([experiment.id, collector.name, shown, place.line].join(" "));
    };
  }
}
