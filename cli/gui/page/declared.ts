// A view that a collector declares: a live chart, and its table.
import { makeHistogram } from "./bars";
import { drawOverTime } from "./charts";
import { make, refill } from "./dom";
import { format } from "./format";
import { onAxis, type Panel, type Scene } from "./panel";
import { narrow, narrowRows } from "./question";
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
    const table = await ask(narrowRows(view.table, place));
    const chart = await ask(narrow(view.chart, view.is_histogram ? place : onAxis(place)));

    return () => {
      const { metric, step } = chart.about;
      const meaning = collector.metrics.find((each) => each.name === metric)?.summary;
      const hasTrack = !view.is_histogram && chart.rows.length > 0;
      const caption = `Charted: ${meaning ? meaning : metric}, for each ${format("seconds", step)}.`;
      refill(this.tools, make("b", {}, view.summary), hasTrack && make("span.dim", {}, caption));
      this.track.element.hidden = !hasTrack;
      refill(this.legend, ...(hasTrack ? drawOverTime(this.track, chart, collector, 180) : []));
      refill(
        this.content,
        view.is_histogram && make("div.cards", {}, makeHistogram(chart, collector, view.name)),
        make("div.tools.dim", {}, table.title),
        makeTable(table, scene),
      );
    };
  }
}
