// The top of the page: the ruler, the chosen collector's activity on each host, and when each
// collector was on.
import { type Experiment, numberAt, type Row, seriesOf, textAt, type View } from "./api";
import { button, make, refill } from "./dom";
import { format, kindOf, roundStep } from "./format";
import { colour, seriesColour } from "./paint";
import type { Panel, Scene } from "./panel";
import { endsOf, go, here, spanOf } from "./place";
import { hostTarget } from "./targets";
import { clock, showSelection, SLICE, type Track, Tracks } from "./track";

const MOST_HOSTS = 4;
// The heights of tracks, in pixels
const RULER = 20;
const ACTIVITY = 30;
const COVERAGE = 13;
/** The view of when collectors were on, and of pauses and hits. */
const MARKS = "-v timeline";

function drawRuler(track: Track): void {
  refill(track.label, make("span.dim", {}, "seconds"));
  track.draw(RULER, ({ context, width, x }) => {
    const step = Math.max(roundStep(clock.to - clock.from, width / 70), SLICE);
    for (let tick = Math.ceil(clock.from / step - 1e-6); tick * step < clock.to; tick++) {
      context.fillStyle = colour("line");
      context.fillRect(Math.round(x(tick * step)), 4, 1, 16);
      context.fillStyle = colour("dim");
      context.fillText((tick * step).toFixed(step < 1 ? 1 : 0), x(tick * step) + 4, 11);
    }
    context.fillStyle = colour("hit");
    for (const hit of clock.marks.filter((row) => row.state === "hit")) {
      const at = x(numberAt(hit, "from"));
      context.fill(new Path2D(`M${at - 4} 13h9l-4.5 7z`));
    }
  });
  track.describe = (time) => {
    const near = (clock.to - clock.from) / 200;
    const marks = clock.marks.filter(
      (row) =>
        !row.collector && numberAt(row, "from") - near < time && time < numberAt(row, "to") + near,
    );
    const texts = marks.map((row) =>
      row.state === "hit"
        ? `Breakpoint #${textAt(row, "breakpoint")} on ${textAt(row, "host")}`
        : `Paused for ${format("seconds", numberAt(row, "to") - numberAt(row, "from"))}`,
    );
    return [`${time.toFixed(1)} s`, ...texts.slice(0, 8)];
  };
}

/** Returns a row for each host, or one row with their sum if there are too many. */
function lanesOf(activity: View): Row[] {
  const rows = [...activity.rows].sort((a, b) =>
    textAt(a, "host").localeCompare(textAt(b, "host"), "en", { numeric: true }),
  );
  if (rows.length <= MOST_HOSTS) return rows;
  return [
    {
      hosts: rows.length,
      timeline: seriesOf(rows[0]).map((_, i) =>
        rows.reduce((sum, row) => sum + (seriesOf(row)[i] ?? 0), 0),
      ),
    },
  ];
}

function drawActivity(
  track: Track,
  { place, experiment, collector }: Scene,
  { about }: View,
  lane: Row,
  highest: number,
): void {
  const [host, values] = [textAt(lane, "host"), seriesOf(lane)];
  const targets = hostTarget(lane);
  const choose = (): void => {
    go({ targets: here().targets === targets ? "" : targets });
  };
  refill(
    track.label,
    host ? button(host, choose, place.targets === targets) : `${textAt(lane, "hosts")} hosts`,
  );
  track.draw(ACTIVITY, ({ context, x }) => {
    context.fillStyle = seriesColour(experiment.collectors.indexOf(collector));
    context.beginPath();
    values.forEach((value, i) => {
      const [left, height] = [
        x(about.from + i * about.step),
        value ? Math.max((28 * Math.abs(value)) / highest, 1) : 0,
      ];
      context.rect(left, ACTIVITY - height, x(about.from + (i + 1) * about.step) - left, height);
    });
    context.fill();
  });
  track.describe = (time) => {
    const value = values[Math.floor((time - about.from) / about.step)] ?? 0;
    return [
      `${host} at ${time.toFixed(1)} s`,
      `${about.metric}: ${format(kindOf(collector, about.metric), value)} in ${format("seconds", about.step)}`,
    ];
  };
}

