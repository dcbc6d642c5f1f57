// The overview: processes, which collector is on which of their threads, and breakpoints.
import { numberAt, type Process, type Row, textAt, type View } from "./api";
import { getCoverage } from "./data";
import { button, card, type Child, make, refill } from "./dom";
import { formatRanges, plural } from "./format";
import { seriesColour } from "./paint";
import type { BareScene, Panel } from "./panel";
import { go } from "./place";
import { narrow, narrowRows } from "./question";
import { makeTable } from "./table";
import { processTarget } from "./targets";

const MOST_PROCESSES = 200;

function grid(headings: string[], rows: Child[][]): HTMLElement {
  const head = make(
    "thead",
    {},
    make("tr", {}, ...headings.map((heading) => make("th", {}, heading))),
  );
  return make(
    "table",
    {},
    head,
    make(
      "tbody",
      {},
      ...rows.map((cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, cell)))),
    ),
  );
}

/**
 * Draws a process's threads from left to right: solid where the collector is on now, and pale
 * where it was on earlier.
 */
function strip(row: Row, index: number): HTMLElement {
  const [now, before] = [row.now as number[][], row.before as number[][]];
  const parts = [...before, ...now].map((range) => {
    const part = make(now.includes(range) ? "i" : "i.pale");
    const share = (count: number): string => `${(100 * count) / numberAt(row, "threads")}%`;
    Object.assign(part.style, {
      left: share(range[0]),
      width: share(range[1] - range[0] + 1),
      background: seriesColour(index),
    });
    return part;
  });
  const text = [
    now.length && `on ${formatRanges(now)}`,
    before.length && `was on ${formatRanges(before)}`,
  ]
    .filter(Boolean)
    .join("; ");
  return make(
    "div.cover",
    { title: text },
    make("span", {}, textAt(row, "collector")),
    make("span.strip", {}, ...parts),
    make("span.dim", {}, text),
  );
}

function nameOf({ host, pid, rank }: Process): string {
  return `${host} pid ${pid}${rank < 0 ? "" : `, rank ${rank}`}`;
}

function describeProcess({ experiment }: BareScene, process: Process, coverage: Row[]): Child[] {
  const isLive = process.state === "running" || process.state === "paused";
  const strips = coverage.flatMap((row) => {
    const index = experiment.collectors.findIndex((each) => each.name === row.collector);
    const [now, before] = [row.now as number[][], row.before as number[][]];
    return index < 0 || !(now.length + before.length)
      ? []
      : strip(isLive ? row : { ...row, now: [], before: [...before, ...now] }, index);
  });
  const choose = (): void => {
    go({ targets: processTarget({ host: process.host, pid: process.pid }) });
  };
  return [
    button(nameOf(process), choose),
    make("span.code", { title: process.command }, process.name),
    make(`span.state.${process.state}`, {}, process.state),
    coverage.length ? textAt(coverage[0], "threads") : "",
    make("div", {}, ...strips),
  ];
}

function makeProcesses(scene: BareScene, coverage: View): HTMLElement {
  const { experiment, place } = scene;
  const all = experiment.processes.filter((process) => process.name !== "[host]");
  const found = all.filter((process) =>
    `${nameOf(process)} ${process.command}`.toLowerCase().includes(place.search.toLowerCase()),
  );
  const rows = found.slice(0, MOST_PROCESSES).map((process) => {
    const own = coverage.rows.filter((row) => row.process === process.id);
    return describeProcess(scene, process, own);
  });
  const hosts = new Set(experiment.processes.map((process) => process.host)).size;
  const headings = ["process", "program", "state", "threads", "collectors, by thread number"];
  const whyNone = all.length ? "No process matches the search." : "expAttach adds some.";
  return card(
    `${plural(all.length, "process", "es")} on ${plural(hosts, "host")}`,
    rows.length ? grid(headings, rows) : make("p.dim", {}, whyNone),
    rows.length < found.length &&
      make("p.dim", {}, `The first ${rows.length} are shown. Search finds any.`),
  );
}

function makeBreakpoints({ experiment }: BareScene, coverage: View): Child {
  const rows = (coverage.about.breakpoints ?? []).map((row) => {
    const condition = Boolean(row.condition) && ` if ${textAt(row, "condition")}`;
    return [
      `#${textAt(row, "id")}`,
      make("span.code", {}, textAt(row, "location"), condition),
      experiment.breakpoints[textAt(row, "id")] ?? "not set",
      textAt(row, "hits"),
    ];
  });
  return rows.length > 0 && card("Breakpoints", grid(["id", "location", "kind", "hits"], rows));
}

export class Overview implements Panel<BareScene> {
  readonly element = make("div.cards");

  async load(scene: BareScene): Promise<() => void> {
    const { experiment, collector, place, ask } = scene;
    const coverage = await getCoverage(String(experiment.id));
    // The few rows of crashes can be neither searched nor sorted.
    const askFor = collector?.crashes ? narrow : narrowRows;
    const top = collector && (await ask(askFor(collector.top, place)));
    return () => {
      const rows = top ? makeTable(top, scene) : make("p.dim", {}, "expAttach pcsamp starts one.");
      refill(
        this.element,
        makeProcesses(scene, coverage),
        makeBreakpoints(scene, coverage),
        card(top?.title ?? "No collector", rows),
      );
    };
  }
}
