// The tabs, and which of them an experiment and a collector have.
import { Aggregations } from "./aggregations";
import type { Collector, State } from "./api";
import { Balance } from "./balance";
import { Crashes } from "./crashes";
import { Declared } from "./declared";
import { Files } from "./files";
import { Flame } from "./flame";
import { HeatMap } from "./heatmap";
import { Lanes } from "./lanes";
import { Locks } from "./locks";
import { Matrix } from "./matrix";
import { Memory } from "./memory";
import { Metrics } from "./metrics";
import { Overview } from "./overview";
import type { BareScene, Panel, Scene } from "./panel";
import type { Place } from "./place";
import { saved } from "./saved";
import { listScalingRuns, Scaling } from "./scaling";
import { Snapshot } from "./snapshot";
import { Source } from "./source";
import { TablePanel } from "./table_panel";
import { Tree } from "./tree";

export interface Tab {
  key: string;
  title: string;
  view?: string; // the name of a view that the collector declares
  element: HTMLElement;
  load: (scene: BareScene) => Promise<() => void>;
  isOwn?: boolean; // the picture of the collector's own kind of data
  isOnAxis?: boolean; // it draws on the shared time axis, and so has to wait for that
  hasNoSearch?: boolean;
}

type Traits = Pick<Tab, "isOwn" | "isOnAxis" | "hasNoSearch">;

function bareTab(key: string, title: string, panel: Panel<BareScene>, traits: Traits = {}): Tab {
  return { key, title, element: panel.element, load: (scene) => panel.load(scene), ...traits };
}

/** listTabs gives such a tab only where there is a collector. */
function tab(key: string, title: string, panel: Panel, traits: Traits = {}): Tab {
  const load: Tab["load"] = (scene) => panel.load(scene as Scene);
  return { key, title, element: panel.element, load, ...traits };
}

const overview = bareTab("overview", "Overview", new Overview());
const snapshot = bareTab("snapshot", "Snapshot", new Snapshot());
const aggregations = tab("aggregations", "Aggregations", new Aggregations(), { isOwn: true });
const lanes = tab("lanes", "Lanes", new Lanes(), {
  isOwn: true,
  isOnAxis: true,
  hasNoSearch: true,
});
const memory = tab("memory", "Memory", new Memory(), { isOwn: true, isOnAxis: true });
const locks = tab("locks", "Locks", new Locks(), { isOwn: true });
const matrix = tab("matrix", "Matrix", new Matrix(), { isOwn: true, hasNoSearch: true });
const crashes = tab("crashes", "Crashes", new Crashes(), { isOwn: true });
const threads = tab("threads", "Threads", new HeatMap(), { isOnAxis: true });
const flame = tab("flame", "Flame graph", new Flame());
const tree = tab("tree", "Call tree", new Tree());
const source = tab("source", "Source", new Source());
const files = tab("files", "Files", new Files());
const table = tab("table", "Table", new TablePanel());
const metrics = tab("metrics", "Metrics", new Metrics(), { isOnAxis: true });
const balance = tab("balance", "Balance", new Balance());
const scaling = tab("scaling", "Scaling", new Scaling(), { hasNoSearch: true });
const declared = tab("view", "", new Declared(), { isOnAxis: true });

export function listTabs(state: State, collector: Collector | undefined, place: Place): Tab[] {
  if (!collector) return [overview, snapshot];
  const hasReadings = state.experiment?.collectors.some((each) => each.charts);
  const candidates: [Tab, unknown][] = [
    [overview, true],
    [aggregations, collector.aggregations],
    [lanes, collector.lanes],
    [memory, collector.heap],
    [locks, collector.locks],
    [matrix, collector.matrix],
    [crashes, collector.crashes],
    [threads, collector.heat],
    [flame, collector.flame],
    // A tree without stacks is a mere list, and is shown only to one who asks for it.
    [
      { ...tree, isOnAxis: hasReadings },
      place.tab === "tree" ? collector.tree : collector.inverted,
    ],
    [source, collector.source],
    [files, collector.files],
    [table, true],
    [{ ...metrics, isOwn: Boolean(collector.charts) }, hasReadings],
    [balance, collector.balance],
    [scaling, !saved && collector.balance && listScalingRuns(state).length > 0],
    [snapshot, true],
  ];
  return [
    ...candidates.filter(([, isThere]) => isThere).map(([each]) => each),
    ...collector.views.map(({ name }) => ({ ...declared, title: name, view: name })),
  ];
}

function findOwnTab(tabs: Tab[]): Tab {
  return tabs.find((each) => each.isOwn) ?? tabs.find((each) => each.view) ?? tabs[0];
}

/** Returns the tab that the address asks for, or else the collector's own. */
export function findOpenTab(tabs: Tab[], place: Place): Tab {
  const asked = tabs.filter((each) => each.key === (place.tab || "overview"));
  if (!asked.length) return findOwnTab(tabs);
  return asked.find((each) => each.view === place.view) ?? asked[0];
}

/** Returns the tab to show of a newly chosen collector: the open one, unless that was the last's own. */
export function findTabAfter(open: Tab, tabs: Tab[]): Tab {
  const same = tabs.find((each) => each.key === open.key);
  return same && !open.isOwn && !open.view ? same : findOwnTab(tabs);
}
