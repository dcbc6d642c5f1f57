// A table by any grouping.
import { choices, make, refill } from "./dom";
import type { Panel, Scene } from "./panel";
import { go } from "./place";
import { narrowRows, quote } from "./question";
import { saved } from "./saved";
import { makeTable } from "./table";

/** The address may have modifiers that the menu lacks, or name a view other than the first. */
function findView({ collector, place }: Scene, by: string): string {
  const listed = collector.tables.find((table) => table.name === by);
  if (listed && (saved || !place.view)) return listed.arguments;
  const isDeclared = collector.views.some((view) => view.name === place.view);
  const name = isDeclared ? `${collector.name}::${place.view}` : place.view || collector.name;
  return `${quote(name)} -v ${by} --rows 500`;
}

export class TablePanel implements Panel {
  readonly element = make("div");

  async load(scene: Scene): Promise<() => void> {
    const names = scene.collector.tables.map((table) => table.name);
    const by = scene.place.by || names[0];
    const view = await scene.ask(narrowRows(findView(scene, by), scene.place));
    const groupings = (): HTMLElement =>
      choices("A row for each", [...new Set([...names, by])], by, (chosen) => {
        go({ by: chosen });
      });
    return () => {
      refill(
        this.element,
        make("div.tools", {}, groupings(), make("span.dim", {}, view.title)),
        makeTable(view, scene),
      );
    };
  }
}
