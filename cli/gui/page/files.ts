// I/O by file, with the histograms of all files or of one.
import type { DeclaredView, View } from "./api";
import { makeHistogram } from "./bars";
import { button, make, refill } from "./dom";
import { offered, type Panel, type Scene } from "./panel";
import { go } from "./place";
import { narrow, narrowRows } from "./question";
import { saved } from "./saved";
import { makeTable } from "./table";

export class Files implements Panel {
  readonly element = make("div");

  async load(scene: Scene): Promise<() => void> {
    const { place, collector, ask } = scene;
    const files = await ask(narrowRows(offered(collector.files), place));
    const file = saved ? "" : place.file;
    const only = file ? { field: offered(collector.file_field), value: file } : undefined;
    const chosen = only ? await ask({ ...narrow(offered(collector.files), place), only }) : files;
    const histograms: [DeclaredView, View][] = [];
    for (const view of collector.views.filter((each) => each.is_histogram))
      histograms.push([view, await ask({ ...narrow(view.chart, place), only })]);
    const showAll = (): void => {
      go({ file: "" });
    };

    return () => {
      refill(
        this.element,
        make(
          "div.tools",
          {},
          make("b", {}, file || "All files"),
          file && button("Show all", showAll),
          make("span.dim", {}, chosen.title),
        ),
        make(
          "div.cards.across",
          {},
          ...histograms.map(([view, data]) => makeHistogram(data, collector, view.summary)),
        ),
        file &&
          make("div.tools", {}, make("b", {}, "All files"), make("span.dim", {}, files.title)),
        makeTable(files, scene),
      );
    };
  }
}
