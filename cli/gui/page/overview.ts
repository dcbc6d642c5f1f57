// The overview: processes, which collector is on which of their threads, and breakpoints.
import { getCoverage, numberAt, type Process, type Row, saved, textAt } from "./api";
import { button, type Child, make, refill } from "./dom";
import { formatRanges, plural } from "./format";
import { seriesColour } from "./paint";
import type { Panel, Scene } from "./panel";
import { go, narrow, quote } from "./place";
import { makeTable } from "./table";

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

function card(heading: string, ...content: Child[]): HTMLElement {
  return make("section.card", {}, make("h2", {}, heading), ...content);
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

function describeProcess({ experiment }: Scene, process: Process, coverage: Row[]): Child[] {
  const isLive = process.state === "running" || process.state === "paused";
  const strips = coverage.flatMap((row) => {
    const index = experiment.collectors.findIndex((each) => each.name === row.collector);
    const [now, before] = [row.now as number[][], row.before as number[][]];
    return index < 0 || !(now.length + before.length)
      ? []
      : strip(isLive ? row : { ...row, now: [], before: [...before, ...now] }, index);
  });
  const name = `${process.host} pid ${process.pid}${process.rank < 0 ? "" : `, rank ${process.rank}`}`;
  const choose = (): void => {
    go({ targets: `-h ${quote(process.host)} -p ${process.pid}` });
  };
  return [
    saved ? name : button(name, choose),
    make("span.code", { title: process.command }, process.name),
    make(`span.state.${process.state}`, {}, process.state),
    coverage.length ? textAt(coverage[0], "threads") : "",
    make("div", {}, ...strips),
  ];
}

export class Overview implements Panel {
  readonly element = make("div.cards");

  async load(scene: Scene): Promise<() => void> {
    const { experiment, place } = scene;
    const coverage = await getCoverage(String(experiment.id));
    const collector = experiment.collectors.length ? scene.collector : null;
    const top =
      collector &&
      (await scene.ask(
        narrow(collector.views.find(Boolean)?.table ?? collector.tables[0].arguments, place),
      ));

    return () => {
      const processes = experiment.processes.filter((process) => process.name !== "[host]");
      const rows = processes.slice(0, MOST_PROCESSES).map((process) =>
        describeProcess(
          scene,
          process,
          coverage.rows.filter((row) => row.process === process.id),
        ),
      );
      const breakpoints = (coverage.about.breakpoints ?? []).map((row) => [
        `#${textAt(row, "id")}`,
        make(
          "span.code",
          {},
          textAt(row, "location"),
          Boolean(row.condition) && ` if ${textAt(row, "condition")}`,
        ),
        experiment.breakpoints[textAt(row, "id")] ?? "not set",
        textAt(row, "hits"),
      ]);
      refill(
        this.element,
        card(
          `${plural(processes.length, "process", "es")} on ${plural(new Set(experiment.processes.map((process) => process.host)).size, "host")}`,
          rows.length
            ? grid(["process", "program", "state", "threads", "collectors, by thread number"], rows)
            : make("p.dim", {}, "expAttach adds some."),
          rows.length < processes.length &&
            make("p.dim", {}, `The first ${rows.length} are shown; list -v pids has all.`),
        ),
        breakpoints.length > 0 &&
          card("Breakpoints", grid(["id", "location", "kind", "hits"], breakpoints)),
        card(
          top?.title ?? "No collector",
          top
            ? makeTable({ ...top, rows: top.rows.slice(0, 10), footer: "" }, scene)
            : make("p.dim", {}, "expAttach pcsamp starts one."),
        ),
      );
    };
  }
}
