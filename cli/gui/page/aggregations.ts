// A probe's aggregations: a histogram for each key, or a bar for each.
import { numberAt, type Row, textAt, type Value } from "./api";
import { makeBars } from "./charts";
import { make, refill } from "./dom";
import type { Panel, Scene } from "./panel";
import { narrow } from "./place";

const MOST_HISTOGRAMS = 24;

/** Returns a row's key as text. A stack is written innermost function first, as at the prompt. */
function keyOf(row: Row): string {
  const name = (item: Value): string =>
    Array.isArray(item) ? [...(item as string[])].reverse().join(" ‹ ") : (item as string);
  return (row.key as Value[]).map(name).join(", ");
}

function makeCards(name: string, rows: Row[]): HTMLElement[] {
  const heading = `${name} = ${textAt(rows[0], "kind")}`;
  if (!Array.isArray(rows[0].value))
    return [
      makeBars(
        heading,
        rows.map((row) => ({ label: keyOf(row), value: numberAt(row, "value") })),
        "number",
      ),
    ];
  return rows.slice(0, MOST_HISTOGRAMS).map((row) => {
    const bars = (row.value as Row[]).map((bucket) => ({
      label: bucket.from === null ? "below" : textAt(bucket, "from"),
      value: numberAt(bucket, "count"),
    }));
    return makeBars(`${heading}${keyOf(row) && `, for ${keyOf(row)}`}`, bars, "number");
  });
}

export class Aggregations implements Panel {
  readonly element = make("div");

  async load({ place, collector, ask }: Scene): Promise<() => void> {
    const view = await ask(
      narrow(collector.aggregations ?? collector.activity, { ...place, metric: "" }),
    );
    const rows = view.rows.filter((row) =>
      keyOf(row).toLowerCase().includes(place.search.toLowerCase()),
    );
    const names = [...new Set(rows.map((row) => textAt(row, "aggregation")))];
    const cards = (): HTMLElement[] =>
      names.flatMap((name) =>
        makeCards(
          name,
          rows.filter((row) => row.aggregation === name),
        ),
      );
    const note = `Empty buckets are left out, and so are histograms beyond the ${MOST_HISTOGRAMS} largest.`;
    return () => {
      refill(
        this.element,
        make(
          "div.tools",
          {},
          make("b", {}, view.title),
          make(
            "span.dim",
            {},
            view.footer,
            rows.some((row) => Array.isArray(row.value)) && ` ${note}`,
          ),
        ),
        rows.length
          ? make("div.cards.across", {}, ...cards())
          : make("p.empty", {}, "Nothing has been aggregated in this selection."),
      );
    };
  }
}
