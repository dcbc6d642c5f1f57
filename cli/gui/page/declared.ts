// A view that a collector declares: a live chart, and its table.
import { Refusal } from "./api";
import { drawOverTime, makeHistogram } from "./charts";
import { make, refill } from "./dom";
import { format } from "./format";
import { onAxis, type Panel, type Scene } from "./panel";
import { narrow } from "./place";
import { makeTable } from "./table";
import { Track } from "./track";

export class Declared implements Panel {
  private readonly tools = make("div.tools");
  private readonly track = new Track("The view's rows over time");
  private readonly legend = make("div.key");
  private readonly content = make("div");
  readonly element = make("div", {}, this.tools, this.track.element, this.legend, this.content);

  async load(scene: Scene): Promise<() => void> {
    const { place, collector, ask } = scene;
    const view = collector.views.find((each) => each.name === place.view) ?? collector.views[0];
    if (!collector.views.length) throw new Refusal(`${collector.name} declares no views.`);
    const table = await ask(narrow(view.table, place));
    const chart = await ask(narrow(view.chart, view.is_histogram ? place : onAxis(place)));

    return () => {
      const { metric, step } = chart.about;
      const meaning = collector.metrics.find((each) => each.name === metric)?.summary;
      const hasTrack = !view.is_histogram && chart.rows.length > 0;
      refill(
        this.tools,
        make("b", {}, view.summary),
        hasTrack &&
          make(
            "span.dim",
            {},
            `Charted: ${meaning ? meaning : metric}, for each ${format("seconds", step)}.`,
          ),
      );
      this.track.element.hidden = !hasTrack;
      refill(this.legend, ...(hasTrack ? drawOverTime(this.track, chart, collector, 220) : []));
      refill(
        this.content,
        view.is_histogram && make("div.cards", {}, makeHistogram(chart, collector, view.name)),
        make("div.tools.dim", {}, table.title),
        makeTable(table, scene),
      );
    };
  }
}
