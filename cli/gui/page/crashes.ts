// The processes that signals have ended, and the merged stacks of all their threads.
import { make, refill } from "./dom";
import { offered, type Panel, type Scene } from "./panel";
import { narrow } from "./question";
import { makeStacks } from "./stacks";
import { makeTable } from "./table";

export class Crashes implements Panel {
  readonly element = make("div");

  async load(scene: Scene): Promise<() => void> {
    const { collector, ask } = scene;
    const place = { ...scene.place, metric: "" };
    const crashes = await ask(narrow(offered(collector.crashes), place));
    const stacks = await ask(narrow(offered(collector.crash_stacks), place));
    return () => {
      const details = [
        makeTable(crashes, scene),
        make("div.tools.dim", {}, stacks.title),
        ...makeStacks({ ...stacks, footer: "" }, scene),
      ];
      refill(
        this.element,
        make("div.tools", {}, make("b", {}, crashes.title)),
        ...(crashes.rows.length ? details : []),
      );
    };
  }
}
