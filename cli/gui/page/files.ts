// I/O by file, with the histograms of all files or of one.
import { type Collector, saved, type View } from "./api";
import { makeHistogram } from "./charts";
import { button, make, refill } from "./dom";
import type { Panel, Scene } from "./panel";
import { go, narrow } from "./place";
import { makeTable } from "./table";

export class Files implements Panel {
  readonly element = make("div");

  async load(scene: Scene): Promise<() => void> {
    const { place, collector, ask } = scene;
    const files = await ask(narrow(collector.files ?? collector.tables[0].arguments, place));
    const file = saved ? "" : place.file;
    const where = [
      place.where && `(${place.where})`,
      file && `${collector.file_field ?? ""} == "${file.replace(/["\\]/g, "\\$&")}"`,
    ]
      .filter(Boolean)
      .join(" && ");
    const histograms: [Collector["views"][0], View][] = [];
    for (const view of collector.views.filter((each) => each.is_histogram))
      histograms.push([view, await ask(narrow(view.chart, { ...place, where }))]);

    return () => {
      refill(
        this.element,
        make(
          "div.tools",
          {},
          make("b", {}, file || "All files"),
          file &&
            button("Show all", () => {
              go({ file: "" });
            }),
          make("span.dim", {}, files.title),
        ),
        make(
          "div.cards.across",
          {},
          ...histograms.map(([view, data]) => makeHistogram(data, collector, view.summary)),
        ),
        makeTable(files, scene),
      );
    };
  }
}
