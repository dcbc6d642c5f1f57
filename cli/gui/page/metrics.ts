// The panel of readings: a chart for each metric on the shared time axis, marks for the lines of
// logs, and a list of what changed most in the selected span.
import { Refusal, textAt, type View } from "./api";
import { emptyNote, make, refill } from "./dom";
import { drawLog, type Log } from "./log";
import { offered, type Panel, type Scene } from "./panel";
import { type Chart, drawChart, listCharts } from "./readings";
import { saved } from "./saved";
import { makeTable } from "./table";
import { Tracks } from "./track";

const MOST_CHARTS = 16;
const HEIGHT = 46;

/** The chosen collector's own readings come first. If it has none, -m and where are not for these. */
async function askForCharts({ place, experiment, collector, ask }: Scene): Promise<View[]> {
  const { targets, zoom: span, search, metric, where } = place;
  const filters = collector.charts ? { metric, where } : {};
  const having = experiment.collectors.filter((each) => each.charts);
  const own = having.length > 1 ? collector.own_charts : undefined;
  const views: View[] = [];
  for (const view of new Set([own, offered(having[0].charts)]))
    if (view) views.push(await ask({ view, targets, span, search, ...filters }));
  return views;
}

async function askForLogs({ place, experiment, collector, ask }: Scene): Promise<Log[]> {
  const { targets, zoom: span } = place;
  const logs: Log[] = [];
  for (const { name, lines, activity } of experiment.collectors) {
    if (!lines) continue;
    const counts = await ask({ view: activity, targets, span });
    const where = name === collector.name ? place.where : "";
    const question = { view: lines, targets, where };
    logs.push({ name, experiment: String(experiment.id), counts, lines: question });
  }
  return logs;
}

/** Returns null if no span is selected, or if it leaves nothing to compare it with. */
async function askForChanges({ place, ask }: Scene): Promise<View | null> {
  const { targets, span } = place;
  if (!span || span === place.zoom || saved) return null;
  return ask({ view: "-v changes --rows 30", targets, span }).catch((error: unknown) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
}

/** The chosen collector's charts stay first. Otherwise those that changed most are. */
function sortCharts(charts: Chart[], changes: View | null, collector: string): Chart[] {
  const changed = (changes?.rows ?? []).map((row) => textAt(row, "metric"));
  const isOther = ({ rows }: Chart): number => Number(rows[0].collector !== collector);
  const rankOf = ({ rows }: Chart): number => {
    const index = changed.indexOf(textAt(rows[0], "metric"));
    return index < 0 ? changed.length : index;
  };
  return [...charts].sort((a, b) => isOther(a) - isOther(b) || rankOf(a) - rankOf(b));
}

export class Metrics implements Panel {
  private readonly tracks = new Tracks();
  private readonly rest = make("div");
  readonly element = make("div.metrics", {}, this.tracks.element, this.rest);

  /** Beside another collector's view, the panel leaves the search to that view. */
  constructor(private readonly isBesideOtherView = false) {}

  async load(given: Scene): Promise<() => void> {
    const search = this.isBesideOtherView ? "" : given.place.search;
    const scene = { ...given, place: { ...given.place, search } };
    const views = await askForCharts(scene);
    const logs = await askForLogs(scene);
    const changes = await askForChanges(scene);
    const charts = sortCharts(listCharts(views), changes, scene.collector.name);
    const shown = charts.slice(0, MOST_CHARTS);
    const isCut =
      shown.length < charts.length || views.some((view) => /\d more|first/.test(view.footer));
    const notes = [
      isCut &&
        `There are more metrics. ${this.isBesideOtherView ? "The Metrics tab's search" : "Search"} finds any.`,
      !changes && !saved && "Select a span to see what changed most in it.",
    ];

    return () => {
      const tracks = this.tracks.arrange([
        ...logs.map(({ name }) => `Lines of ${name}`),
        ...shown.map(({ name }) => `Chart of ${name}`),
      ]);
      logs.forEach((log, i) => {
        drawLog(tracks[i], log);
      });
      shown.forEach((chart, i) => {
        drawChart(tracks[logs.length + i], chart, HEIGHT);
      });
      refill(
        this.rest,
        !shown.length && (search || !logs.length) && emptyNote(search),
        make("div.tools.dim", {}, notes.filter(Boolean).join(" ")),
        changes && make("div.tools", {}, make("b", {}, changes.title)),
        changes && makeTable({ ...changes, can_sort: false }, scene),
      );
    };
  }
}