function drawCoverage(track: Track, name: string, index: number): void {
  const spans = clock.marks.filter((row) => row.collector === name && row.state === "on");
  refill(track.label, make("span.small", {}, name));
  track.draw(COVERAGE, ({ context, x }) => {
    context.fillStyle = seriesColour(index);
    for (const span of spans)
      context.fillRect(
        x(numberAt(span, "from")),
        4,
        Math.max(x(numberAt(span, "to")) - x(numberAt(span, "from")), 1),
        5,
      );
  });
  track.describe = (time) => {
    const hosts = spans
      .filter((span) => numberAt(span, "from") <= time && time <= numberAt(span, "to"))
      .map((span) => textAt(span, "host"));
    return [
      `${name} at ${time.toFixed(1)} s`,
      hosts.length ? `on: ${hosts.slice(0, 8).join(", ")}${hosts.length > 8 ? ", …" : ""}` : "off",
    ];
  };
}

/**
 * Returns the selected span. If the address gives it in seconds, that is used, since key presses
 * can come faster than the server's answers.
 */
function selection(): [number, number] | null {
  const { span } = here();
  return span ? (endsOf(span) ?? clock.selected) : null;
}

/** Only expsh can tell the times of a span such as b1:b2. */
async function findSelected({ place, ask }: Scene): Promise<[number, number] | null> {
  const ends = endsOf(place.span);
  if (ends || !place.span) return ends;
  const { from, to } = (await ask({ view: MARKS, span: place.span })).about;
  return [from, to];
}

/** The arrow keys move the selection. With Shift they move only its end. */
function onKey(event: KeyboardEvent): void {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!direction) return;
  event.preventDefault();
  const step = Math.max(roundStep(clock.to - clock.from, 40), SLICE);
  const [from, to] = selection() ?? [
    clock.from - step * direction,
    clock.from + step * (4 - direction),
  ];
  const moved = event.shiftKey
    ? from
    : Math.max(Math.min(from + direction * step, clock.to - SLICE), 0);
  go(
    {
      span: spanOf(
        moved,
        Math.max(event.shiftKey ? to + direction * step : moved + to - from, moved + SLICE),
      ),
    },
    true,
  );
}

export class Axis implements Panel {
  private readonly tracks = new Tracks();
  readonly element = make(
    "section.axis",
    {
      tabIndex: 0,
      onkeydown: onKey,
      attributes: { "aria-label": "Time. Drag, or use the arrow keys, to select a span." },
    },
    this.tracks.element,
  );

  private experiment = 0;

  /** Forgets the times, pauses and hits that it has shown. */
  clear(): void {
    Object.assign(clock, { from: 0, to: 1, marks: [], selected: null });
    showSelection();
    this.tracks.arrange([]);
  }

  /**
   * Clears the axis if it has shown another experiment until now, and returns whether it has. It then
   * keeps the room that it will likely need, so that the tabs do not move from under the mouse.
   */
  follow({ id, processes, collectors }: Experiment): boolean {
    if (id === this.experiment) return false;
    this.experiment = id;
    this.clear();
    const hosts = new Set(processes.map((process) => process.host)).size;
    const lanes = hosts > MOST_HOSTS ? 1 : hosts;
    const height = RULER + lanes * ACTIVITY + collectors.length * COVERAGE;
    this.tracks.element.style.minHeight = `${height}px`;
    return true;
  }

  async load(scene: Scene): Promise<() => void> {
    const { place, experiment, collector, ask } = scene;
    const isFigure = collector.metrics.some((each) => each.name === place.metric);
    const metric = isFigure ? place.metric : "";
    const activity = await ask({ view: collector.activity, metric, span: place.zoom });
    const marks = await ask({ view: MARKS, span: place.zoom });
    const selected = await findSelected(scene);

    return () => {
      const { from, to } = activity.about;
      Object.assign(clock, {
        from,
        to: Math.max(to, from + SLICE),
        marks: marks.rows,
        selected,
      });
      showSelection();
      this.tracks.element.style.minHeight = "";
      const lanes = collector.charts && !collector.lines ? [] : lanesOf(activity);
      const names = experiment.collectors.map((each) => each.name);
      const [ruler, ...tracks] = this.tracks.arrange([
        "Time",
        ...lanes.map((lane) => `Activity on ${textAt(lane, "host") || "all hosts"}`),
        ...names.map((name) => `When ${name} was on`),
      ]);
      const highest = Math.max(...lanes.flatMap(seriesOf).map((value) => Math.abs(value ?? 0)));
      drawRuler(ruler);
      lanes.forEach((lane, i) => {
        drawActivity(tracks[i], scene, activity, lane, highest);
      });
      names.forEach((name, i) => {
        drawCoverage(tracks[lanes.length + i], name, i);
      });
    };
  }
}
