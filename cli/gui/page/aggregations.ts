// A probe's aggregations: a histogram for each key, or a bar for each.
import { numberAt, type Row, shownAt, textAt } from "./api";
import { makeBars } from "./bars";
import { emptyNote, make, refill } from "./dom";
import { offered, type Panel, type Scene } from "./panel";
import { narrow } from "./question";

function makeHistogram(heading: string, row: Row): HTMLElement {
  const bars = (row.value as Row[]).map((bucket) => ({
    label: textAt(bucket, "label"),
    value: numberAt(bucket, "count"),
    figure: textAt(bucket, "count"),
  }));
  return makeBars(row.label ? `${heading}, for ${textAt(row, "label")}` : heading, bars);
}

function makeCards(heading: string, rows: Row[]): HTMLElement[] {
  if (Array.isArray(rows[0].value)) return rows.map((row) => makeHistogram(heading, row));
  const bars = rows.map((row) => ({
    label: textAt(row, "label"),
    value: numberAt(row, "value"),
    figure: shownAt(row, "value") ?? "",
  }));
  return [makeBars(heading, bars)];
}

export class Aggregations implements Panel {
  readonly element = make("div");

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const question = narrow(offered(collector.aggregations), { ...place, metric: "" });
    const view = await ask({ ...question, search: place.search });
    const headings = [...new Set(view.rows.map((row) => textAt(row, "heading")))];
    const rowsOf = (heading: string): Row[] => view.rows.filter((row) => row.heading === heading);
    return () => {
      const cards = headings.flatMap((heading) => makeCards(heading, rowsOf(heading)));
      const footer = cards.length > 0 && view.footer;
      refill(
        this.element,
        make("div.tools", {}, make("b", {}, view.title), make("span.dim", {}, footer)),
        cards.length ? make("div.cards.across", {}, ...cards) : emptyNote(place.search),
      );
    };
  }
}
