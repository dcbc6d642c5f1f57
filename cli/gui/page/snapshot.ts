// What expStack has kept: who waited for whom, and the merged stacks with their values.
import type { View } from "./api";
import { button, type Child, choices, make, refill } from "./dom";
import type { BareScene, Panel } from "./panel";
import { go, type Place } from "./place";
import { saved } from "./saved";
import { makeStacks } from "./stacks";
import { makeTable } from "./table";

const TIMES_OFFERED = 12;
const WITH_LINES = "statements";

/** Offers the snapshots around the one that is shown. A saved page has only that one. */
function makeTools({ about: { times = [], time = 0 } }: View, place: Place): Child[] {
  if (saved) return [];
  const end = Math.max(times.indexOf(time) + TIMES_OFFERED / 2, TIMES_OFFERED);
  const near = times.slice(0, end).slice(-TIMES_OFFERED);
  const names = near.map((each) => `${each.toFixed(3)} s`);
  const choose = (name: string): void => {
    go({ detail: `:${(near[names.indexOf(name)] + 1e-6).toFixed(6)}s` });
  };
  const toggleLines = (): void => {
    go({ by: place.by === WITH_LINES ? "" : WITH_LINES });
  };
  return [
    times.length > 1 && choices("Snapshot", names, `${time.toFixed(3)} s`, choose),
    button("Lines", toggleLines, place.by === WITH_LINES),
  ];
}

export class Snapshot implements Panel<BareScene> {
  readonly element = make("div");

  async load(scene: BareScene): Promise<() => void> {
    const { place, ask } = scene;
    const lines = place.by === WITH_LINES && !saved ? ` -v ${WITH_LINES}` : "";
    const selection = { targets: place.targets, span: place.detail || place.span };
    const first = await ask({ view: `snapshot${lines}`, ...selection });
    const hasWaits = first.about.modifiers?.includes("waits");
    const stacks = hasWaits
      ? await ask({ view: `snapshot${lines} -v stacks`, ...selection })
      : first;
    const isDeadlock = hasWaits && first.rows.some((row) => row.deadlock);
    return () => {
      const title = make(isDeadlock ? "b.alarm" : "b", {}, first.title);
      refill(
        this.element,
        make("div.tools", {}, ...makeTools(first, place), title),
        hasWaits && first.rows.length > 0 && makeTable(first, scene),
        hasWaits && make("div.tools.dim", {}, stacks.title),
        ...makeStacks(stacks, scene),
      );
    };
  }
}
